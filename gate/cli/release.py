"""`kappa-gate release`"""

from pathlib import Path

import click

from gate.cli.options import call_options, config_option, details_option, report_options
from gate.cli.running import ReportFiles, finish, open_call_options
from gate.config.project import open_local_project
from gate.runs.check import run_job
from gate.runs.release import decide_release


@click.command("release")
@config_option
@details_option
@report_options
@call_options
def command(
    config: Path,
    details: bool,
    json_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
    cache: Path,
    offline: bool,
    fresh: bool,
    concurrency: int | None,
) -> None:
    """Hold a release that misses a threshold, or whose judge is unmeasured."""
    project, files = open_local_project(config), ReportFiles(json_file, markdown_file, html_file)
    files.check(project)
    options = open_call_options(cache, offline, fresh, concurrency)
    report = run_job(decide_release(project, options), options)
    finish(report, files, project.config.samples, details=details)
