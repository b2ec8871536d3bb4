"""The commands that give a verdict: `check`, `release`, and `lint`, which makes no call."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from gate.calibration.checks import checks_before_any_call
from gate.calibration.report import Check, Report
from gate.calibration.setup_checks import refuse_unusable_verdicts
from gate.changes.release import Revisions, plan_release
from gate.changes.review import Change, review_change, whole_project
from gate.cli import say
from gate.cli.options import (
    FILE,
    call_options,
    check_outputs,
    config_option,
    in_repository,
    input_files,
    open_call_options,
    together,
    write_file,
)
from gate.config.project import Project, chosen_judges, open_local_project
from gate.errors import InputError
from gate.files.checkout import Checkout, checkout_of
from gate.files.tree import FolderTree, GitTree
from gate.interrupt import run_interruptibly
from gate.runs.check import check, plans_for, run_job
from gate.runs.shard import Shard, fill_shard
from gate.text import counted, quoted

# `_finish` imports these late, so that the first call does not wait for them.
_RENDERERS = ("gate.render.markdown", "gate.render.terminal")

_report_options = together(
    click.option("--details", is_flag=True, help="Also print confusion matrices, slices and sample cases."),
    click.option("--json", "json_file", type=FILE, help="Write the report, for `score --calibration` to read."),
    click.option("--markdown", "markdown_file", type=FILE, help="Write the pull request comment."),
    click.option("--html", "html_file", type=FILE, help="Write one page with every case."),
)


@click.command("check")
@config_option
@click.option("--judge", "judges", metavar="NAME", multiple=True, help="Only this judge. May be repeated.")
@click.option("--base", metavar="GIT_REF", help="Compare with the judges at this ref, under the stricter limits.")
@_report_options
@call_options
@click.option("--dry-run", is_flag=True, help="Print the calls and tokens needed, and make none.")
@click.option("--fail-fast", is_flag=True, help="Stop once no remaining reply could make the judge pass.")
@click.option("--shard", metavar="I/N", help="Only make part I of N of the calls, to fill the store.")
def check_command(
    config: Path,
    judges: tuple[str, ...],
    base: str | None,
    details: bool,
    json_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
    dry_run: bool,
    fail_fast: bool,
    shard: str | None,
    **call_flags: Any,
) -> None:
    """Calibrate judges against their human labels."""
    part = None if shard is None else Shard.parse(shard)
    if part and (dry_run or json_file or markdown_file or html_file):
        raise InputError("--shard only fills the store. Run once more without it for a report or an estimate.")
    project = open_local_project(config)
    check_outputs([json_file, markdown_file, html_file], input_files(project))
    names = chosen_judges(project, judges)
    if not (base or dry_run or part or call_flags["offline"]):
        _try_judge_without_reply(project, names)
    change = whole_project(project, names) if base is None else _against(base, config, names)
    options = open_call_options(**call_flags)
    if dry_run:
        from gate.render.terminal import estimate_line  # It loads tabulate, which no call should wait for.

        plans = plans_for(change, options)
        say(*(estimate_line(plan.estimate()) for plan in plans))
        for plan in plans:
            plan.check_budget()
    elif part:
        calls = run_interruptibly(fill_shard(change, options, part))
        click.echo(
            f"Shard {part.number}/{part.of}: {counted(calls.made, 'call')} made, {calls.reused:,} stored before."
        )
        for problem in options.store.problems:
            say(problem, err=True)
    else:
        checkout = _checkout(project) if html_file else None
        report = run_job(check(change, options, fail_fast=fail_fast), options, _RENDERERS)
        _finish(report, checkout, change.samples, details, json_file, markdown_file, html_file)


@click.command("release")
@config_option
@click.option("--base", metavar="GIT_REF", help="Compare with the outputs at this ref, under the stricter limits.")
@_report_options
@call_options
def release_command(
    config: Path,
    base: str | None,
    details: bool,
    json_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
    **call_flags: Any,
) -> None:
    """Measure a product's outputs, and hold them if they got worse or fall short."""
    from gate.runs.release import decide_release  # `check` should not wait for this import.

    project = open_local_project(config)
    check_outputs([json_file, markdown_file, html_file], input_files(project))
    revisions = None
    if base is not None:
        root, path = in_repository(config)
        revisions = Revisions(path, FolderTree(root, root), GitTree(root, base), base)
    release = plan_release(project, revisions)
    if not (revisions or release.entries):
        raise InputError(
            f"{project.source.place('release')}: there is nothing to hold the outputs to. Set `min_pass_rate` or "
            "`baseline`, or compare with an earlier commit: `kappa-gate release --base REF`."
        )
    options = open_call_options(**call_flags)
    checkout = _checkout(project) if html_file else None
    report = run_job(decide_release(release, options), options)
    _finish(report, checkout, release.change.samples, details, json_file, markdown_file, html_file)


@click.command("lint")
@config_option
def lint_command(config: Path) -> None:
    """Run every check that needs no model call."""
    from gate.cases.release import read_entry
    from gate.render.terminal import render_lint

    project = open_local_project(config)
    setups = whole_project(project).setups
    for threshold in project.config.release:
        read_entry(project, threshold, outputs_needed=False)
    problems: dict[str, list[Check]] = {}
    for setup in setups:
        refuse_unusable_verdicts(setup)
        checks = checks_before_any_call(setup)
        problems[setup.judge.name] = [check for check in checks if check.result in ("warn", "fail")]
    click.echo(render_lint(problems))
    if any(check.result == "fail" for own in problems.values() for check in own):
        sys.exit(1)


def _try_judge_without_reply(project: Project, names: list[str]) -> None:
    """Prints what a code judge with no `reply` returns, and the lines to add, and then ends with an error."""
    for name in names:
        entry = project.entry(name)
        if (entry.python or entry.command) and not entry.reply:
            from gate.init.first_run import first_run  # It loads the template engine, which is slow.

            say(*first_run(project, name), "")
            raise InputError(f"The judge {quoted(name)} has no `reply`, so nothing was measured. Add one.")


def _against(ref: str, config: Path, judges: list[str]) -> Change:
    """Returns the change from a git ref to the working folder, with these judges measured even if unchanged."""
    root, path = in_repository(config)
    return review_change(path, head=FolderTree(root, root), base=GitTree(root, ref), always=judges)


def _checkout(project: Project) -> Checkout | None:
    """Returns the commit that the page will name. It is read before the calls, during which files may be edited."""
    return checkout_of(Path(project.source.path), filter(Path.exists, input_files(project)))


def _finish(
    report: Report,
    checkout: Checkout | None,
    samples: int,
    details: bool,
    json_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
) -> NoReturn:
    """Prints the report, writes the files that were asked for, and exits with the report's status."""
    from gate.render.terminal import render_terminal

    # Off a terminal, `click.echo` takes the colour out again.
    colour = not os.environ.get("NO_COLOR")
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    text = render_terminal(report, samples=samples, details=details, colour=colour, width=width)
    click.echo(text, nl=False, err=report.verdict == "error")
    if json_file:
        write_file(json_file, report.to_json())
    if markdown_file:
        from gate.render.markdown import render_markdown

        write_file(markdown_file, render_markdown(report, samples=samples))
    if html_file:
        from gate.render.html import render_html  # Its template engine is slow to load.

        write_file(html_file, render_html(report, cases=samples > 0, checkout=checkout))
    sys.exit(report.exit_status)
