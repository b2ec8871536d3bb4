"""`kappa-gate release`"""

from pathlib import Path

import click

from gate.cli.options import asking_options, config_option, report_options
from gate.cli.running import ReportFiles, finish, open_asking
from gate.runs.interrupt import run_interruptibly
from gate.runs.release import decide_release
from gate.spec.project import open_local_project


@click.command("release")
@config_option
@report_options
@asking_options
def command(
    config: Path,
    json_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
    cache: Path,
    offline: bool,
    fresh: bool,
    concurrency: int | None,
) -> None:
    """Hold a release that misses a bar, or whose judge is unmeasured."""
    project, files = open_local_project(config), ReportFiles(json_file, markdown_file, html_file)
    files.check(project)
    asking = open_asking(cache, offline, fresh, concurrency)
    finish(run_interruptibly(decide_release(project, asking)), files, project.config.samples, asking)
