"""The base's release bars that a change would loosen or remove, and so must still meet."""

from collections.abc import Sequence

from gate.calibration.report import Notice
from gate.cases.release_candidate import Candidate, read_candidate
from gate.changes.base import former_names, if_loadable
from gate.config.project import Project
from gate.config.schema import ReleaseThreshold
from gate.errors import InputError
from gate.text import quoted


def inherited_thresholds(
    project: Project, own: Sequence[Candidate], base: Project
) -> tuple[list[Candidate], list[Notice]]:
    bars = [_in_new_names(bar, base, project) for bar in base.config.release]
    inherited, messages = [], []
    for bar in bars:
        name = f"the bar on {quoted(bar.judge)}, {quoted(bar.criterion)}"
        outputs = _new_outputs(bar, bars, project.config.release)
        if outputs != bar.outputs:
            messages.append(f"This change moves {name} from {quoted(bar.outputs)} to {quoted(outputs)}.")
        heirs = [each for each in own if _is_alike(each.bar, bar) and each.bar.outputs == outputs]
        moved = {"outputs": outputs, "generator": heirs[0].bar.generator} if heirs else {}
        try:
            earlier = read_candidate(project, bar.model_copy(update=moved))
        except InputError as error:
            messages.append(f"This change drops {name}, which cannot be applied: {error}")
            continue
        if not any(each.passing <= earlier.passing and each.bar.min_pass_rate >= bar.min_pass_rate for each in heirs):
            inherited.append(earlier)
            messages.append(f"This change loosens or removes {name}. The base's bar applies until it is merged.")
    return inherited, [Notice(result="warn", message=message) for message in messages]


def _is_alike(one: ReleaseThreshold, other: ReleaseThreshold) -> bool:
    return (one.judge, one.criterion) == (other.judge, other.criterion)


def _in_new_names(bar: ReleaseThreshold, base: Project, project: Project) -> ReleaseThreshold:
    """Criteria that the change removes are paired, in order, with those that it adds."""
    name = next((name for name, former in former_names(base, project).items() if former == bar.judge), None)
    if name is None:
        return bar
    old, new = if_loadable(lambda: base.judge(bar.judge)), project.judge(name)
    renamed = _paired(list(old.criteria), list(new.criteria)) if old else {}
    return bar.model_copy(update={"judge": name, "criterion": renamed.get(bar.criterion, bar.criterion)})


def _new_outputs(bar: ReleaseThreshold, old: Sequence[ReleaseThreshold], new: Sequence[ReleaseThreshold]) -> str:
    """Each release may name new files of outputs."""
    before, after = ([each.outputs for each in bars if _is_alike(each, bar)] for bars in (old, new))
    return _paired(before, after).get(bar.outputs, bar.outputs)


def _paired(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    gone, added = (
        [name for name in dict.fromkeys(one) if name not in other] for one, other in ((before, after), (after, before))
    )
    return dict(zip(gone, added, strict=False))
