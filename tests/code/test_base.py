"""The base of a code judge runs its own code, never the checkout's."""

import sys

import pytest

PROGRAM = """\
import json, sys
for asked in map(json.loads, sys.stdin):
    print(json.dumps({"id": asked["id"], "result": asked["case"]["answer"].split()[3]}), flush=True)
"""


def test_it_runs_from_a_copy_with_its_own_files_folders_and_editable_packages(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(folder.path / "packages/core"))
    folder.write(".gitignore", "cache/\nreport.json\n.env\n").write(".env", "KEY=1").write("logs/.gitkeep", "")
    folder.write("word.md", "yes").write("packages/core/rules.py", "AT = 3").configure(watch=["*.md", "packages"])
    folder.function("""
        import rules
        open(".env").read(), open("logs/judge.log", "a")
        def grade(answer):
            return answer.split()[rules.AT] == open("word.md").read()
    """).commit()
    run = folder.write("word.md", "no").write("packages/core/rules.py", "AT = -2").check("--base", "HEAD")
    assert (run.status, run.figures["kappa"], run.figures["base"]["kappa"]) == (1, -1, 1)
    assert not list(tmp_path.glob("kappa-gate-base-*"))


def test_it_may_not_read_from_the_checkout(folder):
    folder.write("word.md", "").configure(watch=["word.md"]).function(f"open('{folder.path}/word.md')").commit()
    run = folder.write("word.md", "Edited.").check("--base", "HEAD")
    assert (run.status, run.judge["calls"]["made"], "word.md" in run.judge["error"]) == (3, 40, True)


@pytest.mark.parametrize(("ignored", "status"), [("dist", 3), ("node_modules", 0)])
def test_it_may_run_an_installed_program_but_not_the_checkouts_build(folder, ignored, status):
    folder.write(".gitignore", f"cache/\nreport.json\n{ignored}/\n").write(f"{ignored}/judge.py", PROGRAM)
    folder.configure(python=None, command=[sys.executable, "-S", f"{ignored}/judge.py"], watch=["helper.py"]).commit()
    run = folder.write("helper.py", "# Edited.").check("--base", "HEAD")
    assert (run.status, "dist/judge.py" in str(run.report)) == (status, bool(status))
    assert status or run.figures["base"]


@pytest.mark.parametrize("raised", ["KeyError", "RateLimitError"])
@pytest.mark.parametrize(("limit", "status"), [("null", 3), (2, 0)])
def test_whatever_it_raises_is_an_error_unless_any_fall_is_allowed(program, raised, limit, status):
    config = program.path / "kappa-gate.yml"
    config.write_text(config.read_text().replace("min_cases: 10", f"min_cases: 10\n  max_kappa_drop: {limit}"))
    program.function(f"def grade(answer):\n    raise type('{raised}', (Exception,), {{}})").commit()
    assert program.function("").check("--base", "HEAD").status == status


@pytest.mark.parametrize(("raised", "status"), [("ConnectionError", 3), ("NameError", 0)])
def test_a_bug_at_import_does_not_block_its_fix_but_an_outage_does(folder, raised, status):
    folder.function(f"raise {raised}('503')").commit()
    assert folder.function("").check("--base", "HEAD").status == status


def test_it_gets_an_ignored_file_that_the_head_has_saved_again(folder):
    folder.write(".gitignore", "cache/\nreport.json\nindex.json\n").write("index.json", "{}")
    saves = "index = open('index.json').read()\nwith open('index.json', 'w') as file:\n    file.write(index)\n"
    folder.function(saves).commit()
    assert folder.function(saves + "# Edited.").check("--base", "HEAD").figures["base"]["kappa"] == 1


def test_a_plain_check_after_an_edit_beside_the_code_does_not_become_the_bases_record(program):
    program.configure(watch=["serve.py", "judge.py"]).commit().check()
    program.write(
        "helper.py",
        "def said(answer):\n    return 'no' if answer[7:9] < '1 ' or answer[7] in '234' else answer.split()[3]",
    )
    assert program.check().status == 0
    run = program.check("--base", "HEAD")
    assert (run.figures["base"]["kappa"], run.figures["kappa"]) == (1, 0.6)
