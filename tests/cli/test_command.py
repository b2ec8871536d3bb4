import itertools
import os
import signal
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner

from gate.cli import main
from tests.support.judge_server import HANG, JudgeServer
from tests.support.projects import RUBRIC, cases, obedient


def hanging_after(count, stop):
    """Answers `count` requests, and at the next calls `stop`."""
    answered = itertools.count()

    def answer(body):
        if next(answered) < count:
            return obedient(body)
        stop()
        return HANG

    return answer


def test_a_terminated_process_keeps_what_was_paid_for(folder):
    folder.set_up(cases(yes_yes=10, no_no=10), policy={"min_cases": 20})
    with JudgeServer(hanging_after(7, lambda: process.terminate())) as server:
        command = [sys.executable, "-m", "gate", "check", "--cache", "cache", "--concurrency", "1"]
        process = subprocess.Popen(command, cwd=folder.path, env=os.environ | server.environ, stderr=subprocess.PIPE)
        complaint = process.communicate(timeout=120)[1]
    assert (process.returncode, b"Traceback" in complaint) == (128 + signal.SIGTERM, False)
    resumed = folder.check()
    assert (resumed.status, resumed.calls) == (0, 13)


def test_an_interrupted_run_keeps_what_was_paid_for(folder, monkeypatch):
    monkeypatch.chdir(folder.set_up(cases(yes_yes=10, no_no=10), policy={"min_cases": 20}).path)
    main_thread = threading.get_ident()
    with JudgeServer(hanging_after(7, lambda: signal.pthread_kill(main_thread, signal.SIGINT))) as server:
        stopped = CliRunner().invoke(main, ["check", "--cache", "cache", "--concurrency", "1"], env=server.environ)
    resumed = folder.check()
    assert (stopped.exit_code, resumed.status, resumed.calls) == (128 + signal.SIGINT, 0, 13)


def test_bad_input_in_any_judge_exits_2_before_any_call(folder):
    good = {"model": "judge-1", "cases": "cases.jsonl", "generator": "human", **RUBRIC}
    folder.set_up(cases(yes_yes=2, no_no=2)).write("bad.jsonl", cases(yes_yes=1, maybe_no=1))
    folder.write("kappa-gate.yml", {"version": 1, "judges": {"good": good, "bad": {**good, "cases": "bad.jsonl"}}})
    run = folder.check()
    assert (run.status, run.calls, run.out) == (2, 0, "")
    assert "bad.jsonl, line 2" in run.err
    assert list(folder.check("--judge", "good").report["judges"]) == ["good"]
    assert "`good`" in folder.check("--judge", "god").err


def test_a_config_with_no_judge_does_not_pass(folder):
    folder.commit().write("kappa-gate.yml", {"version": 1, "judges": {}})
    assert [folder.check().status, folder.check("--base", "HEAD").status] == [2, 2]


def test_an_error_cannot_carry_an_escape_or_a_workflow_command(folder):
    run = folder.set_up([{"answer": "Any.", "right": "\x1b[2J\n::add-mask::x ##[error]"}]).check()
    assert run.status == 2
    assert not any(text in run.err for text in ("\x1b", "\n::", "##["))


@pytest.mark.parametrize(
    ("rows", "status"),
    [(cases(yes_yes=50, no_no=50), 0), (cases(yes_yes=100), 1), (cases(no_no=1), 1)],
    ids=["enough", "one class", "too few"],
)
def test_lint_runs_the_checks_that_need_no_call(folder, rows, status, snapshot):
    run = folder.set_up(rows, RUBRIC).run("lint")
    assert (run.status, run.calls) == (status, 0)
    assert run.out == snapshot


def test_the_default_store_stays_out_of_git(folder, monkeypatch):
    monkeypatch.chdir(folder.set_up(cases(yes_yes=2, no_no=2)).commit().path)
    with JudgeServer(obedient) as server:
        CliRunner().invoke(main, ["check"], env=server.environ)
    assert list(folder.path.glob(".kappa-gate/cache/replies-*"))
    assert subprocess.run(["git", "status", "--porcelain"], capture_output=True, check=True).stdout == b""
