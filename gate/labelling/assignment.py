"""What one annotator is to label: a judge's cases, what they see of each, and where their labels go."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gate.cases.case import generator_columns
from gate.cases.columns import stored_columns
from gate.config.judge import Judge
from gate.config.layout import LabelSource, Layout
from gate.config.project import Project
from gate.config.selection import chosen_judge
from gate.errors import InputError
from gate.labelling.sources import Sources, is_among, own_sources
from gate.labelling.table_file import TableFile
from gate.text import normalise_column, quoted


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
        counted = all(is_among(self.own[name], group) for name, group in self.configured.items())
        sources = (each for group in self.configured.values() for each in group if counted and not each.path)
        plain = (column for each in sources if "." not in (column := self.layout.source(each.column)))
        return tuple(dict.fromkeys([*plain, *self.own_columns.values()]))


def assign(project: Project, name: str | None, annotator: str | None, labels_file: Path | None = None) -> Assignment:
    judge = project.judge(chosen_judge(project, name))
    entry, layout, configured = project.entry(judge.name), project.layout(judge.name), project.label_sources(judge)
    own = own_sources(configured, annotator, labels_file.as_posix() if labels_file else None)
    extra = [*(entry.slices or ()), *filter(None, [entry.group])]
    case_columns = (*judge.shown, *generator_columns(entry.generator), *map(normalise_column, extra))
    case_columns = tuple(dict.fromkeys([*case_columns, *judge.verdict_columns]))
    for source in own.values():
        if source.column in ({source.id} if source.path else {"id", *case_columns}):
            raise InputError(
                f"The labels would go into {quoted(source.column)}, which is part of each case. Change `labels`.",
                code="label_column_in_use",
            )
    in_cases = [each.column for group in configured.values() for each in group if not each.path]
    wanted = stored_columns([*case_columns, *in_cases], layout)
    cases = labels = TableFile(project.tree, project.path(entry.cases.file), wanted, layout.rows)
    first = next(iter(own.values()))
    if first.path and Path(first.path).resolve() != Path(cases.path).resolve():
        labels = TableFile(project.tree, first.path, {first.id, *(each.column for each in own.values())}, first.rows)
    elif first.path:
        raise InputError(f"{first.path} is the cases file. Name another for the labels.", code="label_column_in_use")
    visible = _without_verdicts(judge, layout)
    return Assignment(project, judge, annotator, layout, cases, labels, configured, own, case_columns, visible)


def _without_verdicts(judge: Judge, layout: Layout) -> tuple[str, ...]:
    """The columns that the judge is shown, less any that is, holds or is part of a recorded verdict."""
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
