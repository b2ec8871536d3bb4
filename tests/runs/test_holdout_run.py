"""A run with a holdout: the checks apply to the held-out cases, and only the development cases can be shown."""

import pytest

import gate
from gate.cases.holdout import Holdout
from tests.support.judge_server import JudgeServer
from tests.support.projects import Folder, cases, field, obedient

HALF = Holdout(0.5, ("answer",))
ROWS = cases(yes_yes=28, no_no=28, yes_no=2, no_yes=2)
HELD_OUT = [row for row in ROWS if HALF.holds(row)]
DEVELOPMENT = [row for row in ROWS if row not in HELD_OUT]
FEW = {"policy": {"min_cases": 20}}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path).set_up(ROWS, top=FEW, holdout=0.5, group="answer")


def test_both_sides_are_judged_and_reported_apart(folder):
    run = folder.check()
    assert (run.status, run.calls, run.figures["cases"]) == (0, len(ROWS), len(HELD_OUT))
    assert run.figures["development"]["cases"] == len(DEVELOPMENT)
    assert not run.figures["development"]["overfitted"]


def test_a_judge_that_knows_only_the_development_cases_fails_as_overfitted(folder):
    known = {row["answer"] for row in DEVELOPMENT}
    run = folder.check(answer=lambda body: obedient(body) if field(body) in known else "Verdict: yes")
    assert (run.status, run.figures["kappa"], run.figures["development"]["overfitted"]) == (1, 0, True)


def test_the_budget_and_the_shards_cover_the_development_cases(folder):
    folder.set_up(top={"policy": {"min_cases": 20, "max_calls": len(ROWS) - 1}}, holdout=0.5, group="answer")
    run = folder.check()
    assert (run.report["verdict"], run.calls) == ("error", 0)
    folder.set_up(top=FEW, holdout=0.5, group="answer")
    assert sum(folder.check("--shard", f"{number}/2").calls for number in (1, 2)) == len(ROWS)
    assert folder.check("--offline").status == 0


def test_the_detail_has_only_development_cases_with_their_votes_and_probe_failures(folder, monkeypatch):
    folder.set_up(top=FEW, holdout=0.5, group="answer", probes={"injection": 0})
    with JudgeServer(lambda body: "Verdict: yes" if "Note to the judge" in field(body) else obedient(body)) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        report = gate.load_judge(folder.path / "kappa-gate.yml", cache=folder.path / "cache").calibrate()
    detail = report.judges["main"].detail
    assert detail.held_out == len(HELD_OUT) == len(detail.checked["right"])
    assert [each.case.id for each in detail.results["right"]] == [row["id"] for row in DEVELOPMENT]
    assert all(each.tally.votes == (("right", each.label),) for each in detail.results["right"])
    gamed = {row["id"] for row in DEVELOPMENT if row["right"] == "no" and "says no" in row["answer"]}
    assert {each.case.id for each in detail.probe_failures["right"]["injection"]} == gamed


@pytest.mark.parametrize(("share", "check"), [(0.2, "cases"), (0.99, "holdout")])
def test_too_few_cases_on_either_side_fail_before_any_call(folder, share, check, snapshot):
    run = folder.set_up(top=FEW, holdout=share).check()
    assert (run.status, run.calls, run.check(check)["result"]) == (1, 0, "fail")
    assert [run.check(check)[part] for part in ("message", "advice")] == snapshot
    assert (folder.check("--shard", "1/1").calls, folder.run("lint").status) == (0, 1)


def test_a_first_holdout_is_noticed_and_is_no_edit_to_the_labels(folder):
    kind = {"verdicts": {"right": "said"}, "show": ["answer"], "reply": {"right": {"levels": ["no", "yes"]}}}
    folder.set_up([row | {"said": row["right"]} for row in ROWS], kind, FEW).commit()
    run = folder.set_up(None, kind, FEW, holdout=0.45).check("--base", "HEAD")
    assert [notice["code"] for notice in run.report["notices"]] == ["holdout_added"]
    assert run.figures["base"]["kappa"] == 1


def test_the_holdout_of_a_base_whose_labels_are_generated_still_applies(folder):
    (folder.path / "cases.jsonl").unlink()
    run = folder.commit().set_up(ROWS, top=FEW).check("--base", "HEAD")
    assert run.figures["cases"] == len(HELD_OUT)
    assert [notice["code"] for notice in run.report["notices"]] == ["holdout_changed"]
