"""`label --review`."""

import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cases.dataset import load_setup
from gate.cli import main
from gate.errors import MeasureError
from tests.labelling.sessions import checked, numbered, open_review, project, refusal, write_reviewable_project
from tests.support import projects
from tests.support.code_judges import ENVIRON, CodeFolder
from tests.support.judge_server import JudgeServer, error

pytestmark = pytest.mark.usefixtures("make_project")


def asked(session):
    """The key of each open case, by its number."""
    keys = {}
    while case := session.view(None, keys.values()).case:
        keys[int(re.search(r"\d+", dict(case.fields)["answer"]["text"])[0])] = case.key
    return keys


def test_it_asks_blind_about_each_disagreement_and_as_many_agreements():
    write_reviewable_project(40, 6)
    session = open_review()
    numbers = list(asked(session))
    assert (len(numbers), sorted(numbers)[:6]) == (12, list(range(6)))
    assert len({number < 6 for number in numbers[:6]}) == 2, "the two kinds are mixed"
    view = json.dumps(asdict(session.view()))
    assert '"yes"' not in view and '"no"' not in view


WORKER = """\
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    print(json.dumps({"id": asked["id"], "result": asked["case"]["answer"].split()[3]}), flush=True)
"""


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"python": None, "command": [sys.executable, "worker.py"], "watch": ["worker.py"]},
        {"python": None, "reply": None, **projects.RUBRIC},
        {"python": None, "show": None, **projects.POINTWISE},
        {"python": None, "show": None, "reply": projects.POINTWISE["reply"], "messages": "messages.yml"},
    ],
    ids=["python", "command", "rubric", "prompt", "messages"],
)
def test_every_kind_of_judge_can_be_reviewed(tmp_path, monkeypatch, kind):
    folder = CodeFolder(tmp_path).configure(projects.cases(yes_no=3, yes_yes=15, no_no=12), **kind)
    folder.write("worker.py", WORKER).write("prompt.md", projects.PROMPT)
    folder.write("rubric.yml", {"criteria": {"right": projects.criterion()}})
    folder.write("messages.yml", json.dumps([{"role": "user", "content": projects.PROMPT}]))
    monkeypatch.chdir(folder.path)
    with JudgeServer(projects.obedient) as server:
        numbers = sorted(asked(open_review(ENVIRON | server.environ)))
    assert (len(numbers), numbers[:3]) == (6, [0, 1, 2])


def test_replies_that_an_endpoint_withheld_are_asked_for_again(folder, monkeypatch):
    def filtered(body):
        is_filtered = int(projects.field(body).split()[1]) < 3
        return error(400, code="content_filter") if is_filtered else projects.obedient(body)

    folder.set_up(projects.cases(yes_no=3, yes_yes=15, no_no=12)).check(answer=filtered)
    monkeypatch.chdir(folder.path)
    with JudgeServer(projects.obedient) as server:
        session = open_review(server.environ)
    assert (len(server.requests), sorted(asked(session))[:3]) == (3, [0, 1, 2])


def test_code_that_raises_is_an_error_and_not_a_disagreement(tmp_path, monkeypatch):
    folder = CodeFolder(tmp_path).configure(projects.cases(yes_yes=30)).function("def grade(answer): 1 / 0")
    monkeypatch.chdir(folder.path)
    with pytest.raises(MeasureError, match="ZeroDivisionError"):
        open_review(ENVIRON)


def test_a_pair_is_reviewed_by_its_answers_whichever_side_they_are_shown_on(folder):
    rows = [{"one": f"Good {n}", "two": f"Poor {n}", "better": "b" if n < 4 else "a"} for n in range(30)]
    folder.set_up(rows, projects.PAIRWISE)
    with JudgeServer(lambda body: f"Verdict: {'a' if 'Good' in projects.field(body, 'one') else 'b'}") as server:
        session = open_review(server.environ)
    while case := session.view().case:
        session.label(case.key, "better", "a" if "Good" in case.pair[0]["text"] else "b", "")
    assert asdict(session.results()["better"]) == {
        "reviewed": 8,
        "toward_judge": 4,
        "away_from_judge": 0,
        "changes": {("b", "a"): 4},
    }


def test_held_out_cases_are_never_shown_or_changed():
    write_reviewable_project(80, 10, "holdout: 0.5")
    setup, session = load_setup(project(), "main"), open_review()
    held_out = [each.case.key for each in setup.dataset.checked["grounded"].cases]
    keys = set(asked(session).values())
    assert keys and keys <= {each.case.key for each in setup.dataset.development["grounded"].cases}
    assert session.view(held_out[0]).case.key in keys
    assert refusal(session.label, held_out[0], "grounded", "no", "").code == "not_asked"


def test_old_labels_stay_on_record_through_an_undo_and_a_restart():
    write_reviewable_project(40, 3)
    keys = asked(session := open_review())
    session.label(keys[0], "grounded", "no", "")
    session.label(keys[1], "grounded", "no", "")
    session.label(keys[1], "grounded", "", "no")
    assert asked(open_review()).keys() == keys.keys() - {0}
    first, second = map(json.loads, Path("cases.jsonl").read_text().splitlines()[:2])
    assert (first["grounded"], first["before_review_grounded"]) == ("no", "yes")
    assert (second["grounded"], second["before_review_grounded"]) == ("yes", None)


def test_changes_are_counted_in_each_direction():
    write_reviewable_project(40, 3)
    keys = asked(session := open_review())
    for number, value in ((0, "no"), (1, "no"), (2, "yes"), (max(keys), "no")):
        session.label(keys[number], "grounded", value, "")
    assert asdict(session.results()["grounded"]) == {
        "reviewed": 4,
        "toward_judge": 2,
        "away_from_judge": 1,
        "changes": {("yes", "no"): 3},
    }
    assert list(checked().values()).count("no") == 3


def test_too_few_cases_are_refused_before_any_call(make_project):
    make_project("cases.jsonl", numbered(29, grounded="yes"))
    assert refusal(open_review).code == "too_few_cases"
    make_project("cases.jsonl", numbered(30, grounded="yes"))
    assert CliRunner().invoke(main, ["label", "--review", "--offline"]).exit_code == 3


def test_a_judge_that_always_or_never_agrees_leaves_nothing_to_review():
    write_reviewable_project(30, 0)
    assert CliRunner().invoke(main, ["label", "--review"]).exit_code == 0
    write_reviewable_project(30, 30)
    assert refusal(open_review).code == "no_agreement"
