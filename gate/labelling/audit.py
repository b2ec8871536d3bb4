"""`label --audit`: draws outputs for people to label, to measure a pass rate or a change with no trust in the judge."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import log10
from pathlib import Path
from typing import NamedTuple

from gate.cases.audits import (
    Audit,
    Draw,
    Group,
    Text,
    audit_names,
    change_audit_name,
    draw_path,
    rate_audit_name,
    read_audit,
)
from gate.cases.case import Case, digest
from gate.cases.copies import likeness
from gate.cases.loading import load_setup
from gate.cases.outputs import Outputs, is_blank
from gate.cases.release import Pair, best_levels, pass_levels
from gate.changes.base import if_loadable
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.project import Project
from gate.errors import InputError
from gate.judges.ask import Results, ask
from gate.labelling.assignment import ANYONE, Asked, Assignment, Task, save_file, visible_columns
from gate.labelling.sample import allocated
from gate.llm.calls import CallOptions
from gate.runs.calibrate import plan_calibration
from gate.runs.controls import Control, Observer, as_recorded, choose_controls, for_outputs, labelled_results
from gate.runs.cost import check_budget
from gate.runs.product import copies_of, output_queries, with_verdicts
from gate.text import counted, quoted

_USUAL_OUTPUTS = 100
_USUAL_INPUTS = 50
_MANY_COPIES = 10

# The levels that pass, by criterion.
Passing = Mapping[str, Collection[int]]


class _Member(NamedTuple):
    """What may be drawn: an output, or one before and after. The lowest `rank` goes first. `rows` counts its copies."""

    rank: str
    verdict: str
    rows: int
    outputs: Sequence[Case | None]


def audited_criteria(project: Project, judge: Judge, path: str = "") -> Passing:
    """Returns the criteria that `release` names for this judge, or else all that have a best level."""
    passing = pass_levels(project, judge, path) or best_levels(judge)
    if not passing:
        raise InputError(
            f"No level of {quoted(judge.name)} is better than another, so it has no pass rate to audit. "
            "Add an entry under `release` with its `pass_levels`.",
            code="no_pass_levels",
        )
    return passing


async def open_audit(
    project: Project,
    judge: Judge,
    outputs: Outputs,
    pairs: Sequence[Pair] | None,
    size: int | None,
    options: CallOptions,
) -> Audit:
    """Returns the audit of these outputs, or of their change if there are `pairs`.

    It draws only if there is no such audit or `size` is larger, so that nobody can draw until the sample suits them.
    """
    visible_columns(project, judge)  # Refuse before any call if there would be nothing to show.
    name = rate_audit_name(outputs.cases, judge) if pairs is None else change_audit_name(pairs, judge)
    audit = read_audit(project, judge, name)
    if audit and min(size or 0, _population(audit.draws[-1])) <= audit.draws[-1].size:
        return audit

    passing = audited_criteria(project, judge, outputs.path)
    results = await _score(project, judge, passing, outputs, pairs, options)
    if pairs is None:
        groups = draw_for_rate(outputs.cases, results, passing, size or _USUAL_OUTPUTS, name)
    else:
        groups = draw_for_change(outputs.cases, pairs, results, passing, size or _USUAL_INPUTS, name)
    if not groups:
        why = "every answer is blank" if pairs is None else "no output differs from the baseline's"
        raise InputError(f"{outputs.path}: there is nothing to label, since {why}.", code="no_outputs")
    drawn = sum(len(group.drawn) for group in groups)
    draw = Draw(format=1, name=name, outputs=Path(outputs.path).name, size=drawn, groups=groups)
    if not audit or drawn > audit.draws[-1].size:
        save_file(Path(draw_path(project, judge, draw)), f"{draw.model_dump_json(indent=1)}\n".encode())
    audit = read_audit(project, judge, name)
    assert audit, "it has just been written"
    return audit


def draw_for_rate(cases: Sequence[Case], results: Results, passing: Passing, size: int, seed: str) -> list[Group]:
    """Draws from the outputs that the judge passes on every criterion, and from the rest."""
    judge = results.judge
    scored = {name: with_verdicts(results, name, cases)[0] for name in passing}
    failed = {each.case.id for name, own in scored.items() for each in own if not each.passes(passing[name])}
    members = []
    for copies in copies_of(next(iter(scored.values())), judge):
        if copies[0].verdict:
            verdict = "pass" if failed.isdisjoint(each.case.id for each in copies) else "fail"
            if len(copies) >= _MANY_COPIES:  # In a group of their own, they are sure to be drawn and weighed.
                verdict += f", {10 ** int(log10(len(copies)))} copies or more"
            case = min((each.case for each in copies), key=lambda case: case.key)
            members.append(_Member(digest([seed, case.key]), verdict, len(copies), (case,)))
    return _drawn(members, size, judge)


def draw_for_change(
    cases: Sequence[Case], pairs: Sequence[Pair], results: Results, passing: Passing, size: int, seed: str
) -> list[Group]:
    """Draws from the inputs whose output changed: those that the judge finds worse, the same and better.

    Those that it finds the same must be drawn too, since that is where its misses are.
    """
    judge = results.judge
    moves = []
    for name, levels in passing.items():
        moves.append([pair.move(levels) for pair in with_verdicts(results, name, cases, pairs)[1]])
    members, cosmetic = [], []
    seen = Counter[tuple[str, str]]()
    for pair, own in zip(pairs, zip(*moves, strict=True), strict=True):
        old, new = pair
        if not pair.has_changed:
            continue
        if is_blank(old, judge) and (new is None or is_blank(new, judge)):  # Both sides fail for certain.
            continue
        keys = old.key, new.key if new else ""
        seen[keys] += 1  # Each copy of a pair has its own chance to be drawn.
        member = _Member(digest([seed, *keys, str(seen[keys])]), _direction(own), 1, pair)
        if member.verdict == "same" and new and likeness(old, judge) == likeness(new, judge):
            cosmetic.append(member)
        else:
            members.append(member)
    # A change of letter case, spacing or a full stop that the judge ignores gets a label only where one is to spare.
    if len(members) < size:
        members += cosmetic
    return _drawn(members, size, judge)


def audit_assignment(project: Project, judge: Judge, audit: Audit, annotator: str) -> Assignment:
    """Returns the drawn outputs as someone's work, on the audited criteria alone."""
    criteria = audited_criteria(project, judge)
    asked = replace(judge, criteria={name: each for name, each in judge.criteria.items() if name in criteria})
    return Assignment(project, asked, annotator, audit)


def all_audits(project: Project, judge: Judge) -> Iterator[Audit]:
    """Yields each of a judge's audits that can be read."""
    for name in audit_names(project, judge):
        if audit := if_loadable(partial(read_audit, project, judge, name)):
            yield audit


def outputs_to_label(assignment: Assignment) -> Task:
    """Returns the outputs that nobody else has labelled, so that several people can share an audit."""
    asked = []
    cases = sorted(assignment.file.cases, key=lambda case: case.key)
    for case in cases:
        criteria = tuple(
            name
            for name in assignment.judge.criteria
            if not assignment.labelled(case, name) or assignment.own_answer(case, name, "vote")
        )
        if criteria:
            asked.append(Asked(case, criteria))
    if asked or assignment.annotator == ANYONE:
        return Task("vote", asked)
    every_output = [Asked(case, tuple(assignment.judge.criteria)) for case in cases]
    return Task("vote", every_output, "Every output has a label. These votes will be second opinions.")


def describe(project: Project, audit: Audit) -> str:
    """Says what was drawn and where it is kept. It gives no verdict, since the annotator may be reading."""
    draw = audit.draws[-1]
    among = _population(draw)
    drawn = f"{draw.size:,} of {counted(among, 'output')}"
    if Path(audit.folder).name.startswith("change-"):
        drawn = f"{draw.size:,} of the {counted(among, 'input')} whose output changed, before and after"
    return f"The audit has {drawn}. Their text and their votes are kept in {project.path(audit.folder)}."


def progress(project: Project, judge: Judge, audit: Audit) -> str:
    """Says how much of an audit is left, by the votes that are now on the disk. It gives no rate before the end."""
    now = read_audit(project, judge, Path(audit.folder).name) or audit
    if left := max(now.unlabelled(name) for name in audited_criteria(project, judge)):
        outputs = counted(len(now.file.cases), "output")
        return f"The audit counts once it is complete. Still to label: {left:,} of {outputs}."
    return "The audit is complete. Commit its folder. It counts until any of the outputs changes."


async def _score(
    project: Project,
    judge: Judge,
    passing: Passing,
    outputs: Outputs,
    pairs: Sequence[Pair] | None,
    options: CallOptions,
) -> Results:
    """Scores the outputs as `release` does, so that neither pays for a call that the other has made."""
    policy = project.policy(judge.name)
    controls: list[Control] = []
    if isinstance(judge.method, CodeMethod) and (setup := if_loadable(lambda: load_setup(project, judge.name))):
        controls = choose_controls(labelled_results(setup, plan_calibration(setup, None, options).asks["head"]))
    judge = for_outputs(judge, as_recorded(controls), inherit=True)
    asked = output_queries(judge, passing, outputs.cases, pairs)
    asking = ask(judge, asked, options, max_unreadable=policy.max_unreadable)
    check_budget(judge.name, len(asking.missing), policy.max_calls)
    if controls:
        return await Observer(judge, options).fetch_outputs(asking, controls)
    return await asking.fetch()


def _drawn(members: Iterable[_Member], size: int, judge: Judge) -> list[Group]:
    """Groups the members by verdict, and draws from each group in proportion to the square root of its size."""
    by_verdict = defaultdict(list)
    for member in sorted(members, key=lambda member: member.rank):
        by_verdict[member.verdict].append(member)
    chosen = allocated(by_verdict, {verdict: len(own) for verdict, own in by_verdict.items()}, size)
    groups = []
    for verdict, own in sorted(by_verdict.items()):
        drawn = [[_text(case, judge) for case in each.outputs] for each in chosen if each.verdict == verdict]
        groups.append(Group(verdict=verdict, size=len(own), rows=sum(each.rows for each in own), drawn=drawn))
    return groups


def _population(draw: Draw) -> int:
    return sum(group.size for group in draw.groups)


def _text(case: Case | None, judge: Judge) -> Text:
    if case is None or is_blank(case, judge):
        return None
    return {column: str(case.row[column]) for column in judge.shown}


def _direction(moves: Collection[int]) -> str:
    if min(moves) < 0:
        return "worse"
    return "better" if max(moves) > 0 else "same"
