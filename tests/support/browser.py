"""Real Chromium for page tests. A test file imports both fixtures: `browser` and `page`."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


# Not for the whole session: Playwright keeps an event loop running, which would break later `asyncio.run` calls.
@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        pytest.skip(f"page tests need one of these on PATH: {', '.join(_NAMES)}")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A blank tab, in which an uncaught script error fails the test. Tests share it, since a new one is slow."""
    context = browser.contexts[0] if browser.contexts else browser.new_context()
    context.set_default_timeout(15_000)
    tab = context.pages[0] if context.pages else context.new_page()
    tab.set_viewport_size({"width": 1280, "height": 800})
    errors = []

    def record(event):
        errors.append(event.error)

    context.on("weberror", record)
    yield tab
    for other in context.pages[1:]:
        other.close()
    tab.goto("about:blank")
    context.remove_listener("weberror", record)
    assert not errors


def open_page(tab, folder, command, *arguments, **options):
    """Runs a command with `--html`, opens its page, and returns the run."""
    file = folder.path / "page.html"
    with ThreadPoolExecutor() as pool:  # The browser has an event loop running in this thread.
        run = pool.submit(folder.run, command, *arguments, "--html", file, **options).result()
    assert file.exists(), run.err
    tab.goto(file.as_uri())
    return run
