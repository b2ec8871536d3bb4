"""A release bar, with its judge and the candidate's outputs, read and checked before any call."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from gate.cases.case import Case
from gate.cases.outputs import read_outputs
from gate.config.judge import Judge
from gate.config.model_names import own_answers
from gate.config.project import Project
from gate.config.schema import ReleaseThreshold
from gate.errors import InputError
from gate.text import listed, quoted, suggest


@dataclass(frozen=True)
class Candidate:
    bar: ReleaseThreshold
    judge: Judge
    passing: frozenset[int]
    cases: Sequence[Case]
    generators: frozenset[str]


def read_candidate(project: Project, bar: ReleaseThreshold, *, outputs_needed: bool = True) -> Candidate:
    """Without `outputs_needed`, the file of outputs may be one that a later step generates."""
    bars = project.config.release
    place = project.source.place("release", *([bars.index(bar)] if bar in bars else []))
    if bar.judge not in project.config.judges:
        raise InputError(f"{place}: there is no judge {quoted(bar.judge)}. {suggest(bar.judge, project.config.judges)}")
    judge = project.judge(bar.judge)
    if bar.criterion not in judge.criteria:
        choices = suggest(bar.criterion, judge.criteria)
        raise InputError(f"{place}: there is no criterion {quoted(bar.criterion)}. {choices}")
    scale, passing = judge.criteria[bar.criterion].scale, set()
    for level in bar.pass_levels:
        mark = scale.mark(level)
        if mark is None or mark.number is not None:
            raise InputError(f"{place}: {quoted(level)} in `pass_levels` is no level. {suggest(level, scale.levels)}")
        passing.add(mark.level)
    if len(passing) == len(scale.levels):
        raise InputError(f"{place}: `pass_levels` holds every level, so no output could fail. Remove some.")
    path = project.path(bar.outputs)
    if not outputs_needed and project.tree.version(path) is None:
        return Candidate(bar, judge, frozenset(passing), (), frozenset())
    outputs = read_outputs(project.tree, path, judge, bar.generator or project.entry(bar.judge).generator, place)
    refuse_own_answers(judge, (), outputs.generators)
    return Candidate(bar, judge, frozenset(passing), outputs.cases, outputs.generators)


def refuse_own_answers(judge: Judge, reported_models: Iterable[str], generators: Collection[str]) -> None:
    if own := own_answers([*judge.models, *reported_models], generators):
        raise InputError(
            f"{quoted(judge.name)} will not score answers that its own model wrote ({listed(own, 3)}). "
            "Use a judge of another model, or correct the generator's name."
        )
