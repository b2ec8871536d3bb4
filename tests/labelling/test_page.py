"""The page, in Chromium. The tests move its clock by hand, and hold up the server's saves at a gate."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gate.labelling.assignment import cases_to_rule_on
from gate.labelling.audit import all_audits, audit_assignment, outputs_to_label
from gate.labelling.server import listen
from gate.labelling.session import LabellingSession
from tests.labelling.sessions import (
    PAIR_PROMPT,
    PAIR_SETTINGS,
    RECORDED_CONFIG,
    checked,
    exported,
    give,
    jsonl,
    numbered,
    open_session,
    pairs,
    project,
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
NAMES = ("first", "second", "third", "fourth")
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 375, "height": 667}
# Whether the start of an element is in the window, and neither covered nor scrolled out of its box.
IS_IN_VIEW = """element => {
    const { x, y } = element.getBoundingClientRect();
    return [3, 15].every((down) => element.contains(document.elementFromPoint(x + 5, y + down)));
}"""

slow_and_fast = pytest.mark.parametrize("is_slow", [True, False], ids=["slow", "fast"])
wide_and_narrow = pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])


class Tab:
    def __init__(self, chromium_page):
        self.page = chromium_page
        self.page.add_init_script("window.now = 0; performance.now = () => window.now;")
        self.saves_may_end = threading.Event()
        self.saves_may_end.set()

    @contextlib.contextmanager
    def serving(self, session=None, port=0):
        session = session or open_session()
        label = session.label
        session.label = lambda *arguments: self.saves_may_end.wait() and label(*arguments)
        with listen(session, port) as server:
            thread = threading.Thread(target=server.serve_forever, args=[0.01])
            thread.start()
            try:
                yield f"http://127.0.0.1:{server.port}/"
            finally:
                self.saves_may_end.set()
                server.shutdown()
                thread.join()

    def open(self, address, pause=1000):
        self.page.goto(address)
        return self.settled(pause)

    def settled(self, pause=1000):
        """Lets the saves end, waits for the page, then moves its clock on by the time that a person would take."""
        self.saves_may_end.set()
        self.page.wait_for_selector("body[aria-busy=false]")
        self.page.evaluate("pause => new Promise(requestAnimationFrame).then(() => now += pause)", pause)
        return self

    def press(self, *keys, pause=1000, is_slow=False):
        """Presses keys, `pause` milliseconds apart. With `is_slow`, no save ends until `settled` is called."""
        for key in keys:
            if is_slow:
                self.saves_may_end.clear()
            self.page.keyboard.press(key)
            if is_slow:
                self.page.evaluate("pause => now += pause", pause)
            else:
                self.settled(pause)
        return self

    def click(self, selector):
        self.page.click(selector)
        return self.settled()

    def refocus(self):
        self.page.evaluate("window.dispatchEvent(new Event('focus'))")
        return self

    def is_in_view(self, selector):
        return self.page.locator(selector).first.evaluate(IS_IN_VIEW)

    def text(self, selector):
        return self.page.inner_text(selector)

    @property
    def answer(self):
        return self.text(".judged .content")

    @property
    def status(self):
        return self.page.get_attribute("#status", "data-state")

    @property
    def progress(self):
        return tuple(self.page.eval_on_selector("#progress", "bar => [bar.value, bar.max]"))


@pytest.fixture
def tab(page):  # noqa: F811
    return Tab(page)


@pytest.fixture
def four_scores(make_project):
    reply = {name: {"field": name, "range": [0, 1], "pass_at": 0.7} for name in NAMES}
    make_project("cases.jsonl", numbered(3), f"reply: {json.dumps(reply)}", prompt="{{ answer }}")


@pytest.fixture
def four_rubrics(make_project):
    make_project("cases.jsonl", numbered(3), rubric=rubric(NAMES))


def rubric(names, means="As it says."):
    levels = dict.fromkeys("1234", means)
    return json.dumps({"criteria": {name: {"question": f"Is it {name}?", "levels": levels} for name in names}})


def scores(text):
    return [key for score in text.split() for key in (*score, "Enter")]


def saved():
    """Every line of the votes file, as its criterion and value."""
    lines = (line for file in Path("cases.labels/votes").glob("*") for line in file.read_text().splitlines())
    return [(vote["criterion"], vote["value"]) for vote in map(json.loads, lines)]


def in_turn(values):
    return list(zip(NAMES, values.split(), strict=False))


@pytest.mark.parametrize("keys_before_saves_end", [1, 2, 4, 12])
def test_quick_scores_are_saved_whole_and_in_turn(four_scores, tab, keys_before_saves_end):
    keys = scores(".2 .1 .1 .1")
    with tab.serving() as address:
        tab.open(address)
        for start in range(0, len(keys), keys_before_saves_end):
            tab.press(*keys[start : start + keys_before_saves_end], pause=150, is_slow=True).settled(0)
    assert (saved(), tab.progress, tab.status) == (in_turn("0.2 0.1 0.1 0.1"), (1, 3), "saved")


@slow_and_fast
def test_quick_levels_go_in_turn_and_never_to_an_unseen_case(four_rubrics, tab, is_slow):
    with tab.serving() as address:
        first = tab.open(address).answer
        tab.press(*"4432", *"123412", pause=90, is_slow=is_slow).settled()
        assert (saved(), checked("fourth"), tab.status) == (in_turn("4 4 3 2"), {first: "2"}, "ignored")
        tab.press("1")
    assert (saved()[4:], checked("first")) == (in_turn("1"), {first: "4", tab.answer: "1"})


@pytest.mark.parametrize("early", [0, 1, 3])
def test_a_case_that_appears_amid_typing_takes_none_of_it(four_scores, tab, early):
    keys = [*scores(".1"), ".", "3", "Backspace", *scores("1 1")]
    with tab.serving() as address:
        tab.open(address).press(*scores("0 0 0 0"), *keys[:early], pause=150, is_slow=True)
        tab.settled(150).press(*keys[early:], pause=150)
        assert (saved(), tab.page.input_value("#number"), tab.status) == (in_turn("0 0 0 0"), "", "ignored")
        tab.settled().press(*scores(".5"), pause=150)
    assert (saved()[4:], len(checked("first"))) == (in_turn("0.5"), 2)


def test_the_first_case_must_be_seen_too_and_a_held_key_counts_once(four_rubrics, tab):
    with tab.serving() as address:
        tab.open(address, pause=50).press("1")
        for _ in range(3):
            tab.page.keyboard.down("2")
            tab.settled()
        tab.page.keyboard.up("2")
    assert saved() == in_turn("2")


@slow_and_fast
def test_a_score_off_the_scale_stops_those_behind_it(four_scores, tab, is_slow):
    with tab.serving() as address:
        tab.open(address).press(*scores(".2 7 .1 .1"), pause=150, is_slow=is_slow).settled()
        assert (saved(), tab.is_in_view("#refusal")) == (in_turn("0.2"), True)
        tab.press(*scores(",8"), "f", pause=150)
    assert (saved(), tab.page.is_visible("#refusal")) == (in_turn("0.2 0.8 fail"), False)


def test_a_score_is_not_cut_by_looking_elsewhere(four_scores, tab):
    with tab.serving() as address:
        tab.open(address).press(*scores(".2"), ".").refocus().settled().click(".judged").press("1", "Enter")
        tab.press(".", "Escape", "1", "Enter")
    assert saved() == in_turn("0.2 0.1 1")


@slow_and_fast
def test_corrections_after_back_stay_on_that_case(four_rubrics, tab, is_slow):
    with tab.serving() as address:
        first = tab.open(address).answer
        second = tab.press(*"4444").answer
        tab.press("Backspace").press(*"12", is_slow=is_slow).settled()
        assert (tab.answer, [checked(name) for name in NAMES]) == (first, [{first: value} for value in "1244"])
        assert (tab.press("s").answer, tab.progress) == (second, (1, 3))


def test_keys_label_skip_and_undo_to_the_end(make_project, tab):
    make_project("cases.jsonl", numbered(3), rubric=TWO_CRITERIA)
    with tab.serving() as address:
        first = tab.open(address).answer
        assert "Made up.\nOn the moon." in tab.text("#levels")
        second = tab.press("2", "ArrowLeft", "1", "3").answer
        assert (checked(), checked("depth"), tab.progress) == ({first: "no"}, {first: "3"}, (1, 3))

        assert tab.press("s").answer not in (first, second)
        assert tab.press("u").answer == second
        tab.press("u", "Control+z")
        assert (tab.answer, checked(), checked("depth"), tab.progress) == (first, {first: "yes"}, {}, (0, 3))

        tab.press("ArrowRight", "2", "s", "1", "1")
        assert tab.click("#unskip").answer == second
        tab.click(".level[value=yes]").press("3")
        assert (tab.page.is_visible("#end"), tab.page.is_visible("#unskip"), tab.progress) == (True, False, (3, 3))
    assert (checked()[second], sorted(checked("depth").values())) == ("yes", ["1", "2", "3"])


def test_clicks_are_neither_repeated_nor_lost_and_a_label_can_be_changed_after_a_reload(make_project, tab):
    make_project("cases.jsonl", numbered(4))
    with tab.serving() as address:
        first = tab.open(address).answer
        second = tab.press("2", "2").click("#undo").answer
        tab.press("Space")
        assert checked() == {first: "yes"}

        tab.page.hover(".level[value=no]")
        tab.page.mouse.down()
        tab.refocus().settled().page.mouse.up()
        tab.settled()
        assert checked() == {first: "yes", second: "no"}

        tab.open(address).press("Backspace", "Backspace")
        assert (tab.answer, tab.page.get_attribute(".level[aria-pressed=true]", "value")) == (first, "yes")
        tab.press("1")
    assert checked() == {first: "no", second: "no"}


@slow_and_fast
def test_the_page_is_the_same_whatever_others_voted(make_project, tab, is_slow):
    make_project("cases.jsonl", numbered(3))
    pages = []
    for value in ("yes", "no"):
        Path("cases.labels/votes/ann.jsonl").unlink(missing_ok=True)
        theirs = open_session("bo")
        for key in (case.key for case in theirs.assignment.cases):
            theirs.label(key, "grounded", value)
        with tab.serving() as address:
            assert tab.open(address).progress == (0, 3)
            assert tab.press("1", is_slow=is_slow).settled().progress == (1, 3)
            pages.append(tab.page.content())
    assert (pages[0], tab.page.locator("#balance b").all_inner_texts()) == (pages[1], ["1", "0"])


def test_a_ruling_shows_the_votes_and_can_be_undone(make_project, tab):
    make_project("cases.jsonl", numbered(2))
    give(open_session("bo"), "a1", "yes")
    give(open_session("cy"), "a1", "yes")
    with tab.serving(open_session(choose=partial(cases_to_rule_on, ids=["line 2"], disputed=False))) as address:
        assert "bo: yes · cy: yes" in tab.open(address).text("#votes")
        assert (tab.press("1").page.is_visible("#end"), checked()) == (True, {"a1": "no"})
        assert (tab.press("u").answer, checked(), tab.progress) == ("a1", {"a1": "yes"}, (0, 1))


def test_a_pair_is_labelled_by_side(make_project, tab):
    make_project("cases.jsonl", pairs(6), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    with tab.serving() as address:
        assert "First: [A]\nSecond: [B]" in tab.open(address).text("#instructions")
        keys = ""
        for _ in range(6):
            keys += "1" if tab.text(".pair .field:first-child .content").startswith("poor") else "3"
            tab.press(keys[-1])
    assert (set(keys), list(checked("better", "question").values())) == ({"1", "3"}, ["b"] * 6)


def test_only_a_vote_on_the_disk_is_called_saved(four_rubrics, tab):
    tab.page.set_viewport_size(NARROW)
    with tab.serving() as address:
        Path("cases.labels").touch()
        assert tab.open(address).press(*"4432", pause=90, is_slow=True).status == "saving"
        assert (tab.settled().status, tab.is_in_view("#problem"), tab.progress) == ("failed", True, (0, 3))
        assert tab.page.locator("#criteria b").count() == 0

        Path("cases.labels").unlink()
        tab.press("1", is_slow=True).refocus().settled()
    assert (saved(), tab.status, tab.page.is_visible("#problem")) == (in_turn("1"), "saved", False)


def test_an_open_tab_goes_on_after_a_restart_but_never_under_another_name(make_project, tab):
    make_project("cases.jsonl", numbered(3))
    with tab.serving(port=None) as address:
        first = tab.open(address).answer
        second = tab.press("2").answer
    assert (tab.refocus().settled().page.is_visible("#problem"), tab.status) == (True, "saved")
    assert (tab.press("1").status, tab.answer) == ("failed", second)
    with tab.serving(port=None):
        tab.page.wait_for_selector("#problem", state="hidden")
        tab.settled().press("1")
    with tab.serving(open_session("bo"), tab.page.evaluate("Number(location.port)")):
        assert tab.press("1").status == "failed"
    assert checked() == {first: "yes", second: "no"}


def test_two_tabs_take_up_each_others_votes(make_project, tab):
    make_project("cases.jsonl", numbered(3), rubric=TWO_CRITERIA)
    with tab.serving() as address:
        first = tab.open(address).answer
        other = Tab(tab.page.context.new_page()).open(address)
        second = other.press("2", "3").answer
        tab.refocus().settled().press("1")
        assert (tab.answer, checked(), checked("depth")) == (first, {first: "no"}, {first: "3"})

        tab.press("s", "1")
        other.refocus().settled()
        tab.press("u")
        other.press("2")
        assert (other.answer, other.text("#question")) == (second, "Is it supported?")
    assert (checked(), checked("depth")) == ({first: "no"}, {first: "3", second: "2"})


def test_a_narrow_window_shows_each_question(make_project, tab):
    names = [f"a_criterion_with_a_long_name_{number}" for number in range(8)]
    make_project("cases.jsonl", numbered(2), rubric=rubric(names, "Many words. " * 12))
    tab.page.set_viewport_size(NARROW)
    with tab.serving() as address:
        tab.open(address)
        for name in [*names[1:], names[0]]:
            tab.click(".level[value='4']")
            assert tab.text("#question") == f"Is it {name}?"
            assert all(map(tab.is_in_view, ["#question", ".level kbd", ".judged .content"]))
            expect(tab.page.locator("[aria-current=true]")).to_be_in_viewport(ratio=0.9)


@wide_and_narrow
@pytest.mark.parametrize("column", ["question", "answer"])
def test_a_long_chat_shows_its_last_turn(make_project, tab, size, column):
    chat = [{"role": ("user", "assistant")[turn % 2], "content": f"Turn {turn}. " * 30} for turn in range(40)]
    make_project("cases.jsonl", jsonl([{"question": "q", "answer": "a", column: chat}]))
    tab.page.set_viewport_size(size)
    with tab.serving() as address:
        assert tab.open(address).is_in_view(".content-turn:last-child .content-paragraph")


@wide_and_narrow
def test_a_long_source_gets_the_room_that_the_answer_leaves(make_project, tab, size):
    make_project("cases.jsonl", jsonl([{"question": "word " * 6000, "answer": "a"}]))
    tab.page.set_viewport_size(size)
    with tab.serving() as address:
        tab.open(address)
    room, source, answer = (tab.page.locator(each).bounding_box() for each in ("main", ".clipped", ".judged"))
    assert room["height"] - 60 < source["height"] + answer["height"] < room["height"]
    assert source["height"] > size["height"] / 3
    assert all(map(tab.is_in_view, [".judged .content", "#question", ".level"]))


def test_chats_code_and_arabic_are_readable(make_project, tab):
    chat = [{"role": "user", "content": "Python هي لغة سهلة"}, {"role": "assistant", "content": "a\nb\n```\nx\n```"}]
    make_project("cases.jsonl", jsonl([{"question": "q", "answer": chat}]))
    with tab.serving() as address:
        assert tab.open(address).answer.split("\n")[:5] == ["user", chat[0]["content"], "assistant", "a", "b"]
    styles = "nodes => nodes.map(getComputedStyle).map(style => [style.direction, /mono/.test(style.fontFamily)])"
    found = tab.page.eval_on_selector_all(".judged .content-string > *", styles)
    assert found == [["rtl", False], ["ltr", False], ["ltr", True]]
    assert json.loads(tab.click(".judged button").answer) == chat


def test_text_stays_text_and_nothing_leaves_the_machine(make_project, tab):
    text = '<img src="/picture" onerror="document.title=1"><script>document.title=1</script> {{ x }} &amp;'
    cases = jsonl([{"question": "q", "answer": text}])
    make_project("cases.jsonl", cases, f"instructions: '{text}'", rubric=rubric(["first"], text))
    asked, messages = set(), []
    tab.page.on("request", lambda request: asked.add(request.url))
    tab.page.on("console", lambda message: messages.append(message.text))
    with tab.serving() as address:
        assert [tab.open(address).answer, tab.text("#instructions p"), tab.text(".anchor")] == [text] * 3
    paths = ("", "page.css", "page.js", "draw.js", "content.js", "content.css", "api/setup", "api/step")
    assert (asked, tab.page.title(), messages) == ({address + path for path in paths}, "main · Kappa Gate", [])


def test_an_audit_is_labelled_on_the_page_with_no_running_tally(make_project, tab):
    make_project("cases.jsonl", "")
    Path("kappa-gate.yml").write_text(RECORDED_CONFIG)
    Path("new.jsonl").write_text(numbered(3, said="yes"))
    with ThreadPoolExecutor() as pool:  # The browser has an event loop running in this thread.
        pool.submit(exported, "--audit", "new.jsonl").result()
    judge = project().judge("main")
    assignment = audit_assignment(project(), judge, next(all_audits(project(), judge)), "ann")
    with tab.serving(LabellingSession(assignment, outputs_to_label(assignment))) as address:
        tab.open(address).press("1", "2", "2")
        expect(tab.page.locator("#who")).to_have_text("Audit · ann")
        expect(tab.page.locator("#tally")).to_be_hidden()
    complete = next(all_audits(project(), judge)).complete("grounded")
    assert sorted(each.label.level for each in complete.labels.values()) == [0, 1, 1]
