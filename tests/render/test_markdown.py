"""The comment, as GitHub's own parser renders it."""

import json
import os
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gate.calibration.case_result import CaseResult, Detail
from gate.calibration.checks import criterion_checks
from gate.calibration.measure import measure_criterion
from gate.calibration.report import Calls, JudgeReport, Notice, Report, ThresholdResult, worst
from gate.cases.case import Case
from gate.cases.labels import Labelled, Labels
from gate.cases.setup import CalibrationSetup
from gate.config.chat import ChatModel
from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion, Reading
from gate.config.judge import Judge
from gate.config.policy import Policy
from gate.config.requirements import Requirements
from gate.config.scale import Mark, Scale
from gate.judges.reading import parse_reply
from gate.judges.verdict import from_one_reply
from gate.llm.reply import Reply
from gate.render.checks import worded_check
from gate.render.escape import for_html, for_markdown
from gate.render.findings import findings
from gate.render.markdown import render_markdown
from gate.render.terminal import render_terminal
from scripts.comment_picture import as_page
from tests.support.browser import browser  # noqa: F401
from tests.support.comments import LIVE, Page, comment_of
from tests.support.projects import cases

TRICKS = [
    *"`|\\<>[]()!*_~#@:$&-+=.'\" \n\r\t\x00\x1b\u202e\u2028",
    *["```", "\n\n", "\n# ", "\n> ", "    ", "1.", "\\|", "<!--", "</details>", "</sub>", "<img src=x>", "&lt;"],
    *["[a](https://example.com)", "![a](b)", "www.example.com", "https://example.com", "a@example.com", "[^1]"],
    *["@octocat", "#123", "GH-1", "own/repo#1", ":smile:", "$x$", "deadbeef1", "::error::", "##[error]", "word"],
]
HOSTILE = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 100))
SKELETON = {"h3", "table", "tr", "th", "td", "details", "summary", "blockquote", "sub"}
LAYOUT = {"thead", "tbody", "p", "strong", "div", "span", "b", "i", "ins", "br", "ul", "ol", "li", "pre"}


def skeleton(page):
    """The tags whose number no text may change. Text has turns, lines and code of its own, which change the others."""
    assert {tag.strip("/") for tag in page.shape} <= SKELETON | LAYOUT
    assert page.attributes <= {"open", "dir", "value", "lang"}
    return " ".join(tag for tag in page.shape if tag.strip("/") in SKELETON)


def judge_report(text="plain", criteria=1):
    """A judge with `text` wherever a user or a model can put it."""
    scale = Scale((f"{text} low", f"{text} high"))
    reading = Reading(None, "score", scale.levels, {}, "evidence", "note", (text,))
    parts = tuple(Criterion(f"{text}{number}", scale, reading, "unweighted") for number in range(criteria))
    judge = Judge(
        text,
        ChatMethod(ChatModel(text, "m", "openai", {}), {}),
        (f"m{text}",),
        {each.name: each for each in parts},
        (text,),
        text,
        None,
    )

    said = f"v{text} really said {text}"
    cells = [said, json.dumps([{"role": text, "content": said, text: [text]}, said]), f"```\n{said}\n\n{text}"]

    def verdict(level):
        quotes = (f"never {text} written", f"really said {text}")
        evidence = [{"claim": text, "quote": quote, "stance": f"s{text}"} for quote in quotes]
        reply = {"score": scale.levels[level], "evidence": evidence, "reasoning": text, "note": f"n{text}"}
        return from_one_reply(parse_reply(Reply(json.dumps(reply)), judge, parts[0], {text: said}))

    results = [
        CaseResult(
            Case(text, str(number), {text: cells[number % 3]}),
            Mark(number % 2),
            verdict(number // 2 % 2),
            verdict(number // 4),
        )
        for number in range(8)
    ]
    votes = [(each.label, each.label) for each in results]
    labels = Labels([Labelled(each.case, each.label) for each in results], (text, text), votes, {})
    requirements = Requirements(Policy(), {}, {part.name: frozenset(["unweighted"]) for part in parts})
    setup = CalibrationSetup(
        judge, dict.fromkeys(judge.criteria, labels), frozenset([judge.model]), requirements, (text,), text, None
    )
    metrics = measure_criterion(setup, parts[0], results, "unweighted", {})
    checks = list(map(worded_check, criterion_checks(setup, parts[0], [metrics])))
    return JudgeReport(
        verdict=worst(check.result for check in checks),
        fingerprint="0",
        calls=Calls(),
        checks=[check.model_copy(update={"criterion": part.name}) for part in parts for check in checks],
        criteria=dict.fromkeys(judge.criteria, metrics),
        findings=findings(metrics, enough_cases=True),
        model=judge.model,
        reported_models=[f"r{text}"],
        provenance=text,
        detail=Detail(judge, (text,), dict.fromkeys(judge.criteria, results)),
    )


def report_with(text):
    text = text if text.strip() else f"{text}."
    broken = JudgeReport(verdict="error", fingerprint="0", calls=Calls(), error=text, model=text)
    return Report(
        verdict="error",
        error=text,
        judges={text: judge_report(text, criteria=2), f"{text}2": broken},
        notices=[Notice(result=result, message=text) for result in ("info", "warn")],
        release=[
            ThresholdResult(judge=text, criterion=text, outputs=text, result="fail", message=text, min_pass_rate=1)
        ],
        commit="0123456789abcdef",
    )


@pytest.fixture(scope="module")
def plain_shape():
    return skeleton(Page(render_markdown(report_with("plain"), samples=2)))


@settings(max_examples=EXAMPLES // 4, derandomize=True, deadline=None, database=None)
@given(HOSTILE)
@example("".join(TRICKS))
def test_no_text_changes_the_comments_structure_or_comes_to_life(plain_shape, text):
    report = report_with(text)
    page = Page(render_markdown(report, samples=2, most_characters=10**6))
    assert skeleton(page) == plain_shape
    assert not LIVE.search(page.prose)
    assert not re.search(r"[\x00-\x08\x0b-\x1f]|^\s*::|##\[", render_terminal(report, samples=2), re.MULTILINE)


@settings(max_examples=5 * EXAMPLES, derandomize=True, deadline=None, database=None)
@given(HOSTILE)
def test_escaped_text_is_inert_and_keeps_its_letters(text):
    page = Page(f"| a |\n|---|\n| {for_markdown(text)} |\n\nx {for_markdown(text)}")
    assert page.shape == Page("| a |\n|---|\n| b |\n\nx").shape
    assert not LIVE.search(page.prose)
    assert re.findall("[a-z]", page.text) == re.findall("[a-z]", f"a{text}x{text}")


@settings(max_examples=3 * EXAMPLES, derandomize=True, deadline=None, database=None)
@given(HOSTILE)
def test_text_in_a_block_of_html_is_inert_and_keeps_its_letters(text):
    page = Page(f"<div>{for_html(text)}</div>")
    assert [tag for tag in page.shape if tag != "br"] == ["div", "/div"]
    assert not LIVE.search(page.prose)
    assert re.findall("[!-~]", page.text) == re.findall("[!-~]", text)


def test_the_detector_sees_what_escaping_prevents():
    assert "a" in Page("see www.example.com").shape
    assert LIVE.search(Page("\\@octocat").prose)


def test_the_first_screen_is_the_verdict_one_table_and_the_next_step(folder, snapshot):
    folder.set_up(cases(yes_yes=9, yes_no=1, no_no=5, no_yes=5), policy={"min_cases": 20})
    folder.check("--markdown", folder.path / "comment.md")
    assert (folder.path / "comment.md").read_text("utf-8").split("<details")[0] == snapshot


def test_only_a_judge_that_fails_is_called_unmeasured(folder):
    assert "unmeasured" in comment_of(folder.set_up(cases(yes_yes=5, no_no=5))).text
    assert "unmeasured" not in comment_of(folder.set_up(policy={"min_cases": 10})).text


def test_with_a_holdout_the_table_has_both_kappas(folder):
    folder.set_up(cases(yes_yes=25, yes_no=6, no_no=25, no_yes=5), holdout=0.5, policy={"min_cases": 20})
    cells = comment_of(folder).inside("td")
    metrics = folder.check().figures
    held_out, development = (cells[at + 1] for at, cell in enumerate(cells) if "(κ)" in cell)
    assert f"{metrics['kappa']:.3f}" in held_out
    assert f"{metrics['development']['kappa']:.3f}" in development


def test_the_lines_to_paste_work_as_the_comment_and_the_terminal_show_them(folder):
    rows = [{"id": at, "right": "yes" if at >= 80 else "no", "said": at / 120} for at in range(120)]
    config = "version: 1\njudges:\n  j:\n    cases: cases.jsonl\n    verdicts: {right: said}\n"
    config += "    reply: {right: {range: [0, 1], pass_at: 0.2}}\n"
    (lines,) = comment_of(folder.write("cases.jsonl", rows).write("kappa-gate.yml", config)).inside("pre")
    failing = folder.check()
    assert (failing.status, lines in failing.out) == (1, True)
    assert folder.write("kappa-gate.yml", config + lines).check().status == 0


def test_a_traceback_is_a_block_of_code_wherever_it_is():
    traceback = "KeyError: '@octocat'\n\n```\n  File <b>, line 2"
    judge = JudgeReport(verdict="error", fingerprint="0", calls=Calls(), error=f"It raised:\n{traceback}")
    page = Page(render_markdown(Report(verdict="error", judges={"one": judge, "two": judge}), samples=5))
    assert page.inside("pre") == [traceback + "\n"] * 2
    assert "KeyError" not in page.prose


@pytest.mark.parametrize("width", [820, 400])
def test_with_four_criteria_no_figure_is_broken_over_two_lines(browser, width):  # noqa: F811
    comment = render_markdown(Report(verdict="fail", judges={"main": judge_report("faithfulness", 4)}), samples=0)
    page = browser.new_page()
    page.set_content(as_page(comment) + f"<style>body {{ width: {width}px }}</style>")
    lines = page.evaluate("""() => [...document.querySelector("table").querySelectorAll("td + td, sub")]
        .map(cell => cell.firstChild).filter(text => /[0-9]/.test(text?.data)).map(text => {
            const range = new Range();
            range.selectNode(text);
            return new Set([...range.getClientRects()].map(box => box.bottom)).size;
        })""")
    assert len(lines) > 20
    assert set(lines) == {1}


def test_no_samples_means_no_case_text():
    report = Report(verdict="fail", judges={"main": judge_report()})
    for render in (render_markdown, render_terminal):
        assert "never plain" in render(report, samples=1)
        assert not re.search("never plain|plain: vplain", render(report, samples=0))


@pytest.mark.parametrize(("judges", "criteria", "tables"), [(1, 20, 65), (4, 30, 32), (50, 30, 1)])
def test_a_long_report_loses_details_and_never_the_table(judges, criteria, tables):
    one = judge_report("😀" * 20, criteria)
    comment = render_markdown(
        Report(verdict="fail", judges={f"j{number}": one for number in range(judges)}), samples=50
    )
    page = Page(comment)
    assert len(comment.encode("utf-16-le")) // 2 <= 65_000
    assert page.shape.count("table") == tables
    assert f"j{judges - 1}" in page.text
    assert page.shape.count("details") == page.shape.count("/details")


@pytest.mark.parametrize("figures", ["0.644 → 0.487", "-0.029 (-0.21 to 0.11)", "≥ 1,000", "≤ 10%"])
def test_figures_and_their_signs_are_not_set_as_code(figures):
    assert for_markdown(figures) == figures
