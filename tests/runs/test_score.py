import asyncio
import csv
import json
from datetime import date
from uuid import UUID

import numpy
import pytest

import gate
from tests.support.judge_server import Completion, JudgeServer, error
from tests.support.projects import PAIRWISE, POINTWISE, PROMPT, RUBRIC, cases, criterion, field, obedient

FEW = {"min_cases": 10}
ROWS = cases(yes_yes=9, no_no=10, yes_no=1)
NEW = [{"id": "n1", "answer": "A new one says yes."}, {"id": "n2", "answer": "Another says maybe."}]


def calibrated(folder, kind=POINTWISE, **settings):
    folder.set_up(ROWS, kind, policy=FEW, **settings).check()
    return folder.write("new.jsonl", NEW)


def score(folder, *arguments, report=True, answer=obedient):
    calibration = ["--calibration", folder.path / "report.json"] if report else []
    run = folder.run("score", *calibration, *arguments, folder.path / "new.jsonl", answer=answer)
    return run, [json.loads(line) for line in run.out.splitlines()]


def test_each_score_has_kappa_and_evidence_beside_it(folder):
    run, (good, unreadable) = score(calibrated(folder, RUBRIC))
    assert run.status == 0
    assert [good[key] for key in ("id", "criterion", "score", "measured", "kappa", "note")] == [
        "n1",
        "right",
        "yes",
        True,
        0.9,
        "",
    ]
    assert good["evidence"][0]["found"] is True
    assert [unreadable[key] for key in ("score", "measured", "kappa")] == [None, False, None]


def test_scoring_sends_exactly_the_requests_that_were_calibrated(folder):
    run, lines = score(calibrated(folder, RUBRIC).write("new.jsonl", ROWS))
    assert (run.calls, len(lines)) == (0, len(ROWS))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda folder: folder.write("prompt.md", PROMPT + "!"), "judge_changed"),
        (lambda folder: folder.set_up(params={"temperature": 1}, policy=FEW), "judge_changed"),
        (lambda folder: folder.set_up(model="judge-2", policy=FEW), "model_changed"),
        (lambda folder: folder.set_up().check(), "calibration_failed"),
        (lambda folder: folder.set_up(), "looser_limits"),
        (lambda folder: folder.set_up(policy=FEW | {"kappa_bound": "lower", "min_kappa": 0.8}), "looser_limits"),
        (lambda folder: folder.set_up(policy=FEW, probes=["repeat"]), "looser_limits"),
        (lambda folder: folder.set_up(policy=FEW, holdout=0.5), "looser_limits"),
        (lambda folder: folder.set_up(name="other", policy=FEW), "judge_not_in_report"),
        (lambda folder: folder.check("--fresh", answer=lambda _: error(401)), "calibration_error"),
    ],
)
def test_a_report_that_no_longer_applies_leaves_scores_unmeasured(folder, spoil, reason):
    spoil(calibrated(folder))
    run, (first, _) = score(folder)
    assert (run.status, first["score"], first["measured"], first["kappa"]) == (0, "yes", False, None)
    assert first["reason_code"] == reason
    assert first["reason"] in run.err


def test_no_report_or_another_snapshot_leaves_scores_unmeasured(folder):
    _, (first, _) = score(calibrated(folder), report=False)
    assert first["reason_code"] == "no_report"
    _, (first, _) = score(folder, "--fresh", answer=lambda body: Completion(obedient(body), model="judge-1-2027"))
    assert not first["measured"]
    assert "judge-1-2027" in first["reason"]


def test_one_new_case_does_not_measure_the_snapshot_that_answered_it(folder):
    def newer(body):
        return Completion(obedient(body), model="judge-1-2027")

    run = calibrated(folder).write("cases.jsonl", [*ROWS, {**NEW[0], "right": "yes"}]).check(answer=newer)
    assert (run.status, run.calls, run.judge["unproven_models"]) == (0, 1, ["judge-1-2027"])
    assert not score(folder, answer=newer)[1][0]["measured"]
    folder.check("--fresh", answer=newer)
    assert score(folder, answer=newer)[1][0]["measured"]


def test_an_edit_to_one_criterion_does_not_measure_a_new_snapshot_on_the_others(folder):
    def asking(question):
        return folder.write("rubric.yml", {"criteria": {"right": criterion(), "kind": criterion(question)}})

    asking("Is it kind?").set_up([{**row, "kind": row["right"]} for row in ROWS], RUBRIC, policy=FEW).check()
    run = asking("Is it polite?").check(answer=lambda body: Completion(obedient(body), model="judge-1-2027"))
    assert (run.calls, run.judge["unproven_models"]) == (len(ROWS), ["judge-1", "judge-1-2027"])


@pytest.mark.parametrize(("limit", "measured"), [(5, True), (4.9, False)])
def test_a_limit_tightened_since_the_report_is_applied_to_its_figures(folder, limit, measured):
    folder.set_up(cases(yes_yes=9, no_no=10, yes_junk=1), policy=FEW | {"max_unreadable": 50}).check()
    folder.write("new.jsonl", NEW).set_up(policy=FEW | {"max_unreadable": limit})
    assert score(folder)[1][0]["measured"] is measured


def test_a_judge_found_to_have_written_its_own_cases_is_unmeasured(folder):
    _, (first, _) = score(calibrated(folder).set_up(policy=FEW, generator="judge-1"), "--generator", "other")
    assert first["reason_code"] == "own_answers"


def test_a_score_says_when_its_kappa_is_quadratic(folder, server):
    def graded(**settings):
        return {"right": {"pattern": r"Verdict: (\w+)", "levels": ["no", "maybe", "yes"], **settings}}

    def scored():
        judge = gate.load_judge(folder.path / "kappa-gate.yml", calibration=folder.path / "report.json")
        return str(judge.score(NEW[0])["right"])

    calibrated(folder, reply=graded(kappa="quadratic"))
    assert scored() == "yes (quadratic κ 0.90, n=20)"
    folder.set_up(policy=FEW, reply=graded())
    assert "unmeasured" in scored()


def test_a_report_whose_kappa_is_no_number_is_bad_input(folder):
    text = (calibrated(folder).path / "report.json").read_text("utf-8")
    assert score(folder.write("report.json", text.replace('"kappa": 0.9', '"kappa": NaN')))[0].status == 2


def test_long_ids_and_generators_come_through(folder):
    ids = ["x" * 300 + ending for ending in "ab"]
    calibrated(folder).write("new.jsonl", [{"id": name, "answer": "Any."} for name in ids])
    assert [line["id"] for line in score(folder, "--generator", "g" * 400)[1]] == ids


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"verdict": "great"}', "[" * 100_000], ids=len)
def test_a_file_that_is_no_report_is_bad_input(folder, text):
    run, _ = score(calibrated(folder).write("report.json", text))
    assert (run.status, run.calls) == (2, 0)


def test_the_judges_own_answers_are_refused(folder):
    run, lines = score(calibrated(folder), "--generator", "acme/Judge-1")
    assert (run.status, run.calls, lines) == (2, 0, [])
    run, lines = score(folder, "--generator", "gpt-4o", answer=lambda body: Completion(obedient(body), model="gpt-4o"))
    assert (run.status, lines) == (2, [])


def test_a_flipped_pair_is_a_tie(folder):
    folder.set_up([], PAIRWISE).write("new.jsonl", [{"one": "This.", "two": "That."}])
    run, (line,) = score(folder, report=False, answer=lambda _: "Verdict: a")
    assert (run.calls, line["score"], line["flipped"]) == (2, "tie", True)


def test_text_stays_text_in_the_spreadsheet_and_the_log(folder):
    calibrated(folder, RUBRIC).write("new.jsonl", [{"id": "=1+1", "answer": "Any."}])
    reply = json.dumps({"score": "yes", "note": "@SUM(A1)", "reasoning": " -2\n##[error]\x1b[2J"})
    run, (line,) = score(folder, "--csv", folder.path / "scores.csv", answer=lambda _: reply)
    with (folder.path / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert [row["id"], row["note"], row["reasoning"][:4], row["kappa"]] == ["'=1+1", "'@SUM(A1)", "' -2", "0.9"]
    assert (line["id"], line["reasoning"]) == ("=1+1", " -2\n##[error]\x1b[2J")
    assert "##[" not in run.out


def test_the_summary_has_kappa_beside_it_or_says_unmeasured(folder, snapshot):
    calibrated(folder).write("new.jsonl", [*NEW, *ROWS[7:11]])
    assert [score(folder, report=report)[0].err for report in (True, False)] == snapshot


def test_kept_columns_come_through_as_they_are_and_stay_text_in_a_spreadsheet(folder):
    own = {"Ticket": "=1+1", "-turns": [1, "é"], "cost": -2, "meta": {"user": "007"}, "note": "mine"}
    calibrated(folder).write("new.jsonl", [NEW[0] | own, NEW[1]])
    names = ["Ticket", "-turns", "cost", "meta.user", "note"]
    _, (first, second) = score(folder, "--csv", folder.path / "scores.csv", *(f"--keep={name}" for name in names))
    plain = score(folder)[1][0]
    kept = {"Ticket": "=1+1", "-turns": [1, "é"], "cost": -2, "meta.user": "007", "input.note": "mine"}
    assert first == plain | kept
    assert [second[key] for key in kept] == [None] * 5
    with (folder.path / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        header, row, _ = csv.reader(file)
    assert header == [*plain, "Ticket", "'-turns", "cost", "meta.user", "input.note"]
    assert row[-5:] == ["'=1+1", '[1, "é"]', "-2", "007", "mine"]


def test_keeping_a_column_that_is_not_there_is_refused_before_any_call(folder):
    run, _ = score(calibrated(folder), "--keep", "anser")
    assert (run.status, run.calls) == (2, 0)
    assert "`answer`" in run.err


def test_replies_that_an_outage_withheld_are_asked_for_again(folder):
    calibrated(folder).write("new.jsonl", NEW[:1])
    assert score(folder, answer=lambda _: "")[1][0]["score"] is None
    assert score(folder)[1][0]["score"] == "yes"


def test_an_output_never_overwrites_an_input(folder):
    assert score(calibrated(folder), "--csv", folder.path / "new.jsonl")[0].status == 2
    assert folder.check("--markdown", folder.path / "prompt.md").status == 2
    assert (folder.path / "prompt.md").read_text() == PROMPT


@pytest.fixture
def server(monkeypatch):
    with JudgeServer(obedient) as running:
        for name, value in running.environ.items():
            monkeypatch.setenv(name, value)
        yield running


def test_the_api_scores_with_a_report_and_no_labels_file(folder, server, snapshot):
    (calibrated(folder).path / "cases.jsonl").unlink()
    paths = {"config": folder.path / "kappa-gate.yml", "calibration": folder.path / "report.json"}
    assert str(gate.load_judge(**paths).score({"Answer": "It says yes."})["right"]) == "yes (κ 0.90, n=20)"
    folder.write("prompt.md", PROMPT + "!")
    unmeasured = gate.load_judge(**paths).score({"answer": "It says no."})["right"]
    assert unmeasured.reason_code == "judge_changed"
    assert str(unmeasured) == snapshot


def test_the_api_works_inside_a_running_loop_both_ways(folder, server):
    judge = gate.load_judge(folder.set_up(ROWS, policy=FEW).path / "kappa-gate.yml", "main")

    async def application():
        before = judge.score(NEW[0])
        assert (await judge.acalibrate()).verdict == judge.calibrate().verdict == "pass"
        return before, *await asyncio.gather(judge.ascore(NEW[0]), judge.ascore(NEW[0]))

    assert [scores["right"].measured for scores in asyncio.run(application())] == [False, True, True]


def test_the_api_reads_a_case_as_the_command_reads_a_row(folder, server):
    judge = gate.load_judge(folder.set_up(generator={"column": "by"}).path / "kappa-gate.yml")
    case = {"id": UUID(int=0), "answer": date(2024, 3, 1), "embedding": numpy.zeros(3)}
    assert judge.score(case | {"by": "human"})["right"].id == str(UUID(int=0))
    assert field(server.requests[0]) == "2024-03-01"
    with pytest.raises(gate.GateError, match="no `by`"):
        judge.score(case)
    with pytest.raises(gate.GateError, match="own model"):
        judge.score(case, generator="other, judge-1")


def test_the_api_raises_its_own_error(folder, server):
    judge = gate.load_judge(folder.set_up(ROWS).path / "kappa-gate.yml", offline=True)
    with pytest.raises(gate.GateError, match="no `answer`"):
        judge.score({"text": "Any."})
    with pytest.raises(gate.GateError, match="a mapping"):
        judge.score("Any.")
    with pytest.raises(gate.GateError, match="own model"):
        judge.score(NEW[0], generator="judge-1")
    with pytest.raises(gate.GateError, match="offline"):
        judge.calibrate()
    assert not server.requests
