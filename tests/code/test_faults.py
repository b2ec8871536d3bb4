"""Workers that cannot import, crash, hang, print rubbish or read what they should not."""

import json
import os
import socket
import subprocess
import sys

import pytest
import yaml

import gate
from gate.errors import MeasureError

SECRET = "s3cret-0123456789"
# The child holds a connection to the test for as long as it lives.
STARTS_A_CHILD = """
import os, socket, subprocess, sys, threading
connection = socket.create_connection(("127.0.0.1", {port}))
subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"], stdout=connection)
def grade(answer):
    return {action}
"""


def error_of(folder):
    judge = gate.load_judge(folder.path / "kappa-gate.yml", cache=folder.path / "cache")
    with pytest.raises(MeasureError) as caught:
        for number in range(3):
            judge.score({"answer": f"Answer {number} says yes here."})
    judge.close()
    return caught.value


def stored(folder):
    return "".join(file.read_text() for file in folder.path.glob("cache/*.jsonl"))


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import not_installed", 'File "judge.py", line 12'),
        ("def broken(:", "SyntaxError"),
        ("del grade", "`grade`"),
        ("def grade(question): pass", "question"),
    ],
)
def test_a_judge_that_cannot_be_loaded_says_why(folder, code, named):
    error = error_of(folder.function(code))
    assert (error.code, named in str(error)) == ("worker_import", True), error
    assert ("KAPPA_GATE_PYTHON" in str(error)) == ("not_installed" in code)


def test_an_exception_shows_the_judges_frames_and_only_the_last_of_a_librarys(folder):
    error = str(error_of(folder.function("import json\njson.loads('')")))
    assert ('"judge.py", line 13' in error, "in raw_decode" in error, "in loads" in error) == (True, True, False)


def test_a_missing_interpreter_is_named(folder, monkeypatch):
    monkeypatch.setenv("KAPPA_GATE_PYTHON", "no-such-python")
    assert error_of(folder).code == "no_program"


def test_a_crash_shows_its_traceback_and_keeps_the_earlier_results(folder):
    folder.function("""
        import os, sys
        def grade(answer):
            if " 0 " in answer:
                os.waitpid(os.fork() or sys.exit(), 0)  # A child that exits is no crash, and answers no case.
            return os.abort() if " 7 " in answer else said(answer)
    """)
    run = folder.check()
    assert (run.status, len(stored(folder).splitlines())) == (3, 7)
    assert 'File "judge.py", line 17' in run.judge["error"]


@pytest.mark.parametrize("waits", ["def grade(answer): time.sleep(600)", "async def grade(answer): await sleep(600)"])
def test_a_hang_shows_where(folder, monkeypatch, waits):
    monkeypatch.setenv("KAPPA_GATE_TIMEOUT", "0.8")
    error = error_of(folder.function(f"import time; from asyncio import sleep\n{waits}"))
    assert error.code == "worker_hangs"
    # On a busy machine the time can run out before the judge is imported.
    assert 'File "judge.py", line' in str(error) or not folder.events("import")


@pytest.mark.parametrize("line", ["Loading...", '{"id": 99, "result": 1}', '{"id": 1}', '{"id": true, "result": 1}'])
def test_a_command_that_prints_rubbish_is_stopped(folder, line):
    program = [sys.executable, "-Suc", f"input(); print({line!r}); input()"]
    error = error_of(folder.configure(python=None, command=program, watch=["helper.py"]))
    assert (error.code, line in str(error), stored(folder)) == ("worker_protocol", True, "")


@pytest.mark.parametrize(
    ("variable", "value", "leak"),
    [
        ("MODEL_API_KEY", SECRET, f"raise OSError({SECRET!r})"),
        ("MODEL_HEADERS", json.dumps({"X-Auth": SECRET}), f"grade = lambda answer: open({SECRET!r})"),
    ],
)
def test_secrets_reach_no_message_and_no_store(folder, monkeypatch, variable, value, leak):
    monkeypatch.setenv(variable, value)
    run = folder.function(leak).check()
    assert "[redacted]" in run.out + run.err
    assert SECRET not in run.out + run.err + str(run.report) + stored(folder)


def test_an_uncovered_file_is_an_error_and_no_result_that_needed_it_is_stored(folder):
    folder.write("extra/rules.py", "").function("""
        def grade(answer):
            if " 1 " in answer:
                open('extra/rules.py').read()
            return said(answer)
    """)
    error = error_of(folder)
    assert (error.code, len(stored(folder).splitlines())) == ("uncovered_file", 1)


@pytest.mark.parametrize("ending", ["", "raise OSError"])
def test_one_error_names_every_uncovered_file_and_covers_new_ones_where_all_of_a_folder_is_read(folder, ending):
    for name in ("b c.md", "examples/a.md", "examples/about.txt", "prompts/judge.md", "prompts/other.md"):
        folder.write(name, "")
    folder.function(f"""
        import glob, importlib
        for name in ["b c.md", "prompts/judge.md", *glob.glob("examples/*.md")]:
            open(name)
        importlib.import_module("extra.rules")
        {ending}
    """).write("extra/rules.py", "")
    advice = '["b c.md", "examples/*.md", "extra/*.py", prompts/judge.md]'
    assert f"watch: {advice}" in str(error_of(folder))
    if not ending:
        assert folder.configure(watch=yaml.safe_load(advice)).check().status == 0


@pytest.mark.parametrize(("source", "is_refused"), [("packages/core", True), ("../elsewhere", False)])
def test_an_installed_copy_of_the_repositorys_own_package_is_refused(folder, tmp_path, monkeypatch, source, is_refused):
    """As `pip install ./packages/core` leaves it. An edit to that folder would change no covered file."""
    origin = {"url": (folder.path / source).resolve().as_uri(), "dir_info": {}}
    folder.write(f"{source}/src/rules.py", "").write("../site/rules.py", "").function("import rules")
    folder.write("../site/core-1.0.dist-info/direct_url.json", json.dumps(origin))
    folder.write("../site/core-1.0.dist-info/RECORD", "rules.py,sha256=,0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    run = folder.check()
    assert (run.status, "--editable packages/core" in run.err) == (3 * is_refused, is_refused)


def test_a_symlink_must_be_covered_like_the_file_that_it_names(folder):
    (folder.path / "current.md").symlink_to("a.md")
    folder.write("a.md", "").function("open('current.md').read()").configure(watch=["a.md"])
    assert "watch: [current.md]" in str(error_of(folder))
    assert folder.configure(watch=["current.md"]).check().status == 0


def test_the_votes_may_not_be_read_and_no_glob_covers_them(folder):
    (folder.path / "cases.labels/votes").mkdir(parents=True)
    folder.write("cases.labels/votes/ann.jsonl", "").write("notes.md", "")
    folder.function("open('cases.labels/votes/ann.jsonl').read()").configure(watch=["notes.md"])
    assert error_of(folder).code == "reads_labels"
    assert "matches no file" in folder.configure(watch=["**/votes/*"]).check().err


def test_the_labels_may_not_be_read_even_if_git_ignores_them(folder):
    folder.write(".gitignore", "cases.jsonl").function("open('cases.jsonl').read()").commit()
    assert error_of(folder).code == "reads_labels"


@pytest.mark.parametrize("action", ["said(answer)", "os._exit(1)", "connection.send(b'.'), threading.Event().wait()"])
def test_no_process_is_left_after_a_run_a_crash_or_a_kill(folder, action):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        folder.function(STARTS_A_CHILD.format(port=server.getsockname()[1], action=action))
        parent = None
        if "wait" in action:
            parent = subprocess.Popen([sys.executable, "-m", "gate", "check"], cwd=folder.path, env=os.environ)
        else:
            folder.check()
        with server.accept()[0] as connection:
            connection.settimeout(60)
            if parent:
                assert connection.recv(1) == b"."
                parent.kill()
                parent.wait()
            assert connection.recv(1) == b""


@pytest.mark.parametrize("when", ["raise OSError(key)", "def grade(answer):\n    raise OSError(key)", "sys.exit(key)"])
def test_a_key_that_the_judge_loads_by_itself_is_hidden(folder, when):
    loads = "import os, sys\nkey = os.environ['MODEL_KEY'] = open('../vault').read()\n"
    run = folder.write("../vault", SECRET).function(loads + when).check()
    assert "[redacted]" in run.err
    assert SECRET not in run.out + run.err + str(run.report) + stored(folder)


def test_so_is_one_in_a_dotenv_file_that_never_becomes_a_variable(program):
    program.write(".env", f'# Ours.\nexport MODEL_KEY="{SECRET}"\n')
    run = program.function("def grade(answer):\n    raise OSError(open('.env').read())").check()
    assert "[redacted]" in run.err
    assert SECRET not in run.out + run.err + str(run.report) + stored(program)
