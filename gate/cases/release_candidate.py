"""A release threshold, with its judge and the candidate's outputs, read and checked before any call."""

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
    threshold: ReleaseThreshold
    judge: Judge
    passing: frozenset[int]
    cases: Sequence[Case]
    generators: frozenset[str]


def read_candidate(project: Project, threshold: ReleaseThreshold, *, outputs_needed: bool = True) -> Candidate:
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
        return Candidate(threshold, judge, frozenset(passing), (), frozenset())
    generator = threshold.generator or project.entry(judge.name).generator
    outputs = read_outputs(project.tree, path, judge, generator, place, layout=project.layout(judge.name))
    refuse_own_answers(judge, (), outputs.generators)
    return Candidate(threshold, judge, frozenset(passing), outputs.cases, outputs.generators)


def refuse_own_answers(judge: Judge, reported_models: Iterable[str], generators: Collection[str]) -> None:
    if own := own_answers([*judge.models, *reported_models], generators):
        raise InputError(
            f"{quoted(judge.name)} will not score answers that its own model wrote ({listed(own, 3)}). "
            "Use a judge of another model, or correct the generator's name."
        )
