"""`kappa-gate check`"""

from pathlib import Path

import click

from gate.changes.review import Change, review_change, whole_project
from gate.cli.options import call_options, config_option, details_option, report_options
from gate.cli.running import RENDERERS, ReportFiles, finish, open_call_options
from gate.config.project import chosen_judges, open_local_project
from gate.errors import InputError
from gate.files.tree import FolderTree, GitTree, repository_root
from gate.interrupt import run_interruptibly
from gate.render.escape import for_terminal
from gate.runs.check import check, plans_for, run_job
from gate.runs.shard import Shard, fill_shard
from gate.text import counted


@click.command("check")
@config_option
@click.option("--judge", "judges", metavar="NAME", multiple=True, help="Only this judge. May be repeated.")
@click.option("--base", metavar="GIT_REF", help="Compare with the judges at this ref, under the stricter limits.")
@details_option
@report_options
@call_options
@click.option("--dry-run", is_flag=True, help="Print the calls and tokens needed, and make none.")
@click.option("--fail-fast", is_flag=True, help="Stop once no remaining reply could make the judge pass.")
@click.option("--shard", metavar="I/N", help="Only make part I of N of the calls, to fill the store.")
def command(
    config: Path,
    judges: tuple[str, ...],
    base: str | None,
    details: bool,
    json_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
    cache: Path,
    offline: bool,
    fresh: bool,
    concurrency: int | None,
    dry_run: bool,
    fail_fast: bool,
    shard: str | None,
) -> None:
    """Calibrate judges against their human labels."""
    part = None if shard is None else Shard.parse(shard)
    if part and (dry_run or json_file or markdown_file or html_file):
        raise InputError("--shard only fills the store. Run once more without it for a report or an estimate.")
    project, files = open_local_project(config), ReportFiles(json_file, markdown_file, html_file)
    files.check(project)
    names = chosen_judges(project, judges)
    change = whole_project(project, names) if base is None else _against(base, config, names)
    options = open_call_options(cache, offline, fresh, concurrency)
    if dry_run:
        from gate.render.terminal import estimate_line  # It loads tabulate, which no call should wait for.

        plans = plans_for(change, options)
        click.echo(for_terminal("\n".join(estimate_line(plan.estimate()) for plan in plans)))
        for plan in plans:
            plan.check_budget()
    elif part:
        calls = run_interruptibly(fill_shard(change, options, part))
        click.echo(
            f"Shard {part.number}/{part.of}: {counted(calls.made, 'call')} made, {calls.reused:,} stored before."
        )
        for problem in options.store.problems:
            click.echo(for_terminal(problem), err=True)
    else:
        report = run_job(check(change, options, fail_fast=fail_fast), options, RENDERERS)
        finish(report, files, change.samples, details=details)


def _against(ref: str, config: Path, judges: list[str]) -> Change:
    root = repository_root(config)
    if root is None:
        raise InputError(f"--base needs a git repository, and {config} is not in one.")
    path = (config.parent.resolve() / config.name).relative_to(root).as_posix()
    return review_change(path, head=FolderTree(root, root), base=GitTree(root, ref), always=judges)
