"""The holdout that applies to a change. It comes from the base, so a change cannot choose the cases that test it."""

from dataclasses import replace
from operator import attrgetter

from gate.cases.holdout import Holdout
from gate.cases.setup import CalibrationSetup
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


def without_seen_cases(setup: CalibrationSetup, base: CalibrationSetup) -> CalibrationSetup | None:
    """The base's development cases stay so, even where an edited `group` cell holds them out. None if none does."""
    identity = attrgetter("case.key" if set(base.judge.shown) == set(setup.judge.shown) else "case.id")
    seen = {identity(each) for labels in base.development.values() for each in labels.cases}
    held_out, development = dict(setup.labels), dict(setup.development)
    for name, labels in setup.labels.items() if setup.holdout else ():
        if moved := [each for each in labels.cases if identity(each) in seen]:
            held_out[name] = replace(labels, cases=[each for each in labels.cases if identity(each) not in seen])
            development[name] = replace(development[name], cases=[*development[name].cases, *moved])
    return None if held_out == setup.labels else replace(setup, labels=held_out, development=development)
