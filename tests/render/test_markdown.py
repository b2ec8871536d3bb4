"""The comment, as GitHub's own parser renders it."""

import re

import pytest

from gate.calibration.report import Calls, JudgeReport, Report
from gate.render.escape import for_markdown
from gate.render.markdown import render_markdown
from gate.render.tables import TITLES
from gate.render.terminal import render_terminal
from tests.render.made_reports import judge_report
from tests.support.comments import Page, comment_of
from tests.support.products import outputs, product
from tests.support.projects import cases, obedient

RECORDED = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
CLEAR_PASS = {"yes_yes": 57, "yes_no": 3, "no_no": 57, "no_yes": 3}
NARROW_PASS = {"yes_yes": 51, "yes_no": 9, "no_no": 51, "no_yes": 9}
NARROW_FAIL = {"yes_yes": 54, "yes_no": 6, "no_no": 37, "no_yes": 23}
CLEAR_FAIL = {"yes_yes": 40, "yes_no": 20, "no_no": 40, "no_yes": 20}
FEW = {"yes_yes": 9, "yes_no": 1, "no_no": 8, "no_yes": 2}


def test_the_first_screen_is_the_verdict_one_table_and_the_next_step(folder, snapshot):
    folder.set_up(cases(yes_yes=9, yes_no=1, no_no=5, no_yes=5), policy={"min_cases": 20})
    folder.check("--markdown", folder.path / "comment.md")
    assert (folder.path / "comment.md").read_text("utf-8").split("<details")[0] == snapshot


def recorded(folder, **judges):
    """Sets up a judge for each set of counts. `yes_no=3` is three cases that are labelled yes and judged no."""
    entries = {}
    for name, counts in judges.items():
        kinds = [kind.split("_") for kind, count in counts.items() for _ in range(count)]
        folder.write(f"{name}.jsonl", [{"right": label, "said": said} for label, said in kinds])
        entries[name] = {"cases": f"{name}.jsonl", "model": "none", **RECORDED}
    return folder.write("kappa-gate.yml", {"version": 1, "judges": entries})


@pytest.mark.parametrize(
    ("counts", "straddles"),
    [(CLEAR_PASS, False), (NARROW_PASS, True), (NARROW_FAIL, True), (CLEAR_FAIL, False), (FEW, False)],
    ids=["clear pass", "narrow pass", "narrow fail", "clear fail", "few labels"],
)
def test_a_short_heading_is_followed_by_the_reason_and_any_doubt(folder, counts, straddles, snapshot):
    page = comment_of(recorded(folder, main=counts))
    (heading,) = page.inside("h3")
    above_the_table = page.inside("p")[: page.shape[: page.shape.index("table")].count("p")]
    assert (page.shape[:3], len(heading) < 60) == (["h3", "/h3", "p"], True)
    assert ("straddles" in above_the_table[-1]) == straddles
    assert [heading, *above_the_table] == snapshot


@pytest.mark.parametrize("failing", [CLEAR_FAIL, NARROW_FAIL], ids=["clear", "narrow"])
def test_the_judge_that_fails_comes_before_one_that_passes(folder, failing, snapshot):
    page = comment_of(recorded(folder, tone=NARROW_PASS, facts=failing))
    assert [header for header in page.inside("th") if header.startswith("Judge")] == ["Judge facts", "Judge tone"]
    assert page.inside("h3") + page.inside("p")[:2] == snapshot


@pytest.mark.parametrize(("after", "status"), [(outputs(yes=20), 0), (outputs(no=20), 1)], ids=["cleared", "held"])
def test_doubt_about_a_passing_judge_is_told_where_a_release_rests_on_it(folder, after, status):
    rows = cases(yes_yes=9, no_no=10, no_yes=1)
    run = product(folder, after, outputs(yes=20), rows=rows, settings={"policy": {"min_cases": 10}}).run("release")
    assert (run.status, "straddles" in run.out) == (status, status == 0)


def test_a_notice_that_is_the_reason_is_not_repeated(folder):
    folder.set_up([row | {"said": row["right"]} for row in cases(yes_yes=5, no_no=5)], policy={"min_cases": 10})
    folder.commit().set_up(None, RECORDED, policy={"min_cases": 10})
    page, run = comment_of(folder, "--base", "HEAD"), folder.check("--base", "HEAD")
    (message,) = (notice["message"] for notice in run.report["notices"] if notice["result"] == "fail")
    assert page.inside("p")[0] == message.replace("`", "")
    assert (page.text.count(page.inside("p")[0]), run.out.count(message)) == (1, 1)


def test_a_warning_that_can_never_clear_is_only_in_the_report(folder):
    page, run = comment_of(recorded(folder, main=CLEAR_PASS)), folder.check("--details")
    warnings = {check["code"]: check["message"] for check in run.judge["checks"] if check["result"] == "warn"}
    assert list(warnings) == ["not_run", "no_rubric", "none_asked"]
    assert not [message for message in warnings.values() if message in page.text + run.out]
    assert "⚠️" not in page.text


def test_one_break_parts_the_lines_of_the_footer(folder):
    page = comment_of(folder.set_up(cases(yes_yes=5, no_no=5), policy={"min_cases": 10}))
    assert page.shape[-7:] == ["p", "sub", "/sub", "br", "sub", "/sub", "/p"]


def test_a_change_that_fails_kappa_gets_one_step_and_keeps_its_figures(folder):
    folder.set_up(cases(yes_yes=10, no_no=10), policy={"min_cases": 20, "max_kappa_drop": 2}).commit()
    folder.write("prompt.md", "Changed.\n<answer>\n{{ answer }}\n</answer>")

    def answer(body):
        return "Verdict: yes" if "Changed" in str(body) else obedient(body)

    page, run = comment_of(folder, "--base", "HEAD", answer=answer), folder.check("--base", "HEAD")
    assert run.out.count(run.check("kappa")["advice"]) == 1
    assert run.check("kappa_drop")["message"] in page.text
    assert run.check("kappa_drop")["message"] not in run.out


def test_a_check_with_nothing_to_check_has_no_row_but_stays_in_the_report(folder):
    folder.set_up(cases(yes_yes=5, no_no=5), generator="unknown", policy={"min_cases": 10})
    page, run, names = comment_of(folder), folder.check(), ("self_judging", "rubric", "quotes")
    assert [run.check(name)["result"] for name in names] == ["warn"] * 3
    assert not [name for name in names if TITLES[name] in page.text + run.out]
    assert [run.check(name)["message"] in page.text for name in names] == [True, False, False]
    assert "rubric" not in folder.run("lint").out
    assert TITLES["self_judging"] in folder.set_up(model="gpt-4o", generator="gpt-4.1").check().out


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
