"""The comment, as GitHub's own parser renders it."""

import json
import os
import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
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
from gate.render.escape import for_markdown
from gate.render.findings import findings
from gate.render.markdown import render_markdown
from gate.render.terminal import render_terminal

TRICKS = [
    *"`|\\<>[]()!*_~#@:$&-+=.'\" \n\r\t\x00\x1b\u202e\u2028",
    *["```", "\n\n", "\n# ", "\n> ", "    ", "1.", "\\|", "<!--", "</details>", "</sub>", "<img src=x>", "&lt;"],
    *["[a](https://example.com)", "![a](b)", "www.example.com", "https://example.com", "a@example.com", "[^1]"],
    *["@octocat", "#123", "GH-1", "own/repo#1", ":smile:", "$x$", "deadbeef1", "::error::", "##[error]", "word"],
]
HOSTILE = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 100))
# What GitHub brings to life after parsing, anywhere outside code.
LIVE = re.compile(r"@\w|#\d|\bGH-\d|:\w+:|\$|\b[0-9a-f]{7,40}\b|[\x00-\x08\x0b-\x1f\u202a-\u202e]")


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.shape, self.prose, self.text, self._in_code = [], "", "", False
        self.feed(
            cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES)
        )

    def handle_starttag(self, tag, attrs):
        self._in_code = tag == "code"
        self.shape += [] if tag == "code" else [tag]

    def handle_endtag(self, tag):
        self._in_code = False
        self.shape += [] if tag == "code" else [f"/{tag}"]

    def handle_comment(self, data):
        self.shape.append("comment")

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data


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

    def verdict(level):
        evidence = [{"claim": text, "quote": f"never {text} said", "stance": f"s{text}"}]
        reply = {"score": scale.levels[level], "evidence": evidence, "reasoning": text, "note": f"n{text}"}
        return from_one_reply(parse_reply(Reply(json.dumps(reply)), judge, parts[0], {text: "Other."}))

    results = [
        CaseResult(
            Case(text, str(number), {text: f"v{text}"}),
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
    return " ".join(Page(render_markdown(report_with("plain"), samples=2)).shape)


@settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)
@given(HOSTILE)
@example("".join(TRICKS))
def test_no_text_changes_the_comments_structure_or_comes_to_life(plain_shape, text):
    report = report_with(text)
    page = Page(render_markdown(report, samples=2))
    assert " ".join(page.shape) == plain_shape
    assert not LIVE.search(page.prose)
    assert not re.search(r"[\x00-\x08\x0b-\x1f]|^\s*::|##\[", render_terminal(report, samples=2), re.MULTILINE)


@settings(max_examples=10 * EXAMPLES, derandomize=True, deadline=None, database=None)
@given(HOSTILE)
def test_escaped_text_is_inert_and_keeps_its_letters(text):
    page = Page(f"| a |\n|---|\n| {for_markdown(text)} |\n\nx {for_markdown(text)}")
    assert page.shape == Page("| a |\n|---|\n| b |\n\nx").shape
    assert not LIVE.search(page.prose)
    assert re.findall("[a-z]", page.text) == re.findall("[a-z]", f"a{text}x{text}")


def test_the_detector_sees_what_escaping_prevents():
    assert "a" in Page("see www.example.com").shape
    assert LIVE.search(Page("\\@octocat").prose)


def test_the_first_screen_is_the_verdict_one_table_and_the_next_step():
    comment = render_markdown(Report(verdict="fail", judges={"main": judge_report()}), samples=5)
    first = Page(comment.split("<details")[0])
    assert [tag for tag in first.shape if tag in ("h3", "table", "ul", "pre")] == ["h3", "table", "ul"]
    assert "What to do next" in first.text
    assert "[NOT FOUND IN THE CASE]" in comment


def test_no_samples_means_no_case_text():
    report = Report(verdict="fail", judges={"main": judge_report()})
    for render in (render_markdown, render_terminal):
        assert "  plain: vplain" in render(report, samples=1)
        assert "plain: vplain" not in render(report, samples=0)


@pytest.mark.parametrize(
    ("judges", "criteria", "kept"), [(1, 20, "Confusion"), (4, 30, "Labelled cases"), (50, 30, "First failure")]
)
def test_a_long_report_loses_details_and_never_the_table(judges, criteria, kept):
    one = judge_report("😀" * 20, criteria)
    comment = render_markdown(
        Report(verdict="fail", judges={f"j{number}": one for number in range(judges)}), samples=50
    )
    page = Page(comment)
    assert len(comment.encode("utf-16-le")) // 2 <= 65_000
    assert kept in page.text
    assert f"j{judges - 1}" in page.text
    assert page.shape.count("details") == page.shape.count("/details")


@pytest.mark.parametrize("figures", ["0.644 → 0.487", "-0.029 (-0.21 to 0.11)", "≥ 1,000", "≤ 10%"])
def test_figures_and_their_signs_are_not_set_as_code(figures):
    assert for_markdown(figures) == figures
