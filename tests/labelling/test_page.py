"""The page, in Chromium."""

import contextlib
import threading

import pytest

from gate.labelling.server import listen
from tests.labelling.sessions import PAIR_PROMPT, PAIR_SETTINGS, checked, jsonl, numbered, open_session, pairs
from tests.support.browser import browser, page  # noqa: F401

TWO_CRITERIA = """\
criteria:
  grounded:
    question: Is it supported?
    levels: {no: {means: Made up., example: On the moon.}, yes: Supported.}
  depth:
    question: How deep is it?
    levels: {1: Shallow., 2: Fair., 3: Deep.}
"""


@contextlib.contextmanager
def serving():
    with listen(open_session(), 0) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.port}/"
        finally:
            server.shutdown()
            thread.join()


class Tab:
    def __init__(self, chromium_page):
        self.page = chromium_page

    def open(self, address):
        self.page.goto(address)
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settled()

    def text(self, selector):
        return self.page.inner_text(selector)

    @property
    def answer(self):
        return self.text(".judged .text")


@pytest.fixture
def tab(page):  # noqa: F811
    return Tab(page)


def test_keys_label_skip_and_undo_to_the_end(make_project, tab):
    make_project("cases.jsonl", numbered(3), rubric=TWO_CRITERIA)
    with serving() as address:
        first = tab.open(address).answer
        assert "Made up.\nOn the moon." in tab.text("#levels")
        tab.press("2")
        assert (checked(), checked("depth"), tab.text("#question")) == ({first: "yes"}, {}, "How deep is it?")
        tab.press("ArrowLeft", "1", "3")
        assert (checked(), checked("depth"), tab.text("#count")) == ({first: "no"}, {first: "3"}, "1 of 100 labelled")

        second = tab.answer
        tab.press("s")
        assert tab.answer not in (first, second)
        tab.press("u")
        assert tab.answer == second
        tab.press("u", "Control+z")
        assert (tab.answer, checked(), checked("depth")) == (first, {first: "yes"}, {})

        tab.press("ArrowRight", "2", "s", "1", "1")
        assert "Only skipped cases are left" in tab.text("#case")
        tab.page.click("#unskip")
        assert tab.settled().answer == second
        tab.page.click(".level[value=yes]")
        tab.settled().press("3")
        assert "Every case is labelled" in tab.text("#case")
        assert (checked()[second], sorted(checked("depth").values())) == ("yes", ["1", "2", "3"])


def test_quick_or_held_keys_never_label_an_unseen_case(make_project, tab):
    make_project("cases.jsonl", numbered(3), rubric=TWO_CRITERIA)
    type_at_once = "keys => keys.forEach(init => document.dispatchEvent(new KeyboardEvent('keydown', init)))"
    with serving() as address:
        first = tab.open(address).answer
        tab.page.evaluate(type_at_once, [{"key": key} for key in "2311"])
        tab.settled().page.evaluate(type_at_once, [{"key": "1", "repeat": True}])
        tab.settled()
    assert (checked(), checked("depth")) == ({first: "yes"}, {first: "3"})


def test_a_pair_is_labelled_by_side(make_project, tab):
    make_project("cases.jsonl", pairs(6), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    with serving() as address:
        assert "First: [A]\nSecond: [B]" in tab.open(address).text("#instructions")
        keys = ""
        for _ in range(6):
            keys += "1" if tab.text(".pair .field:first-child .text").startswith("poor") else "3"
            tab.press(keys[-1])
    assert set(keys) == {"1", "3"}
    assert list(checked("better", "question").values()) == ["b"] * 6


def test_a_range_takes_a_typed_score(make_project, tab):
    reply = "reply: {score: {field: score, range: [0, 1], pass_at: 0.7}}"
    file = make_project("cases.csv", "id,answer\n1,a\n2,b\n", reply, prompt="{{ answer }}")
    with serving() as address:
        first = tab.open(address).answer
        tab.press("n", "7", "Enter")
        assert "score" not in file.read_text()
        tab.press("Backspace", *"0.25", "Enter", "2")
    assert f"{first},0.25\n" in file.read_text()
    assert sorted(checked("score").values()) == ["fail", "pass"]


def test_text_stays_text_and_nothing_leaves_the_machine(make_project, tab):
    text = '<img src="/picture" onerror="document.title=1"><script>document.title=1</script> {{ x }} &amp;'
    make_project("cases.jsonl", jsonl([{"question": "q", "answer": text}]))
    asked, messages = set(), []
    tab.page.on("request", lambda request: asked.add(request.url))
    tab.page.on("console", lambda message: messages.append(message.text))
    with serving() as address:
        assert tab.open(address).answer == text
    assert asked == {address + path for path in ("", "page.css", "page.js", "draw.js", "api/setup", "api/step")}
    assert (tab.page.title(), messages) == ("main · Kappa Gate", [])


def test_a_second_tab_an_editor_and_a_stop_are_each_explained(make_project, tab):
    file = make_project("cases.jsonl", numbered(3))
    with serving() as address:
        first = tab.open(address).answer
        other = Tab(tab.page.context.new_page()).open(address)
        tab.press("2")
        other.press("1")
        assert ("labelled elsewhere" in other.text("#problem"), checked()) == (True, {first: "yes"})

        second = tab.answer
        file.write_text("{half saved")
        tab.press("1")
        assert ("not valid JSON" in tab.text("#problem"), tab.answer) == (True, second)
        assert tab.text("#status") == "Not saved yet"
        file.write_text(numbered(3))
        tab.press("1")
        assert "lost 1 label" in tab.text("#lost")
        tab.page.click("#restore")
        assert not tab.settled().page.is_visible("#lost")
    tab.press("1")
    assert "has stopped" in tab.text("#problem")
    assert checked() == {first: "yes", second: "no"}
