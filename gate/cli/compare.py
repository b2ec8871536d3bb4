"""`kappa-gate compare`"""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from gate.calibration.report import EXIT_STATUS
from gate.cli.options import FILE, call_options, config_option
from gate.cli.running import check_outputs, input_files, open_call_options, write_file
from gate.compare.candidates import load_candidates
from gate.compare.run import ComparisonRun
from gate.config.project import open_local_project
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
@click.option("--html", "html_file", type=FILE, help="Write one page that plots kappa against cost.")
@call_options
@click.option("--dry-run", is_flag=True, help="Print the calls, tokens and price, and make no call.")
def command(
    config: Path,
    judges: tuple[str, ...],
    models: tuple[str, ...],
    prompts: tuple[str, ...],
    prices: tuple[str, ...],
    json_file: Path | None,
    html_file: Path | None,
    cache: Path,
    offline: bool,
    fresh: bool,
    concurrency: int | None,
    dry_run: bool,
) -> None:
    """Rank judges, models or prompts on the same cases."""
    from gate.compare.output import render_comparison, render_estimates, worded_comparison

    project = open_local_project(config)
    candidates = load_candidates(project, judges, models, prompts, _parse_prices(prices))
    variants = [each.project for each in candidates if each.settings]
    check_outputs([json_file, html_file], [path for each in (project, *variants) for path in input_files(each)])
    run = ComparisonRun(candidates, open_call_options(cache, offline, fresh, concurrency))
    if dry_run:
        click.echo(render_estimates(run.estimates()), nl=False)
        run.check_budget()
        return
    report = worded_comparison(run_interruptibly(run.run()))
    click.echo(render_comparison(report), nl=False)
    if json_file:
        write_file(json_file, report.to_json())
    if html_file:
        from gate.compare.page import render_comparison_page  # Its template engine is slow to load.

        write_file(html_file, render_comparison_page(report))
    sys.exit(EXIT_STATUS[report.verdict])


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
