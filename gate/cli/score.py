"""`kappa-gate score`"""

import csv
import io
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import click

from gate.calibration.scope import answer_lengths
from gate.cases.dataset import CalibrationSetup
from gate.cases.loading import load_setup
from gate.cases.outputs import read_outputs
from gate.cases.release import generator_of
from gate.cli import say
from gate.cli.options import (
    FILE,
    call_options,
    check_outputs,
    config_option,
    input_files,
    open_call_options,
    write_file,
)
from gate.config.code_judge import CodeMethod
from gate.config.project import Project, chosen_judge, open_local_project
from gate.errors import InputError
from gate.files.tree import FolderTree
from gate.interrupt import run_interruptibly
from gate.render.escape import for_spreadsheet
from gate.runs.controls import OFFLINE_NOTE
from gate.runs.score import Score, Scorer, read_report, score_summary
from gate.tables.table import cell_value
from gate.text import normalise_column

_SCORE_KEYS = {field.name for field in fields(Score)}


@click.command("score")
@config_option
@click.option("--judge", metavar="NAME", help="The judge. Needed when the config has several.")
@click.option("--calibration", type=FILE, help="A report from `check --json`. Without one, scores are unmeasured.")
@click.option("--generator", metavar="MODEL", help="Who wrote these answers.  [default: as the config says]")
@click.option("--csv", "csv_file", type=FILE, help="Also write the scores for a spreadsheet.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this input column to each score. May be repeated.")
@call_options
@click.argument("input_file", metavar="INPUT", type=FILE)
def score_command(
    config: Path,
    judge: str | None,
    calibration: Path | None,
    generator: str | None,
    csv_file: Path | None,
    keep: tuple[str, ...],
    input_file: Path,
    **call_flags: Any,
) -> None:
    """Score unlabelled outputs, with kappa beside each score.

    Writes one line of JSON for each case and criterion, and a summary to standard error.
    """
    project = open_local_project(config)
    name = chosen_judge(project, judge)
    check_outputs([csv_file], [input_file, *filter(None, [calibration]), *input_files(project)])
    report = read_report(calibration) if calibration else None
    labelled = _labelled_cases(project, name) if report else None
    scorer = Scorer.of(project, name, report, labelled)
    configured = generator_of(project, name, str(input_file))
    outputs = read_outputs(
        FolderTree(),
        str(input_file),
        scorer.judge,
        generator or configured,
        layout=project.layout(name),
        keep=keep,
    )
    options = open_call_options(**call_flags)
    if report and options.offline and isinstance(scorer.judge.method, CodeMethod):
        say(OFFLINE_NOTE, err=True)
    scoring = run_interruptibly(scorer.run(outputs, options, labelled))
    scores = list(scorer.scores(scoring, answer_lengths(outputs.cases, scorer.judge)))
    rows = {case.id: case.row for case in outputs.cases}
    records = [asdict(score) | _kept(rows[score.id], keep) for score in scores]
    for record in records:
        # An Actions runner obeys `##[` anywhere in a line of its log.
        print(json.dumps(record).replace("##[", "#\\u0023["))
    sys.stdout.flush()
    if csv_file:
        write_file(csv_file, _as_csv(records), "utf-8-sig")
    say(*options.store.problems, *score_summary(scorer.judge, scores), *scorer.rate_lines(scoring), err=True)


def _labelled_cases(project: Project, name: str) -> CalibrationSetup | None:
    """Loads the judge's cases, or says what cannot be checked without them. Production need not have them."""
    try:
        return load_setup(project, name)
    except InputError as error:
        if isinstance(project.judge(name).method, CodeMethod):
            say(f"No control case can show that this is the judge that was calibrated. {error}", err=True)
        elif project.tree.version(project.path(project.entry(name).cases)):
            say(f"The labels cannot be compared with the report's. {error}", err=True)
        return None


def _kept(row: Mapping[str, str], columns: Sequence[str]) -> dict[str, Any]:
    """Returns the values of these input columns. One that is named like a score's own key gets a prefix."""
    cells = {f"input.{name}" if name in _SCORE_KEYS else name: row.get(normalise_column(name)) for name in columns}
    return {key: None if cell is None else cell_value(cell) for key, cell in cells.items()}


def _as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_csv_cell, row) for row in [records[0], *(record.values() for record in records)])
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    return for_spreadsheet(value) if isinstance(value, str) else value
