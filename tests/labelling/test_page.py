"""The page, in Chromium."""

import contextlib
import csv
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate.labelling.server import listen
from tests.labelling.sessions import (
    PAIR_PROMPT,
    PAIR_SETTINGS,
    checked,
    jsonl,
    numbered,
    open_review,
    open_session,
    pairs,
    write_reviewable_project,
)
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
def serving(port=0, session=None):
    with listen(session or open_session(), port) as server:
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
        self.page.add_init_script("window.now = 0; performance.now = () => window.now;")

    def open(self, address):
        self.page.goto(address)
        return self.settled()

    def settled(self, pause=1000):
        """Waits for the page, then moves its clock on by the time that a person would take."""
        self.page.wait_for_function("pause => document.body.ariaBusy === 'false' && (now += pause)", arg=pause)
        return self

    def press(self, *keys, pause=1000):
        for key in keys:
            self.page.keyboard.press(key)
            self.settled(pause)

    def is_on_screen(self, selector):
        box = self.page.locator(selector).first.bounding_box()
        return self.page.evaluate(
            "([selector, x, y]) => Boolean(document.elementFromPoint(x, y)?.closest(selector))",
            [selector, box["x"] + 5, box["y"] + 5],
        )

    def text(self, selector):
        return self.page.inner_text(selector)

    @property
    def answer(self):
        return self.text(".judged .content")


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
        assert (checked(), checked("depth"), tab.page.get_attribute("#progress", "value")) == (
            {first: "no"},
            {first: "3"},
            "1",
        )

        second = tab.answer
        tab.press("s")
        assert tab.answer not in (first, second)
        tab.press("u")
        assert tab.answer == second
        tab.press("u", "Control+z")
        assert (tab.answer, checked(), checked("depth")) == (first, {first: "yes"}, {})

        tab.press("ArrowRight", "2", "s", "1", "1")
        tab.page.click("#unskip")
        assert tab.settled().answer == second
        tab.page.click(".level[value=yes]")
        tab.settled().press("3")
        assert tab.page.is_visible("#end") and not tab.page.is_visible("#unskip")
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

        second = tab.answer
        tab.press("1", "1", "2", "2", "1", pause=90)
    assert (checked(), checked("depth")) == ({first: "yes", second: "no"}, {first: "3", second: "2"})


def test_clicks_are_neither_repeated_nor_lost_and_a_label_can_be_changed_after_a_reload(make_project, tab):
    make_project("cases.jsonl", numbered(4))
    with serving() as address:
        first = tab.open(address).answer
        tab.press("2", "2")
        tab.page.click("#undo")
        second = tab.settled().answer
        tab.press("Space")
        assert checked() == {first: "yes"}

        tab.page.hover(".level[value=no]")
        tab.page.mouse.down()
        tab.page.evaluate("window.dispatchEvent(new Event('focus'))")
        tab.settled().page.mouse.up()
        tab.settled()
        assert checked() == {first: "yes", second: "no"}

        tab.open(address).press("Backspace", "Backspace")
        assert (tab.answer, tab.page.get_attribute(".level[aria-pressed=true]", "value")) == (first, "yes")
        tab.press("1")
    assert checked() == {first: "no", second: "no"}


def test_chats_code_and_arabic_are_readable_and_a_long_source_hides_nothing(make_project, tab):
    chat = [{"role": "user", "content": "Python هي لغة سهلة"}, {"role": "assistant", "content": "a\nb\n```\nx\n```"}]
    file = make_project("cases.jsonl", jsonl([{"question": "word " * 6000, "answer": chat}]))
    tab.page.set_viewport_size({"width": 420, "height": 700})
    with serving() as address:
        assert tab.open(address).answer.split("\n")[:5] == ["user", chat[0]["content"], "assistant", "a", "b"]
        styles = "nodes => nodes.map(getComputedStyle).map(style => [style.direction, /mono/.test(style.fontFamily)])"
        assert tab.page.eval_on_selector_all(".judged .content-string > *", styles) == [
            ["rtl", False],
            ["ltr", False],
            ["ltr", True],
        ]
        tab.page.wait_for_selector(".clipped")
        assert tab.is_on_screen(".judged .content") and tab.is_on_screen(".level")
        tab.page.click(".judged button")
        assert json.loads(tab.answer) == chat

        file.write_text("{half saved")
        tab.page.click(".level[value=yes]")
        assert tab.settled().is_on_screen("#problem")


def test_the_count_is_lints_and_a_reverted_correction_is_noticed(make_project, tab):
    copies = [{"question": "q", "answer": answer, "grounded": "yes"} for answer in ("Same", "same.", "SAME")]
    file = make_project("cases.jsonl", jsonl(copies) + numbered(1), "policy: {min_cases: 2}")
    with serving() as address:
        assert (tab.open(address).text("#count"), len(checked())) == ("1 of 2 labelled", 1)
        tab.press("2")
        assert (tab.text("#count"), len(checked())) == ("2 labelled: enough to check", 2)
        older = file.read_text()
        tab.press("Backspace", "1")
        file.write_text(older)
        tab.page.evaluate("window.dispatchEvent(new Event('focus'))")
        tab.settled().page.click("#restore")
        tab.settled()
    assert checked()["a0"] == "no"


def test_a_review_shows_neither_the_old_label_nor_the_verdict(make_project, tab):
    write_reviewable_project(30, 1)
    with ThreadPoolExecutor() as pool:  # The browser holds this thread's event loop.
        session = pool.submit(open_review).result()
    with serving(session=session) as address:
        pages = set()
        for _ in range(2):
            tab.open(address)
            assert tab.page.locator(".level[aria-pressed=true]").count() == 0
            pages.add(tab.page.inner_html("aside") + tab.text("main").replace(tab.answer, ""))
            tab.press("1")
        assert (len(pages), tab.text("#count")) == (1, "2 of 2 reviewed")
    assert list(checked().values()).count("no") == 2


def test_a_pair_is_labelled_by_side(make_project, tab):
    make_project("cases.jsonl", pairs(6), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    with serving() as address:
        assert "First: [A]\nSecond: [B]" in tab.open(address).text("#instructions")
        keys = ""
        for _ in range(6):
            keys += "1" if tab.text(".pair .field:first-child .content").startswith("poor") else "3"
            tab.press(keys[-1])
    assert set(keys) == {"1", "3"}
    assert list(checked("better", "question").values()) == ["b"] * 6


def test_a_range_takes_a_typed_score(make_project, tab):
    reply = "reply: {score: {field: score, range: [0, 1], pass_at: 0.7}}"
    file = make_project("cases.csv", "answer\n" + "\n".join("abcdef"), reply, prompt="{{ answer }}")
    expected = {}
    with serving() as address:
        tab.open(address).press("7", "Enter")
        assert ("score" in file.read_text(), tab.page.is_visible("#problem")) == (False, True)
        for typed, saved in (("1", "1"), ("0.2", "0.2"), ("0.12", "0.12"), (",8", "0.8")):
            expected[tab.answer] = saved
            tab.press(*typed, "Enter")
        expected[tab.answer] = "fail"
        tab.press("f")
    assert {
        row["answer"]: row["score"] for row in csv.DictReader(file.read_text().splitlines()) if row["score"]
    } == expected


def test_text_stays_text_and_nothing_leaves_the_machine(make_project, tab):
    text = '<img src="/picture" onerror="document.title=1"><script>document.title=1</script> {{ x }} &amp;'
    make_project("cases.jsonl", jsonl([{"question": "q", "answer": text}]))
    asked, messages = set(), []
    tab.page.on("request", lambda request: asked.add(request.url))
    tab.page.on("console", lambda message: messages.append(message.text))
    with serving() as address:
        assert tab.open(address).answer == text
    assert asked == {
        address + path
        for path in ("", "page.css", "page.js", "draw.js", "content.js", "content.css", "api/setup", "api/step")
    }
    assert (tab.page.title(), messages) == ("main · Kappa Gate", [])


def test_a_second_tab_an_editor_and_a_restart_lose_no_label(make_project, tab):
    file = make_project("cases.jsonl", numbered(3))
    with serving(None) as address:
        first = tab.open(address).answer
        other = Tab(tab.page.context.new_page()).open(address)
        tab.press("2")
        other.press("1")
        assert (other.page.is_visible("#problem"), checked()) == (True, {first: "yes"})

        second = tab.answer
        file.write_text("{half saved")
        tab.press("1")
        assert ("cases.jsonl" in tab.text("#problem"), tab.answer) == (True, second)
        file.write_text(numbered(3))
        tab.press("1")
        assert checked() == {second: "no"}
        tab.page.click("#restore")
        assert not tab.settled().page.is_visible("#lost")
    tab.press("1")
    assert (tab.page.is_visible("#problem"), checked()) == (True, {first: "yes", second: "no"})
    with serving(None):
        tab.page.wait_for_selector("#problem", state="hidden")
        tab.settled().press("1")
    assert len(checked()) == 3
