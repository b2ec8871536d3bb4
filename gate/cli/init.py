"""The commands that set a project up: `init` and `import`."""

import csv
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gate.cases.columns import stored_columns
from gate.cases.loading import case_columns
from gate.cli import say
from gate.cli.options import FILE, config_option
from gate.config.judge import Judge
from gate.config.project import DEFAULT_CONFIG, chosen_judge, open_local_project
from gate.errors import InputError
from gate.files.writing import write_whole
from gate.importers import no_labels_error, read_export
from gate.importers.imported import Imported, config_advice, describe_import, describe_skips
from gate.init import NewFiles, about_ignored_files, plan_new_judge, plan_workflows, write_files
from gate.init.draft import JUDGE_NAME, Start
from gate.init.first_judge import DEFAULT_MODEL
from gate.init.guess import text_columns
from gate.init.workflows import REPOSITORY, configs_in_workflows
from gate.render.escape import for_terminal
from gate.tables import Row, Table
from gate.tables.writing import new_file
from gate.text import listed, normalise_column, quoted


@click.command("init")
@config_option
@click.option("--prompt", metavar="FILE", help="Your judge's prompt: a file, or module.py:CONSTANT.")
@click.option("--python", metavar="FILE:FUNCTION", help="Your judge's function, or FILE:CLASS.METHOD. It is not run.")
@click.option("--command", metavar="COMMAND", help='Your judge as a program, such as "node judge.js". It is not run.')
@click.option("--watch", metavar="GLOB", multiple=True, help="That program's files.  [default: its script's folder]")
@click.option("--cases", metavar="FILE", help="Outputs to judge: .csv, .tsv, .jsonl, .json or .xlsx.")
@click.option("--labels", metavar="COLUMNS", multiple=True, help="Columns of human labels, one for each annotator.")
@click.option("--show", metavar="COLUMNS", multiple=True, help="The columns that the judge sees, such as a,b,c.")
@click.option("--model", metavar="NAME", help=f"The model that judges.  [default: {DEFAULT_MODEL}]")
@click.option("--generator", metavar="NAME", help="The model that wrote the answers, or `human`.")
@click.option("--name", metavar="NAME", help=f"The judge's name in the config.  [default: {JUDGE_NAME}]")
def init_command(config: Path, name: str | None, labels: tuple[str, ...], show: tuple[str, ...], **given: Any) -> None:
    """Write a config, a rubric, cases to label and the workflows.

    Where the config exists, the options add a judge to it. With none, the workflows are brought up to date.
    """
    has_options = any((labels, show, *given.values()))
    if config == Path(DEFAULT_CONFIG) and not (os.path.lexists(config) or name or has_options):
        config = next(iter(configs_in_workflows(Path.cwd())), config)  # A monorepo need have none at its root.
    is_first = not os.path.lexists(config)
    start = Start(config, labels=_names(labels), show=_names(show), name=name or JUDGE_NAME, is_first=is_first, **given)
    if sum(map(bool, (start.prompt, start.python, start.command))) > 1:
        raise InputError("A judge is a --prompt, a --python function or a --command. Choose one.")
    if start.watch and not start.command:
        raise InputError("--watch names the files of a --command. Add that, or set `watch` in the config.")
    if not re.fullmatch(r"\w[\w-]*", start.name):
        raise InputError("--name also names a folder. Use only letters, digits, hyphens and underscores.")
    if sys.stdin.isatty() and sys.stderr.isatty():
        start = replace(start, choose=_choose)
        if (is_first or name) and not has_options:
            start = _interview(start)
    plan = plan_new_judge(start) if is_first or name or has_options else plan_workflows(config)
    write_files(plan)
    if plan.to_paste:
        say(*(f"Wrote {path}" for path in plan.files), *(f"- {note}" for note in plan.notes))
        raise InputError(
            f"{config} is left as it is, because lines cannot safely be added to its `judges`. "
            f"Write `judges` with one key on each line, and add these:\n{plan.to_paste}"
        )
    say(*_summary(plan, config, start.name))


@click.command("import")
@click.argument("export", type=FILE)
@click.option(
    "--output",
    type=FILE,
    help="The cases file to make: .jsonl, .json, .csv, .tsv or .xlsx. Default: NAME-cases.jsonl beside EXPORT.",
)
@config_option
@click.option("--judge", metavar="NAME", help="The judge to print config lines for, where there are several.")
@click.option(
    "--keep", metavar="COLUMNS", multiple=True, help="The columns to copy beside the labels.  [default: the judge's]"
)
def import_command(export: Path, output: Path | None, config: Path, judge: str | None, keep: tuple[str, ...]) -> None:
    """Make a cases file from a Label Studio export or rated promptfoo results."""
    imported = read_export(export)
    if not imported.rows:
        say(*describe_skips(imported))
        raise no_labels_error(export, imported)
    target, used = _judge_to_advise(config, judge)
    imported = imported.keeping(_names(keep) or _texts_to_keep(imported, target, used))
    output = output or export.with_name(f"{export.stem}-cases.jsonl")
    try:
        write_whole(output, new_file(output.as_posix(), imported.columns, imported.rows), overwrite=False)
    except FileExistsError:
        raise InputError(f"{output} exists, and is left as it is. Name a new file with --output.") from None
    except OSError as error:
        raise InputError(f"{output} cannot be written ({error.strerror}). Name another with --output.") from None
    say(*describe_import(imported, output), "", *config_advice(imported, output, config, target))


def _names(options: tuple[str, ...]) -> tuple[str, ...]:
    """Splits options into column names. Each is a row of CSV, so a name with a comma can be given in double quotes."""
    rows = csv.reader((" ".join(option.split()) for option in options), skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip())


def _choose(question: str, choices: Sequence[str]) -> str | None:
    """Asks until the answer is one of the choices, or is blank."""
    by_name = {normalise_column(choice): choice for choice in choices}
    while True:
        asked = for_terminal(f"{question}: {listed(choices)} (Enter to write something else in the config)")
        answer = normalise_column(click.prompt(asked, default="", show_default=False, err=True))
        if not answer or answer in by_name:
            return by_name.get(answer)


def _interview(start: Start) -> Start:
    def ask(question: str, default: str = "") -> str:
        return str(click.prompt(question, default=default, show_default=bool(default), err=True)).strip()

    prompt = os.path.expanduser(ask("File with your judge's prompt (Enter if it is code, or you have none)"))  # noqa: PTH111
    python = "" if prompt else ask("Its Python code, as FILE:FUNCTION (Enter for a starter rubric)")
    cases = os.path.expanduser(ask("File of outputs to judge (Enter for starter cases)"))  # noqa: PTH111
    labels = ask("Its column of labels by people (Enter if there is none)") if cases else ""
    return replace(
        start,
        prompt=prompt,
        python=python,
        cases=cases,
        labels=(labels,) if labels else (),
        model=ask("Model that judges", "" if python else DEFAULT_MODEL),
        generator=ask("Model that wrote the answers (Enter if unsure)"),
    )


def _summary(plan: NewFiles, config: Path, judge: str) -> list[str]:
    """Returns the lines that say what was written, what was guessed, and what to do next."""
    notes = [*plan.notes, *about_ignored_files(plan)]
    if REPOSITORY.startswith("OWNER/") and any(REPOSITORY in text for text in plan.files.values()):
        notes.append(f"In the new files, replace {REPOSITORY} with the repository that hosts this Action.")
    option = "" if config == Path(DEFAULT_CONFIG) else f" --config {shlex.quote(str(config))}"
    if config in plan.edited:
        option += f" --judge {judge}"
    steps = {}
    if plan.needs_reply:
        steps["Try the judge on three cases, and add the `reply` that this prints"] = f"kappa-gate check{option}"
    if plan.starter_cases:
        steps["Delete the four model-written cases, then draw real outputs and label at least 100"] = (
            f"rm {shlex.quote(str(plan.starter_cases))} && kappa-gate label{option} --sample YOUR_OUTPUTS.jsonl"
        )
    elif plan.needs_labels:
        steps["Label at least 100 cases, in your browser"] = f"kappa-gate label{option}"
    names = ", ".join([*plan.secrets, *plan.variables])
    steps[f"Measure the judge, with {names} set" if names else "Measure the judge"] = f"kappa-gate check{option}"
    if names:
        commands = [f"gh secret set {name}" for name in plan.secrets]
        commands += [f"gh variable set {name}" for name in plan.variables]
        steps["Give the workflows the same settings"] = " && ".join(commands)
    if plan.ruleset in plan.files:
        steps["Merge these files, then require the status"] = (
            f"gh api --method POST 'repos/{{owner}}/{{repo}}/rulesets' --input {shlex.quote(str(plan.ruleset))}"
        )
    lines = [f"Wrote {path}" for path in plan.files]
    lines += [f"Updated {path}" for path in plan.edited if path != config]
    lines += [f"Kept  {path}" for path in plan.kept]
    if config in plan.edited:
        lines.append(f"Added the judge {quoted(judge)} to {config}")
    if notes:
        lines += ["", *(f"- {note}" for note in notes)]
    lines += ["", "Next:"]
    for number, (purpose, command_line) in enumerate(steps.items(), 1):
        lines += [f"{number}. {purpose}:", f"     {command_line}"]
    return lines


def _judge_to_advise(config: Path, name: str | None) -> tuple[Judge | None, list[str]]:
    """Returns the judge that is named, or the only one, and the columns in which its cases' text may be.

    There may be none, as an import may come before any config.
    """
    if name is None and not config.exists():
        return None, []
    project = open_local_project(config)
    if not name and len(project.config.judges) != 1:
        return None, []
    judge = project.judge(chosen_judge(project, name))
    return judge, sorted(stored_columns(case_columns(project, judge), project.layout(judge.name)))


def _texts_to_keep(imported: Imported, judge: Judge | None, used: list[str]) -> list[str]:
    """Returns the columns that the judge uses. If the export lacks one, those that `init` would show are added."""
    if judge is None or not set(judge.shown) <= set(imported.texts):
        rows = [Row(number, cells) for number, cells in enumerate(imported.rows, 1)]
        used = [*used, *text_columns(Table("", "row", tuple(imported.texts), rows))]
    return [column for column in imported.texts if column in used]
