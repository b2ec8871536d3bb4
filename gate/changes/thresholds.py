"""What a change does to the release thresholds. Those that it loosens or removes apply until it is merged."""

from collections.abc import Sequence

from gate.calibration.report import Notice
from gate.cases.outputs import ReleaseOutputs, read_release_outputs
from gate.changes.base import if_loadable
from gate.changes.moves import former_names, likely_renames
from gate.changes.notices import warning
from gate.config.project import Project
from gate.config.schema import ReleaseThreshold
from gate.errors import InputError


def inherited_thresholds(
    project: Project, own: Sequence[ReleaseOutputs], base: Project
) -> tuple[list[ReleaseOutputs], list[Notice]]:
    """Returns the base's thresholds that none of the project's `own` is as strict as, and what to tell the reviewer."""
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
            earlier = read_release_outputs(project, threshold.model_copy(update=moved))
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
    """Returns a threshold of the base, with its judge and criterion as the change names them."""
    name = next((name for name, former in former_names(base, project).items() if former == threshold.judge), None)
    if name is None:
        return threshold
    old, new = if_loadable(lambda: base.judge(threshold.judge)), project.judge(name)
    renamed = likely_renames(old.criteria, new.criteria) if old else {}
    return threshold.model_copy(
        update={"judge": name, "criterion": renamed.get(threshold.criterion, threshold.criterion)}
    )


def _new_outputs(threshold: ReleaseThreshold, old: Sequence[ReleaseThreshold], new: Sequence[ReleaseThreshold]) -> str:
    """Returns the file that takes the place of a threshold's outputs, since each release may name a new one."""
    before = [each.outputs for each in old if _is_alike(each, threshold)]
    after = [each.outputs for each in new if _is_alike(each, threshold)]
    return likely_renames(before, after).get(threshold.outputs, threshold.outputs)
