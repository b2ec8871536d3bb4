"""What a run costs, by counting the calls that reach the endpoint."""

import random
import subprocess
import sys

import pytest

from tests.support.changes import reported
from tests.support.judge_server import Completion, JudgeServer, error
from tests.support.projects import PAIRWISE, PROMPT, RUBRIC, cases, criterion, field, obedient

FEW = {"min_cases": 10}
ROWS = cases(yes_yes=10, no_no=10)


def test_only_what_an_edit_changes_is_asked_again(folder):
    criteria = {name: criterion(f"Is it {name}?") for name in ("right", "kind", "short", "clear")}
    settings = {"labels": dict.fromkeys(criteria, "right")}
    folder.write("rubric.yml", {"criteria": criteria}).set_up(ROWS, RUBRIC, **settings)
    assert folder.check().calls == 80
    assert folder.check().judge["calls"] == {"made": 0, "reused": 80}
    assert folder.write("rubric.yml", {"criteria": {**criteria, "kind": criterion("Gentle?")}}).check().calls == 20
    assert folder.set_up([{**ROWS[0], "right": "no"}, *ROWS[1:]], RUBRIC, policy=FEW, **settings).check().calls == 0
    assert folder.write("cases.jsonl", cases(yes_yes=10, no_no=20)).check().calls == 10 * 4
    assert folder.check("--fresh").calls == 30 * 4


def test_an_edited_prompt_cannot_pass_offline_on_old_replies(folder):
    assert folder.set_up(ROWS, policy=FEW).check().status == 0
    run = folder.write("prompt.md", PROMPT + " ").check("--offline")
    assert (run.status, run.calls) == (3, 0)


def test_a_warm_run_never_imports_openai(folder):
    folder.set_up(ROWS, policy=FEW).check()
    command = [sys.executable, "-X", "importtime", "-m", "gate", "check", "--cache", "cache"]
    with JudgeServer(str) as server:
        imports = subprocess.run(
            command, cwd=folder.path, env=server.environ, capture_output=True, text=True, check=True
        ).stderr
    assert " gate.runs.calibrate" in imports
    assert " openai" not in imports


def test_a_dry_run_foretells_the_calls_and_tokens(folder):
    folder.set_up(ROWS, policy=FEW, probes=["repeat"], prices={"input": 1000, "output": 2000})
    dry = folder.check("--dry-run")
    assert (dry.status, dry.calls) == (0, 0)
    assert "40 calls to make" in dry.out
    run = folder.check()
    tokens, foretold = run.judge["tokens"], int(dry.out.split("about ")[1].split()[0].replace(",", ""))
    assert (run.calls, foretold) == (40, pytest.approx(tokens["input"], rel=0.2))
    assert run.judge["cost"] == pytest.approx(tokens["input"] / 1000 + tokens["output"] / 500)
    assert "0 calls to make, 40 stored" in folder.check("--dry-run").out


def test_a_run_over_budget_is_refused_before_it_starts(folder):
    run = folder.set_up(ROWS, policy={**FEW, "max_calls": 19}).check()
    assert (run.status, run.calls) == (3, 0)
    assert "max_calls" in run.err
    assert folder.set_up(policy={**FEW, "max_calls": 20}).check().status == 0


def test_shards_divide_the_calls_and_give_a_single_runs_figures(folder):
    folder.set_up(cases(yes_yes=20, no_no=15, no_yes=5), policy=FEW, probes=["padding"])
    shards = [folder.check("--shard", f"{number}/3", "--fresh").calls for number in (1, 2, 3)]
    merged, single = folder.check("--offline"), folder.check("--fresh")
    assert min(shards) > 0
    assert sum(shards) == single.calls
    assert merged.judge["criteria"] == single.judge["criteria"]


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1", "a/b"])
def test_a_bad_shard_is_bad_input(folder, shard):
    assert folder.set_up(ROWS).check("--shard", shard).status == 2


def test_fail_fast_stops_once_the_judge_must_fail_and_says_so(folder):
    folder.set_up(cases(yes_no=25, yes_yes=25, no_no=50))
    run = folder.check("--fail-fast", "--concurrency", 1)
    # 20 misses still allow exactly 0.60.
    assert (run.status, run.calls, run.judge["partial"]) == (1, 21, True)
    assert (run.check("kappa")["value"], run.check("unreadable")["result"]) == ("≤ 0.580", "skip")
    assert folder.check("--fail-fast").calls == 0
    assert (folder.check().calls, folder.check("--fail-fast").judge["partial"]) == (79, False)


def test_fail_fast_makes_no_call_for_a_judge_with_too_few_cases(folder):
    run = folder.set_up(ROWS).check("--fail-fast")
    assert (run.status, run.calls, run.check("cases")["result"]) == (1, 0, "fail")


def test_fail_fast_never_changes_the_verdict(folder):
    chance, statuses = random.Random(7), set()

    def answer(body):
        said = field(body, "one").split()[-1]
        return Completion(f"Verdict: {said}", "length" if said == "cut" else "stop")

    for _ in range(12):
        kinds = chance.choices(["a b", "b a", "a a", "cut a"], [20, 2, 2, 1], k=20)
        rows = []
        for number, (given, swapped) in enumerate(map(str.split, kinds)):
            sides, label = ((given, swapped), "a") if number % 2 else ((swapped, given), "b")
            rows.append({"one": f"{number} {sides[0]}", "two": f"{number} or {sides[1]}", "better": label})
        folder.set_up(rows, PAIRWISE, policy=FEW)
        fast = folder.check("--fresh", "--fail-fast", "--concurrency", 2, answer=answer)
        assert fast.status == folder.check(answer=answer).status
        statuses.add(fast.status)
    assert statuses == {0, 1}


def test_the_fixed_part_of_a_rubric_request_comes_first(folder):
    bodies = []
    folder.set_up(ROWS, RUBRIC).check(answer=lambda body: bodies.append(body) or obedient(body))
    assert len({body["messages"][0]["content"] for body in bodies}) == 1
    assert all(len(body["messages"][1]["content"]) < 60 for body in bodies)


WITHHELD = [error(400, code="content_filter"), error(400, "maximum context length is 2048 tokens"), Completion(None)]


@pytest.mark.parametrize("fault", WITHHELD)
@pytest.mark.parametrize(("withheld", "asked_again"), [(5, 0), (6, 6)])
def test_withheld_replies_are_asked_again_if_they_fail_the_judge(folder, fault, withheld, asked_again):
    folder.set_up(cases(yes_yes=50, no_no=50))
    first = folder.check(answer=lambda body: fault if int(field(body).split()[1]) < withheld else obedient(body))
    assert first.status == folder.check("--offline").status == bool(asked_again)
    assert f"{asked_again} calls to make" in folder.check("--dry-run").out
    fixed = folder.check()
    assert (fixed.status, fixed.judge["calls"]) == (0, {"made": asked_again, "reused": 100 - asked_again})
    assert folder.check().calls == 0


def test_the_models_own_unreadable_replies_are_not_asked_again_and_are_named_first(folder):
    folder.set_up(cases(yes_perhaps=50, no_no=50)).check()
    run = folder.check()
    assert (run.status, run.calls) == (1, 0)
    assert f"Judge failed. {run.check('unreadable')['message']}" in run.out


def test_fail_fast_reports_a_whole_run_if_the_base_needs_no_call_of_its_own(folder):
    folder.set_up(cases(yes_yes=15, no_no=15, yes_no=8), policy=FEW).commit()
    run = folder.check("--base", "HEAD", "--fail-fast", "--concurrency", 1)
    assert (run.calls, run.judge["partial"], run.check("kappa")["code"]) == (38, False, "too_low")
    assert run.check("kappa_drop")["code"] == "no_clear_change"


def test_an_early_stop_still_counts_the_edited_labels_that_the_judge_had_wrong(folder):
    rows = cases(yes_no=12, yes_yes=15, no_no=15)
    folder.set_up(rows, policy=FEW).commit().write("cases.jsonl", [{**rows[0], "right": "no"}, *rows[1:]])
    run = folder.check("--base", "HEAD", "--fail-fast", "--concurrency", 1)
    assert (run.judge["partial"], reported(run)["labels_edited"]["missed"]) == (True, 1)


def test_a_shard_makes_no_call_that_a_check_would_not(folder):
    def answer(body):
        return "" if field(body).split()[1] in ("1", "2", "3") else obedient(body)

    folder.set_up(cases(yes_yes=25, no_no=25), policy=FEW | {"max_kappa_drop": 0.05, "max_unreadable": 10}).commit()
    runs = [folder.check("--base", "HEAD", *flags, answer=answer) for flags in ([], [], ["--shard", "1/1"])]
    assert [run.calls for run in runs] == [50, 0, 0]


def test_a_reply_is_reused_only_at_the_url_that_gave_it_or_offline(folder):
    assert folder.set_up(ROWS, policy=FEW).check().calls == 20
    with JudgeServer(str):  # It takes the first address, so these runs get another.
        assert folder.check("--offline").status == 0
        elsewhere = folder.check(answer=lambda _: "Verdict: yes")
        assert (elsewhere.calls, elsewhere.status, folder.check().calls) == (20, 1, 0)
    back = folder.check()
    assert (back.calls, back.status) == (0, 0)
