"""What the target branch has done to the judges since a branch left it."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain

from gate.calibration.report import Notice
from gate.changes.base import differs, if_loadable, is_edited, load_base, references_of, requirements_in, version
from gate.changes.differences import actual_differences, changed_surroundings
from gate.changes.moves import Configs
from gate.changes.notices import failure, warning
from gate.config.policy import loosened
from gate.config.project import Project
from gate.config.prompts import split_reference
from gate.files.tree import Tree


def about_stale_branch(configs: Configs, head: Tree, base: Tree, measured: Mapping[str, str]) -> Iterator[Notice]:
    """Yields a notice for each judge that the target branch has changed, where that affects this branch.

    `measured` has the judges that this change calibrates: each one's name in the base, then in the change.
    """
    new, old, latest = configs.new, configs.old, configs.latest
    if latest is None:
        return
    for name, entry in latest.config.judges.items():
        own_name, references = measured.get(name, name), references_of(latest, name)
        is_reconfigured = bool(old and entry != old.config.judges.get(name))
        # What this branch's own judge reads is either measured, or reported as removed or no longer read.
        known = {*references_of(old, name), *references_of(new, own_name)}
        if is_reconfigured and name not in measured:
            known -= set(latest.data_files(name))  # The target's judge may read other columns of them.
        # A new file in a labels folder was added there, not moved from anywhere.
        folder = f"{latest.path(entry.cases.labels_folder)}/"
        known |= {each for each in references if each.startswith(folder) and version(head, each) is None}
        edits = (_edits_to(each, head, base, latest.tree, known) for each in references if each not in known)
        if unmeasured := list(dict.fromkeys(chain.from_iterable(edits))):
            yield failure("behind_judge_files", judge=name, files=unmeasured)
        if unmeasured or name not in measured:
            continue
        if lowered := old and new and _lowered_limits(name, own_name, new, old, latest):
            yield warning("behind_lower_limit", judge=own_name, limits=lowered)
        then_and_now = (*references_of(old, name), *references)
        is_touched = is_reconfigured or any(differs(each, base, latest.tree) for each in then_and_now)
        if old and not is_touched:  # A package that it imports may have changed.
            at_base, on_target = if_loadable(partial(old.code, name)), if_loadable(partial(latest.code, name))
            is_touched = bool(changed_surroundings(at_base, on_target))
        # The branch may hold the target's change already, as when it is stacked on one that was squashed.
        if is_touched and not _is_same(latest, name, old, name) and not _is_same(latest, name, new, own_name):
            yield failure("behind_judge_change", judge=own_name)


def without_stale_branch(notices: Iterable[Notice], judges: Collection[str]) -> tuple[Notice, ...]:
    """Takes out the notices that matter only if these judges are measured."""
    codes = ("behind_judge_change", "behind_lower_limit")
    return tuple(each for each in notices if not (each.code in codes and each.details["judge"] in judges))


def _is_same(latest: Project, name: str, other: Project | None, other_name: str) -> bool:
    """Tells whether another config has the target's judge, cases and labels, whatever their paths and limits."""
    if other is None or other_name not in other.config.judges:
        return False
    target, own = load_base(latest, name), load_base(other, other_name)
    if target.setup and own.setup:
        return not actual_differences(own.setup, target.setup)
    if not (target.judge and own.judge) or target.judge.fingerprint != own.judge.fingerprint:
        return False
    # The labels are generated, or in Git LFS.
    versions = [version(latest.tree, path) for path in latest.data_files(name)]
    return versions == [version(other.tree, path) for path in other.data_files(other_name)]


def _edits_to(reference: str, head: Tree, base: Tree, tip: Tree, known: Collection[str]) -> Iterator[str]:
    """Yields the branch's edits that a merge would put into this file of the target, even after a move."""
    if differs(reference, base, head) and differs(reference, tip, head):
        yield reference
    path, constant = split_reference(reference)
    if version(base, path) is None and version(tip, path) is not None:
        formers = (f"{each}:{constant}" if constant else each for each in _former_paths(path, base, tip, known))
        yield from (each for each in formers if each not in known and is_edited(each, base, head))


def _former_paths(path: str, base: Tree, tip: Tree, known: Collection[str]) -> list[str]:
    """Returns where the target may have moved a file from: by its content, else its name, else any that is gone.

    Among files that are alike, the judge's own come first.
    """
    gone = sorted(set(base.paths()) - set(tip.paths()))
    same_content = [each for each in gone if version(base, each) == version(tip, path)]
    same_name = [each for each in gone if posixpath.basename(each) == posixpath.basename(path)]
    own_files = {split_reference(each)[0] for each in known}
    return [each for each in (*same_content, *same_name) if each in own_files] or same_content or same_name or gone


def _lowered_limits(name: str, own_name: str, new: Project, old: Project, latest: Project) -> dict[str, object]:
    """Returns the target's value of each limit that it has loosened, and that the branch does not tighten."""
    own = requirements_in(new, own_name).policy
    before, now = requirements_in(old, name).policy, requirements_in(latest, name).policy
    return {key: getattr(now, key) for key in loosened(before, now) if key not in loosened(own, before)}
