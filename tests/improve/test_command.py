import json
import re
import shlex
import shutil
import sys
from contextlib import chdir

import pytest
from click.testing import CliRunner

from gate.cases.holdout import Holdout
from gate.cases.loading import load_setup
from gate.cli import main
from gate.config.project import open_local_project
from tests.support.code_judges import ENVIRON, CodeFolder
from tests.support.judge_server import Completion, JudgeServer, error, prompt_of
from tests.support.manual import shell_commands
from tests.support.projects import POINTWISE, RUBRIC, Folder, cases, criterion, field, replying, told

ROWS = cases(yes_yes=48, no_no=48)
PROMPT = "Is this right? End with Verdict: yes or no.\n<answer>\n{{ answer }}\n</answer>\n"
HINT = "Look closely."
SETTINGS = {"holdout": 0.62, "group": "answer", "policy": {"min_cases": 50}}
DEVELOPMENT = {row["answer"] for row in ROWS if not Holdout(0.62, ("answer",)).holds(row)}


def judge(body):
    """It is wrong on a third of the cases, unless its text has the hint."""
    verdict = told(body)
    if HINT not in prompt_of(body) and int(field(body).split()[1]) % 3 == 0:
        verdict = "no" if verdict == "yes" else "yes"
    return replying(body, verdict)


def adding(text):
    """A writer that puts this before the first text that it is shown."""

    def writer(body):
        name, present = re.search(r'<current name="(.*?)">\n(.*?)\n</current>', prompt_of(body), re.DOTALL).groups()
        return f'Here it is.\n<rewrite name="{name}">\n{text(body) if callable(text) else text} {present}\n</rewrite>'

    return writer


class Run:
    def __init__(self, folder, *arguments, writer=None, judge=judge, calls=400, model="writer-1"):
        report, writer = folder.path / "report.json", writer or adding(HINT)
        report.unlink(missing_ok=True)
        words = ["improve", "--config", folder.path / "kappa-gate.yml", "--cache", folder.path / "cache"]
        words += ["--json", report, "--writer", model, "--max-calls", calls, *arguments]
        with JudgeServer(lambda body: (writer if body["model"] == model else judge)(body)) as server:
            done = CliRunner().invoke(main, list(map(str, words)), env=server.environ | ENVIRON, catch_exceptions=False)
        self.status, self.out, self.err, self.requests = done.exit_code, done.stdout, done.stderr, server.requests
        self.to_writer = [prompt_of(body) for body in server.requests if body["model"] == model]
        self.json = report.read_text("utf-8") if report.exists() else "null"
        self.result = json.loads(self.json)

    @property
    def outcomes(self):
        return [each["outcome"] for each in self.result["rounds"]]


@pytest.fixture
def project(folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    return folder.write("prompt.md", PROMPT).set_up(ROWS, **SETTINGS)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A whole run that gains, and its folder. Its writer is no other test's, so they share only the judge's replies."""
    folder = Folder(tmp_path_factory.mktemp("first")).write("prompt.md", PROMPT).set_up(ROWS, **SETTINGS)
    with chdir(folder.path):
        return folder, Run(folder, "--verbose", model="writer-0")


@pytest.fixture
def stored(project, first):
    """The judge's replies to the prompt, with and without the hint, are stored."""
    shutil.copytree(first[0].path / "cache", project.path / "cache")
    return project


def text_of(folder, name="prompt.md"):
    return (folder.path / name).read_bytes().decode()


def test_the_manuals_commands_estimate_and_then_prove_and_then_save_a_gain(stored):
    shutil.copytree(stored.path / "cache", stored.path / ".kappa-gate/cache")
    writer, steps = adding(HINT), []
    for command in shell_commands("docs/fixing-a-judge.md"):
        with JudgeServer(lambda body: (writer if "<current " in prompt_of(body) else judge)(body)) as server:
            done = CliRunner().invoke(main, shlex.split(command, comments=True)[1:], env=server.environ)
        steps.append((done.exit_code, bool(server.requests), HINT in text_of(stored)))
    assert steps == [(0, False, False), (0, True, False), (0, False, True)]


def test_a_dry_run_prices_a_holdout_that_is_too_small_for_check(project):
    enough = Run(project, "--dry-run")
    too_small = Run(project.set_up(**SETTINGS | {"policy": {"min_cases": 100}}), "--dry-run")
    assert (too_small.status, too_small.out) == (0, enough.out)


def test_a_prompt_is_improved_without_showing_a_held_out_case(first, stored, snapshot):
    project, run = stored, first[1]
    assert (run.status, run.result["verdict"], run.result["holdout"]["after"]) == (0, "gain", 1)
    assert run.result["holdout"]["change_interval"][0] > 0
    assert text_of(first[0]) == PROMPT
    assert run.result["calls"] == {"made": len(run.requests), "reused": 0}

    setup = load_setup(open_local_project(project.path / "kappa-gate.yml"), "main")
    held_out, development = (
        [each.case for each in part["right"].cases] for part in (setup.dataset.checked, setup.dataset.development)
    )
    shown = "\n".join([*run.to_writer, run.out, run.err, run.json])
    assert not [case for case in held_out if case.row["answer"] in shown or f"`{case.id}`" in shown]
    assert any(case.row["answer"] in shown for case in development)
    last_to_writer = max(at for at, body in enumerate(run.requests) if body["model"] == "writer-0")
    asked_before = "\n".join(map(prompt_of, run.requests[:last_to_writer]))
    assert not [case for case in held_out if case.row["answer"] in asked_before]

    applied = Run(project, "--apply", model="writer-0")
    assert (applied.status, applied.requests, text_of(project)) == (0, [], f"{HINT} {PROMPT}")
    assert (applied.err + applied.out).replace(f"{project.path}/", "") == snapshot
    assert run.to_writer == snapshot(name="request")
    check = project.check(answer=judge)
    assert (check.status, check.calls, check.figures["kappa"]) == (0, 0, 1)


def test_a_rubric_keeps_its_comments_and_other_criteria(project):
    other = json.dumps(criterion("Is it kind?"))
    rubric = (
        "# Ours.\r\ncriteria:\r\n  right:\r\n    question: Is it right?  # Short.\r\n    levels:\r\n"
        f"      no: {{means: Wrong., example: Such.}}\r\n      yes: Right.\r\n  kind: {other}\r\n"
    )
    project.set_up([row | {"kind": row["right"]} for row in ROWS], RUBRIC, **SETTINGS)
    (project.path / "rubric.yml").write_bytes(rubric.encode())
    assert "--criterion" in Run(project).err
    run = Run(project, "--criterion", "right", "--apply", writer=adding(f"{HINT} Note: #1"))
    assert run.status == 0
    assert text_of(project, "rubric.yml") == rubric.replace("Is it right?", f'"{HINT} Note: #1 Is it right?"')


def test_a_constant_of_a_code_judge_is_rewritten_as_data_in_a_copy(tmp_path, monkeypatch):
    code = (
        'PROMPT = "Is {answer} right?"  # Ours.\n\n'
        "def grade(answer):\n"
        "    words = answer.split()\n"
        f"    return words[3] if {HINT!r} in PROMPT.format(answer=answer) or int(words[1]) % 3 else 'no'\n"
    ).replace(repr(HINT), "'closely'")
    folder = CodeFolder(tmp_path).write("judge.py", code).configure(ROWS, holdout=0.62)
    monkeypatch.chdir(folder.path)
    hostile = f'{HINT}\n"""; open("ran", "w"); """ \\'
    arguments = ("--file", "judge.py:PROMPT")
    assert Run(folder, *arguments, writer=adding(hostile)).status == 0
    assert text_of(folder, "judge.py") == code

    assert Run(folder, *arguments, "--apply").result["calls"]["made"] == 0
    first, rest = text_of(folder, "judge.py").split("  # Ours.")
    exec(first, names := {})
    assert (names["PROMPT"], rest) == (f"{hostile} Is {{answer}} right?", code.split("  # Ours.")[1])
    assert not (folder.path / "ran").exists()
    monkeypatch.setenv("KAPPA_GATE_PYTHON", sys.executable)
    assert folder.check().judge["calls"]["made"] <= 40  # Only control cases.

    for wrong, words in (((), "--file judge.py:PROMPT"), (("--file", "judge.py"), "never run")):
        assert words in Run(folder, *wrong).err
    assert "does not depend" in Run(folder, "--file", "cases.jsonl").err


def test_the_budget_is_hard_and_a_gain_that_breaks_another_check_is_not_one(stored):
    refused = Run(stored, calls=1)
    fewest = int(re.search(r"needs (\d+)", refused.err)[1])
    assert (refused.status, refused.requests, Run(stored, calls=fewest - 1).status) == (2, [], 2)

    def mumbling(body):
        return judge(body) if int(field(body).split()[1]) % 12 else "Hm."

    run = Run(stored, "--apply", calls=fewest, judge=mumbling, writer=adding(f"{HINT} Mumble."))
    assert run.result["calls"] == {"made": len(run.requests), "reused": fewest - len(run.requests)}
    assert (run.result["stopped_by"], run.result["holdout"]["change_interval"][0] > 0) == ("max_calls", True)
    assert (run.status, run.result["broken_checks"]) == (
        1,
        [{"name": "unreadable", "criterion": "right", "judge": "main"}],
    )
    assert text_of(stored) == PROMPT


def with_a_second_judge(project, **settings):
    entry = {**POINTWISE, "model": "judge-1", "cases": "cases.jsonl", "generator": "human", **SETTINGS}
    second = entry | {"model": "judge-2", "holdout": None} | settings
    judges = {"main": entry, "second": {key: value for key, value in second.items() if value}}
    return project.write("kappa-gate.yml", json.dumps({"version": 1, "judges": judges}))


@pytest.mark.parametrize(("misled", "is_saved"), [(0, True), (1, False), (34, False)])
def test_a_prompt_that_a_second_judge_reads_is_saved_only_if_that_is_no_worse(stored, misled, is_saved):
    def both(body):
        if body["model"] == "judge-1":
            return judge(body)
        return replying(body, "no" if HINT in prompt_of(body) and int(field(body).split()[1]) < misled else told(body))

    run = Run(with_a_second_judge(stored), "--judge", "main", "--apply", calls=500, judge=both)
    assert (run.status == 0, run.result["applied"], HINT in text_of(stored)) == (is_saved,) * 3
    kappas = run.result["other_kappas"]["second"]["right"]
    assert (kappas["before"], kappas["after"]) == (1, pytest.approx(1 - misled / 48))
    assert sum(run.result["calls"].values()) <= 500


def test_an_outage_does_not_make_a_second_judge_seem_no_worse(stored):
    def both(body):
        return judge(body) if body["model"] == "judge-1" or HINT in prompt_of(body) else ""

    run = Run(with_a_second_judge(stored), "--judge", "main", "--apply", calls=500, judge=both)
    assert (run.status, text_of(stored)) == (3, PROMPT)


def test_a_second_judge_that_cannot_be_measured_is_refused_before_any_call(project):
    run = Run(with_a_second_judge(project.write("few.jsonl", ROWS[44:52]), cases="few.jsonl"), "--judge", "main")
    assert (run.status, run.requests, "`second`" in run.err) == (2, [], True)


def test_a_run_that_is_cut_short_resumes_with_no_call_twice(stored):
    replies = iter([adding("Think.")])
    cut_short = Run(stored, writer=lambda body: next(replies, lambda _: error(402, "No credit."))(body))
    assert (cut_short.status, cut_short.result) == (3, None)
    second = Run(stored)
    assert (second.status, second.outcomes, second.requests) == (0, ["not_better", "best"], cut_short.requests[-1:])
    assert second.result["calls"] == {"made": 1, "reused": 2 * len(ROWS) + len(set(map(str, cut_short.requests))) - 1}


def test_a_failing_writer_ends_the_run_and_changes_nothing(stored):
    project = stored
    for reply in (error(404, "No such model."), Completion("<rewrite", "length"), ""):
        run = Run(project, "--apply", writer=lambda _, reply=reply: reply)
        assert (run.status, run.out, text_of(project)) == (3, "", PROMPT)
        assert "The writer `writer-1` failed" in run.err
        assert "judge's" not in run.err
    again = Run(project, writer=lambda _: "```\nNot in the form.\n```")
    assert (again.status, len(again.requests), "<rewrite name=" in again.err) == (3, 3, True)


def test_rewrites_that_break_a_rule_cost_no_call_to_the_judge(project):
    def copied(body):
        return f"{HINT} For example: " + re.search(r'"answer": "(.*?)"', prompt_of(body))[1].upper()

    def whole(text):
        return lambda _: f'<rewrite name="prompt">{text}</rewrite>'

    writers = [
        (adding(copied), "copies_case"),
        (adding(f"{HINT} as the report of the committee on standards of evidence has it"), "copies_case"),
        (adding(HINT + " {{ right }}"), "placeholders"),
        (whole(f"{HINT} Verdict: yes or no?"), "placeholders"),
        (whole(HINT + " Say yes or no. {{ answer }}"), "reply_form"),
        (adding(f"{HINT}\x1b[2J"), "invalid"),
        (whole(PROMPT), "repeated"),
        (lambda body: adding(HINT)(body) + adding("Or so.")(body), "no_rewrite"),
    ]
    tail = " See the report of the committee on standards of evidence, page 9."
    project.set_up([row | {"answer": row["answer"] + tail} for row in ROWS], **SETTINGS | {"holdout": 0.6})
    waiting = iter(writers)
    run = Run(project, "--apply", "--max-rounds", len(writers), writer=lambda body: next(waiting)[0](body))
    assert run.outcomes == [outcome for _, outcome in writers]
    assert (run.status, run.result["holdout"], text_of(project)) == (1, None, PROMPT)
    assert len(run.requests) == run.result["development"]["cases"] + len(writers)


def test_no_failure_or_outage_or_gain_on_the_development_cases_alone_is_applied(project):
    def on_held_out(reply):
        return lambda body: reply(body) if field(body) not in DEVELOPMENT else judge(body)

    failed = Run(project, "--apply", judge=on_held_out(lambda body: error(402, f"No credit for {field(body)}")))
    assert (failed.status, "credit is used up" in failed.err, "Answer" in failed.err) == (3, True, False)
    outage = Run(project, "--apply", judge=on_held_out(lambda body: judge(body) if HINT in prompt_of(body) else ""))
    assert (outage.status, outage.result) == (3, None)
    run = Run(project, "--apply", judge=on_held_out(lambda body: judge(json.loads(json.dumps(body).replace(HINT, "")))))
    assert (run.status, run.result["development"]["after"], run.result["holdout"]["change"]) == (1, 1, 0)
    assert (run.result["applied"], text_of(project)) == (False, PROMPT)


def test_the_writer_may_have_its_own_endpoint(stored, monkeypatch):
    unset = Run(stored, "--writer-endpoint", "big")
    assert (unset.status, unset.requests, "BIG_BASE_URL" in unset.err) == (3, [], True)
    judges = JudgeServer(str).__enter__()  # It keeps the address that gave the stored replies for the judge.
    with JudgeServer(adding(HINT), endpoint="big") as server:
        judges.__exit__()
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        run = Run(stored, "--writer-endpoint", "big")
    assert (run.status, run.requests, len(server.requests)) == (0, [], 1)


RECORDED = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
LONG = [row | {"answer": f"{row['answer']} It goes on for long enough to be known."} for row in ROWS]


@pytest.mark.parametrize(
    ("rows", "kind", "holdout", "prompt", "words"),
    [
        (ROWS, POINTWISE, None, PROMPT, "holdout: 0.5"),
        (ROWS[20:80], POINTWISE, 0.5, PROMPT, "held-out cases, and on fewer than 50"),
        (ROWS, POINTWISE, 0.9, PROMPT, "development cases, and on fewer than 30"),
        (cases(yes_yes=140, no_no=2), POINTWISE, 0.5, PROMPT, "same label"),
        (ROWS, RECORDED, 0.5, PROMPT, "recorded"),
        (LONG, POINTWISE, 0.6, PROMPT + "\n".join(row["answer"] for row in LONG[:9]), "contains held-out"),
    ],
    ids=range(6),
)
def test_what_cannot_be_proven_is_refused_before_any_call(project, rows, kind, holdout, prompt, words):
    run = Run(project.write("prompt.md", prompt).set_up(rows, kind, **({"holdout": holdout} if holdout else {})))
    assert (run.status, run.requests) == (2, [])
    assert words in run.err


def test_a_dry_run_makes_no_call(project, snapshot):
    run = Run(project.set_up(prices={"input": 100, "output": 100}, **SETTINGS), "--dry-run")
    assert (run.status, run.requests) == (0, [])
    assert run.out.replace(f"{project.path}/", "") == snapshot


def test_without_the_extra_it_says_how_to_install_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "gepa", None)
    run = Run(project)
    assert (run.status, "[improve]" in run.err) == (2, True)
