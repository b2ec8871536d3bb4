"""What a reviewer must be told about a change to the gate itself. `render/notices.py` has the wording."""

from collections.abc import Iterator, Mapping
from typing import Any

from gate.calibration.report import Notice
from gate.cases.setup import CalibrationSetup
from gate.changes.base import Base
from gate.changes.judge_files import is_edited, prompts_of
from gate.config.judge import Judge
from gate.config.policy import loosened
from gate.config.project import Project
from gate.config.requirements import Requirements
from gate.files.tree import Tree


def warning(code: str, **details: Any) -> Notice:
    return Notice(result="warn", code=code, details=details)


def failure(code: str, **details: Any) -> Notice:
    return Notice(result="fail", code=code, details=details)


def about_judge(setup: CalibrationSetup, before: Base, *, only_rules: bool) -> Iterator[Notice]:
    """The limits, criteria and checks that the change takes from one judge."""
    name = setup.judge.name
    looser = _loosened(before.requirements, setup.requirements)
    if any(looser.values()):
        is_new = not (before.judge or before.problem)
        yield warning("limits_loosened", judge=name, is_new=is_new, only_rules=only_rules, **looser)
    if before.judge:
        if gone := [criterion for criterion in before.judge.criteria if criterion not in setup.judge.criteria]:
            yield warning("criteria_removed", judge=name, criteria=gone)
        if _quoting(before.judge) - _quoting(setup.judge) - set(gone):
            yield warning("quotes_unchecked", judge=name)
    if dropped := before.setup and sorted(before.setup.generators - setup.generators - {"unknown"}):
        yield warning("generators_removed", judge=name, generators=dropped)


def about_project(old: Project, new: Project | None, head: Tree, formers: Mapping[str, str]) -> Iterator[Notice]:
    """The config and judges that the change moves, removes or stops running. `formers` has their base names."""
    if new is None:
        yield warning("config_removed", path=old.source.path)
    elif new.source.path != old.source.path:
        yield warning("config_moved", old=old.source.path, new=new.source.path)
    for name in old.config.judges:
        successors = [each for each, former in formers.items() if former == name]
        still_read = {reference for each in successors if new for reference in new.prompts(each)}
        edited = [each for each in prompts_of(old, name) if each not in still_read and is_edited(each, old.tree, head)]
        is_now_recorded = new and successors and all(new.entry(each).verdicts for each in successors)
        if is_now_recorded and not old.entry(name).verdicts:
            yield failure("judge_now_recorded", judge=name)
        elif edited and name in successors:
            yield warning("unread_prompt_edited", judge=name, files=edited)
        elif edited:
            yield failure("removed_judge_edited", judge=name, files=edited)
        elif not successors:
            yield warning("judge_removed", judge=name)
        elif name not in successors:
            yield warning("judge_renamed", judge=name, names=successors)


def _loosened(old: Requirements, new: Requirements) -> dict[str, Any]:
    probes = new.at_least(old).probes
    return {
        "limits": {key: [value, getattr(new.policy, key)] for key, value in loosened(old.policy, new.policy).items()},
        "probes": sorted({key[0] for key, limit in probes.items() if new.probes.get(key) != limit}),
        "slices": [column for column in new.at_least(old).slices if column not in new.slices],
        "weightings": {name: min(own) for name, own in new.weightings.items() if own != old.weightings.get(name, own)},
    }


def _quoting(judge: Judge) -> set[str]:
    return {name for name, criterion in judge.criteria.items() if criterion.reading.evidence}
