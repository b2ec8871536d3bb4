"""Unlabelled outputs for a judge to score: a file of them, one given in Python, or a release's with their baseline."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from gate.cases.case import (
    Case,
    cases_showing,
    generator_columns,
    generator_names,
    judge_columns,
    key_of,
)
from gate.cases.columns import NamedTable, stored_columns, with_columns
from gate.config.judge import Judge, own_answers
from gate.config.project import AS_STORED, Layout, Project
from gate.config.scale import Scale
from gate.config.schema import Generator, ReleaseThreshold
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, require
from gate.tables import Row, Table, is_array, read_table, record_cells
from gate.text import listed, normalise_column, normalise_text, quoted, suggest, visible

_QUESTION_NAMES = ("question", "query", "instruction", "input")


@dataclass(frozen=True)
class Outputs:
    """Unlabelled cases, who wrote their answers, and the file that they are from, if any."""

    cases: Sequence[Case]
    generator: Generator
    path: str = ""

    @cached_property
    def generators(self) -> frozenset[str]:
        return generator_names(self.generator, self.cases)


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


def read_outputs(
    tree: Tree,
    path: str,
    judge: Judge,
    generator: Generator | str,
    named_at: str = "",
    *,
    layout: Layout = AS_STORED,
    keep: Sequence[str] = (),
) -> Outputs:
    """Reads the outputs in a file. `layout` is that of the judge's cases, and `keep` names more columns to read."""
    needed = dict.fromkeys(map(normalise_column, keep), "which --keep names") | _needed(judge, generator)
    data = require(tree, path, limits.DATA_FILE_BYTES, named_at)
    rows = layout.rows if path.lower().endswith(".json") and not is_array(data) else None
    stored = read_table(data, path, {*needed, *stored_columns(needed, layout)}, rows)
    named = with_output_columns(stored, needed, layout)
    named.require(needed)
    cases = cases_showing(named.table, judge.shown)
    if not cases:
        raise InputError(f"{path}: there are no outputs in this file. Add a row for each.", code="no_outputs")
    return _outputs(cases, judge, generator, path)


def outputs_from_mapping(case: object, judge: Judge, generator: Generator | str, layout: Layout) -> Outputs:
    """Reads one output from a mapping shaped like a row of the judge's cases. Unused keys may hold anything."""
    if not isinstance(case, Mapping):
        raise InputError(f"A case is a mapping with the keys {listed(judge.shown)}.")
    needed = _needed(judge, generator)
    used = {"id", *needed, *stored_columns(["id", *needed], layout)}
    values = {key: _plain(value) for key, value in case.items() if normalise_column(str(key)) in used}
    cells = record_cells(values, "The case")
    named = with_output_columns(Table("The case", "record", tuple(cells), [Row(1, cells)]), needed, layout)
    row = named.table.rows[0].cells
    for name, purpose in needed.items():
        if name not in row:
            names = " or ".join(map(quoted, dict.fromkeys([layout.source(name), name])))
            advice = "Add it." if name in judge_columns(judge) else 'Add it, or pass `generator="MODEL"`.'
            raise InputError(f"The case has no {names}, {purpose}. {advice}", code="missing_column")
    return _outputs([Case(row.get("id", ""), key_of(row, judge), row)], judge, generator)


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


def _is_same_question(old: Case, new: Case) -> bool:
    """Compares a column with a usual name for the input. Any other, such as retrieved text, may be the product's."""
    for name in _QUESTION_NAMES:
        if name in old.row and name in new.row:
            return old.row[name] == new.row[name] or normalise_text(old.row[name]) == normalise_text(new.row[name])
    return True


def require_ids(outputs: Outputs) -> None:
    """Refuses outputs that cannot be paired. Row numbers will not do: one added row would shift all the others."""
    if unnamed := next((case for case in outputs.cases if not case.row.get("id", "").strip()), None):
        raise InputError(
            f"{outputs.path}, {unnamed.id}: this output has no `id`, so it cannot be compared with another version. "
            "Give each the id of its input, or name that column under the judge: `columns: {id: COLUMN}`.",
            code="missing_id",
        )


def is_blank(case: Case, judge: Judge) -> bool:
    """Tells whether an output has no answer. For a pair, it is the judge that weighs a blank against the other."""
    if judge.pairwise or not judge.answer:
        return False
    return not visible(case.row[judge.answer]).strip()


def entry_for(project: Project, name: str, path: str) -> ReleaseThreshold | None:
    """Returns a judge's first release entry for the outputs in a file on this machine."""
    entries = (each for each in project.config.release if each.judge == name)
    return next((each for each in entries if _is_file(project.path(each.outputs), path)), None)


def pass_levels(project: Project, judge: Judge, path: str = "") -> dict[str, frozenset[int]]:
    """Returns the levels that pass, for each criterion that `release` names. An entry for the file at `path` leads."""
    entries = [each for each in project.config.release if each.judge == judge.name and each.criterion in judge.criteria]
    levels: dict[str, frozenset[int]] = {}
    for each in sorted(entries, key=lambda each: not _is_file(project.path(each.outputs), path)):
        passing = _passing_levels(each, judge.criteria[each.criterion].scale, project.source.place("release"))
        levels.setdefault(each.criterion, passing)
    return levels


def _is_file(path: str, other: str) -> bool:
    return bool(other) and os.path.realpath(path) == os.path.realpath(other)


def best_levels(judge: Judge) -> dict[str, frozenset[int]]:
    """Returns the best level of each criterion that has one. That is a pass where `release` does not say."""
    ranked = (each for each in judge.criteria.values() if each.scale.ranked)
    return {each.name: frozenset([len(each.scale.levels) - 1]) for each in ranked}


def refuse_own_answers(judge: Judge, reported_models: Iterable[str], generators: Collection[str]) -> None:
    """Refuses to let a judge score what its own model wrote, by the config's name for it or the endpoint's."""
    if own := own_answers([*judge.models, *reported_models], generators):
        raise InputError(
            f"{quoted(judge.name)} will not score answers that its own model wrote ({listed(own, 3)}). "
            "Use a judge of another model, or correct the generator's name."
        )


def _refuse_unclear_blanks(cases: Iterable[Case], judge: Judge, path: str) -> None:
    """Refuses a blank column that may be the answer, since a blank answer fails and a blank context does not."""
    if not judge.answer_is_guessed or judge.pairwise or len(judge.shown) < 2:
        return
    for case in cases:
        if blank := next((column for column in judge.shown if not case.row[column].strip()), None):
            place = f"{path}, {quoted(case.id)}" if path else "The case"
            raise InputError(
                f"{place}: {quoted(blank)} is blank, and it is not known which column is the "
                f"answer. Name one of {listed(judge.shown)} under the judge, as in `answer: {judge.answer}`.",
                code="unknown_answer",
            )


def _needed(judge: Judge, generator: Generator | str) -> dict[str, str]:
    if isinstance(generator, str):
        return judge_columns(judge)
    return judge_columns(judge) | generator_columns(generator)


def _outputs(cases: Sequence[Case], judge: Judge, generator: Generator | str, path: str = "") -> Outputs:
    _refuse_unclear_blanks(cases, judge, path)
    if isinstance(generator, str):
        generator = Generator.model_construct(names=(generator,))
    return Outputs(cases, generator, path)


def with_output_columns(stored: Table, needed: Mapping[str, str], layout: Layout) -> NamedTable:
    """Adds the needed columns, and reads a renamed one by its new name where its source is absent."""
    named = with_columns(stored, needed, layout)
    # Outputs need not be shaped like the cases.
    renames = tuple(
        (name, source) for name, source in layout.renames if name in named.table.columns or name not in stored.columns
    )
    return named if renames == layout.renames else with_columns(stored, needed, replace(layout, renames=renames))


def _plain(value: object) -> object:
    """Returns a value as JSON could hold it. A date or a UUID reads as it prints, and not as a JSON string."""
    if isinstance(value, Mapping):
        return dict(value)
    return value if isinstance(value, str | int | float | list | tuple | None) else str(value)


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
