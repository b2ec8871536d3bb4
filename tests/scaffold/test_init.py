import json
import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import regex
import yaml
from click.testing import CliRunner

from gate.cli import main
from gate.scaffold.levels import guess_reply
from gate.spec.project import open_local_project

ROOT = Path(__file__).parents[2]
BEGIN = ROOT.parent / "shared/data/begin/begin_dev_wow.tsv"
GITHUB_FILES = {
    ".github/workflows/kappa-gate.yml",
    ".github/workflows/kappa-gate-forks.yml",
    ".github/kappa-gate-ruleset.json",
}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    root = tmp_path / "repository"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return root


def run(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def exam(config="kappa-gate.yml"):
    return open_local_project(Path(config)).exam("answers")


def written_cases():
    return [json.loads(line) for line in Path("judge/cases.jsonl").read_bytes().splitlines()]


def write_outputs(count=30, **columns):
    """Each of `columns` is a list of values to cycle through."""
    rows = (
        {"question": f"What is {n} doubled?", "answer": f"It is {2 * n}."}
        | {name: values[n % len(values)] for name, values in columns.items()}
        for n in range(count)
    )
    Path("outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_check_straight_after_init_fails_on_cases_and_needs_no_key():
    output = run("init")
    assert set(files()) == {"kappa-gate.yml", "judge/rubric.yml", "judge/cases.jsonl", *GITHUB_FILES}
    assert output.split("Next:")[1].splitlines()[2].strip() == "kappa-gate label"
    assert "--input .github/kappa-gate-ruleset.json" in output

    run("check", "--json", "report.json", status=1)
    checks = {each["name"]: each for each in json.loads(files()["report.json"])["judges"]["answers"]["checks"]}
    assert checks["cases"]["result"] == "fail"
    assert "100" in checks["cases"]["message"]
    assert checks["rubric"]["result"] == "pass"


def test_starter_cases_say_that_a_model_wrote_them_and_have_no_label():
    assert "model-written" in run("init")
    assert {case["id"].rstrip("0123456789") for case in written_cases()} == {"model-written-"}
    assert exam().labels["groundedness"].left_out == {"unlabelled": 4}


@pytest.mark.skipif(not BEGIN.exists(), reason="the BEGIN data set is not beside the checkout")
@pytest.mark.parametrize(("options", "labelled"), [([], 0), (["--labels", "begin_label"], 400)])
def test_real_data_is_labelled_only_when_the_user_says_so(options, labelled):
    Path("begin.tsv").write_bytes(BEGIN.read_bytes())
    run("init", "--cases", "begin.tsv", *options)
    found = exam()
    assert found.judge.shown == ("knowledge", "message", "response")
    assert {"t5", "gpt2"} < found.generators
    cases = found.labels["groundedness"].cases
    assert len(cases) >= labelled if labelled else not cases
    assert all(each.label.level == (each.case.row["begin_label"] == "Fully attributable") for each in cases)
    assert files()["begin.tsv"] == BEGIN.read_bytes()


def test_verdicts_and_remarks_in_the_data_reach_neither_the_judge_nor_the_labels():
    remarks = [f"The answer is wrong, in way number {n}." for n in range(30)]
    write_outputs(relevance=["yes", "no"], judge_score=[1, 0], notes=remarks, status=["looks fine", "needs work"])
    assert "--labels judge_score" in run("init", "--cases", "outputs.jsonl")
    assert exam().judge.shown == ("question", "answer")
    assert exam().labels["relevance"].left_out == {"unlabelled": 30}


def test_a_large_file_is_sampled_from_end_to_end():
    write_outputs(2000)
    assert "500 of your 2,000" in run("init", "--cases", "outputs.jsonl")
    lines = [int(case["id"].removeprefix("line-")) for case in written_cases()]
    assert len(set(lines)) == 500
    assert min(lines[:100]) < 200 < 1800 < max(lines[:100])
    assert all(case["answer"] == f"It is {2 * (line - 1)}." for case, line in zip(written_cases(), lines, strict=True))


@pytest.mark.parametrize(
    ("worst", "best"), [("FAIL", "pass"), (0, 1), ("bad", "Good"), ("ungrounded", "grounded"), (False, True)]
)
def test_two_valued_labels_keep_their_direction(worst, best):
    write_outputs(ann=[best, worst, worst])
    run("init", "--cases", "outputs.jsonl", "--labels", "ann")
    assert [each.label.level for each in exam().labels["relevance"].cases] == [1, 0, 0] * 10


def test_labels_on_another_scale_get_levels_that_fail_until_they_are_described():
    write_outputs(ann=[10, 2, 1], bo=[10, 2, "1.0"])
    run("init", "--cases", "outputs.jsonl", "--labels", "ann", "--labels", "bo")
    assert exam().judge.criteria["relevance"].scale.levels == ("1", "2", "10")
    assert exam().labels["relevance"].annotators == ("ann", "bo")
    assert "no example" in run("lint", status=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("prompt.md", "Is {{ answer }} right for {{question}}? Yes or no."),
        ("prompt.md", 'Is {answer} right for {question}? Reply {{"verdict": "yes" or "no"}}.'),
        ("app.py:PROMPT", 'raise SystemExit\nPROMPT = "Is {answer} right for {question}? Yes or no."'),
    ],
)
@pytest.mark.parametrize("options", [[], ["--cases", "outputs.jsonl"]])
def test_an_existing_prompt_is_used_in_place(name, text, options):
    Path(name.partition(":")[0]).write_text(text)
    write_outputs()
    run("init", "--prompt", name, *options)
    assert exam().judge.questions[0].user.fill({"answer": "A", "question": "Q"}).startswith("Is A right for Q?")
    assert "judge/rubric.yml" not in files()


def test_a_prompt_with_two_answers_is_judged_in_both_orders():
    Path("prompt.md").write_text("{{ question }}\nA: {{ answer_a }}\nB: {{ answer_b }}\nWhich is better?")
    run("init", "--prompt", "prompt.md")
    assert exam().judge.compare == ("answer_a", "answer_b")
    assert all(case["answer_a"] != case["answer_b"] for case in written_cases())


def test_a_prompt_with_no_placeholder_becomes_the_system_prompt():
    Path("prompt.md").write_text("You are a strict reviewer.")
    run("init", "--prompt", "prompt.md")
    assert exam().judge.questions[0].system.fill({}).startswith("You are a strict reviewer.")


@pytest.mark.parametrize(
    ("prompt", "reply", "verdict", "scale"),
    [
        ("Answer PASS or FAIL.", "It does not fail on dates.\n**PASS**", "PASS", {"levels": ["fail", "pass"]}),
        ("Explain in 1-3 sentences, then rate from 1 to 5.", "Rating: 4/5", "4", {"levels": [1, 2, 3, 4, 5]}),
        ("Give a score between 0.0 and 1.0.", "Score: 0.75", "0.75", {"range": [0, 1], "pass_at": 0.5}),
        ("Is it right?", "Yes, and there is no error in it.", None, {"levels": ["no", "yes"]}),
    ],
)
def test_the_guessed_pattern_reads_the_verdict_or_nothing(prompt, reply, verdict, scale):
    guess = guess_reply(prompt, pairwise=False)
    assert regex.findall(guess.pop("pattern"), reply) == ([verdict] if verdict else [])
    assert guess == scale


def test_odd_names_survive_the_trip_through_yaml():
    columns = ["user's: text #1", "null", "réponse, finale"]
    Path("my [data].jsonl").write_text(json.dumps(dict.fromkeys(columns, "Some text.") | {"ok?": "yes"}))
    shown = [part for column in columns for part in ("--show", column)]
    run("init", "--cases", "my [data].jsonl", "--labels", "ok?", "--model", "llama3:8b", "--generator", "1e3", *shown)
    assert (exam().judge.shown, exam().judge.model, exam().generators) == (tuple(columns), "llama3:8b", {"1e3"})


def test_from_a_subfolder_the_workflows_go_to_the_root_and_name_the_config(repository, monkeypatch):
    (repository / "app").mkdir()
    monkeypatch.chdir("app")
    Path("prompt.md").write_text("Is {{ answer }} right?")
    output = run("init", "--config", "my evals/gate.yml", "--prompt", "prompt.md")
    assert "kappa-gate label --config 'my evals/gate.yml'" in output
    assert Path(shlex.split(output.splitlines()[-1])[-1]).is_file()
    assert exam("my evals/gate.yml").judge.shown == ("answer",)
    for workflow in (repository / ".github/workflows").iterdir():
        steps = yaml.safe_load(workflow.read_text())["jobs"]["calibrate"]["steps"]
        assert [step["with"]["config"] for step in steps if step.get("id") == "gate"] == ["app/my evals/gate.yml"]


def test_a_second_run_adds_only_the_missing_workflows():
    run("init")
    Path(".github/workflows/kappa-gate.yml").write_text("mine")
    before = files()
    Path(".github/workflows/kappa-gate-forks.yml").unlink()
    assert "Kept  .github/workflows/kappa-gate.yml" in run("init")
    assert files() == before


@pytest.mark.parametrize(
    ("existing", "options", "message"),
    [
        ({"kappa-gate.yml": "mine"}, ["--model", "other"], "kappa-gate.yml exists"),
        ({"judge/cases.jsonl": "mine"}, [], "judge/cases.jsonl exists"),
        ({".github": "a file, not a folder"}, [], "cannot be written"),
        ({}, ["--prompt", "missing.md"], "no file missing.md"),
        ({}, ["--cases", "missing.csv"], "no file missing.csv"),
        ({}, ["--labels", "ann"], "--cases"),
        ({"a.csv": "id,answer\n"}, ["--cases", "a.csv"], "no cases"),
        ({"a.csv": "x,y\n1,2\n"}, ["--cases", "a.csv"], "--show"),
        ({"a.csv": "answer,ann\nHi,yes\n"}, ["--cases", "a.csv", "--labels", "anne"], "Did you mean `ann`"),
        ({"a.csv": "answer,ann\nHi,yes\n"}, ["--cases", "a.csv", "--labels", "ann", "--show", "ann"], "human labels"),
        ({"../p.md": "{{ answer }}"}, ["--prompt", "../p.md"], "leaves the repository"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(existing, options, message):
    for name, text in existing.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    before = files()
    assert message in run("init", *options, status=2)
    assert files() == before


def test_on_a_terminal_it_asks():
    write_outputs(ann=["yes", "no"])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\noutputs.jsonl\nann\nmy-judge\nmy-writer\n")
    try:
        command = [sys.executable, "-m", "gate", "init"]
        subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=60)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert (exam().judge.model, exam().generators) == ("my-judge", {"my-writer"})
    assert len(exam().labels["relevance"].cases) == 30
