"""What the commands that ask a model share: the store, the output files and the exit status."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click

from gate.calibration.report import Report
from gate.cli.options import DEFAULT_CACHE
from gate.config.project import Project
from gate.errors import InputError
from gate.llm.calls import CallOptions
from gate.llm.store import Store

# `finish` imports these late, so that the first call does not wait for them.
RENDERERS = ("gate.render.markdown", "gate.render.terminal", "gate.render.wording")


def open_call_options(cache: Path, offline: bool, fresh: bool, concurrency: int | None) -> CallOptions:
    if offline and fresh:
        raise InputError("--offline uses only stored replies and --fresh uses none. Choose one.")
    if cache == DEFAULT_CACHE and not offline:
        # Replies quote the cases, and `git add .` should not commit them. The store reports a read-only folder.
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            (cache / ".gitignore").write_text("*\n")
    return CallOptions(Store(cache, fresh=fresh), os.environ, offline, concurrency, sys.stderr.isatty())


def input_files(project: Project) -> list[Path]:
    paths = [project.source.path, *(project.path(each.outputs) for each in project.config.release)]
    return [Path(path) for path in (*paths, *(path for name in project.config.judges for path in project.files(name)))]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuses, before any call is paid for, an output that would overwrite an input or another output."""
    taken = set(map(os.path.realpath, inputs))
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken and not path.is_char_device():
            raise InputError(f"{path}: this run already reads or writes that file. Choose another name.")
        taken.add(os.path.realpath(path))


def write_file(path: Path, text: str, encoding: str = "utf-8") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding, newline="")
    except OSError as error:
        raise InputError(f"{path}: this file cannot be written: {error.strerror}. The replies are stored.") from None


@dataclass(frozen=True)
class ReportFiles:
    json: Path | None
    markdown: Path | None
    html: Path | None

    def check(self, project: Project) -> None:
        check_outputs([self.json, self.markdown, self.html], input_files(project))


def finish(report: Report, files: ReportFiles, samples: int, *, details: bool) -> NoReturn:
    from gate.render.markdown import render_markdown
    from gate.render.terminal import render_terminal
    from gate.render.wording import with_wording

    report = with_wording(report)
    # Off a terminal, `click.echo` takes the colour out again.
    colour = not os.environ.get("NO_COLOR")
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    text = render_terminal(report, samples=samples, details=details, colour=colour, width=width)
    click.echo(text, nl=False, err=report.verdict == "error")
    if files.json:
        write_file(files.json, report.to_json())
    if files.markdown:
        write_file(files.markdown, render_markdown(report, samples=samples))
    if files.html:
        from gate.render.html import render_html  # Its template engine is slow to load.

        write_file(files.html, render_html(report, cases=samples > 0))
    sys.exit(report.exit_status)
