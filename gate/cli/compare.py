"""The commands that look for a better judge: `compare` and `improve`."""

import importlib.util
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from gate.calibration.report import EXIT_STATUS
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
from gate.compare.candidates import load_candidates
from gate.compare.run import ComparisonRun
from gate.config.project import chosen_judge, open_local_project
from gate.config.schema import Prices
from gate.errors import InputError
from gate.interrupt import run_interruptibly
from gate.text import quoted


@click.command("compare")
@config_option
@click.option("--judge", "judges", metavar="NAME", multiple=True, help="A judge to rank. Repeat it.  [default: all]")
@click.option("--model", "models", metavar="MODEL", multiple=True, help="A model to try the judge with. Repeat it.")
@click.option(
    "--prompt", "prompts", metavar="FILE", multiple=True, help="A prompt, rubric or messages file to try. Repeat it."
)
@click.option(
    "--price", "prices", metavar="MODEL=IN,OUT", multiple=True, help="Dollars for a million input and output tokens."
)
@click.option("--json", "json_file", type=FILE, help="Write the ranking and each candidate's report.")
@click.option("--html", "html_file", type=FILE, help="Write one page with a row for each candidate.")
@call_options
@click.option("--dry-run", is_flag=True, help="Print the calls, tokens and price, and make no call.")
def compare_command(
    config: Path,
    judges: tuple[str, ...],
    models: tuple[str, ...],
    prompts: tuple[str, ...],
    prices: tuple[str, ...],
    json_file: Path | None,
    html_file: Path | None,
    dry_run: bool,
    **call_flags: Any,
) -> None:
    """Rank judges, models or prompts on the same cases."""
    from gate.compare.output import render_comparison, render_estimates

    project = open_local_project(config)
    candidates = load_candidates(project, judges, models, prompts, _parse_prices(prices))
    variants = [each.project for each in candidates if each.settings]
    check_outputs([json_file, html_file], [path for each in (project, *variants) for path in input_files(each)])
    run = ComparisonRun(candidates, open_call_options(**call_flags))
    if dry_run:
        click.echo(render_estimates(run.estimates()), nl=False)
        run.check_budget()
        return
    report = run_interruptibly(run.run())
    click.echo(render_comparison(report), nl=False)
    if json_file:
        write_file(json_file, report.to_json())
    if html_file:
        from gate.compare.page import render_comparison_page  # Its template engine is slow to load.

        write_file(html_file, render_comparison_page(report))
    sys.exit(EXIT_STATUS[report.verdict])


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
def improve_command(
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
    dry_run: bool,
    **call_flags: Any,
) -> None:
    """Have a model rewrite a judge's prompt, and test it on the holdout.

    Exit status: 0 a proven gain, 1 no proven gain.
    """
    if not importlib.util.find_spec("gepa"):
        raise InputError("`improve` is an optional extra. In a clone of Kappa Gate, run: pip install '.[improve]'")
    from gate.improve.output import render_estimate, render_improvement
    from gate.improve.run import improve, most_spending
    from gate.improve.search import Caller, Writer
    from gate.improve.task import plan_task

    project = open_local_project(config)
    check_outputs([json_file], input_files(project))
    name = chosen_judge(project, judge)
    task = plan_task(project, name, criterion=criterion, file=file, max_calls=max_calls, max_rounds=max_rounds)
    options = open_call_options(**call_flags)
    if dry_run:
        click.echo(render_estimate(task, most_spending(task, options)))
        return
    endpoint = (writer_endpoint or project.entry(name).endpoint).lower()
    caller = Caller(task, Writer(writer, endpoint, writer_timeout), options)
    try:
        result = improve(task, caller, partial(say, err=True), apply=apply)
    finally:
        for problem in options.store.problems:
            say(problem, err=True)
    click.echo(render_improvement(result))
    if json_file:
        write_file(json_file, result.model_dump_json(indent=2) + "\n")
    sys.exit(0 if result.verdict == "gain" else 1)


def _parse_prices(texts: Sequence[str]) -> dict[str, Prices]:
    prices: dict[str, Prices] = {}
    for text in texts:
        model, _, numbers = text.rpartition("=")
        try:
            for_input, for_output = map(float, numbers.split(","))
            price = Prices(input=for_input, output=for_output)
        except ValueError:
            price = None
        if price is None or not model:
            raise InputError(
                f"--price {quoted(text)}: give the model, then dollars for a million input and output tokens, "
                "as in `--price my-model=0.15,0.60`."
            )
        if prices.setdefault(model, price) != price:
            raise InputError(f"--price gives two prices for {quoted(model)}. Remove one.")
    return prices
