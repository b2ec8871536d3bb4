"""`kappa-gate init`: the files of a first judge, and what to do next."""

import csv
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import click

from gate.cli.options import config_option
from gate.config.project import DEFAULT_CONFIG
from gate.errors import InputError
from gate.init.draft import Start
from gate.init.first_judge import DEFAULT_MODEL
from gate.init.new_files import NewFiles, plan_new_judge, plan_workflows, write_files
from gate.init.workflows import REPOSITORY
from gate.render.escape import for_terminal


@click.command("init")
@config_option
@click.option("--prompt", metavar="FILE", help="Your judge's prompt: a file, or module.py:CONSTANT.")
@click.option("--python", metavar="FILE:FUNCTION", help="Your judge's function, in place of a prompt. It is not run.")
@click.option("--cases", metavar="FILE", help="Outputs to judge: .csv, .tsv, .jsonl, .json or .xlsx.")
@click.option("--labels", metavar="COLUMNS", multiple=True, help="Columns of human labels, one for each annotator.")
@click.option("--show", metavar="COLUMNS", multiple=True, help="The columns that the judge sees, such as a,b,c.")
@click.option("--model", metavar="NAME", help=f"The model that judges.  [default: {DEFAULT_MODEL}]")
@click.option("--generator", metavar="NAME", help="The model that wrote the answers, or `human`.")
def command(
    config: Path,
    prompt: str | None,
    python: str | None,
    cases: str | None,
    labels: tuple[str, ...],
    show: tuple[str, ...],
    model: str | None,
    generator: str | None,
) -> None:
    """Write a config, a rubric, cases to label and the workflows.

    No file is overwritten. Where the config exists, only missing workflows are added.
    """
    if prompt and python:
        raise InputError("A judge is either a --prompt or a --python function. Choose one.")
    start = Start(config, model, prompt, cases, _names(labels), _names(show), generator, python)
    has_options = any((prompt, python, cases, labels, show, model, generator))
    if not os.path.lexists(config):
        on_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        if on_terminal and not has_options:
            start = _interview(start)
        plan = plan_new_judge(start)
    elif has_options:
        raise InputError(f"{config} exists, so nothing was written. Edit it, or name a new one with --config.")
    else:
        plan = plan_workflows(config)
    write_files(plan.files)
    for line in _summary(plan, config):
        click.echo(for_terminal(line))


def _names(options: tuple[str, ...]) -> tuple[str, ...]:
    """Splits options into column names. Each is a row of CSV, so a name with a comma can be given in double quotes."""
    rows = csv.reader((" ".join(option.split()) for option in options), skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip())


def _interview(start: Start) -> Start:
    def ask(question: str, default: str = "") -> str:
        return str(click.prompt(question, default=default, show_default=bool(default), err=True)).strip()

    prompt = os.path.expanduser(ask("File with your judge's prompt (Enter for a starter rubric)"))  # noqa: PTH111
    cases = os.path.expanduser(ask("File of outputs to judge (Enter for starter cases)"))  # noqa: PTH111
    labels = ask("Its column of labels by people (Enter if there is none)") if cases else ""
    return replace(
        start,
        prompt=prompt,
        cases=cases,
        labels=(labels,) if labels else (),
        model=ask("Model that judges", DEFAULT_MODEL),
        generator=ask("Model that wrote the answers (Enter if unsure)"),
    )


def _summary(plan: NewFiles, config: Path) -> list[str]:
    """Returns the lines that say what was written, what was guessed, and what to do next."""
    notes = list(plan.notes)
    if REPOSITORY.startswith("OWNER/") and plan.files:
        notes.append(f"In the new files, replace {REPOSITORY} with the repository that hosts this Action.")
    option = "" if config == Path(DEFAULT_CONFIG) else f" --config {shlex.quote(str(config))}"
    steps = {}
    if plan.starter_cases:
        steps["Delete the four model-written cases, then draw real outputs and label at least 100"] = (
            f"rm {shlex.quote(str(plan.starter_cases))} && kappa-gate label{option} --sample YOUR_OUTPUTS.jsonl"
        )
    elif plan.needs_labels:
        steps["Label at least 100 cases, in your browser"] = f"kappa-gate label{option}"
    steps |= {
        "Measure the judge, with OPENAI_API_KEY set": f"kappa-gate check{option}",
        "Give the workflows the key": "gh secret set OPENAI_API_KEY",
        "Merge these files, then require the status": (
            f"gh api --method POST 'repos/{{owner}}/{{repo}}/rulesets' --input {shlex.quote(str(plan.ruleset))}"
        ),
    }
    lines = [*(f"Wrote {path}" for path in plan.files), *(f"Kept  {path}" for path in plan.kept)]
    if notes:
        lines += ["", *(f"- {note}" for note in notes)]
    lines += ["", "Next:"]
    for number, (purpose, command_line) in enumerate(steps.items(), 1):
        lines += [f"{number}. {purpose}:", f"     {command_line}"]
    return lines
