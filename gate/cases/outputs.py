"""Unlabelled outputs for a judge to score: a file of them, one given in Python, or those of a release."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gate.cases.case import Case, authors, digest, generator_columns, generator_names, judge_columns, read_cases
from gate.cases.columns import NamedTable, stored_columns, with_columns
from gate.config.judge import Judge
from gate.config.model_names import own_answers
from gate.config.project import AS_STORED, Layout, Project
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
    """The outputs in a file. `layout` is that of the judge's cases, and `keep` names more columns for each row."""
    needed = dict.fromkeys(map(normalise_column, keep), "which --keep names") | _needed(judge, generator)
    data = require(tree, path, limits.DATA_FILE_BYTES, named_at)
    rows = layout.rows if path.lower().endswith(".json") and not is_array(data) else None
    named = _with_columns(read_table(data, path, {*needed, *stored_columns(needed, layout)}, rows), needed, layout)
    named.require(needed)
    cases = read_cases(named.table, judge)
    if not cases:
        raise InputError(f"{path}: there are no outputs in this file. Add a row for each.", code="no_outputs")
    return _outputs(cases, generator)


def outputs_from_mapping(case: object, judge: Judge, generator: Generator | str, layout: Layout) -> Outputs:
    """One output, from a mapping that is shaped like a row of the judge's cases. Unused keys may hold anything."""
    if not isinstance(case, Mapping):
        raise InputError(f"A case is a mapping with the keys {listed(judge.shown)}.")
    needed = _needed(judge, generator)
    used = {"id", *needed, *stored_columns(["id", *needed], layout)}
    values = {key: _plain(value) for key, value in case.items() if normalise_column(str(key)) in used}
    cells = record_cells(values, "The case")
    named = _with_columns(Table("The case", "record", tuple(cells), [Row(1, cells)]), needed, layout)
    row = named.table.rows[0].cells
    if absent := next((name for name in needed if name not in row), None):
        names = " or ".join(map(quoted, dict.fromkeys([layout.source(absent), absent])))
        advice = "Add it." if absent in judge_columns(judge) else 'Add it, or pass `generator="MODEL"`.'
        raise InputError(f"The case has no {names}, {needed[absent]}. {advice}", code="missing_column")
    return _outputs([Case(row.get("id", ""), digest([row[name] for name in sorted(judge.shown)]), row)], generator)


def _needed(judge: Judge, generator: Generator | str) -> dict[str, str]:
    return judge_columns(judge) | ({} if isinstance(generator, str) else generator_columns(generator))


def _outputs(cases: Sequence[Case], generator: Generator | str) -> Outputs:
    return Outputs(cases, authors(generator) if isinstance(generator, str) else generator_names(generator, cases))


def _with_columns(stored: Table, needed: Mapping[str, str], layout: Layout) -> NamedTable:
    """Outputs need not be shaped like the cases: where a renamed column's source is absent, its new name is read."""
    named = with_columns(stored, needed, layout)
    renames = tuple(
        (name, source) for name, source in layout.renames if name in named.table.columns or name not in stored.columns
    )
    return named if renames == layout.renames else with_columns(stored, needed, replace(layout, renames=renames))


def _plain(value: object) -> object:
    """A date or a UUID reads as it prints, and not as a JSON string."""
    if isinstance(value, Mapping):
        return dict(value)
    return value if isinstance(value, str | int | float | list | tuple | None) else str(value)


@dataclass(frozen=True)
class ReleaseOutputs:
    threshold: ReleaseThreshold
    judge: Judge
    passing: frozenset[int]
    cases: Sequence[Case]
    generators: frozenset[str]


def read_release_outputs(
    project: Project, threshold: ReleaseThreshold, *, outputs_needed: bool = True
) -> ReleaseOutputs:
    """Without `outputs_needed`, the file of outputs may be one that a later step generates."""
    thresholds = project.config.release
    place = project.source.place("release", *([thresholds.index(threshold)] if threshold in thresholds else []))
    if threshold.judge not in project.config.judges:
        raise InputError(
            f"{place}: there is no judge {quoted(threshold.judge)}. {suggest(threshold.judge, project.config.judges)}"
        )
    judge = project.judge(threshold.judge)
    if threshold.criterion not in judge.criteria:
        choices = suggest(threshold.criterion, judge.criteria)
        raise InputError(f"{place}: there is no criterion {quoted(threshold.criterion)}. {choices}")
    scale, passing = judge.criteria[threshold.criterion].scale, set()
    for level in threshold.pass_levels:
        mark = scale.mark(level)
        if mark is None or mark.number is not None:
            raise InputError(f"{place}: {quoted(level)} in `pass_levels` is no level. {suggest(level, scale.levels)}")
        passing.add(mark.level)
    if len(passing) == len(scale.levels):
        raise InputError(f"{place}: `pass_levels` holds every level, so no output could fail. Remove some.")
    path = project.path(threshold.outputs)
    if not outputs_needed and project.tree.version(path) is None:
        return ReleaseOutputs(threshold, judge, frozenset(passing), (), frozenset())
    generator = threshold.generator or project.entry(judge.name).generator
    outputs = read_outputs(project.tree, path, judge, generator, place, layout=project.layout(judge.name))
    refuse_own_answers(judge, (), outputs.generators)
    return ReleaseOutputs(threshold, judge, frozenset(passing), outputs.cases, outputs.generators)


def refuse_own_answers(judge: Judge, reported_models: Iterable[str], generators: Collection[str]) -> None:
    if own := own_answers([*judge.models, *reported_models], generators):
        raise InputError(
            f"{quoted(judge.name)} will not score answers that its own model wrote ({listed(own, 3)}). "
            "Use a judge of another model, or correct the generator's name."
        )
