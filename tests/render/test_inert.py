"""Other people's text stays text: in the comment, as GitHub's own parser renders it, the terminal and a spreadsheet."""

import csv
import json
import os
import random
import re

import pytest

from gate.calibration.report import Calls, JudgeReport, Report
from gate.render.escape import for_html, for_markdown
from gate.render.markdown import render_markdown
from gate.render.terminal import render_terminal
from gate.tables.table import is_formula
from tests.render.made_reports import report_with
from tests.support.comments import LIVE, Page
from tests.support.judge_server import error, prompt_of
from tests.support.products import outputs, product
from tests.support.projects import PAIRWISE, POINTWISE, RUBRIC

TRICKS = [
    *"`|\\<>[]()!*_~#@:$&-+=.'\" \n\r\t\x00\x1b\x85\xa0\u202e\u2028\u3000",
    *["```", "\n\n", "\n# ", "\n> ", "    ", "1.", "\\|", "<!--", "</details>", "</sub>", "<img src=x>", "&lt;"],
    *["[a](https://example.com)", "![a](b)", "www.example.com", "https://example.com", "a@example.com", "[^1]"],
    *["@octocat", "#123", "GH-1", "own/repo#1", ":smile:", "$x$", "deadbeef1", "::error::", "##[error]", "word"],
    *[
        "\n> [!NOTE]\n",
        "\n[^1]: ",
        "\n- [ ] ",
        "\n```math\n",
        "$`x`$",
        "\n===\n",
        "\n\xa0\n",
        "CVE-2024-1234",
        "م",
        "😀",
    ],
]
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 100))
SKELETON = {"h3", "table", "tr", "th", "td", "details", "summary", "blockquote", "sub"}
LAYOUT = {"thead", "tbody", "p", "strong", "div", "span", "b", "i", "ins", "br", "ul", "ol", "li", "pre"}
LIVE_IN_A_LOG = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]|^\s*::|##\[", re.MULTILINE)


def hostile(count):
    """Every trick in two texts, each short enough to name a level, then seeded mixtures of a few."""
    rng = random.Random(0)
    mixtures = (rng.choices(TRICKS, k=rng.randint(1, 8)) for _ in range(count))
    return list(map("".join, [TRICKS[::2], TRICKS[1::2], *mixtures]))


def skeleton(comment):
    """The tags whose number no text may change. Text has turns, lines and code of its own, which change the others."""
    page = Page(comment)
    assert {tag.strip("/") for tag in page.shape} <= SKELETON | LAYOUT
    assert page.attributes <= {"open", "dir", "value", "lang"}
    assert not LIVE.search(page.prose)
    return " ".join(tag for tag in page.shape if tag.strip("/") in SKELETON)


def test_no_text_changes_the_comments_structure_or_comes_to_life():
    plain = skeleton(render_markdown(report_with("plain"), samples=2))
    for text in hostile(EXAMPLES // 10):
        report = report_with(text)
        assert skeleton(render_markdown(report, samples=2, most_characters=10**6)) == plain, text
        assert not LIVE_IN_A_LOG.search(render_terminal(report, samples=2)), text


def test_escaped_text_is_inert_and_keeps_its_letters():
    plain = Page("| a |\n|---|\n| b |\n\nx").shape
    for text in hostile(5 * EXAMPLES):
        page = Page(f"| a |\n|---|\n| {for_markdown(text)} |\n\n{for_markdown(text + 'x')}")
        assert (page.shape, LIVE.search(page.prose)) == (plain, None), text
        assert re.findall("[a-z]", page.text) == re.findall("[a-z]", f"a{text}{text}x")


def test_text_in_a_block_of_html_is_inert_and_keeps_its_letters():
    for text in hostile(5 * EXAMPLES):
        page = Page(f"<div>{for_html(text)}</div>")
        assert ([tag for tag in page.shape if tag != "br"], LIVE.search(page.prose)) == (["div", "/div"], None), text
        assert re.findall("[!-~]", page.text) == re.findall("[!-~]", text)


def test_no_line_of_a_traceback_ends_its_block_of_code():
    for text in [*hostile(EXAMPLES), *TRICKS]:
        judge = JudgeReport(verdict="error", fingerprint="0", calls=Calls(), error=f"It raised:\nx\n{text}\n@octocat")
        page = Page(render_markdown(Report(verdict="error", judges={"one": judge, "two": judge}), samples=5))
        assert [block.endswith("@octocat\n") for block in page.inside("pre")] == [True, True], text


def test_the_detector_sees_what_escaping_prevents():
    assert "a" in Page("see www.example.com").shape
    assert LIVE.search(Page("\\@octocat").prose)


@pytest.mark.parametrize("kind", [POINTWISE, PAIRWISE], ids=["single answers", "pairs"])
@pytest.mark.parametrize("text", ["".join(TRICKS), *hostile(EXAMPLES // 100 - 1)[2:]], ids=lambda text: str(len(text)))
def test_a_whole_run_keeps_text_inert_and_held_out_cases_unseen(folder, kind, text):
    """The text is in ids, cases, slices, replies, a refusal, the generator and the provenance."""
    labels = {"right": ["no", "yes"], "better": ["a", "b"]}
    rows = [
        {"id": f"case{at}x{text}", "topic": f"t{at % 2}{text}", "by": f"m{text}"}
        | {column: f"case{at}x {column} {text}" for column in ("answer", "one", "two")}
        | {name: levels[at % 2] for name, levels in labels.items()}
        for at in range(16)
    ]

    def answer(body):
        at = int(re.search(r"case(\d+)x", prompt_of(body))[1])
        said = f"case{at}x {text}"
        replies = [said, *(f"{said}\nVerdict: {'a' if kind is PAIRWISE else level}" for level in labels["right"])]
        return error(400, f"Flagged: {said}") if at == 9 else replies[at % 3]

    settings = {"slices": ["topic"], "provenance": f"p{text}", "holdout": 0.5, "policy": {"min_cases": 4}}
    folder.set_up(rows, kind, top={"samples": 16}, model="judge-2", generator={"column": "by"}, **settings)
    files = {option: folder.path / f"out{option}" for option in ("--markdown", "--html")}
    run = folder.check("--details", *(word for each in files.items() for word in each), answer=answer)
    comment, page = (file.read_text("utf-8") for file in files.values())
    assert "blockquote" in skeleton(comment)
    assert not LIVE_IN_A_LOG.search(run.out + run.err)
    assert not re.search("<img|<!--", page)
    seen = set(re.findall(r"case(\d+)x", comment + page + run.out + run.err + json.dumps(run.report)))
    assert 0 < len(seen) == run.figures["development"]["cases"] == len(rows) - run.figures["cases"]


def test_scores_with_kept_columns_are_inert_in_a_log_and_a_spreadsheet(folder):
    texts = [*hostile(10), "=1+1", "\t=1", " @SUM(1)", "half \ud83d"]
    rows = [{"id": f"={at}", "answer": f"{at} says yes", "=own": text} for at, text in enumerate(texts)]
    folder.set_up([]).write("new.jsonl", rows)
    arguments = ["--keep", "=own", "--csv", folder.path / "scores.csv", folder.path / "new.jsonl"]
    run = folder.run("score", *arguments, answer=lambda _: f"=1+1 {texts[0]}\nVerdict: yes")
    assert (run.status, LIVE_IN_A_LOG.search(run.out + run.err)) == (0, None)
    with (folder.path / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.reader(file))
    assert len(table) == 1 + len(texts)
    assert not [cell for row in table for cell in row if is_formula(cell)]


@pytest.mark.parametrize("text", hostile(2), ids=range(4))
def test_outputs_that_got_worse_stay_text(folder, text):
    def comment_and_log(text):
        old, new = (
            [row | {"id": f"{at}{text}"} for at, row in enumerate(outputs(words=text, **{said: 9}))]
            for said in ("yes", "no")
        )
        product(folder, new, old, settings={"kind": RUBRIC})
        run = folder.run("release", "--details", "--markdown", folder.path / "comment.md")
        return (folder.path / "comment.md").read_text("utf-8"), run.out

    comment, log = comment_and_log(text)
    assert "got worse, by the judge (5 of 9)" in comment
    assert skeleton(comment) == skeleton(comment_and_log("plain")[0])
    assert not LIVE_IN_A_LOG.search(log)
