"""Control cases: what the gate does when a code judge behaves differently and no covered file has changed."""

import json
import random
import subprocess
import sys

import pytest

import gate
from benchmarks import controls as simulation
from gate.config.scale import Mark
from gate.runs.controls import unlikely_run
from tests.support.code_judges import JUDGE
from tests.support.projects import cases

# `../mood` is outside the repository, as a package, a variable or a remote prompt would be.
MOODY = """
import os
def grade(answer):
    note("call")
    number, mood = int(answer.split()[1]), open("../mood").read().split()
    if "down" in mood or ("down-after" in mood and open("../runs").read().count("call") > int(mood[1])):
        return "yes"
    if "dies-at" in mood and number == int(mood[-1]):
        os._exit(1)
    is_flipped = "flips" in mood and number % 20 < int(mood[1])
    return (said(answer) == "yes") != is_flipped
"""
ROWS = sorted(cases(yes_yes=50, no_no=50), key=lambda row: int(row["id"][1:]) % 50)
BAR = {"judge": "main", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"], "min_pass_rate": 0.5}


@pytest.fixture
def moody(program):
    return program.configure(ROWS).function(MOODY).write("../mood", "")


def with_outputs(folder, says, count=100):
    config = folder.path / "kappa-gate.yml"
    folder.write("kappa-gate.yml", config.read_text() + f"release: {json.dumps([BAR])}\n")
    return folder.write("new.jsonl", [{"answer": f"New {1000 + number} says {says}"} for number in range(count)])


def scores(folder, *arguments):
    run = folder.run("score", "--calibration", folder.path / "report.json", *arguments, folder.path / "new.jsonl")
    lines = list(map(json.loads, run.out.splitlines()))
    return run.status, {line["reason_code"] for line in lines}, {line["level"] for line in lines}


def calls_of(folder, action):
    before = folder.events("call")
    action()
    return folder.events("call") - before


def test_a_warm_run_asks_twenty_development_cases_that_it_got_right_evenly_over_the_levels(program):
    rows = cases(yes_yes=160, no_no=40, no_yes=4, yes_no=4)
    program.configure(rows, holdout=0.5).function("""
        def grade(answer):
            note(answer.split()[1])
            return said(answer)
    """)
    shown = program.check("--html", program.path.parent / "page.html")
    runs = program.write("../runs", "").check()
    asked = [rows[int(word)] for word in (program.path.parent / "runs").read_text().split() if word.isdigit()]
    assert (shown.status, runs.status, runs.judge["calls"]["made"]) == (0, 0, 20)
    assert sorted(row["right"] for row in asked) == ["no"] * 10 + ["yes"] * 10
    assert all(f"says {row['right']}" in row["answer"] for row in asked)
    assert all(row["answer"] in (program.path.parent / "page.html").read_text() for row in asked)


def test_a_change_outside_git_is_measured_again_and_so_is_its_undoing(moody):
    assert moody.check().status == 0
    changed = moody.write("../mood", "flips 9").check()
    assert (changed.status, changed.figures["kappa"] < 0.2) == (1, True)
    assert moody.check().judge["calls"]["made"] == 20
    assert moody.check("--offline").status == 1
    assert moody.write("../mood", "").check().figures["kappa"] == 1


def test_a_new_variable_is_such_a_change(folder, monkeypatch):
    folder.function("import os\ngrade = lambda answer: (said(answer) == 'yes') != ('STRICT' in os.environ)").check()
    monkeypatch.setenv("STRICT", "1")
    assert folder.check().figures["kappa"] == -1


def test_a_generated_prompt_is_such_a_change(folder):
    folder.write(".gitignore", "cache/\nreport.json\nbuild/\n").write("build/prompt.txt", "yes")
    folder.function("grade = lambda answer: said(answer) == open('build/prompt.txt').read()").commit()
    assert (folder.check().status, folder.write("build/prompt.txt", "no").check().status) == (0, 1)


def test_offline_runs_no_code_and_says_so(moody):
    moody.check()
    run = moody.write("../mood", "flips 20").write("../runs", "").check("--offline")
    assert (run.status, moody.events("import")) == (0, 0)
    assert [notice["code"] for notice in run.report["notices"]] == ["controls_skipped"]


@pytest.mark.parametrize(("levels", "reused"), [(3, 0), (4, 24)])
def test_one_step_is_no_difference_on_four_levels(program, levels, reused):
    rows = [{"answer": f"Answer {n} says {n % levels}", "right": str(n % levels)} for n in range(24)]
    program.configure(rows, reply={"right": {"levels": list(range(levels))}}).write("../mood", "0")
    program.function("grade = lambda answer: abs(int(said(answer)) - int(open('../mood').read()))").check()
    assert program.write("../mood", "1").check().judge["calls"]["reused"] == reused


@pytest.mark.parametrize("mood", ["down", "down-after 60"])
def test_a_swallowed_outage_is_an_error_and_the_next_run_asks_again(moody, mood):
    assert moody.write("../mood", mood).check().status == 3
    assert moody.check("--offline").status == 3
    run = moody.write("../mood", "").check()
    assert (run.status, run.figures["kappa"], run.judge["calls"]["reused"]) == (0, 1, 0)


def test_an_outage_on_a_warm_run_drops_nothing(moody):
    moody.check()
    assert moody.write("../mood", "down").check().status == 3
    assert moody.write("../mood", "").check().judge["calls"] == {"made": 20, "reused": 100}


@pytest.mark.parametrize("command", ["release", "score"])
@pytest.mark.parametrize("start", [0, 20, 70])
def test_a_swallowed_outage_clears_no_outputs_then_or_afterwards(moody, command, start):
    with_outputs(moody, "no").check()
    moody.write("../runs", "").write("../mood", f"down-after {start}")
    assert (scores(moody)[0] if command == "score" else moody.run("release").status) == 3
    moody.write("../mood", "").check()
    assert scores(moody) == (0, {None}, {"no"})
    run = moody.run("release")
    assert (run.status, run.report["release"][0]["raw_rate"]) == (1, 0)


def test_a_run_that_dies_in_an_outage_leaves_nothing_to_rely_on(moody):
    with_outputs(moody, "no").check()
    dies = MOODY.replace(
        """:\n        return "yes\"""", """:\n        return os._exit(1) if number in (90, 1090) else "yes\""""
    )
    moody.function(dies).write("../runs", "").write("../mood", "down-after 30")
    assert moody.check().status == 3
    assert moody.write("../mood", "").check().figures["kappa"] == 1
    assert moody.write("../runs", "").write("../mood", "down-after 20").run("release").status == 3
    assert moody.write("../mood", "").run("release").report["release"][0]["raw_rate"] == 0


def test_a_run_that_dies_otherwise_goes_on_from_there(moody):
    assert moody.write("../mood", "dies-at 40").check().status == 3
    assert moody.write("../mood", "").check().judge["calls"] == {"made": 20 + 20 + 20, "reused": 80}


def test_a_long_run_on_outputs_keeps_the_batches_that_were_checked(moody, monkeypatch):
    monkeypatch.setattr("gate.runs.controls._OUTPUTS_BETWEEN_CHECKS", 40)
    with_outputs(moody, "yes").check()
    assert scores(moody.write("../runs", "").write("../mood", "down-after 150"))[0] == 3
    assert calls_of(moody.write("../mood", ""), lambda: scores(moody)) == 20 + 20 + 20


def test_outputs_are_scored_again_once_the_judge_has_changed(program):
    program.configure(ROWS).write("../mood", "old")
    program.function("""
        def grade(answer):
            is_stricter = open("../mood").read() == "new" and (answer.startswith("New") or answer[7] in "12")
            return said(answer) == "yes" and not is_stricter
    """)
    with_outputs(program.configure(ROWS, policy={"min_kappa": 0.3}), "yes")
    assert program.run("release").status == 0
    assert program.write("../mood", "new").check().status == 0
    assert program.run("release").report["release"][0]["raw_rate"] == 0


@pytest.mark.parametrize("mood", ["flips 20", "flips 5"])
def test_score_says_that_the_judge_has_changed_even_with_an_empty_store(moody, mood):
    with_outputs(moody, "yes").check()
    assert calls_of(moody, lambda: scores(moody, "--cache", moody.path.parent / "one")) == 20 + 100 + 20
    moody.write("../mood", mood)
    assert scores(moody, "--cache", moody.path.parent / "two")[:2] == (0, {"judge_changed"})


def test_a_false_alarm_in_score_costs_only_calls(moody):
    with_outputs(moody, "yes").check()
    moody.function(
        MOODY.replace('"flips" in mood and number % 20 <', '"flips" in mood and open("../runs").read().count("call") <')
    )
    moody.check()
    assert scores(moody.write("../runs", "").write("../mood", "flips 5")) == (0, {None}, {"yes"})
    assert moody.events("call") == 20 + 100 + 20 + 100 + 20


def test_without_the_labels_score_and_the_python_api_make_no_extra_call(moody):
    with_outputs(moody, "yes").check()
    judge = gate.load_judge(moody.path / "kappa-gate.yml", calibration=moody.path / "report.json")
    assert calls_of(moody, lambda: judge.score({"answer": "New 1 says yes"})) == 1
    judge.close()
    (moody.path / "cases.jsonl").unlink()
    assert calls_of(moody, lambda: scores(moody)) == 100


def test_the_bases_stored_results_are_its_record_and_its_new_ones_are_checked(moody):
    anywhere = MOODY.replace("../", f"{moody.path.parent}/")
    moody.write("judge.py", (JUDGE + MOODY).replace("../", f"{moody.path.parent}/")).commit()
    moody.function(anywhere)
    assert moody.write("../mood", "down-after 130").check("--base", "HEAD").status == 3
    assert moody.write("../mood", "").check("--base", "HEAD").figures["base"]["kappa"] == 1
    run = moody.write("../mood", "flips 4").check("--base", "HEAD")
    assert (run.figures["base"]["kappa"], run.figures["kappa"]) == (1, 0.6)


def test_two_judges_that_share_code_do_not_drop_each_others_results(moody):
    config = moody.path / "kappa-gate.yml"
    twice = config.read_text().replace("main:", "main: &main").replace("\npolicy:", "\n  other: *main\npolicy:")
    moody.write("kappa-gate.yml", twice).check()
    assert moody.write("../mood", "flips 9").check().status == 1
    assert {judge["verdict"] for judge in moody.check("--offline").report["judges"].values()} == {"fail"}


def test_max_calls_counts_the_control_cases(moody):
    assert "120 calls" in moody.check("--dry-run").out
    assert (moody.configure(policy={"max_calls": 119}).check().status, moody.events("call")) == (3, 0)


@pytest.mark.parametrize(("error", "status"), [("'503'", 3), ("{'code': 503}", 3), ("''", 1), ("None", 1)])
def test_a_result_with_an_error_counts_as_an_exception(program, error, status):
    program.configure(reply={"right": {"field": "score", "range": [0, 1], "pass_at": 0.5}}).write("../mood", "down")
    program.function(f"""
        def grade(answer):
            if open("../mood").read() and int(answer.split()[1]) < 6:
                return {{"score": 0, "error": {error}}}
            return {{"score": int(said(answer) == "yes")}}
    """)
    assert (program.check().status, program.write("../mood", "").check().status) == (status, 0)


def test_a_verdict_may_be_named_error(program):
    program.configure(reply={"right": {"field": "error", "levels": ["no", "yes"]}})
    assert program.function("grade = lambda answer: {'error': said(answer)}").check().figures["kappa"] == 1


SHARED_OBJECT = """
    import asyncio
    class Metric:
        async def measure(self, answer):
            self.score = said(answer)
            await asyncio.sleep(0.002)
    metric = Metric()
    async def grade(answer):
        await metric.measure(answer)
        return metric.score
"""


def test_async_calls_do_not_overlap_unless_concurrency_says_that_they_may(folder):
    folder.configure(ROWS).function(SHARED_OBJECT.replace("0.002", "0.01"))
    overlapping = folder.check("--concurrency", 100)
    assert (overlapping.status, "--concurrency" in overlapping.judge["error"]) == (3, True)
    assert folder.check().figures["kappa"] == 1


def test_a_command_is_sent_one_case_at_a_time(folder):
    serve = "import json, os\nwhile lines := os.read(0, 9999).splitlines():\n    (asked,) = map(json.loads, lines)\n"
    serve += "    print(json.dumps({'id': asked['id'], 'result': asked['case']['answer'].split()[3]}), flush=True)"
    folder.write("serve.py", serve).configure(python=None, command=[sys.executable, "serve.py"], watch=["serve.py"])
    assert folder.check().figures["kappa"] == 1


def test_a_function_that_passes_each_case_through_one_file_keeps_to_one_process(folder, monkeypatch):
    monkeypatch.setattr("gate.judges.code.source._SLOW_RUN_SECONDS", 0)
    folder.function("""
        import pathlib, time
        def grade(answer):
            pathlib.Path("../case.txt").write_text(answer)
            time.sleep(0.02)
            return said(pathlib.Path("../case.txt").read_text())
    """)
    assert (folder.check().figures["kappa"], folder.events("import")) == (1, 1)


CACHES = {
    "files": """
        import hashlib, pathlib
        def remembered(answer, work):
            file = pathlib.Path("memo", hashlib.sha256(answer.encode()).hexdigest())
            if not file.exists():
                file.parent.mkdir(exist_ok=True)
                file.write_text(work())
            return file.read_text()
    """,
    "sqlite": """
        import os, sqlite3
        os.makedirs("memo", exist_ok=True)
        db = sqlite3.connect("memo/db", isolation_level=None)
        db.executescript("create table if not exists opened (key primary key); replace into opened values (1)")
        db.executescript("pragma synchronous = off; create table if not exists memo (answer primary key, result)")
        def remembered(answer, work):
            if not db.execute("select 1 from memo where answer = ?", [answer]).fetchone():
                db.execute("insert into memo values (?, ?)", [answer, work()])
            return db.execute("select result from memo where answer = ?", [answer]).fetchone()[0]
    """,
    "saved at exit": """
        import atexit, json, os
        memo = json.load(open("memo")) if os.path.exists("memo") else {}
        atexit.register(lambda: print(json.dumps(memo), file=open("memo", "w"), flush=True))
        def remembered(answer, work):
            return memo.setdefault(answer, work())
    """,
}
USES_CACHE = """
        import os
        def grade(answer):
            work = lambda: str(said(answer) == open("prompt.txt").read())
            return work() if {off} else remembered(answer, work)
"""


@pytest.mark.parametrize("kind", ["folder", "program"])
@pytest.mark.parametrize("cache", CACHES)
def test_a_judges_own_cache_is_named_and_gives_no_pass(request, kind, cache):
    folder = request.getfixturevalue(kind).write(".gitignore", "cache/\nreport.json\nmemo\n").write("prompt.txt", "yes")
    folder.configure(watch=["*.py", "prompt.txt"]).function(CACHES[cache].rstrip() + USES_CACHE.format(off=False))
    assert folder.commit().check().status == 0
    for flags in ([], ["--fresh"]):
        run = folder.write("prompt.txt", "no").check(*flags)
        assert (run.status, str(folder.path / "memo") in run.judge["error"]) == (3, True)
    folder.function(CACHES[cache].rstrip() + USES_CACHE.format(off="'KAPPA_GATE' in os.environ"))
    assert folder.check().figures["kappa"] == -1


def test_the_base_does_not_answer_from_a_cache_that_the_head_has_just_filled(folder):
    folder.write(".gitignore", "cache/\nreport.json\nmemo\n").write("prompt.txt", "yes").configure(watch=["prompt.txt"])
    folder.function(CACHES["files"].rstrip() + USES_CACHE.format(off=False)).commit()
    run = folder.write("prompt.txt", "no").check("--base", "HEAD")
    assert (run.figures["base"]["kappa"], run.figures["kappa"]) == (1, -1)


@pytest.mark.parametrize(
    "write",
    [
        "print(answer, file=open('logs/all', 'a'))",
        "print(answer, file=open('logs/last', 'w'))",
        "print(answer, file=open(f'logs/{answer}', 'w'))",
        "print(answer, file=open(f'logs/{os.urandom(8).hex()}', 'w'))",
    ],
)
def test_a_log_is_no_cache(program, write):
    program.write(".gitignore", "cache/\nreport.json\nlogs/\n").write("logs/all", "")
    program.function(f"import os\ndef grade(answer):\n    {write}\n    return said(answer)").commit()
    assert program.check().status == 0


def test_the_base_writes_nothing_into_the_checkout(folder):
    folder.write(".gitignore", "cache/\nreport.json\nout/\nstate.txt\n").write("out/seen", "").write("state.txt", "")
    folder.function("""
        for name in ("out/seen", "out/new", "state.txt"):
            print("base", file=open(name, "a"), flush=True)
    """).commit()
    run = folder.function("").check("--base", "HEAD")
    written = subprocess.run(
        ["grep", "-rl", "base", "out", "state.txt"], cwd=folder.path, capture_output=True, check=False
    )
    assert (run.figures["base"]["kappa"], written.stdout, written.stderr) == (1, b"", b"")


@pytest.mark.parametrize("shape", simulation.SHAPES)
def test_noise_alone_is_seldom_an_error_and_a_large_change_is_caught(shape):
    assert simulation.rates(shape, noise=0.1, flips=0, trials=300)[1] < 0.01
    assert simulation.rates(shape, noise=0, flips=0.45, trials=100)[0] > 0.95


def test_control_cases_are_not_answered_from_the_judges_memory(moody):
    moody.function(MOODY + "import functools\ngrade = functools.cache(grade)")
    assert moody.write("../mood", "down-after 84").check().status == 3


def test_an_outage_that_is_over_before_the_control_cases_is_an_error_too(moody):
    brief = MOODY.replace(
        'open("../runs").read().count("call") > int(mood[1])', '30 < open("../runs").read().count("call") < 60'
    )
    assert moody.function(brief).write("../mood", "down-after").check().status == 3
    assert moody.check().figures["kappa"] == 1


def test_a_judge_that_really_misses_a_run_of_cases_is_measured(program):
    rows = cases(yes_yes=50, no_yes=12, no_no=38)
    assert program.configure(rows).check().figures["kappa"] == 0.76


def test_an_exception_on_the_control_cases_loses_no_result(moody):
    moody.function(MOODY.replace('return "yes"', "raise OSError('Down.')")).write("../mood", "down-after 100")
    run = moody.check()
    assert (run.status, "OSError: Down." in run.err or "OSError('Down.')" in run.err) == (3, True)
    assert moody.write("../mood", "").check().judge["calls"]["reused"] == 100


def test_outputs_are_scored_again_under_a_report_from_another_store(moody):
    with_outputs(moody.configure(ROWS, policy={"min_kappa": 0.3}), "yes").check()
    assert scores(moody)[2] == {"yes"}
    assert moody.write("../mood", "flips 5").check("--cache", moody.path.parent / "elsewhere").status == 0
    assert scores(moody) == (0, {None}, {"yes", "no"})


def test_a_fresh_run_keeps_its_exceptions_and_the_results_on_outputs(moody):
    with_outputs(
        moody.function(MOODY + "ours, grade = grade, lambda answer: ours(answer) if ' 7 ' not in answer else 1 / 0"),
        "yes",
    )
    moody.run("release")
    assert (moody.check("--fresh").status, moody.check("--offline").status) == (0, 0)
    assert calls_of(moody, lambda: moody.run("release")) == 20


def test_a_shard_whose_few_cases_are_alike_is_no_outage(program):
    program.configure(cases(yes_yes=88, no_no=8, no_yes=4))
    assert [program.check("--shard", f"{number}/6").status for number in range(1, 7)] == [0] * 6
    assert program.check().judge["calls"]["reused"] == 100


def test_fail_fast_does_not_take_an_outage_for_a_failure_nor_the_reverse(moody):
    assert moody.write("../mood", "down").check("--fail-fast").status == 3
    moody.write("../mood", "").configure(cases(yes_yes=10, no_yes=40, no_no=10, yes_no=40))
    assert moody.check("--fail-fast").status == 1


def test_score_keeps_to_max_calls(moody):
    with_outputs(moody.configure(ROWS, policy={"max_calls": 150}), "yes").check()
    assert calls_of(moody.write("../mood", "flips 5"), lambda: scores(moody)) <= 150


def test_a_cache_is_found_where_the_shown_column_is_a_chat(folder):
    rows = [row | {"answer": [{"role": "user", "content": row["answer"]}]} for row in ROWS[:20]]
    folder.write(".gitignore", "cache/\nreport.json\nmemo\n").write("prompt.txt", "yes")
    in_chat = "\n        plain, grade = grade, lambda answer: plain(answer[0]['content'].strip())"
    folder.configure(rows, watch=["prompt.txt"]).function(
        CACHES["files"].rstrip() + USES_CACHE.format(off=False) + in_chat
    )
    assert (folder.commit().check().status, folder.write("prompt.txt", "no").check().status) == (0, 3)


def test_a_judge_that_was_only_a_little_worse_is_measured_again_once_it_is_restored(moody):
    runs = [moody.write("../mood", mood).check() for mood in ("", "flips 4", "flips 4", "")]
    assert [(run.figures["kappa"], run.judge["calls"]["reused"]) for run in runs] == [
        (1, 0),
        (0.6, 0),
        (0.6, 100),
        (1, 0),
    ]


def test_an_outage_that_comes_and_goes_among_the_outputs_clears_none(moody):
    brief = MOODY.replace("> int(mood[1])", "in range(40, 90)")
    with_outputs(moody.function(brief), "no").check()
    assert moody.write("../runs", "").write("../mood", "down-after").run("release").status == 3
    assert moody.write("../mood", "").run("release").report["release"][0]["raw_rate"] == 0


def test_outputs_that_are_sorted_by_their_verdict_are_no_outage(moody):
    with_outputs(moody, "yes").write(
        "new.jsonl", [{"answer": f"New {row['answer'][7:]}"} for row in cases(yes_yes=150, no_no=50)]
    )
    assert moody.run("release").status == 0


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99])
def test_a_run_in_a_random_order_is_seldom_called_unlikely(share):
    draw = random.Random(share)
    batches = ([Mark(int(draw.random() < share)) for _ in range(200)] for _ in range(1000))
    assert sum(bool(unlikely_run(marks)) for marks in batches) <= 1


def test_a_verdict_that_is_quicker_to_give_is_no_outage_either(folder):
    folder.configure(ROWS).function("""
        import asyncio
        async def grade(answer):
            return await asyncio.sleep(0.2 * (said(answer) == "yes"), said(answer))
    """)
    outputs = [{"answer": f"New {row['answer'][7:]}"} for row in cases(yes_yes=80, no_no=40)]
    assert with_outputs(folder, "yes").write("new.jsonl", outputs).run("release", "--concurrency", 128).status == 0
