"""`kappa-gate improve`"""

import importlib.util
import sys
from functools import partial
from pathlib import Path

import click

from gate.cli.options import FILE, call_options, config_option
from gate.cli.running import check_outputs, input_files, open_call_options, write_file
from gate.config.project import chosen_judge, open_local_project
from gate.errors import InputError
from gate.render.escape import for_terminal


@click.command("improve")
@config_option
@click.option("--writer", metavar="MODEL", required=True, help="The model that writes the new text.")
@click.option("--max-calls", type=click.IntRange(1), required=True, help="Most calls, to judge and writer together.")
@click.option("--max-rounds", type=click.IntRange(1), default=10, show_default=True, help="Most calls to the writer.")
@click.option("--judge", metavar="NAME", help="The judge, if the config has several.")
@click.option("--criterion", metavar="NAME", help="The criterion, if the judge has several.")
@click.option("--file", metavar="FILE[:CONSTANT]", help="The text to rewrite. A code judge needs this.")
@click.option("--writer-endpoint", metavar="NAME", help="Reads NAME_BASE_URL and NAME_API_KEY.  [default: the judge's]")
@click.option(
    "--writer-timeout", type=click.IntRange(1), default=600, show_default=True, help="Seconds to wait for the writer."
)
@click.option("--apply", is_flag=True, help="Save the rewrite, if its gain is proven.")
@click.option("--json", "json_file", type=FILE, help="Write the result, with the diff.")
@call_options
@click.option("--dry-run", is_flag=True, help="Print the most calls and tokens needed, and make none.")
def command(
    config: Path,
    writer: str,
    max_calls: int,
    max_rounds: int,
    judge: str | None,
    criterion: str | None,
    file: str | None,
    writer_endpoint: str | None,
    writer_timeout: int,
    apply: bool,
    json_file: Path | None,
    cache: Path,
    offline: bool,
    fresh: bool,
    concurrency: int | None,
    dry_run: bool,
) -> None:
    """Have a model rewrite a judge's prompt, and test it on the holdout.

    Exit status: 0 a proven gain, 1 no proven gain.
    """
    if not importlib.util.find_spec("gepa"):
        raise InputError("`improve` is an optional extra. In a clone of Kappa Gate, run: pip install '.[improve]'")
    from gate.improve.output import ProgressLines, render_estimate, render_improvement
    from gate.improve.run import improve, most_spending
    from gate.improve.search import Caller, Writer
    from gate.improve.task import plan_task

    project = open_local_project(config)
    check_outputs([json_file], input_files(project))
    name = chosen_judge(project, judge)
    task = plan_task(project, name, criterion=criterion, file=file, max_calls=max_calls, max_rounds=max_rounds)
    options = open_call_options(cache, offline, fresh, concurrency)
    if dry_run:
        click.echo(render_estimate(task, most_spending(task, options)))
        return
    endpoint = (writer_endpoint or project.entry(name).endpoint).lower()
    caller = Caller(task.setup, Writer(writer, endpoint, writer_timeout), options)
    try:
        result = improve(task, caller, ProgressLines(task, partial(click.echo, err=True)), apply=apply)
    finally:
        for problem in options.store.problems:
            click.echo(for_terminal(problem), err=True)
    click.echo(render_improvement(result))
    if json_file:
        write_file(json_file, result.model_dump_json(indent=2) + "\n")
    sys.exit(0 if result.verdict == "gain" else 1)
