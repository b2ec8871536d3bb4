"""What one person is to label: a judge's criteria, in which file and which columns."""

from collections.abc import Mapping
from dataclasses import dataclass

from gate.cases.case import generator_columns
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.selection import chosen_judge
from gate.config.writing import labels_lines, under_judge
from gate.errors import InputError
from gate.labelling.cases_file import CasesFile
from gate.labelling.columns import Columns, columns_to_count, own_columns
from gate.text import normalise_column, quoted


@dataclass(frozen=True)
class Assignment:
    """`configured` is what `check` reads and `own` what this person writes. `kept` is all else that `check` needs."""

    judge: Judge
    annotator: str | None
    file: CasesFile
    configured: Columns
    own: Mapping[str, str]
    kept: tuple[str, ...]
    label_values: Mapping[str, str | None]
    goal: int
    config_path: str

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The columns that a save makes sure of: without every configured one, `check` would not run."""
        configured = (column for group in self.configured.values() for column in group)
        counted = all(self.own[criterion] in group for criterion, group in self.configured.items())
        return tuple(dict.fromkeys([*(configured if counted else ()), *self.own.values()]))

    def config_advice(self) -> str | None:
        """What to change so that `check` counts these labels, if anything."""
        columns = columns_to_count(self.configured, self.own, self.file.table())
        if columns is None:
            return None
        return (
            f"`check` counts these labels once judge {quoted(self.judge.name)} in {self.config_path} has "
            f"this as its `labels`:\n\n{under_judge(labels_lines(columns))}"
        )


def assign(project: Project, name: str | None, annotator: str | None) -> Assignment:
    judge = project.judge(chosen_judge(project, name))
    entry, configured = project.entry(judge.name), project.label_columns(judge)
    own = own_columns(configured, annotator)
    kept = tuple(
        dict.fromkeys([*judge.shown, *generator_columns(entry.generator), *map(normalise_column, entry.slices or ())])
    )
    for column in set(own.values()) & {"id", *kept}:
        raise InputError(f"The labels would go into {quoted(column)}, which is part of each case. Change `labels`.")
    wanted = {*kept, *(column for group in configured.values() for column in group)}
    file = CasesFile(project.tree, project.path(entry.cases), wanted)
    goal = project.policy(judge.name).min_cases
    return Assignment(judge, annotator, file, configured, own, kept, entry.label_values, goal, project.source.path)
