"""`kappa-gate score`"""

import csv
import io
import json
from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path

import click

from gate.cases.outputs import read_outputs
from gate.cli.options import FILE, call_options, config_option
from gate.cli.running import check_outputs, input_files, open_call_options, write_file
from gate.config.project import open_local_project
from gate.config.selection import chosen_judge
from gate.files.tree import FolderTree
from gate.interrupt import run_interruptibly
from gate.render.escape import for_spreadsheet, for_terminal
from gate.render.score import Score, worded_score
from gate.runs.score import Scorer
from gate.runs.stored_report import read_report


@click.command("score")
@config_option
@click.option("--judge", metavar="NAME", help="The judge. Needed when the config has several.")
@click.option("--calibration", type=FILE, help="A report from `check --json`. Without one, scores are unmeasured.")
@click.option("--generator", metavar="MODEL", help="Who wrote these answers.  [default: the config's `generator`]")
@click.option("--csv", "csv_file", type=FILE, help="Also write the scores for a spreadsheet.")
@call_options
@click.argument("input_file", metavar="INPUT", type=FILE)
def command(
    config: Path,
    judge: str | None,
    calibration: Path | None,
    generator: str | None,
    csv_file: Path | None,
    cache: Path,
    offline: bool,
    fresh: bool,
    concurrency: int | None,
    input_file: Path,
) -> None:
    """Score unlabelled outputs, with kappa beside each score.

    Writes one line of JSON for each case and criterion.
    """
    project = open_local_project(config)
    name = chosen_judge(project, judge)
    check_outputs([csv_file], [input_file, *filter(None, [calibration]), *input_files(project)])
    scorer = Scorer.of(project, name, read_report(calibration) if calibration else None)
    outputs = read_outputs(
        FolderTree(),
        str(input_file),
        scorer.judge,
        generator or project.entry(name).generator,
        layout=project.layout(name),
    )
    options = open_call_options(cache, offline, fresh, concurrency)
    scores = list(map(worded_score, run_interruptibly(scorer.run(outputs, options))))
    for score in scores:
        # An Actions runner obeys `##[` anywhere in a line of its log.
        print(json.dumps(asdict(score)).replace("##[", "#\\u0023["))
    reasons = Counter(score.reason for score in scores if score.reason)
    warnings = [f"Unmeasured, {count:,} of {len(scores):,}: {reason}." for reason, count in reasons.items()]
    for warning in (*warnings, *options.store.problems):
        click.echo(for_terminal(warning), err=True)
    if csv_file:
        write_file(csv_file, _as_csv(scores), "utf-8-sig")


def _as_csv(scores: list[Score]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, [field.name for field in fields(Score)], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for score in scores:
        row = asdict(score)
        row["evidence"] = json.dumps(row["evidence"], ensure_ascii=False)
        writer.writerow(
            {key: for_spreadsheet(value) if isinstance(value, str) else value for key, value in row.items()}
        )
    return text.getvalue()
