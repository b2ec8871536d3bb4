"""`kappa-gate label`."""

import contextlib
import importlib.util
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gate.cli.options import FILE, config_option
from gate.config.project import open_local_project
from gate.errors import InputError
from gate.interrupt import stop_on_signals
from gate.render.escape import for_terminal

if TYPE_CHECKING:
    from gate.labelling.session import LabellingSession


@click.command("label")
@config_option
@click.option("--judge", metavar="NAME", help="The judge whose cases to label, where there are several.")
@click.option("--annotator", metavar="NAME", help="Who is labelling. Each person gets their own column.")
@click.option(
    "--sample",
    type=FILE,
    help="First add a random sample of the outputs in FILE to the cases.",
)
@click.option(
    "--size", type=click.IntRange(min=1), metavar="N", help="Outputs to draw. Default: min_cases and a fifth."
)
@click.option("--seed", type=int, metavar="N", help="Another seed draws another sample. Default: 0.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port.")
@click.option("--no-browser", is_flag=True, help="Print the page's address without opening it.")
def command(
    config: Path,
    judge: str | None,
    annotator: str | None,
    sample: Path | None,
    size: int | None,
    seed: int | None,
    port: int,
    no_browser: bool,
) -> None:
    """Label cases in a local page, blind, straight into the cases file."""
    if sample is None and (size, seed) != (None, None):
        raise InputError("--size and --seed describe a sample. Add --sample FILE.")
    if not all(map(importlib.util.find_spec, ("flask", "filelock"))):
        raise InputError(
            "The labelling page is an optional extra. In a clone of Kappa Gate, run: pip install '.[label]'"
        )
    from gate.labelling.assignment import assign
    from gate.labelling.sample import add_sample
    from gate.labelling.server import listen
    from gate.labelling.session import LabellingSession

    assignment = assign(open_local_project(config), judge, annotator)
    if sample:
        _say(add_sample(assignment, sample, size or assignment.goal * 6 // 5, seed or 0).summary(assignment.file.path))
    session = LabellingSession(assignment)
    session.rehearse()
    with listen(session, port) as server, contextlib.suppress(KeyboardInterrupt), stop_on_signals():
        if advice := assignment.config_advice():
            _say(f"{advice}\n")
        address = f"http://127.0.0.1:{server.port}/"
        _say(f"Label at {address}\nEach label is saved at once in {assignment.file.path}. Stop with Ctrl+C.")
        if not no_browser:
            # A browser in the terminal would hold this thread until it was closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
    _sum_up(session)
    # Meanwhile the config may have been changed, or another person may have started.
    if advice := assign(open_local_project(config), assignment.judge.name, annotator).config_advice():
        _say(f"\n{advice}")


def _sum_up(session: "LabellingSession") -> None:
    view, goal = session.view(), session.assignment.goal
    click.echo()
    for name, progress in view.progress.items():
        balance = ", ".join(f"{level}: {count}" for level, count in progress.balance)
        _say(f"{name}: {progress.counted} labelled, of {goal} needed ({balance})")
    if all(progress.counted >= goal for progress in view.progress.values()):
        _say("Next: kappa-gate check")


def _say(text: str) -> None:
    click.echo(for_terminal(text))
