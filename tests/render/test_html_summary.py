"""The top of the HTML report, in real Chromium: what was measured, on what, and how often the judge was wrong."""

import re
import subprocess

import pytest

from gate.cases.holdout import Holdout
from tests.support.browser import browser, open_page, page  # noqa: F401
from tests.support.products import outputs, product
from tests.support.projects import PAIRWISE, cases, field
from tests.support.votes import vote

# ruff: noqa: F811

MARKUP = "<img src=x>"
FEW = {"min_cases": 10}
BY_COLUMN = {"column": "by"}


def recorded(folder, rows, scale=None, **settings):
    """A judge whose verdicts are those that the cases tell it to give."""
    rows = [row | {"said": re.search(r"says (\w+)", row["answer"])[1]} for row in rows]
    kind = {"verdicts": {"right": "said"}, "show": ["answer"], "reply": {"right": scale or {"levels": ["no", "yes"]}}}
    return folder.set_up(rows, kind, policy=FEW, **settings)


def facts(page):
    """The visible entries of the first summary, by title."""
    summary = page.locator(".summary").first
    titles, texts = (summary.locator(f"{part}:visible").all_inner_texts() for part in ("dt", "dd"))
    return dict(zip(titles, texts, strict=True))


def numbers(text):
    return re.findall(r"\d+(?:\.\d+%)?", text)


def git(folder, *arguments):
    return subprocess.run(
        ["git", *arguments], cwd=folder.path, check=True, capture_output=True, text=True
    ).stdout.strip()


def test_the_first_screen_says_what_was_measured_and_on_what(folder, page, snapshot):
    rows = cases(yes_yes=17, yes_no=2, yes_what=1, no_no=15, no_yes=5)
    rows = [row | {"by": ["writer-1", MARKUP][number % 2]} for number, row in enumerate(rows)]
    unlabelled = {"id": "u", "answer": "It says no.", "by": "writer-1"}
    recorded(folder, [*rows, rows[0] | {"id": "copy"}, unlabelled], generator=BY_COLUMN, provenance=MARKUP)
    (folder.path / "cases.labels/votes").mkdir(parents=True)
    folder.write("cases.labels/votes/ann.jsonl", "".join(vote("yes", answer=row["answer"]) for row in rows[:3]))
    folder.write("cases.labels/votes/bo.jsonl", vote("yes", kind="ruling", answer=rows[4]["answer"]))
    run = open_page(page, folder.commit(), "check")

    shown = facts(page)
    assert numbers(shown["right"]) == ["8", "40", "20.0%", "5", "20", "25.0%", "2", "20", "10.0%", "1", "40", "2.5%"]
    assert shown.pop("Fingerprint") == run.judge["fingerprint"]
    assert shown == snapshot
    assert page.get_attribute(".stamp time", "datetime") == run.report["created"]
    assert all(text in page.inner_text(".stamp") for text in (run.report["created"][:10], run.report["version"]))
    assert page.evaluate("document.querySelector('.summary').getBoundingClientRect().bottom <= innerHeight")
    assert page.locator("img").count() == 0


def test_each_kind_of_scale_has_its_own_ways_to_be_wrong(folder, page, snapshot):
    rows, levels = cases(low_low=4, low_high=3, mid_low=1, mid_mid=2), ["low", "mid", "high"]
    shown = {}
    for name, ordered in {"ordered": True, "categories": False}.items():
        open_page(page, recorded(folder, rows, {"levels": levels, "ordered": ordered}), "check")
        shown[name] = facts(page)["right"]
    assert numbers(shown["ordered"]) == ["4", "10", "40.0%", "30.0%", "10.0%"]
    assert numbers(shown["categories"]) == ["4", "10", "40.0%", "3", "7", "42.9%"]

    # The judge picks the answer that is `good`, or else the first one, which is a flip.
    pairs = (
        [("good", "bad", "a")] * 4 + [("good", "bad", "b")] * 3 + [("bad", "bad", "a")] * 2 + [("bad", "good", "tie")]
    )
    rows = [{"one": f"{one} x{n}", "two": f"{two} y{n}", "better": label} for n, (one, two, label) in enumerate(pairs)]
    folder.set_up(rows, PAIRWISE, policy=FEW)
    open_page(page, folder, "check", answer=lambda body: f"Verdict: {'b' if 'good' in field(body, 'two') else 'a'}")
    shown["pairs"] = facts(page)["better"]
    assert numbers(shown["pairs"]) == ["6", "10", "60.0%", "30.0%", "20.0%", "10.0%"]
    assert shown == snapshot


def test_a_disputed_case_is_wrong_in_part_so_only_shares_are_given(folder, page):
    rows = [row | {"bo": row["right"]} for row in cases(yes_yes=5, no_no=5)]
    rows[0]["bo"] = "no"
    open_page(page, recorded(folder, rows, labels={"right": ["right", "bo"]}), "check")
    assert numbers(facts(page)["right"]) == ["5.0%", "9.1%", "0.0%"]


def test_a_run_that_stopped_early_gives_no_rate(folder, page):
    folder.set_up(cases(yes_no=40, no_yes=40), policy=FEW)
    run = open_page(page, folder, "check", "--fail-fast", "--concurrency", 1)
    shown = facts(page)
    assert (run.judge["partial"], "right" in shown) == (True, False)
    assert numbers(shown["Tested on"])[0] == str(run.figures["cases"])


def test_answers_with_two_authors_do_not_hide_those_with_none(folder, page):
    rows = [row | {"by": "writer-1, writer-2" if at % 2 else ""} for at, row in enumerate(cases(yes_yes=6, no_no=6))]
    recorded(folder, rows, generator=BY_COLUMN)
    open_page(page, folder, "check")
    assert re.findall(r"writer-\d|unknown", facts(page)["Tested on"]) == ["writer-1", "writer-2", "unknown"]


def test_under_a_holdout_it_gives_the_held_out_rates_and_no_cell_of_theirs(folder, page, snapshot):
    rows = [row | {"by": "writer-1"} for row in cases(yes_yes=25, yes_no=5, no_no=30)]
    held_out = [row for row in rows if Holdout(0.5, ("id",)).holds(row)]
    held_out[0] |= {"answer": held_out[0]["answer"].ljust(766, "!") + " unseenword"}
    recorded(folder, rows, holdout=0.5, group="id", generator=BY_COLUMN, slices=["by"])
    open_page(page, folder, "check")
    wrong = sum(row["right"] == "yes" and "says no" in row["answer"] for row in held_out)
    assert numbers(facts(page)["right"])[:2] == [str(wrong), str(len(held_out))]
    assert "unseenword" not in page.content() and "777" not in facts(page)["Tested on"]
    assert facts(page)["Tested on"] == snapshot


def test_a_release_and_each_of_several_judges_have_a_summary(folder, page):
    product(folder, outputs(yes=2), outputs(yes=2), rows=cases(yes_yes=9, no_no=10, no_yes=1), settings={"policy": FEW})
    open_page(page, folder, "release")
    assert numbers(facts(page)["right"])[:2] == ["1", "20"]

    judge = {"cases": "cases.jsonl", "reply": {"right": {"levels": ["no", "yes"]}}}
    judges = {name: judge | {"verdicts": {"right": name}} for name in ("one", "two")}
    folder.write("cases.jsonl", [row | {"one": row["right"], "two": "yes"} for row in cases(yes_yes=7, no_no=3)])
    run = open_page(page, folder.write("kappa-gate.yml", {"version": 1, "judges": judges}), "check")
    rates = page.locator(".overview td.lines:has(div)").filter(has_text="κ 0.000").inner_text()
    assert numbers(rates)[-3:] == ["3", "10", "30.0%"]
    for summary, found in zip(page.locator(".summary").all(), run.report["judges"].values(), strict=True):
        assert found["fingerprint"] in summary.inner_text()


def commit_shown(page):
    """The commit at the top of the page, and whether the page says that other files were measured."""
    return page.locator(".stamp code").all_inner_texts(), page.locator(".stamp b").count() == 1


def test_a_commit_is_named_only_in_git_and_a_stray_file_is_no_edit(folder, page):
    open_page(page, recorded(folder, cases(yes_yes=5, no_no=5)), "check")
    assert commit_shown(page) == ([], False)
    open_page(page, folder.write(".gitignore", "report.*").commit().write("notes.txt", "Not an input."), "check")
    assert commit_shown(page) == ([git(folder, "rev-parse", "HEAD")], False)


@pytest.mark.parametrize("edit", ["edited", "new votes", "ignored", "assumed unchanged"])
def test_files_that_differ_from_the_commit_are_owned_up_to(folder, page, edit):
    recorded(folder, cases(yes_yes=5, no_no=5)).write(".gitignore", "cases.jsonl" if edit == "ignored" else "").commit()
    if edit == "assumed unchanged":
        git(folder, "update-index", "--assume-unchanged", "cases.jsonl")
    if edit == "new votes":
        (folder.path / "cases.labels/votes").mkdir(parents=True)
        folder.write("cases.labels/votes/ann.jsonl", "")
    else:
        recorded(folder, cases(yes_yes=6, no_no=5))
    open_page(page, folder, "check")
    assert commit_shown(page) == ([git(folder, "rev-parse", "HEAD")], True)
