"""Unlabelled outputs for a judge to score: a file of them, or one given in Python."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from gate.config.project import AS_STORED, Layout
from gate.config.schema import Generator
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, require
from gate.tables import Row, Table, is_array, read_table, record_cells
from gate.text import listed, normalise_column, quoted, visible


@dataclass(frozen=True)
class Outputs:
    """Unlabelled cases, who wrote their answers, and the file that they are from, if any."""

    cases: Sequence[Case]
    generator: Generator
    path: str = ""

    @cached_property
    def generators(self) -> frozenset[str]:
        return generator_names(self.generator, self.cases)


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


def is_blank(case: Case, judge: Judge) -> bool:
    """Tells whether an output has no answer. For a pair, it is the judge that weighs a blank against the other."""
    if judge.pairwise or not judge.answer:
        return False
    return not visible(case.row[judge.answer]).strip()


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
