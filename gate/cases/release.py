"""An entry of `release`: its outputs, the levels that pass, and the baseline that those outputs are paired with."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gate.cases.case import (
    Case,
)
from gate.cases.outputs import Outputs, read_outputs, refuse_own_answers
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.scale import Scale
from gate.config.schema import Generator, ReleaseThreshold
from gate.errors import InputError
from gate.files.tree import Tree
from gate.text import normalise_text, quoted, suggest

_QUESTION_NAMES = ("question", "query", "instruction", "input")


class Pair(NamedTuple):
    """One input's output in the baseline, and its new one. That is None if the input was dropped."""

    before: Case
    after: Case | None

    @property
    def has_changed(self) -> bool:
        return self.after is None or self.after.key != self.before.key


@dataclass(frozen=True)
class Baseline:
    """The outputs to compare with, in a pair for each of them. `options` name them to `label --audit`."""

    outputs: Outputs
    pairs: Sequence[Pair]
    version: str | None
    options: str
    name: str


@dataclass(frozen=True)
class ReleaseEntry:
    """An entry of `release` with its judge, the levels that pass, the outputs to score and any baseline."""

    threshold: ReleaseThreshold
    judge: Judge
    passing: frozenset[int]
    outputs: Outputs
    baseline: Baseline | None = None

    @property
    def pairs(self) -> Sequence[Pair] | None:
        return self.baseline.pairs if self.baseline else None


def read_entry(project: Project, threshold: ReleaseThreshold, *, outputs_needed: bool = True) -> ReleaseEntry:
    """Checks a release threshold against its judge, and reads its outputs.

    Without `outputs_needed`, the file of outputs may be one that a later step generates.
    """
    thresholds = project.config.release
    place = project.source.place("release")
    if threshold in thresholds:
        place = project.source.place("release", thresholds.index(threshold))
    if threshold.judge not in project.config.judges:
        raise InputError(
            f"{place}: there is no judge {quoted(threshold.judge)}. {suggest(threshold.judge, project.config.judges)}"
        )
    judge = project.judge(threshold.judge)
    if threshold.criterion not in judge.criteria:
        choices = suggest(threshold.criterion, judge.criteria)
        raise InputError(f"{place}: there is no criterion {quoted(threshold.criterion)}. {choices}")
    passing = _passing_levels(threshold, judge.criteria[threshold.criterion].scale, place)
    path = project.path(threshold.outputs)
    if threshold.baseline and project.path(threshold.baseline) == path:
        raise InputError(f"{place}: `baseline` is the same file as `outputs`. Leave it out to compare with the base.")
    generator = threshold.generator or project.entry(judge.name).generator
    if not outputs_needed and project.tree.version(path) is None:
        return ReleaseEntry(threshold, judge, passing, Outputs((), generator))
    outputs = read_outputs(project.tree, path, judge, generator, place, layout=project.layout(judge.name))
    refuse_own_answers(judge, (), outputs.generators)
    return ReleaseEntry(threshold, judge, passing, outputs)


def generator_of(project: Project, name: str, path: str) -> Generator:
    """Returns who wrote the outputs in a file: as its first release entry says, or else as the judge does."""
    for each in project.config.release:
        if each.judge == name and _is_file(project.path(each.outputs), path):
            return each.generator or project.entry(name).generator
    return project.entry(name).generator


def pass_levels(project: Project, judge: Judge, path: str = "") -> dict[str, frozenset[int]]:
    """Returns the levels that pass, for each criterion that `release` names. An entry for the file at `path` leads."""
    entries = [each for each in project.config.release if each.judge == judge.name and each.criterion in judge.criteria]
    levels: dict[str, frozenset[int]] = {}
    for each in sorted(entries, key=lambda each: not _is_file(project.path(each.outputs), path)):
        passing = _passing_levels(each, judge.criteria[each.criterion].scale, project.source.place("release"))
        levels.setdefault(each.criterion, passing)
    return levels


def best_levels(judge: Judge) -> dict[str, frozenset[int]]:
    """Returns the best level of each criterion that has one. That is a pass where `release` does not say."""
    ranked = (each for each in judge.criteria.values() if each.scale.ranked)
    return {each.name: frozenset([len(each.scale.levels) - 1]) for each in ranked}


def _is_file(path: str, other: str) -> bool:
    return bool(other) and os.path.realpath(path) == os.path.realpath(other)


def _passing_levels(threshold: ReleaseThreshold, scale: Scale, place: str) -> frozenset[int]:
    passing = set()
    for level in threshold.pass_levels:
        mark = scale.mark(level)
        if mark is None or mark.number is not None:
            raise InputError(f"{place}: {quoted(level)} in `pass_levels` is no level. {suggest(level, scale.levels)}")
        passing.add(mark.level)
    if len(passing) == len(scale.levels):
        raise InputError(f"{place}: `pass_levels` holds every level, so no output could fail. Remove some.")
    return frozenset(passing)


# The baseline


def with_baseline(
    entry: ReleaseEntry,
    project: Project,
    tree: Tree,
    path: str,
    file: str,
    ref: str = "",
    generator: Generator | None = None,
) -> ReleaseEntry:
    """Adds a baseline from a file in `tree`, which is read as the project's judge needs it.

    `file` is what a config calls it, and `ref` the commit that it is from, if that is not the project's own.
    """
    judge = entry.judge
    if generator is None:
        # A name under the entry is that of the new outputs' generator, but a column serves for both files.
        generator = entry.outputs.generator if entry.outputs.generator.column else project.entry(judge.name).generator
    before = read_outputs(tree, path, judge, generator, layout=project.layout(judge.name))
    refuse_own_answers(judge, (), before.generators)
    before = replace(before, cases=_sharing_text(before.cases, entry.outputs.cases))
    options = ["--base", ref] if ref else []
    if file != entry.threshold.outputs:
        options += ["--baseline", project.path_to_type(file)]
    name = f"{file} at the base" if ref else file
    baseline = Baseline(before, paired(before, entry.outputs), tree.version(path), shlex.join(options), name)
    return replace(entry, baseline=baseline)


def paired(before: Outputs, after: Outputs) -> list[Pair]:
    """Pairs each of the baseline's outputs with the new one that has its id, unless that answers another question."""
    require_ids(after)
    require_ids(before)
    by_id = {case.id: case for case in after.cases}
    pairs = [Pair(case, by_id.get(case.id)) for case in before.cases]
    if not any(pair.after for pair in pairs):
        raise InputError(
            f"{before.path}: none of its ids, such as {quoted(before.cases[0].id)}, is among those of the new outputs, "
            f"such as {quoted(after.cases[0].id)}. An id must name the input, and stay the same from run to run.",
            code="no_common_id",
        )
    same_question = [Pair(old, new if new and _is_same_question(old, new) else None) for old, new in pairs]
    if any(pair.after for pair in same_question):
        return same_question
    if "question" in before.cases[0].row:
        raise InputError(
            f"{before.path}: each of its ids has another `question` in the new outputs, so they cannot be compared.",
            code="no_common_id",
        )
    return pairs  # The column holds more than the question, such as the product's own prompt.


def require_ids(outputs: Outputs) -> None:
    """Refuses outputs that cannot be paired. Row numbers will not do: one added row would shift all the others."""
    if unnamed := next((case for case in outputs.cases if not case.row.get("id", "").strip()), None):
        raise InputError(
            f"{outputs.path}, {unnamed.id}: this output has no `id`, so it cannot be compared with another version. "
            "Give each the id of its input, or name that column under the judge: `columns: {id: COLUMN}`.",
            code="missing_id",
        )


def _is_same_question(old: Case, new: Case) -> bool:
    """Compares a column with a usual name for the input. Any other, such as retrieved text, may be the product's."""
    for name in _QUESTION_NAMES:
        if name in old.row and name in new.row:
            return old.row[name] == new.row[name] or normalise_text(old.row[name]) == normalise_text(new.row[name])
    return True


def _sharing_text(cases: Iterable[Case], others: Iterable[Case]) -> list[Case]:
    """Returns the cases with the others' own copy of each cell that is equal, since inputs take most of the memory."""
    rows = {case.id: case.row for case in others}
    shared = []
    for case in cases:
        other = rows.get(case.id, {})
        row = {name: other[name] if _is_same_cell(other.get(name), cell) else cell for name, cell in case.row.items()}
        shared.append(Case(case.id, case.key, row))
    return shared


def _is_same_cell(one: str | None, other: str) -> bool:
    return one == other and type(one) is type(other)  # A cell's type says whether it holds JSON or text.
