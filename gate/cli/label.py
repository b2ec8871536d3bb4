"""`kappa-gate label`."""

import contextlib
import importlib.util
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from gate.cli import say
from gate.cli.options import FILE, call_options, config_option, open_call_options
from gate.config.project import open_local_project
from gate.errors import InputError
from gate.interrupt import run_interruptibly, stop_on_signals
from gate.text import counted

if TYPE_CHECKING:
    from gate.labelling.review import ReviewSession
    from gate.labelling.session import LabellingSession


@click.command("label")
@config_option
@click.option("--judge", metavar="NAME", help="The judge whose cases to label, where there are several.")
@click.option("--annotator", metavar="NAME", help="Who is labelling. Each person gets their own column.")
@click.option("--labels-file", type=FILE, help="Keep this annotator's labels in FILE, so that clones never conflict.")
@click.option("--review", is_flag=True, help="Label again, blind, a mix of cases that the judge gets wrong and right.")
@click.option(
    "--sample",
    type=FILE,
    help="First add a random sample of the outputs in FILE to the cases.",
)
@click.option(
    "--size", type=click.IntRange(min=1), metavar="N", help="Outputs to draw. Default: min_cases and a fifth."
)
@click.option("--seed", type=int, metavar="N", help="Another seed draws another sample. Default: 0.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: the same port as last time, if free."
)
@click.option("--no-browser", is_flag=True, help="Print the page's address without opening it.")
@call_options
def label_command(
    config: Path,
    judge: str | None,
    annotator: str | None,
    labels_file: Path | None,
    review: bool,
    sample: Path | None,
    size: int | None,
    seed: int | None,
    port: int | None,
    no_browser: bool,
    **call_flags: Any,
) -> None:
    """Label cases in a local page, blind. Only --review asks the judge."""
    _check_options()
    if not all(map(importlib.util.find_spec, ("flask", "filelock"))):
        raise InputError(
            "The labelling page is an optional extra. In a clone of Kappa Gate, run: pip install '.[label]'"
        )
    from gate.labelling.assignment import assign
    from gate.labelling.review import ReviewSession
    from gate.labelling.sample import add_sample, usual_size
    from gate.labelling.session import LabellingSession

    assignment = assign(open_local_project(config), judge, annotator, labels_file)
    if sample:
        drawn = add_sample(assignment, sample, size or usual_size(assignment), seed or 0)
        say(drawn.summary(assignment.cases_file.path))
    session = ReviewSession(assignment) if review else LabellingSession(assignment)
    session.check_can_save()
    if isinstance(session, ReviewSession):
        run_interruptibly(session.choose_cases(open_call_options(**call_flags)))
    view = session.view()
    if review and not view.progress.goal:
        say("Every readable verdict on the development cases agrees with its label, so there is nothing to review.")
        return
    for note in (view.lost.message, view.progress.advice):
        if note:
            say(f"{note}\n")
    _serve(session, port, no_browser)
    _summarise(session)


def _check_options() -> None:
    """Refuses an option without the one that it belongs to, and options that contradict each other."""
    context = click.get_current_context()
    given = {name for name in context.params if context.get_parameter_source(name) != ParameterSource.DEFAULT}
    for names, needed in (
        ({"size", "seed"}, "sample"),
        ({"labels_file"}, "annotator"),
        ({"cache", "offline", "fresh", "concurrency"}, "review"),
    ):
        used = given & names
        if used and needed not in given:
            raise InputError(f"--{min(used).replace('_', '-')} works only with --{needed}. Add that, or leave it out.")
    if {"review", "sample"} <= given:
        raise InputError("--review asks about labelled cases, and --sample adds unlabelled ones. Choose one.")


def _serve(session: "LabellingSession", port: int | None, no_browser: bool) -> None:
    from gate.labelling.server import listen

    with listen(session, port) as server, contextlib.suppress(KeyboardInterrupt), stop_on_signals():
        address = f"http://127.0.0.1:{server.port}/"
        path = session.assignment.labels_file.path
        say(f"Label at {address}\nEach label is saved at once in {path}. Stop with Ctrl+C.")
        if not no_browser:
            # A browser in the terminal would hold this thread until it was closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()


def _summarise(session: "LabellingSession") -> None:
    from gate.labelling.review import ReviewSession

    view = session.view()
    progress = view.progress
    say(f"\n{progress.done} of {progress.goal} {progress.unit}.")
    for name, balance in progress.balance.items():
        say(f"Your labels for {name}: {', '.join(f'{level}: {count}' for level, count in balance)}")
    if isinstance(session, ReviewSession):
        _summarise_review(session)
    if view.lost.message:
        say(f"\n{view.lost.message} Run this command again, and the page offers to restore what it can.")
    if progress.advice:
        say(f"\n{progress.advice}")
    elif progress.done >= progress.goal and not view.lost.message:
        say("Next: kappa-gate check")


def _summarise_review(session: "ReviewSession") -> None:
    for name, result in session.results().items():
        say(
            f"{name}: {sum(result.changes.values())} of {counted(result.reviewed, 'label')} changed, "
            f"{result.toward_judge} to the judge's verdict and {result.away_from_judge} away from it."
        )
        for (old, new), count in result.changes.items():
            say(f"  {old} to {new}: {count}")
