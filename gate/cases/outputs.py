"""Unlabelled outputs for a judge to score: a file of them, one given in Python, or those of a release."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gate.cases.case import (
    Case,
    authors,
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
from gate.text import listed, normalise_column, quoted, suggest


@dataclass(frozen=True)
class Outputs:
    """Unlabelled cases, and who wrote their answers."""

    cases: Sequence[Case]
    generators: frozenset[str]


@dataclass(frozen=True)
class ReleaseOutputs:
    """A release threshold with its judge, the levels that pass, and the outputs to score."""

    threshold: ReleaseThreshold
    judge: Judge
    passing: frozenset[int]
    cases: Sequence[Case]
    generators: frozenset[str]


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
    return _outputs(cases, generator)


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
    return _outputs([Case(row.get("id", ""), key_of(row, judge), row)], generator)


def read_release_outputs(
    project: Project, threshold: ReleaseThreshold, *, outputs_needed: bool = True
) -> ReleaseOutputs:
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
    if not outputs_needed and project.tree.version(path) is None:
        return ReleaseOutputs(threshold, judge, passing, (), frozenset())
    generator = threshold.generator or project.entry(judge.name).generator
    outputs = read_outputs(project.tree, path, judge, generator, place, layout=project.layout(judge.name))
    refuse_own_answers(judge, (), outputs.generators)
    return ReleaseOutputs(threshold, judge, passing, outputs.cases, outputs.generators)


def refuse_own_answers(judge: Judge, reported_models: Iterable[str], generators: Collection[str]) -> None:
    """Refuses to let a judge score what its own model wrote, by the config's name for it or the endpoint's."""
    if own := own_answers([*judge.models, *reported_models], generators):
        raise InputError(
            f"{quoted(judge.name)} will not score answers that its own model wrote ({listed(own, 3)}). "
            "Use a judge of another model, or correct the generator's name."
        )


def _needed(judge: Judge, generator: Generator | str) -> dict[str, str]:
    if isinstance(generator, str):
        return judge_columns(judge)
    return judge_columns(judge) | generator_columns(generator)


def _outputs(cases: Sequence[Case], generator: Generator | str) -> Outputs:
    return Outputs(cases, authors(generator) if isinstance(generator, str) else generator_names(generator, cases))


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
