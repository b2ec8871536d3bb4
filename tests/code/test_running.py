"""A code judge through the command and the Python API."""

import json
import os
import sys
from pathlib import Path

import pytest

import gate
from gate.changes.review import whole_project
from gate.config.project import open_local_project
from gate.errors import MeasureError
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.check import check, run_job
from tests.support.code_judges import ENVIRON, ROWS
from tests.support.projects import cases

CONTROLS = 19  # Those that it gets right, where it raises on one.
RAISES_ON = """
def grade(answer):
    note("call")
    if answer.split()[1] in {numbers!r}:
        raise KeyError("no such chunk")
    return said(answer)
"""


def without_running_code(folder):
    options = CallOptions(Store(folder.path / "cache"), ENVIRON, run_code=False)
    change = whole_project(open_local_project(folder.path / "kappa-gate.yml"))
    return run_job(check(change, options), options).judges["main"]


def test_code_runs_once_and_a_changed_helper_is_measured_again(folder):
    assert folder.check("--dry-run").status == 0
    assert folder.check("--offline").status == 3
    assert folder.events("import") == 0
    cold, warm = folder.check(), folder.check()
    assert (cold.status, cold.judge["calls"], warm.judge["calls"]["made"]) == (0, {"made": 40, "reused": 0}, 20)
    assert (folder.events("import"), folder.events("call")) == (2, 60)
    assert not list(folder.path.rglob("__pycache__"))

    broken = folder.write("helper.py", "def said(answer):\n    return answer[7] in '02468'\n").check()
    assert (broken.status, broken.figures["kappa"]) == (1, 0.5)


def test_a_new_threshold_reuses_the_results(program):
    program.function("def grade(answer):\n    return 0.8 if said(answer) == 'yes' else 0.4")
    low, high = (program.configure(reply={"right": {"range": [0, 1], "pass_at": at}}).check() for at in (0.3, 0.6))
    assert (low.status, high.status, high.judge["calls"]["reused"]) == (1, 0, 20)
    assert low.judge["fingerprint"] != high.judge["fingerprint"]


def test_the_function_gets_the_shown_columns_as_they_are_and_no_label(folder):
    rows = [row | {"chunks": ["é", {"n": 1.5}], "Rank": 2, "gone": None} for row in ROWS]
    folder.configure(rows, show=["Answer", "chunks", "rank", "gone"]).function("""
        import importlib.util, os, sys
        def grade(**case):
            answer = case.pop("Answer")
            assert case == {"chunks": ["é", {"n": 1.5}], "rank": 2, "gone": None}, case
            assert importlib.util.find_spec("python_worker") is None
            print('{"id": 1, "result": "no"}')
            os.write(1, b"from C")
            assert sys.stdin.read() == ""
            return said(answer)
    """)
    assert folder.check().figures["kappa"] == 1


def test_the_commands_limit_on_numpys_threads_does_not_reach_the_judge(folder, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    assert folder.function("import os; assert 'OPENBLAS_NUM_THREADS' not in os.environ").check().status == 0


def test_every_form_of_result_is_read(folder):
    folder.configure(reply={"right": {"field": "passed", "levels": ["no", "yes"]}}).function("""
        import collections, dataclasses, enum, json, pydantic
        Level = enum.Enum("Level", {"YES": "yes", "NO": "no"})
        Data = dataclasses.make_dataclass("Data", ["passed"])
        Model = pydantic.create_model("Model", passed=(Level, ...))
        Pair = collections.namedtuple("Pair", ["passed"])
        async def grade(answer):
            word, number = said(answer), int(answer.split()[1])
            forms = [{"passed": word == "yes"}, Data(Level(word)), Model(passed=word), Pair(word)]
            return None if number == 19 else [*forms, json.dumps({"passed": word})][number % 5]
    """)
    run = folder.check()
    assert (run.status, run.figures["unreadable_causes"]) == (0, {"no_result": 1})


def test_a_case_that_raises_is_unreadable_and_only_a_run_that_cannot_retry_reuses_it(program):
    program.function(RAISES_ON.format(numbers=["3"]))
    assert without_running_code(program).verdict == "error"
    assert program.events("import") == 0

    assert program.check("--shard", "1/1").status == 0
    stored = without_running_code(program)
    assert (stored.verdict, stored.criteria["right"].unreadable_causes) == ("pass", {"raised": 1})
    assert program.events("call") == 19 + 3 + CONTROLS

    run = program.check()
    assert program.events("call") == 19 + 3 + 3 + 2 * CONTROLS
    assert "KeyError" in run.out
    assert "c3" in run.out


@pytest.mark.parametrize("caught", ["None", "{'passed': None}"])
def test_unreadable_results_are_asked_for_again_until_few_enough_are_left(program, caught):
    down = program.path.parent / "down"
    program.configure(reply={"right": {"field": "passed", "levels": ["no", "yes"]}}).function(f"""
        def grade(answer):
            return {caught} if answer.split()[1] in open("../down").read().split() else {{"passed": said(answer)}}
    """)
    runs = []
    for numbers, options in [("1 2 3", []), ("", ["--offline"]), ("3", []), ("", [])]:
        down.write_text(numbers)
        runs.append(program.check(*options))
    assert [(run.status, run.judge["calls"]["reused"]) for run in runs] == [(1, 0), (1, 20), (0, 17), (0, 20)]


@pytest.mark.parametrize("failure", ["raise OSError", "return None"])
def test_an_outage_on_new_outputs_passes_no_release_and_does_not_stick(program, failure):
    bar = {"judge": "main", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"], "min_pass_rate": 0.5}
    config, down = program.path / "kappa-gate.yml", program.path.parent / "down"
    program.write("kappa-gate.yml", config.read_text() + f"release: {json.dumps([bar])}\n").function(f"""
        def grade(answer):
            if answer.startswith(("New", "Other")) and open("../down").read():
                {failure}
            return said(answer)
    """)
    for name in ("New", "Other"):
        program.write(f"{name.lower()}.jsonl", [{"answer": f"{name} {number} says yes"} for number in range(40)])
    down.write_text("yes")
    release, score = program.run("release"), program.run("score", program.path / "other.jsonl")
    assert (release.status, score.status == 3) == ((3, True) if "raise" in failure else (1, False))
    down.write_text("")
    assert program.run("release").status == 0
    assert program.run("score", program.path / "other.jsonl").out.count('"level": "yes"') == 40


def test_an_exception_on_a_releases_only_output_is_an_error(program):
    bar = {"judge": "main", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"], "min_pass_rate": 0.5}
    config = program.path / "kappa-gate.yml"
    program.write("kappa-gate.yml", config.read_text() + f"release: {json.dumps([bar])}\n").function("""
        def grade(answer):
            return 1 / 0 if answer == "New" else said(answer)
    """)
    assert program.write("new.jsonl", [{"answer": "New"}]).run("release").status == 3


def test_too_many_exceptions_end_the_run_early(folder):
    run = folder.function(RAISES_ON.format(numbers=list(map(str, range(20))))).check()
    assert (run.status, folder.events("call")) == (3, 2 * 3)
    assert 'File "judge.py", line' in run.judge["error"]


def test_a_pair_is_asked_in_both_orders(program):
    rows = [{"one": f"good {n}", "two": f"poor {n}", "better": "a"} for n in range(6)]
    rows += [{"one": f"poor {n}", "two": f"good {n}", "better": "b"} for n in range(6, 12)]
    program.configure(rows, show=["one", "two"], compare=["one", "two"], reply={"better": {"levels": ["a", "b"]}})
    fair = program.function("def grade(one, two):\n    return 'a' if 'good' in one else 'b'").check()
    assert (fair.status, fair.judge["calls"]["made"], program.check().judge["calls"]["made"]) == (0, 24 + 12, 12)
    biased = program.function("def grade(one, two):\n    return 'b' if two == 'good 7' else 'a'").check()
    assert biased.check("order_bias")["result"] == "fail"


def test_fail_fast_stops_calling_and_a_probe_calls_again(program):
    assert (
        program.configure(sorted(cases(yes_no=30, no_yes=30), key=lambda row: row["id"][-1]))
        .check("--fail-fast")
        .status
        == 1
    )
    assert program.events("call") < 60
    assert program.configure(ROWS, probes=["repeat"]).check("--fresh").judge["calls"]["made"] == 20 + 20 + 20


def test_scores_share_one_worker_which_starts_again_after_a_crash(folder):
    folder.function("import os\ndef grade(answer):\n    return os._exit(1) if answer == 'crash' else said(answer)")
    judge = gate.load_judge(folder.path / "kappa-gate.yml")
    judge.calibrate()
    score = judge.score({"answer": "A new one: yes"})["right"]
    assert (score.level, score.measured, folder.events("import")) == ("yes", True, 1)
    with pytest.raises(MeasureError) as caught:
        judge.score({"answer": "crash"})
    assert (caught.value.code, judge.score({"answer": "A new one: no"})["right"].level) == ("worker_crashed", "no")
    judge.close()


def test_code_that_changed_since_it_was_loaded_is_not_run(folder):
    judge = gate.load_judge(folder.path / "kappa-gate.yml")
    folder.write("helper.py", "said = str")
    with pytest.raises(MeasureError) as caught:
        judge.score({"answer": "yes"})
    assert (caught.value.code, folder.events("import")) == ("code_changed", 0)
    judge.close()


@pytest.mark.parametrize("function", ["def", "async def"])
def test_concurrency_puts_that_many_cases_in_one_process_at_once(folder, function):
    module, wait = ("threading", "") if function == "def" else ("asyncio", "await ")
    folder.function(f"""
        import {module}
        everyone = {module}.Barrier(20)
        {function} grade(answer):
            {wait}everyone.wait()
            return said(answer)
    """)
    assert (folder.check("--concurrency", 20).status, folder.events("import")) == (0, 1)


def test_a_plain_function_never_runs_beside_itself_and_gets_more_processes_if_it_waits(folder, monkeypatch):
    monkeypatch.setattr("gate.judges.code.source._MOST_PROCESSES", 2)
    folder.configure(cases(yes_yes=200, no_no=200)).function("""
        import threading, time
        def grade(answer):
            assert threading.current_thread() is threading.main_thread()
            if open("../runs").read().count("import") == 1:
                time.sleep(0.03)
            return said(answer)
    """)
    assert folder.check().figures["kappa"] == 1
    assert folder.events("import") == 2


def test_a_command_may_answer_in_any_order(folder):
    folder.configure(python=None, command=[sys.executable, "worker.py"], watch=["helper.py"]).write(
        "worker.py",
        "import json, sys\nfrom helper import said\n"
        "for pair in zip(sys.stdin, sys.stdin):\n"
        "    for asked in map(json.loads, reversed(pair)):\n"
        "        print(json.dumps({'id': asked['id'], 'result': said(**asked['case'])}), flush=True)\n",
    )
    assert folder.check("--concurrency", 2).figures["kappa"] == 1


def test_score_and_release_use_the_code(program):
    bar = {"judge": "main", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"], "min_pass_rate": 0.5}
    config = program.path / "kappa-gate.yml"
    program.write("kappa-gate.yml", config.read_text() + f"release: {json.dumps([bar])}\n")
    program.write("new.jsonl", [{"answer": f"New {number} says yes"} for number in range(40)])
    assert program.run("release").status == 0
    scores = program.run("score", "--calibration", program.path / "report.json", program.path / "new.jsonl").out
    assert (len(scores.splitlines()), program.events("call")) == (40, 60 + 3 * 20)


OLDEST = next(Path.home().glob(".pyenv/versions/3.9*/bin/python"), None)


@pytest.mark.skipif(not (OLDEST and os.access(OLDEST, os.X_OK)), reason="needs Python 3.9 from pyenv")
def test_the_worker_runs_on_the_oldest_python_without_kappa_gate(folder, monkeypatch):
    monkeypatch.setenv("KAPPA_GATE_PYTHON", str(OLDEST))
    folder.function("""
        import asyncio, importlib.util
        one_at_a_time = asyncio.Semaphore(1)
        assert importlib.util.find_spec("gate") is None
        async def grade(answer):
            async with one_at_a_time:
                return await asyncio.sleep(0, said(answer))
    """)
    assert folder.check().figures["kappa"] == 1


@pytest.mark.parametrize("number", ["numpy.float32(x)", "numpy.float32(x).item()", "numpy.float16(x)"])
@pytest.mark.parametrize("cut", ["pass_at", "pass_below"])
def test_a_short_float_at_the_cut_is_at_the_cut(folder, number, cut):
    at, under = ("yes", "no") if cut == "pass_at" else ("no", "yes")
    labels = {"yes": "pass", "no": "fail"}
    rows = [row | {"right": labels[row["right"]]} for row in ROWS]
    folder.configure(rows, reply={"right": {"range": [0, 1], cut: 0.9}}).function(f"""
        import numpy
        def grade(answer):
            x = {{{at!r}: 0.9, {under!r}: 0.899}}[said(answer)]
            return {number}
    """)
    assert folder.check().figures["kappa"] == 1
