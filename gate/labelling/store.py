"""One annotator's labels: reading and saving them, restoring lost ones, and how many `check` counts."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gate.cases.case import Case, cases_showing, content_columns, digest, shown_columns
from gate.cases.columns import with_columns
from gate.cases.dataset import load_setup
from gate.cases.labels import join_labels, label_spellings, read_label, respellings
from gate.config.project import Project, open_local_project
from gate.config.scale import Mark, normalise_level
from gate.errors import InputError
from gate.labelling.assignment import Assignment, label_columns_in_cases, labels_setting, sources_to_count
from gate.labelling.files import Journal, Place, TableFile
from gate.tables import Row, Table
from gate.tables.table import Edit
from gate.text import counted, quoted

Balance = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class Lost:
    """Labels saved on this machine that are not in the file now.

    Those that are `restorable` are blank again or have an earlier value. The others have lost their case.
    """

    restorable: int
    without_case: int
    message: str


@dataclass(frozen=True)
class Progress:
    """`done` of `goal`, in `unit`, for the criterion that is furthest behind.

    `balance` counts this annotator's own labels at each level, since the others' would give theirs away.
    """

    done: int
    goal: int
    unit: str
    balance: Mapping[str, Balance]
    advice: str = ""


class OwnLabels:
    """One annotator's labels, as the files hold them at one moment.

    `cases` has each distinct case by its key, in the order of labelling.
    """

    def __init__(self, assignment: Assignment, cases_table: Table, labels_table: Table) -> None:
        judge = assignment.judge
        self.cases_table = cases_table
        self.labels_table = labels_table
        self.cases: dict[str, Case] = {}
        self._assignment = assignment
        self._spellings = assignment.project.entry(judge.name).label_values
        self._rows: dict[str, list[Row]] = {}
        in_cases = label_columns_in_cases(assignment.configured)
        named = with_columns(cases_table, (*assignment.case_columns, *in_cases), assignment.layout)
        named.require(shown_columns(judge))
        assignment.project.refuse_exposed_labels(judge, assignment.configured, named.overlap)
        self._named_cases = named.table
        by_id = {_cell(row, assignment.id_column): row for row in labels_table.rows}
        # The order of digests is random, yet the same for every annotator, so that their cases overlap.
        pairs = zip(cases_showing(named.table, judge.shown), cases_table.rows, strict=True)
        for case, row in sorted(pairs, key=lambda pair: pair[0].key):
            if not any(case.row[column].strip() for column in content_columns(judge)):
                continue
            if assignment.has_own_file and not case.row.get("id", "").strip():
                raise InputError(
                    f"{cases_table.place(row)}: this case has no id, by which {labels_table.path} could name it. "
                    "Give every case an `id`, or pick a column with `columns: {id: NAME}`.",
                    code="case_without_id",
                )
            self.cases.setdefault(case.key, case)
            label_row = by_id.get(case.id) if assignment.has_own_file else row
            rows = self._rows.setdefault(case.key, [])
            if label_row:
                rows.append(label_row)

    def text(self, key: str, column: str) -> str:
        """Returns what the case has in the column, in any of its copies."""
        return next(filter(None, (_cell(row, column) for row in self._rows.get(key, ()))), "")

    def edit(self, changes: Mapping[Place, str]) -> Edit:
        """Returns the edit that saves these texts: in each copy of a case that has a label, or else in the first."""
        labels: dict[int, dict[str, str]] = {}
        added: dict[str, dict[str, str]] = {}
        for (key, column), text in changes.items():
            rows = self._rows[key]
            targets = [row for row in rows if _cell(row, column)] or rows[:1]
            for row in targets:
                labels.setdefault(row.number, {})[column] = text
            if not rows:
                added.setdefault(key, {self._assignment.id_column: self.cases[key].id})[column] = text
        columns = dict.fromkeys([*self._assignment.required_columns, *(column for _, column in changes)])
        return Edit(tuple(columns), labels, list(added.values()))

    def read(self, text: str, criterion: str) -> Mark | None:
        """Returns the label that `check` takes the text for, if any."""
        criteria = self._assignment.judge.criteria
        scale = criteria[criterion].scale
        scales = [each.scale for each in criteria.values()]
        return read_label(text, scale, respellings(self._spellings, scale), scales) if text else None

    def spell(self, mark: Mark, criterion: str) -> str:
        """Returns the column's usual way to write the label, or else the first that `check` reads as it."""
        plain = self.plain_text(mark, criterion)
        used = Counter(_cell(row, self._assignment.own_columns[criterion]) for row in self.labels_table.rows)
        usual = [text for text, _ in used.most_common()]
        for text in (*usual, plain, *self._spellings):
            if self.read(text, criterion) == mark:
                return text
        raise InputError(f"`label_values` leaves no way to write {quoted(plain)}. Add one, and start again.")

    def plain_text(self, mark: Mark, criterion: str) -> str:
        levels = self._assignment.judge.criteria[criterion].scale.levels
        return levels[mark.level] if mark.number is None else repr(mark.number).removesuffix(".0")

    def check_columns(self) -> None:
        """Refuses a column that the page could not write, and a column or file that holds anything but labels."""
        table = self.labels_table
        source = next(iter(self._assignment.own.values()))
        if self._assignment.has_own_file:
            # Only the ids are checked here, since the first save adds the label column.
            join_labels(self._named_cases, table, replace(source, column=source.id))
        for criterion, column in self._assignment.own_columns.items():
            spellings = label_spellings(self._assignment.judge.criteria[criterion], self._spellings)
            no_label = {"", *(text for text, level in spellings.items() if level is None)}
            if column not in table.columns and any(column.startswith(f"{other}.") for other in table.columns):
                raise InputError(
                    f"{table.path}: the labels are at {quoted(column)}, inside another value, where the page cannot "
                    "write. Add --annotator NAME, to label into a column of your own.",
                    code="nested_label_column",
                )
            first_rows = {_cell(row, column): row for row in reversed(table.rows)}
            for text, row in first_rows.items():
                if normalise_level(text) not in no_label and not self.read(text, criterion):
                    raise InputError(
                        f"{table.place(row)}: {quoted(text)} in column {quoted(column)} is not a label. "
                        "Correct it, or map it with `label_values`.",
                        code="unknown_label",
                    )


class LabelStore:
    """Reads and saves one annotator's labels, and journals each save, so that a lost label can be restored."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._file = assignment.labels_file
        self._columns = set(assignment.own_columns.values())
        self._last: OwnLabels | None = None
        # A case's key depends on the columns that are shown.
        self.journal = Journal(self._file.scratch_file(f"{digest(sorted(assignment.judge.shown))[:8]}.journal"))

    def read(self) -> OwnLabels:
        return self._labels_in(self._file.table())

    def save(self, plan: Callable[[OwnLabels], Mapping[Place, str]]) -> None:
        """Saves the texts that `plan` chooses, given the files as they are now."""
        saved: dict[Place, tuple[str, str]] = {}

        def edit(table: Table) -> Edit | None:
            labels = self._labels_in(table)
            changes = plan(labels)
            saved.clear()
            saved.update({place: (labels.text(*place), text) for place, text in changes.items()})
            return labels.edit(changes) if changes else None

        self._file.update(edit)
        self.journal.record(saved)

    def lost(self) -> Lost:
        """Counts the labels that the journal has and the file lacks."""
        labels = self.read()
        keys = [key for key, column in self._lost_texts(labels) if column in self._columns]
        restorable = sum(key in labels.cases for key in keys)
        without_case = len(keys) - restorable
        sentences = []
        if restorable:
            sentences.append(
                f"{self._file.path} has lost {counted(restorable, 'label')} saved here, or has an earlier value again."
            )
        if without_case:
            sentences.append(
                f"{self._assignment.cases_file.path} no longer has the case for {counted(without_case, 'label')}."
            )
        if keys:
            sentences.append("An editor may have saved an older copy, or git may be on another branch.")
        return Lost(restorable, without_case, " ".join(sentences))

    def restore(self) -> None:
        self.save(lambda labels: {at: text for at, text in self._lost_texts(labels).items() if at[0] in labels.cases})

    def dismiss_lost(self) -> None:
        """Takes the file as it is now to be right."""
        labels = self.read()
        self.journal.record({place: ("", labels.text(*place)) for place in self._lost_texts(labels)})

    def _lost_texts(self, labels: OwnLabels) -> dict[Place, str]:
        """Returns each saved text that its cell has lost. A value that the cell never had is an edit, and no loss."""
        columns = {*self._columns, *map(record_column, self._columns)}
        return {
            place: history.latest
            for place, history in self.journal.read().items()
            if place[1] in columns and labels.text(*place) in {"", *history.earlier} - {history.latest}
        }

    def _labels_in(self, table: Table) -> OwnLabels:
        cases = self._assignment.cases_file.table() if self._assignment.has_own_file else table
        if not self._last or self._last.labels_table is not table or self._last.cases_table is not cases:
            self._last = OwnLabels(self._assignment, cases, table)
        return self._last


def labelling_progress(assignment: Assignment, labels: OwnLabels) -> Progress:
    """Counts the labels. It loads the config and the labels as `lint` does, so that the two always count alike."""
    name = assignment.judge.name
    advice = ""
    balance = {criterion: _balance(assignment, labels, criterion) for criterion in assignment.own}
    try:
        project = open_local_project(Path(assignment.project.source.path))
        advice = _config_advice(project, assignment, labels.cases_table)
        setup = load_setup(project, name)
    except InputError as error:
        # The first label adds the column or the file that is missing until then.
        if not advice and any(count for levels in balance.values() for _, count in levels):
            advice = f"`check` cannot count the labels yet. {error}"
        return Progress(0, assignment.project.policy(name).min_cases, "labelled", balance, advice)
    done = min(len(each.cases) for each in setup.dataset.checked.values())
    unit = "held-out cases labelled" if setup.dataset.holdout else "labelled"
    return Progress(done, setup.requirements.policy.min_cases, unit, balance, advice)


def record_column(column: str) -> str:
    """Returns the column that keeps each label as it was before a review."""
    return f"before_review_{column}"


def _cell(row: Row, column: str) -> str:
    return row.cells.get(column, "").strip()


def _balance(assignment: Assignment, labels: OwnLabels, criterion: str) -> Balance:
    scale = assignment.judge.criteria[criterion].scale
    column = assignment.own_columns[criterion]
    counts: Counter[str] = Counter()
    for text, count in Counter(labels.text(key, column) for key in labels.cases).items():
        if mark := labels.read(text, criterion):
            counts[scale.levels[mark.level]] += count
    if not scale.pairwise:
        return [(level, counts[level]) for level in scale.levels]
    # Named counts would give away, with each label, which column had been shown as A.
    fewer, more = sorted((counts["a"], counts["b"]))
    return [("one column", more), ("the other", fewer), ("neither", counts["tie"])]


def _config_advice(project: Project, assignment: Assignment, cases: Table) -> str:
    """Returns the lines that make `check` count every annotator, including any that the config lacks."""
    configured = project.label_sources(assignment.judge)
    sources = [*assignment.own.values(), *(source for group in configured.values() for source in group)]
    tables: dict[str | None, Table] = {None: cases}
    kinds = {(Path(each.path).parent, Path(each.path).suffix) for each in sources if each.path}
    for folder, suffix in kinds:
        for path in sorted(folder.glob(f"*{suffix}")):
            # The folder may hold other files, which need not be tables.
            with contextlib.suppress(InputError):
                table = TableFile(project.tree, path.as_posix(), ["id"]).table()
                if set(table.columns).isdisjoint(assignment.cases_file.wanted & set(cases.columns) - {"id"}):
                    tables[table.path] = table
    needed = sources_to_count(configured, assignment.own, tables)
    if not needed:
        return ""
    return (
        f"`check` counts every annotator's labels once judge {quoted(assignment.judge.name)} in {project.source.path} "
        f"has this as its `labels`:\n\n{labels_setting(needed, project.source.path)}"
    )
