"""The holdout that applies to a change. It comes from the base, so a change cannot choose the cases that test it."""

from gate.cases.holdout import Holdout
from gate.changes.judge_files import if_loadable
from gate.config.judge import Judge
from gate.config.project import Project
from gate.text import normalise_column


def holdout_in(project: Project | None, name: str | None, successor: Judge) -> Holdout | None:
    """It needs no labels, which an earlier step may generate. `successor` stands in for a judge that cannot load."""
    if project is None or name is None or name not in project.config.judges:
        return None
    entry = project.entry(name)
    if not entry.holdout:
        return None
    judge = if_loadable(lambda: project.judge(name)) or successor
    group = normalise_column(entry.group) if entry.group else None
    return if_loadable(lambda: Holdout.of(entry.holdout or 0, group, judge, project.layout(name)))
