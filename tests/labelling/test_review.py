"""`label --review`."""

import sys
from pathlib import Path

import pytest

from gate.cases.loading import load_setup
from tests.labelling.sessions import (
    RECORDED_CONFIG,
    answer_sheet,
    checked,
    column,
    exported,
    jsonl,
    numbered,
    pooled,
    project,
    refused,
    sheet_rows,
    stored,
    write_reviewable_project,
)
from tests.support import projects
from tests.support.code_judges import ENVIRON, CodeFolder
from tests.support.judge_server import JudgeServer

pytestmark = pytest.mark.usefixtures("make_project")
HOLDOUT = ("holdout: 0.3", "group: answer")
WORKER = """\
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    print(json.dumps({"id": asked["id"], "result": asked["case"]["answer"].split()[3]}), flush=True)
"""


def development(criterion="grounded"):
    return [each.case.row for each in load_setup(project(), "main").dataset.development[criterion].cases]


def test_with_a_holdout_it_asks_blind_about_the_development_misses_and_as_many_others():
    write_reviewable_project(80, 12, *HOLDOUT)
    said = {row["answer"]: row["said"] for row in development()}
    rows = exported("--review")
    verdicts = [said[row["answer"]] for row in rows]
    assert 0 < verdicts.count("no") == verdicts.count("yes") == list(said.values()).count("no") < 12
    assert len(set(verdicts[: len(rows) // 2])) == 2, "the two kinds are mixed"
    assert (list(rows[0]), set(column(rows, "grounded"))) == (["key", "answer", "grounded"], {""})
    assert sorted(said[row["answer"]] for row in exported("--review", "--size", 4)) == ["no", "no", "yes", "yes"]


def test_a_review_replaces_a_lone_label_and_is_not_asked_twice():
    write_reviewable_project(80, 12, *HOLDOUT)
    before, held_out = Path("cases.jsonl").read_bytes(), checked()
    reviewed = column(answer_sheet("no", "--review"))
    assert sorted(answer for answer, each in pooled().items() if each.levels == [0]) == reviewed
    assert (Path("cases.jsonl").read_bytes(), checked()) == (before, held_out)
    assert exported("--review", "--annotator", "ann") == []


def test_without_a_holdout_the_judge_has_no_say_in_the_sample(folder):
    samples = []
    for wrong in (5, 60):
        write_reviewable_project(100, wrong)
        samples.append(column(exported("--review")))
    assert (samples[0], len(samples[0])) == (samples[1], 50)
    run = folder.set_up(projects.cases(yes_no=40)).run("label", "--review", "--size", 7, "--export", "called.csv")
    assert (run.status, run.calls, len(sheet_rows("called.csv"))) == (0, 0, 7)


def test_a_case_that_another_judge_holds_out_is_not_asked():
    write_reviewable_project(80, 12)
    other = RECORDED_CONFIG.split("judges:\n")[1].replace("main", "other") + "".join(f"    {x}\n" for x in HOLDOUT)
    Path("kappa-gate.yml").write_text(RECORDED_CONFIG + other)
    held_out = {each.case.row["answer"] for each in load_setup(project(), "other").dataset.checked["grounded"].cases}
    asked = set(column(exported("--judge", "main", "--review", "--size", 80)))
    assert (bool(held_out), asked & held_out, len(asked | held_out)) == (True, set(), 80)


@pytest.mark.parametrize(
    ("setting", "reviewer", "levels"),
    [
        ("", "ann", [0, 1, 1, 1]),
        ("votes: {annotator: who}", "cat", [0, 1, 1]),
        ("votes: {annotator: who}", "dan", [0, 1, 1, 1]),
    ],
)
def test_on_a_file_with_a_row_for_each_annotator_nobody_elses_vote_is_lost(setting, reviewer, levels):
    rows = [{"id": n, "answer": f"a{n}", "said": "no", "grounded": "yes"} for n in range(30)]
    content = jsonl(row | {"who": who} for row in rows for who in ("Ann", "Bob", "Cat"))
    Path("cases.jsonl").write_text(content)
    Path("kappa-gate.yml").write_text(f"{RECORDED_CONFIG}    {setting}\n")
    answer_sheet("no", "--review", annotator=reviewer)
    assert [sorted(mark.level for _, mark in each.tally.votes) for each in pooled().values()] == [levels] * 30
    assert (Path("cases.jsonl").read_text(), len(stored("votes")[reviewer])) == (content, 30)


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"python": None, "command": [sys.executable, "worker.py"], "watch": ["worker.py"]},
        {"python": None, "reply": None, **projects.RUBRIC},
        {"python": None, "show": None, **projects.POINTWISE},
    ],
    ids=["python", "command", "rubric", "prompt"],
)
def test_every_kind_of_judge_can_be_reviewed(tmp_path, monkeypatch, kind):
    folder = CodeFolder(tmp_path).configure(projects.cases(yes_no=6, yes_yes=24, no_no=20), holdout=0.2, **kind)
    folder.write("worker.py", WORKER).write("prompt.md", projects.PROMPT)
    folder.write("rubric.yml", {"criteria": {"right": projects.criterion()}})
    monkeypatch.chdir(folder.path)
    with JudgeServer(projects.obedient) as server:
        asked = set(column(exported("--review", environ=ENVIRON | server.environ)))
    shown = development("right")
    misses = {row["answer"] for row in shown if row["right"] not in row["answer"]}
    assert misses and misses < asked and len(asked) == 2 * len(misses)
    assert len(server.requests) in (0, len(shown))


def test_a_pair_is_reviewed_by_its_answers_whichever_side_they_are_shown_on(folder):
    rows = [{"one": f"The good {n}", "two": f"The poor {n}", "better": "b"} for n in range(30)]
    folder.set_up(rows, projects.PAIRWISE)
    answer_sheet(lambda row: "a" if "good" in row["A"] else "b", "--review", criterion="better")
    assert list(checked("better", "one").values()) == ["a"] * 30


def test_too_few_cases_are_refused(make_project):
    make_project("cases.jsonl", numbered(29, grounded="yes"))
    assert refused("--review").code == "too_few_cases"


def test_offline_it_needs_stored_replies(folder):
    run = folder.set_up(projects.cases(yes_yes=50), holdout=0.2).run("label", "--review", "--offline")
    assert (run.status, run.calls) == (3, 0)


def test_a_judge_that_always_or_never_agrees_leaves_nothing_to_review():
    write_reviewable_project(60, 0, *HOLDOUT)
    assert exported("--review") == []
    write_reviewable_project(60, 60, *HOLDOUT)
    assert refused("--review").code == "no_agreement"
