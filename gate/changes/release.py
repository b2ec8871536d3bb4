"""Which release entries apply, and what each is compared with. A change cannot loosen its own entries."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from gate.calibration.report import Notice
from gate.cases.dataset import CalibrationSetup
from gate.cases.loading import load_setups
from gate.cases.release import ReleaseEntry, read_entry, require_ids, with_baseline
from gate.changes.base import Base, if_loadable, same_content, version
from gate.changes.labels import is_same_judge
from gate.changes.moves import config_in, former_names, likely_renames
from gate.changes.notices import note, warning
from gate.changes.review import Change, review_change
from gate.config.project import Project, open_project
from gate.config.schema import Generator, ReleaseThreshold
from gate.errors import InputError
from gate.files.tree import Tree, beside, holds_content


class Revisions(NamedTuple):
    """A change's trees, with paths from the repository's root: `config` is one. `ref` names the base in a command."""

    config: str
    head: Tree
    base: Tree
    ref: str
    tip: Tree | None = None


@dataclass(frozen=True)
class Release:
    """The entries to decide. `change` has their judges, what the reviewer must be told, and how much to quote."""

    project: Project
    entries: Sequence[ReleaseEntry]
    change: Change
    base: Project | None = None


def plan_release(project: Project, revisions: Revisions | None = None) -> Release:
    """Reads the outputs of each entry that applies. With `revisions`, those are the entries that the change touches."""
    if revisions:
        return _plan_for_change(project, revisions)
    if not project.config.release:
        raise _no_entries(project)
    entries = [_read(project, each) for each in project.config.release if each.has_a_limit]
    idle = tuple(note("nothing_to_compare", **_names(each)) for each in project.config.release if not each.has_a_limit)
    setups = load_setups(project, dict.fromkeys(entry.judge.name for entry in entries))
    return Release(project, entries, Change(setups, idle, project.config.samples))


def _no_entries(project: Project) -> InputError:
    return InputError(f"{project.source.path}: there is no `release` section. Add an entry for the outputs to measure.")


def _read(project: Project, threshold: ReleaseThreshold) -> ReleaseEntry:
    """Reads an entry's outputs, and the `baseline` if it names one."""
    entry = read_entry(project, threshold)
    if not threshold.baseline:
        return entry
    return with_baseline(entry, project, project.tree, project.path(threshold.baseline), threshold.baseline)


def _plan_for_change(project: Project, revisions: Revisions) -> Release:
    config, head, base, _, tip = revisions
    new = open_project(head, config)
    old = config_in(base, config, new)
    latest = config_in(tip, config, new) if tip else old
    if not any(each and each.config.release for each in (project, latest)):
        raise _no_entries(project)
    review = partial(review_change, config, head=head, base=base, tip=tip, others=project.others)
    reviewed = review()
    judges = {setup.judge.name for setup in reviewed.setups if _has_changed(setup, reviewed.bases[setup.judge.name])}

    entries, notices = [], []
    for threshold in project.config.release:
        # A looser limit alone must be free to merge, or none that the base misses could ever be lowered.
        is_known = old and any(_is_no_stricter(threshold, each) for each in old.config.release)
        if not is_known or _is_touched(threshold, project, old, judges):
            entry, told = _compared_with_base(project, _read(project, threshold), old, revisions)
            entries.append(entry)
            notices += told
    if latest:
        inherited, told = _inherited(project, entries, judges, old, latest, revisions)
        entries += inherited
        notices += told

    entries = [entry for entry in entries if entry.baseline or entry.threshold.has_a_limit]
    if not entries:
        return Release(project, (), Change((), (*notices, note("no_outputs_changed")), 0))
    change = review(always=[entry.judge.name for entry in entries])
    return Release(project, entries, replace(change, notices=(*change.notices, *notices)), old)


def _has_changed(setup: CalibrationSetup, base: Base) -> bool:
    """Tells whether a judge may give other verdicts. Its labels and its control cases are the other status's work."""
    if base.is_only_observed:
        return False
    if base.setup is None:  # Its labels are generated, or it is new.
        return base.judge is None or base.judge.fingerprint != setup.judge.fingerprint or bool(base.changed_around)
    return not is_same_judge(base, setup)


def _is_no_stricter(new: ReleaseThreshold, old: ReleaseThreshold) -> bool:
    """Tells whether two entries differ in their limits at most, and none of the new ones is stricter."""
    if new.model_copy(update={"min_pass_rate": old.min_pass_rate, "max_drop": old.max_drop}) != old:
        return False
    return (new.min_pass_rate or 0) <= (old.min_pass_rate or 0) and new.max_drop >= old.max_drop


def _is_touched(threshold: ReleaseThreshold, project: Project, old: Project | None, judges: Collection[str]) -> bool:
    """Tells whether the change edits an entry's judge, its outputs or its baseline."""
    if old is None or threshold.judge in judges:
        return True
    if threshold.baseline and version(old.tree, old.path(threshold.outputs)) is None:
        # The outputs are generated, so the baseline is all that shows whether they have changed.
        outputs, baseline = map(project.path, threshold.files)
        if same_content(project.tree, outputs, project.tree, baseline):
            return _is_edited(threshold.baseline, project, old)
        return True
    return any(_differs(file, project, old) for file in threshold.files)


def _differs(file: str, project: Project, old: Project) -> bool:
    return not same_content(project.tree, project.path(file), old.tree, old.path(file))


def _is_edited(file: str, project: Project, old: Project) -> bool:
    """Tells whether the base has this file in git, with other content."""
    return holds_content(old.tree, old.path(file)) and _differs(file, project, old)


def _compared_with_base(
    project: Project, entry: ReleaseEntry, old: Project | None, revisions: Revisions
) -> tuple[ReleaseEntry, list[Notice]]:
    """Gives an entry that names no baseline its own outputs at the base, or says why it cannot have them."""
    threshold, names = entry.threshold, _names(entry.threshold)
    if entry.baseline:
        return entry, []
    former = _former_entry(threshold, project, old) if old else None
    path, generator = beside(revisions.config, threshold.outputs), entry.outputs.generator
    if old and former:
        path = old.path(former.outputs)
        generator = former.generator or old.entry(former.judge).generator

    if same_content(revisions.base, path, project.tree, entry.outputs.path):
        return entry, []
    if not holds_content(revisions.base, path):
        if former is None and beside(revisions.config, threshold.outputs) in revisions.head.paths():
            return entry, [note("first_outputs", **names, outputs=threshold.outputs)]
        if threshold.min_pass_rate is None:
            raise InputError(
                f"{path}: the base does not have this file in git, so there is nothing to compare with. Have an "
                "earlier step generate or fetch the base's outputs too, and name them as `baseline`.",
                code="nothing_to_hold",
            )
        return entry, [warning("outputs_not_in_git", **names, outputs=threshold.outputs)]

    require_ids(entry.outputs)
    file = former.outputs if former else threshold.outputs
    try:
        return with_baseline(entry, project, revisions.base, path, file, revisions.ref, generator), []
    except InputError as error:
        # A broken base must never block the change that fixes it, but a sound one must not be escaped.
        was_sound = old and former and if_loadable(lambda: read_entry(old, former)) and error.code != "missing_id"
        if not was_sound:
            return entry, [warning("baseline_unusable", **names, error=str(error))]
        advice = "If the judge needs a new column, first merge outputs that have it."
        if error.code == "no_common_id":
            advice = "To replace all the inputs, remove the entry in one change and add it back in the next."
        raise InputError(f"At the base, {error} {advice}", code=error.code) from None


def _former_entry(threshold: ReleaseThreshold, project: Project, old: Project) -> ReleaseThreshold | None:
    """Returns the base's entry for the same judge, criterion and outputs, whatever they were called."""
    renamed = [_in_new_names(each, old, project) for each in old.config.release]
    for former, each in zip(old.config.release, renamed, strict=True):
        is_same = _is_alike(each, threshold) and _new_outputs(each, renamed, project) == threshold.outputs
        if is_same and former.judge in old.config.judges:
            return former
    return None


# The target branch's entries. Those that a change loosens or removes apply until it is merged.


def _inherited(
    project: Project,
    own: Sequence[ReleaseEntry],
    judges: Collection[str],
    old: Project | None,
    latest: Project,
    revisions: Revisions,
) -> tuple[list[ReleaseEntry], list[Notice]]:
    """Returns the target's entries that none of the project's `own` is as strict as, and what to tell the reviewer."""
    thresholds = [_in_new_names(threshold, latest, project) for threshold in latest.config.release]
    inherited, notices = [], []
    for threshold in thresholds:
        names = _names(threshold)
        has_other_baseline = bool(old and threshold.baseline and _is_edited(threshold.baseline, project, old))
        if threshold in project.config.release and not has_other_baseline:
            continue
        outputs = _new_outputs(threshold, thresholds, project)
        if outputs != threshold.outputs:
            notices.append(warning("threshold_moved", **names, old=threshold.outputs, new=outputs))
        elif not _is_touched(threshold, project, old, judges):
            is_kept = any(_is_no_stricter(threshold, each) for each in project.config.release)
            if old and threshold in old.config.release and not is_kept:
                notices.append(warning("threshold_loosened", **names))
            continue
        successors = [
            each for each in own if _is_alike(each.threshold, threshold) and each.threshold.outputs == outputs
        ]
        if successors:
            generator = _generator_now(threshold, successors[0], latest)
            threshold = threshold.model_copy(update={"outputs": outputs, "generator": generator})
        try:
            earlier = _as_at_base(project, threshold, old, revisions, has_other_baseline=has_other_baseline)
        except InputError as error:
            notices.append(warning("threshold_dropped", **names, error=str(error)))
            continue
        if not any(_is_as_strict(each, earlier) for each in successors):
            inherited.append(earlier)
            notices.append(warning("baseline_edited" if has_other_baseline else "threshold_loosened", **names))
    return inherited, notices


def _generator_now(threshold: ReleaseThreshold, successor: ReleaseEntry, latest: Project) -> Generator | None:
    """Returns the generator for an entry of the target. A change may name a new one, but may not stop saying who."""
    judge = latest.config.judges.get(threshold.judge)
    was = threshold.generator or (judge.generator if judge else None)
    if was and (was.column or "unknown" in successor.outputs.generators):
        return was
    return successor.threshold.generator


def _as_at_base(
    project: Project,
    threshold: ReleaseThreshold,
    old: Project | None,
    revisions: Revisions,
    *,
    has_other_baseline: bool,
) -> ReleaseEntry:
    """Reads the head's outputs under an entry of the target branch, with the baseline that the base had."""
    if not (old and threshold.baseline and has_other_baseline):
        return _compared_with_base(project, _read(project, threshold), old, revisions)[0]
    entry = read_entry(project, threshold)
    return with_baseline(entry, project, old.tree, old.path(threshold.baseline), threshold.baseline, revisions.ref)


def _is_as_strict(new: ReleaseEntry, old: ReleaseEntry) -> bool:
    if not new.passing <= old.passing or new.threshold.max_drop > old.threshold.max_drop:
        return False
    if new.outputs.generators != old.outputs.generators:
        return False
    if (new.threshold.min_pass_rate or 0) < (old.threshold.min_pass_rate or 0):
        return False
    if old.baseline is None:
        return True
    # A change is seen only where it crosses from a passing level to a failing one, so no other levels will do.
    return new.baseline is not None and new.baseline.version == old.baseline.version and new.passing == old.passing


def _names(threshold: ReleaseThreshold) -> dict[str, str]:
    return {"judge": threshold.judge, "criterion": threshold.criterion}


def _is_alike(one: ReleaseThreshold, other: ReleaseThreshold) -> bool:
    return _names(one) == _names(other)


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


def _new_outputs(threshold: ReleaseThreshold, old: Sequence[ReleaseThreshold], project: Project) -> str:
    """Returns the file that takes the place of a threshold's outputs, since each release may name a new one."""
    before = [each.outputs for each in old if _is_alike(each, threshold)]
    after = [each.outputs for each in project.config.release if _is_alike(each, threshold)]
    return likely_renames(before, after).get(threshold.outputs, threshold.outputs)
