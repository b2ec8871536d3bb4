"""Output files and streams that fail or are no plain file, through the command in a process of its own."""

import json
import os
import resource
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.importers.exports import annotation, choice, task
from tests.support.projects import cases

JUDGE = {"cases": "cases.jsonl", "verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
WITH_A_FILE = {
    "check": ["check", "--judge", "one", "--json", "out"],
    "markdown": ["check", "--markdown", "out"],
    "compare": ["compare", "--html", "out"],
    "score": ["score", "--judge", "one", "cases.jsonl", "--csv", "out"],
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they need /dev/full and /dev/stdout")


@pytest.fixture(autouse=True)
def project(folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    folder.write("cases.jsonl", [row | {"said": row["right"]} for row in cases(yes_yes=50, no_no=50)])
    folder.write("kappa-gate.yml", {"version": 1, "judges": {"one": JUDGE, "two": dict(JUDGE)}})
    folder.write("export.json", json.dumps([task(n, annotation(1, choice("Yes"))) for n in range(20)]))


def run(arguments, stdout=subprocess.PIPE, prepare=None):
    command = [sys.executable, "-B", "-m", "gate", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, preexec_fn=prepare, check=False)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != ".gitignore"}


@pytest.mark.parametrize(
    "arguments", [*WITH_A_FILE.values(), ["import", "export.json"], ["init", "--config", "new.yml"]], ids=" ".join
)
def test_a_write_that_fails_half_way_changes_no_file(arguments):
    Path("out").write_text("The last good report.")
    before = files()
    done = run(arguments, prepare=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert (done.returncode, "cannot be written" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert files() == before


def test_a_symbolic_link_and_the_mode_are_kept():
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    Path("out").symlink_to("real")
    assert run(WITH_A_FILE["check"]).returncode == 0
    assert (Path("out").is_symlink(), stat.S_IMODE(Path("real").stat().st_mode)) == (True, 0o640)
    assert json.loads(Path("real").read_text())["verdict"] == "pass"


def test_a_named_pipe_gets_the_report():
    os.mkfifo("out")
    with subprocess.Popen(["cat", "out"], stdout=subprocess.PIPE) as reader:
        assert run(WITH_A_FILE["check"]).returncode == 0
        assert json.load(reader.stdout)["verdict"] == "pass"
    assert Path("out").is_fifo()


def test_standard_output_gets_the_report_after_the_table_whether_it_is_a_pipe_or_a_file():
    arguments = ["check", "--json", "/dev/stdout"]
    with Path("log").open("w") as log:
        run(arguments, stdout=log)
    for text in (Path("log").read_text(), run(arguments).stdout):
        table, brace, report = text.partition("{")
        assert ("All 2 judges passed" in table, json.loads(brace + report)["verdict"]) == (True, "pass")


def with_broken_output(arguments, fault):
    if fault == "closed":
        return run(arguments, prepare=lambda: os.close(1))
    if fault == "full":
        writer = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, writer = os.pipe()
        os.close(reader)
    with os.fdopen(writer, "w") as output:
        return run(arguments, stdout=output)


@pytest.mark.parametrize(
    ("name", "fault"), [("check", "full"), ("check", "closed"), ("compare", "no reader"), ("score", "full")]
)
def test_the_files_are_written_when_standard_output_fails(name, fault):
    done = with_broken_output(WITH_A_FILE[name], fault)
    assert (done.returncode, "standard output" in done.stderr.splitlines()[-1]) == (2, True)
    assert Path("out").stat().st_size > 1000


@pytest.mark.parametrize("arguments", [["--help"], ["lint"], ["import", "export.json"]], ids=" ".join)
def test_a_full_standard_output_is_one_plain_error(arguments):
    done = with_broken_output(arguments, "full")
    assert (done.returncode, done.stderr.count("\n"), "standard output" in done.stderr) == (2, 1, True)
