"""Migrates the first release's journal: a label that it has, and the team's file has lost, becomes a vote."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gate.cases.case import digest
from gate.cases.label_columns import people_of, person_of, read_label, respellings
from gate.config.project import LabelSource
from gate.errors import InputError
from gate.labelling.assignment import Answer, Assignment, annotator_named
from gate.tables import Row
from gate.text import normalise_column

# A case's key and a column, then the label that was saved there last, and all that the cell held before.
_Journal = dict[tuple[str, str], tuple[str, set[str]]]


def migrate_journals(assignment: Assignment) -> int:
    """Saves the lost labels as votes, and returns their number. Those whose case is not here stay in the journal."""
    file = assignment.file
    rows_by_file: dict[str, Sequence[Sequence[Row]]] = {
        file.named.stored.path: [[row] for row in file.named.stored.rows]
    }
    rows_by_file |= {each.source.path: each.rows for own in file.columns.values() for each in own if each.source.path}
    restored = 0
    for name, rows in rows_by_file.items():
        labels = Path(name).resolve()
        shown = digest(sorted(assignment.judge.shown))[:8]
        path = labels.parent / ".kappa-gate" / "label" / f"{labels.name}.{shown}.journal"
        try:
            if path.exists():
                restored += _migrate(assignment, path, name, rows)
        except OSError as error:
            raise InputError(f"{path}: this journal of labels cannot be migrated ({error.strerror}).") from None
    return restored


def _migrate(assignment: Assignment, path: Path, labels_file: str, rows: Sequence[Sequence[Row]]) -> int:
    judge, columns = assignment.judge, _columns(assignment, labels_file)
    scales = [criterion.scale for criterion in judge.criteria.values()]
    spellings = assignment.project.entry(judge.name).label_values
    cases = {case.key: case for case in assignment.file.cases}
    rows_by_key: defaultdict[str, list[Row]] = defaultdict(list)
    for case, own in zip(assignment.file.cases, rows, strict=True):
        rows_by_key[case.key] += own
    lost = defaultdict(list)
    settled = []
    for (key, column), (label, earlier) in _read(path).items():
        criterion, annotator = columns.get(column) or _personal_column(column, list(judge.criteria))
        if not label or key not in cases or not criterion:
            continue
        scale = judge.criteria[criterion].scale
        cell = next(filter(None, (row.cells.get(column, "").strip() for row in rows_by_key[key])), "")
        if cell != label and (not cell or cell in earlier):
            mark = read_label(label, scale, respellings(spellings, scale), scales)
            if mark is None:
                continue
            lost[annotator].append(Answer(cases[key], criterion, mark))
        settled.append([key, column, "", ""])
    for annotator, answers in lost.items():
        # The journal is of this machine's user, whoever `--annotator` names.
        assignment.save("vote", answers, annotator or annotator_named(None))
    with path.open("a", encoding="utf-8") as journal:  # A blank label marks the cell as dealt with.
        journal.write("".join(f"\n{json.dumps(line)}" for line in settled))
    return sum(map(len, lost.values()))


def _read(path: Path) -> _Journal:
    journal: _Journal = {}
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, TypeError):  # A kill or a full disk can have left half a line.
            key, column, was, label = json.loads(line)
            journal[key, column] = (label, journal.get((key, column), ("", set()))[1] | {was})
    return journal


def _columns(assignment: Assignment, labels_file: str) -> Mapping[str, tuple[str, str]]:
    """Returns the criterion and the annotator, if it names one, of each label column that the config has in a file."""
    project, judge = assignment.project, assignment.judge
    found = {}
    for criterion, sources in project.label_sources(judge).items():
        for source, name in zip(sources, people_of(sources, criterion), strict=True):
            if (source.path or assignment.file.named.stored.path) == labels_file:
                column = source.column if source.path else project.layout(judge.name).source(source.column)
                found[column] = (criterion, name)
    return found


def _personal_column(column: str, criteria: Sequence[str]) -> tuple[str, str]:
    """Returns the criterion and the annotator of a column such as `correct_by_ann`, or two empty names."""
    for criterion in criteria:
        if column.startswith(normalise_column(f"{criterion}_by_")):
            return criterion, person_of(LabelSource(column, column), criterion)
    return "", ""
