"""What one annotator is to label: a judge's cases, what they see of each, and where their labels go."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from gate.cases.columns import stored_columns
from gate.config.judge import Judge
from gate.config.project import LabelSource, Layout, Project, chosen_judge
from gate.config.yaml import labels_lines, under_judge
from gate.errors import InputError
from gate.labelling.columns import case_columns
from gate.labelling.files import TableFile
from gate.tables import Table
from gate.tables.table import annotator_column
from gate.text import listed, normalise_column, quoted

Sources = Mapping[str, Sequence[LabelSource]]

_NAME = re.compile(r"\w[\w .@-]{0,39}")


@dataclass(frozen=True)
class Assignment:
    """One annotator's work on one judge.

    `configured` is where `check` reads labels, and `own` where this annotator writes them: in `labels_file`, which
    may be `cases_file`. `case_columns` is all else that `check` reads of a case, and `visible` what the page shows.
    """

    project: Project
    judge: Judge
    annotator: str | None
    layout: Layout
    cases_file: TableFile
    labels_file: TableFile
    configured: Sources
    own: Mapping[str, LabelSource]
    case_columns: tuple[str, ...]
    visible: tuple[str, ...]

    @property
    def has_own_file(self) -> bool:
        return self.labels_file is not self.cases_file

    @property
    def id_column(self) -> str:
        """The column by which a labels file names each case."""
        return next(iter(self.own.values())).id

    @property
    def own_columns(self) -> dict[str, str]:
        """Each criterion's column, as `labels_file` names it."""
        return {name: each.column if each.path else self.layout.source(each.column) for name, each in self.own.items()}

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The columns that a save adds to `labels_file`: without every configured one, `check` would not run."""
        if self.has_own_file:
            return (self.id_column, *self.own_columns.values())
        plain = []
        if all(_is_among(self.own[name], group) for name, group in self.configured.items()):
            stored = [self.layout.source(column) for column in label_columns_in_cases(self.configured)]
            plain = [column for column in stored if "." not in column]
        return tuple(dict.fromkeys([*plain, *self.own_columns.values()]))


def assign(project: Project, name: str | None, annotator: str | None, labels_file: Path | None = None) -> Assignment:
    """Works out what this annotator sees of the judge with this `name`, and where their labels go."""
    judge = project.judge(chosen_judge(project, name))
    entry = project.entry(judge.name)
    layout = project.layout(judge.name)
    configured = project.label_sources(judge)
    own = _own_sources(configured, annotator, labels_file.as_posix() if labels_file else None)
    columns = case_columns(project, judge)
    for source in own.values():
        in_use = {source.id} if source.path else {"id", *columns}
        if source.column in in_use:
            raise InputError(
                f"The labels would go into {quoted(source.column)}, which is part of each case. Change `labels`.",
                code="label_column_in_use",
            )
    wanted = stored_columns([*columns, *label_columns_in_cases(configured)], layout)
    cases = labels = TableFile(project.tree, project.path(entry.cases.file), wanted, layout.rows)
    first = next(iter(own.values()))
    if first.path and Path(first.path).resolve() != Path(cases.path).resolve():
        labels = TableFile(project.tree, first.path, {first.id, *(each.column for each in own.values())}, first.rows)
    elif first.path:
        raise InputError(f"{first.path} is the cases file. Name another for the labels.", code="label_column_in_use")
    visible = _without_verdicts(judge, layout)
    return Assignment(project, judge, annotator, layout, cases, labels, configured, own, columns, visible)


def label_columns_in_cases(sources: Sources) -> list[str]:
    """Returns the label columns that are in the cases file, and not in a file of their own."""
    return [source.column for group in sources.values() for source in group if not source.path]


def sources_to_count(
    configured: Sources, own: Mapping[str, LabelSource], tables: Mapping[str | None, Table]
) -> Sources | None:
    """Returns what `labels` must say for `check` to count every annotator, or None if it says so already.

    `tables` holds the label files by their paths, and the cases under None.
    """

    def has_labels(source: LabelSource) -> bool:
        table = tables.get(source.path)
        return table is None or any(row.cells.get(source.column, "").strip() for row in table.rows)

    needed = {}
    is_complete = True
    for criterion, group in configured.items():
        found = (
            LabelSource(column, column, path)
            for path, table in tables.items()
            for column in table.columns
            if _is_personal(criterion, column)
        )
        mine = own[criterion]
        # A column's name is its annotator's, who must not get a second vote from a copy in another file.
        taken = {source.column for source in (*group, mine)}
        others = list({each.column: each for each in found if each.column not in taken and has_labels(each)}.values())
        added = others if _is_among(mine, group) else [*others, mine]
        # An unused column named after the criterion is only the default, which may not exist.
        kept = (
            each for each in group if each == mine or each.column != normalise_column(criterion) or has_labels(each)
        )
        needed[criterion] = [*kept, *added]
        if added:
            is_complete = False
    return None if is_complete else needed


def labels_setting(sources: Sources, config_path: str) -> str:
    """Returns the `labels` lines to paste under the judge."""

    def entry(source: LabelSource) -> object:
        if not source.path:
            return source.column
        file = PurePath(os.path.relpath(source.path, PurePath(config_path).parent)).as_posix()
        id_column = None if source.id == "id" else source.id
        settings = {"file": file, "column": source.column, "id": id_column, "rows": source.rows}
        return {key: value for key, value in settings.items() if value}

    return under_judge(labels_lines({criterion: list(map(entry, group)) for criterion, group in sources.items()}))


def _own_sources(configured: Sources, annotator: str | None, labels_file: str | None) -> dict[str, LabelSource]:
    """Returns where this annotator's labels go, for each criterion. `configured` is what `check` reads."""
    if annotator is not None and not _NAME.fullmatch(annotator.strip()):
        raise InputError(
            f"--annotator {quoted(annotator)}: use up to 40 letters, digits, spaces, `.`, `-` or `_`.",
            code="bad_annotator",
        )
    own = {}
    for criterion, group in configured.items():
        if annotator is None:
            own[criterion] = _only_source(criterion, group)
        else:
            own[criterion] = _named_source(criterion, group, normalise_column(annotator), labels_file)
    if len({source.column for source in own.values()}) < len(own):
        raise InputError(
            "Two criteria share a label column, so one label would replace the other. Change `labels`.",
            code="shared_label_column",
        )
    if len({(source.path, source.id, source.rows) for source in own.values()}) > 1:
        raise InputError(
            "`labels` spreads one annotator's criteria over several files, and the page saves into one. "
            "Give each annotator one file, with a column for each criterion.",
            code="several_label_files",
        )
    return own


def _only_source(criterion: str, group: Sequence[LabelSource]) -> LabelSource:
    if len(group) > 1 or _is_personal(criterion, group[0].column):
        raise InputError(
            f"The labels for {quoted(criterion)} are kept by annotator, in {listed(each.annotator for each in group)}. "
            "Say who you are with --annotator NAME.",
            code="annotator_needed",
        )
    return group[0]


def _named_source(criterion: str, group: Sequence[LabelSource], name: str, labels_file: str | None) -> LabelSource:
    """Finds the column or file that is named after this annotator, or else chooses a new one."""
    stem = normalise_column(criterion)
    column = annotator_column(criterion, name)
    forms = {name, column, *(form for gap in "_-. " for form in (stem + gap + name, name + gap + stem))}
    mine = [source for source in group if source.column in forms]
    if not mine:
        mine = [
            source
            for source in group
            if source.path
            and normalise_column(PurePath(source.path).stem) in forms
            and not _is_personal(criterion, source.column)
        ]
    if len(mine) > 1:
        raise InputError(
            f"{listed(source.annotator for source in mine)} could each hold the labels of {quoted(name)}. "
            "Keep one of them under `labels`.",
            code="ambiguous_annotator",
        )
    if mine and labels_file and not _same_file(mine[0].path, labels_file):
        raise InputError(
            f"`labels` already has the labels of {quoted(name)}, in {quoted(mine[0].annotator)}, and a second place "
            "would give them two votes. Leave out --labels-file, or change `labels`.",
            code="ambiguous_annotator",
        )
    if mine:
        return mine[0]
    # Where the others have files of their own, a new annotator gets one beside them.
    other = next((source.path for source in group if source.path), None)
    if other and not labels_file:
        labels_file = PurePath(other).with_name(name + PurePath(other).suffix).as_posix()
    return LabelSource(column, column, labels_file)


def _without_verdicts(judge: Judge, layout: Layout) -> tuple[str, ...]:
    """Returns the columns that the judge is shown, less any that is, holds or is part of a recorded verdict."""
    verdicts = [layout.source(column) + "." for column in judge.verdict_columns]
    paths = {column: layout.source(column) + "." for column in judge.shown}
    visible = tuple(
        column
        for column, path in paths.items()
        if not any(verdict.startswith(path) or path.startswith(verdict) for verdict in verdicts)
    )
    if not visible or not set(judge.compare or ()) <= set(visible) or (judge.pairwise and not judge.compare):
        setting = "`compare`, with the pair's two columns" if judge.pairwise else "`show`, with the columns to read"
        raise InputError(
            f"The page cannot tell what to show for {quoted(judge.name)}, and a guess could reveal a verdict. "
            f"Give the judge {setting}, none of which may hold a verdict.",
            code="nothing_to_show",
        )
    return visible


def _is_among(source: LabelSource, group: Iterable[LabelSource]) -> bool:
    return any(source.column == other.column and _same_file(source.path, other.path) for other in group)


def _same_file(first: str | None, second: str | None) -> bool:
    return first == second or bool(first and second and os.path.realpath(first) == os.path.realpath(second))


def _is_personal(criterion: str, column: str) -> bool:
    return column.startswith(annotator_column(criterion, ""))
