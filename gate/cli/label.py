"""`kappa-gate label`."""

import contextlib
import importlib.util
import shlex
import threading
import webbrowser
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from gate.calibration.checks import checks_before_any_call
from gate.cases.audits import FEWEST_DRAWN, Audit
from gate.cases.loading import load_setup
from gate.cases.outputs import read_outputs
from gate.cases.release import paired
from gate.cases.votes import check_writable, votes_file
from gate.changes.base import if_loadable
from gate.cli import say
from gate.cli.options import FILE, call_options, config_option, in_repository, open_call_options
from gate.config.project import Project, chosen_judge, open_local_project
from gate.errors import InputError
from gate.files.tree import FolderTree, GitTree
from gate.interrupt import run_interruptibly, stop_on_signals
from gate.labelling.assignment import (
    ANYONE,
    Assignment,
    Task,
    annotator_named,
    cases_to_label,
    cases_to_rule_on,
    unanswered,
)
from gate.labelling.audit import all_audits, audit_assignment, describe, open_audit, outputs_to_label, progress
from gate.labelling.journal import migrate_journals
from gate.labelling.review import choose_review, review_summary
from gate.labelling.sample import draw_at_random, draw_by_verdict, make_cases_file, update_samples, usual_size
from gate.labelling.session import LabellingSession
from gate.labelling.sheet import check_sheet_name, export_sheet, is_sheet_of, read_sheet, record_answers
from gate.llm.calls import CallOptions
from gate.text import counted, quoted

# Each option on the left needs one of those on the right.
_NEEDS = (
    ({"seed", "by_verdict"}, ("sample",)),
    ({"baseline", "base"}, ("audit",)),
    ({"size"}, ("sample", "review", "export", "audit")),
    ({"cache", "offline", "fresh", "concurrency"}, ("review", "by_verdict", "audit")),
)
# Options of two of these groups cannot be given together.
_EXCLUSIVE = (({"sample"}, {"review"}, {"audit"}, {"case", "disputed"}, {"import_"}), ({"export"}, {"import_"}))
_NOTHING_TO_DO = {
    "vote": "You have labelled every case. Draw more with --sample FILE.",
    "review": "There is nothing left to review.",
    "ruling": "No case is disputed.",
}


@click.command("label")
@config_option
@click.option("--judge", metavar="NAME", help="The judge whose cases to label, where there are several.")
@click.option("--annotator", metavar="NAME", help="Who is labelling. Default: git's user name.")
@click.option("--sample", type=FILE, help="First draw cases at random from the outputs in FILE.")
@click.option("--by-verdict", is_flag=True, help="Draw from each of the judge's verdicts, to find rare failures.")
@click.option(
    "--size",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cases to draw, review, audit or export. Default: what is needed.",
)
@click.option("--seed", type=int, metavar="N", help="Another seed draws another sample. Default: 0.")
@click.option("--case", metavar="ID", multiple=True, help="Rule on this case, whatever the votes say. May be repeated.")
@click.option("--disputed", is_flag=True, help="Rule on the cases whose votes give no label.")
@click.option("--review", is_flag=True, help="Take a second, blind look at labelled cases.")
@click.option(
    "--audit", type=FILE, metavar="OUTPUTS", help="Label a sample of these outputs, to measure their pass rate."
)
@click.option("--baseline", type=FILE, help="Audit the change from the outputs in FILE, and not the pass rate.")
@click.option("--base", metavar="GIT_REF", help="Audit the change from the outputs, or the baseline, at this ref.")
@click.option("--export", type=FILE, metavar="SHEET", help="Write the cases to a .xlsx or .csv, in place of the page.")
@click.option("--import", "import_", type=FILE, metavar="SHEET", help="Record the answers in an exported sheet.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: the same port as last time, if free."
)
@click.option("--no-browser", is_flag=True, help="Print the page's address without opening it.")
@call_options
def label_command(
    config: Path,
    judge: str | None,
    annotator: str | None,
    sample: Path | None,
    by_verdict: bool,
    size: int | None,
    seed: int | None,
    case: tuple[str, ...],
    disputed: bool,
    review: bool,
    audit: Path | None,
    baseline: Path | None,
    base: str | None,
    export: Path | None,
    import_: Path | None,
    port: int | None,
    no_browser: bool,
    **call_flags: Any,
) -> None:
    """Label cases, blind, in a local page or a spreadsheet."""
    _check_options()
    if export:
        check_sheet_name(export)
    elif not import_:
        _require_flask()
    project = open_local_project(config)
    name = chosen_judge(project, judge)
    who = ANYONE if export and annotator is None else annotator_named(annotator)
    if import_:
        _import(project, name, who, import_, is_named=annotator is not None)
        return
    if audit:
        drawn_audit = _open_audit(project, name, audit, baseline, base, size, open_call_options(**call_flags))
        _label_audit(project, name, drawn_audit, who, export, port, no_browser)
        return
    if sample:
        make_cases_file(project, name, sample)
    assignment = _open(project, name, annotator_named(annotator))
    assignment.annotator = who

    chosen = None
    if sample:
        drawn = _draw(assignment, sample, size, seed or 0, open_call_options(**call_flags) if by_verdict else None)
        assignment = Assignment(project, assignment.judge, assignment.annotator)
        task = cases_to_label(assignment, drawn)
        if export:
            task = task._replace(asked=[each for each in task.asked if each.case.key in drawn])
    elif review:
        chosen = run_interruptibly(choose_review(assignment, open_call_options(**call_flags), size))
        task = chosen.task
    elif case or disputed:
        task = cases_to_rule_on(assignment, case, disputed=disputed)
    else:
        task = cases_to_label(assignment)

    if export:
        _export(assignment, task, export, size)
        return
    session = _serve(assignment, task, port, no_browser)
    if chosen and task.asked:
        say(*review_summary(assignment, chosen, session.answers()))
    _say_what_counts(project, name)


def _check_options() -> None:
    """Refuses an option without the one that it belongs to, and options that contradict each other."""
    context = click.get_current_context()
    given = {name for name in context.params if context.get_parameter_source(name) != ParameterSource.DEFAULT}

    def flag(name: str) -> str:
        return "--" + name.rstrip("_").replace("_", "-")

    for names, needed in _NEEDS:
        if given & names and given.isdisjoint(needed):
            raise InputError(f"{flag(min(given & names))} works only with {' or '.join(map(flag, needed))}.")
    for groups in _EXCLUSIVE:
        used = [flag(min(given & names)) for names in groups if given & names]
        if len(used) > 1:
            raise InputError(f"{used[0]} and {used[1]} cannot be used together. Choose one.")


def _require_flask() -> None:
    if not importlib.util.find_spec("flask"):
        raise InputError(
            "The labelling page is an optional extra. In a clone of Kappa Gate, run: pip install '.[label]'"
        )


def _open(project: Project, name: str, annotator: str) -> Assignment:
    assignment = Assignment(project, project.judge(name), annotator)
    if restored := migrate_journals(assignment):
        say(f"Saved {counted(restored, 'label')} from an earlier release's journal in {assignment.folder}.")
        return Assignment(project, assignment.judge, annotator)
    return assignment


def _draw(
    assignment: Assignment, outputs: Path, size: int | None, seed: int, calls: CallOptions | None
) -> frozenset[str]:
    """Draws a sample, by verdict if the judge may make `calls`, and returns the keys of its cases."""
    if updated := update_samples(assignment, outputs):
        say(f"Updated {counted(updated, 'case')} from earlier draws with the columns that they have in {outputs}.")
        assignment = Assignment(assignment.project, assignment.judge, assignment.annotator)
    size = size or usual_size(assignment.project, assignment.judge.name)
    if calls:
        sample = run_interruptibly(draw_by_verdict(assignment, outputs, size, seed, calls))
    else:
        sample = draw_at_random(assignment, outputs, size, seed)
    say(sample.summary)
    return sample.keys


def _open_audit(
    project: Project,
    name: str,
    path: Path,
    baseline: Path | None,
    base: str | None,
    size: int | None,
    calls: CallOptions,
) -> Audit:
    if size and size < FEWEST_DRAWN:
        raise InputError(f"--size: an audit needs {FEWEST_DRAWN} or more. With fewer, its interval cannot be trusted.")
    judge = project.judge(name)
    # People's labels hold whoever wrote the outputs, so no column needs to say.
    read = partial(read_outputs, judge=judge, generator="unknown", layout=project.layout(name))
    outputs = read(FolderTree(), path.as_posix())
    pairs = None
    if base is not None:
        root, in_git = in_repository(baseline or path)
        tree = GitTree(root, base)
        if tree.version(in_git) is None:
            raise InputError(f"--base: {quoted(base)} has no file {in_git}. Name the earlier outputs with --baseline.")
        pairs = paired(read(tree, in_git), outputs)
    elif baseline:
        pairs = paired(read(FolderTree(), baseline.as_posix()), outputs)
    return run_interruptibly(open_audit(project, judge, outputs, pairs, size, calls))


def _label_audit(
    project: Project, name: str, audit: Audit, annotator: str, export: Path | None, port: int | None, no_browser: bool
) -> None:
    judge = project.judge(name)
    assignment = audit_assignment(project, judge, audit, annotator)
    task = outputs_to_label(assignment)
    say(describe(project, audit))
    if export and unanswered(assignment, task):
        _export(assignment, task, export, None)
        return
    if task.asked and not export:
        _serve(assignment, task, port, no_browser)
    say(progress(project, judge, audit))


def _export(assignment: Assignment, task: Task, path: Path, size: int | None) -> None:
    is_named = assignment.annotator != ANYONE
    asked = unanswered(assignment, task)[:size]
    if not asked:
        say(f"{_NOTHING_TO_DO[task.kind]} No sheet was written.")
        return
    if task.note:
        say(task.note)
    say(export_sheet(assignment, task.kind, asked, path, assignment.annotator if is_named else ""))
    if not assignment.project.entry(assignment.judge.name).instructions:
        say("To tell annotators what you mean, write `instructions` under the judge before you export.")
    command = f"{assignment.project.command('label', assignment.judge.name)} --import {shlex.quote(str(path))}"
    say(f"When it comes back, run: {command}" + ("" if is_named else " --annotator NAME"))


def _import(project: Project, name: str, annotator: str, path: Path, *, is_named: bool) -> None:
    """Records a sheet's answers in the audit that it was made from, or else on the judge's cases."""
    judge = project.judge(name)
    for audit in all_audits(project, judge):
        assignment = audit_assignment(project, judge, audit, annotator)
        if is_sheet_of(assignment, path):
            _record(assignment, path, is_named=is_named)
            say(progress(project, judge, audit))
            return
    _record(_open(project, name, annotator), path, is_named=is_named)
    _say_what_counts(project, name)


def _record(assignment: Assignment, path: Path, *, is_named: bool) -> None:
    sheet = read_sheet(assignment, path)
    if sheet.annotator and is_named and sheet.annotator != assignment.annotator:
        raise InputError(
            f"{path} was made for {quoted(sheet.annotator)}, so leave out --annotator. If someone else filled it in, "
            "first put their name at the end of each key. Nothing was recorded.",
            code="other_annotator",
        )
    if sheet.annotator:
        assignment.annotator = annotator_named(sheet.annotator)
    say(record_answers(assignment, sheet, is_named=is_named or bool(sheet.annotator)))


def _serve(assignment: Assignment, task: Task, port: int | None, no_browser: bool) -> LabellingSession:
    """Serves the page until Ctrl+C, unless the task has no case."""
    from gate.labelling.server import listen  # It needs the optional Flask.

    session = LabellingSession(assignment, task)
    if not task.asked:
        say(_NOTHING_TO_DO[task.kind])
        return session
    check_writable(assignment.folder, assignment.annotator)
    if task.note:
        say(task.note)
    with listen(session, port) as server, contextlib.suppress(KeyboardInterrupt), stop_on_signals():
        address = f"http://127.0.0.1:{server.port}/"
        path = votes_file(assignment.folder, assignment.annotator)
        say(f"Label at {address}\nEach answer is saved at once in {path}. Stop with Ctrl+C.")
        if not no_browser:
            # A browser in the terminal would hold this thread until it was closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
    view = session.view()
    say(f"\nYou have answered {view.done:,} of {counted(view.total, 'case')}.")
    return session


def _say_what_counts(project: Project, name: str) -> None:
    """Says how many labels `check` now counts, and what to do next."""
    setup = if_loadable(lambda: load_setup(project, name))
    if setup is None:
        return
    checks = [check for check in checks_before_any_call(setup) if check.name == "cases"]
    say(*(f"{quoted(check.criterion)}: {check.message} {check.advice}".strip() for check in checks))
    if any(each.tally.split for criterion in setup.judge.criteria for each in setup.dataset.cases(criterion)):
        say(f"To settle the disputes, run: {setup.dataset.label_command} --disputed")
    if all(check.result != "fail" for check in checks):
        say(f"Next: {project.command('check', name)}")
