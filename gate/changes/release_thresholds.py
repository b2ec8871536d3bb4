"""The base's release thresholds that a change would loosen or remove, and so must still meet."""

from collections.abc import Sequence

from gate.calibration.report import Notice
from gate.cases.release_candidate import Candidate, read_candidate
from gate.changes.judge_files import if_loadable
from gate.changes.moves import former_names
from gate.changes.notices import warning
from gate.config.project import Project
from gate.config.schema import ReleaseThreshold
from gate.errors import InputError


def inherited_thresholds(
    project: Project, own: Sequence[Candidate], base: Project
) -> tuple[list[Candidate], list[Notice]]:
    thresholds = [_in_new_names(threshold, base, project) for threshold in base.config.release]
    inherited, notices = [], []
    for threshold in thresholds:
        names = {"judge": threshold.judge, "criterion": threshold.criterion}
        outputs = _new_outputs(threshold, thresholds, project.config.release)
        if outputs != threshold.outputs:
            notices.append(warning("threshold_moved", **names, old=threshold.outputs, new=outputs))
        successors = [
            each for each in own if _is_alike(each.threshold, threshold) and each.threshold.outputs == outputs
        ]
        moved = {"outputs": outputs, "generator": successors[0].threshold.generator} if successors else {}
        try:
            earlier = read_candidate(project, threshold.model_copy(update=moved))
        except InputError as error:
            notices.append(warning("threshold_dropped", **names, error=str(error)))
            continue
        if not any(
            each.passing <= earlier.passing and each.threshold.min_pass_rate >= threshold.min_pass_rate
            for each in successors
        ):
            inherited.append(earlier)
            notices.append(warning("threshold_loosened", **names))
    return inherited, notices


def _is_alike(one: ReleaseThreshold, other: ReleaseThreshold) -> bool:
    return (one.judge, one.criterion) == (other.judge, other.criterion)


def _in_new_names(threshold: ReleaseThreshold, base: Project, project: Project) -> ReleaseThreshold:
    """Criteria that the change removes are paired, in order, with those that it adds."""
    name = next((name for name, former in former_names(base, project).items() if former == threshold.judge), None)
    if name is None:
        return threshold
    old, new = if_loadable(lambda: base.judge(threshold.judge)), project.judge(name)
    renamed = _paired(list(old.criteria), list(new.criteria)) if old else {}
    return threshold.model_copy(
        update={"judge": name, "criterion": renamed.get(threshold.criterion, threshold.criterion)}
    )


def _new_outputs(threshold: ReleaseThreshold, old: Sequence[ReleaseThreshold], new: Sequence[ReleaseThreshold]) -> str:
    """Each release may name new files of outputs."""
    before, after = ([each.outputs for each in thresholds if _is_alike(each, threshold)] for thresholds in (old, new))
    return _paired(before, after).get(threshold.outputs, threshold.outputs)


def _paired(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    gone, added = (
        [name for name in dict.fromkeys(one) if name not in other] for one, other in ((before, after), (after, before))
    )
    return dict(zip(gone, added, strict=False))
