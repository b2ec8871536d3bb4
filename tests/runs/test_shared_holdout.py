"""A case that any judge holds out is shown under none."""

import pytest

from gate.cases.holdout import Holdout
from gate.cases.loading import load_setup
from gate.config.project import open_local_project
from tests.support.projects import cases

ROWS = [
    row | {"said": row["answer"].split()[3], "source": f"Source {row['id']}."}
    for row in cases(yes_yes=20, no_no=20, yes_no=10, no_yes=10)
]
HELD_OUT = [row for row in ROWS if Holdout(0.5, ("id",)).holds(row)]


def judge(*show, **settings):
    reply = {"right": {"levels": ["no", "yes"]}}
    return {"verdicts": {"right": "said"}, "show": list(show), "reply": reply, "cases": "cases.jsonl", **settings}


def configure(folder, **judges):
    config = {"version": 1, "samples": 50, "policy": {"min_cases": 10}, "judges": judges}
    return folder.write("kappa-gate.yml", config).write("cases.jsonl", ROWS)


def shown(folder, *flags):
    """The run, and the rows whose answer is in the terminal, the comment or the page."""
    files = [folder.path / "comment.md", folder.path / "page.html"]
    run = folder.check("--details", "--markdown", files[0], "--html", files[1], *flags)
    text = run.out + "".join(file.read_text("utf-8") for file in files)
    return run, [row for row in ROWS if row["answer"] in text]


@pytest.mark.parametrize(
    ("other", "checked"),
    [
        (judge("source", "answer", holdout=0.5), len(HELD_OUT)),
        (judge("answer"), len(ROWS)),
        (judge("answer", holdout=0.3), sum(map(Holdout(0.3, ("id",)).holds, ROWS))),
    ],
    ids=["other columns", "no holdout", "a smaller share"],
)
def test_a_judge_shows_no_case_that_its_neighbour_holds_out(folder, other, checked):
    run, rows = shown(configure(folder, one=judge("answer", holdout=0.5), two=other), "--judge", "two")
    assert rows == [row for row in ROWS if row not in HELD_OUT]
    assert run.figures["cases"] == checked


def test_nor_a_copy_of_one_in_the_columns_that_its_neighbour_sees(folder):
    rows = [row | {"id": f"{row['id']}{copy}", "source": copy} for row in ROWS for copy in "ab"]
    configure(folder, one=judge("answer", holdout=0.5), two=judge("source", "answer", holdout=0.5))
    project = open_local_project(folder.write("cases.jsonl", rows).path / "kappa-gate.yml")
    held_out = {each.case.row["answer"] for each in load_setup(project, "one").dataset.checked["right"].cases}
    assert held_out
    assert held_out.isdisjoint(row["answer"] for row in shown(folder, "--judge", "two")[1])


def test_nor_one_that_the_change_stops_holding_out(folder):
    configure(folder, one=judge("answer", holdout=0.5), two=judge("answer")).commit()
    _, rows = shown(configure(folder, two=judge("source", "answer")), "--base", "HEAD")
    assert rows == [row for row in ROWS if row not in HELD_OUT]


@pytest.mark.parametrize(("settings", "is_said"), [({}, True), ({"group": "id"}, False), ({"group": "answer"}, False)])
def test_a_holdout_with_no_group_gives_the_line_that_keeps_the_first_releases_split(folder, settings, is_said):
    run = configure(folder, one=judge("answer", holdout=0.5, **settings)).check()
    assert any("`group: [answer]`" in finding for finding in run.judge["findings"]) == is_said


@pytest.mark.parametrize("name", ["one", "two"])
def test_new_ids_show_no_case_that_the_base_holds_out(folder, name):
    configure(folder, one=judge("answer", holdout=0.5), two=judge("answer")).commit()
    folder.write("cases.jsonl", [row | {"id": f"new-{row['id']}"} for row in ROWS])
    run, rows = shown(folder, "--base", "HEAD", "--judge", name)
    assert rows
    assert not [row for row in rows if row in HELD_OUT]
    assert run.figures["cases"] == (len(HELD_OUT) if name == "one" else len(ROWS))
