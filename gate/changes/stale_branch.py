"""What the target branch has done to the judges since a branch left it."""

import posixpath
from collections.abc import Collection, Iterator

from gate.calibration.report import Notice
from gate.changes.base import requirements_in
from gate.changes.judge_files import differs, is_edited, references_of, version
from gate.changes.moves import Configs
from gate.changes.notices import failure, warning
from gate.config.policy import loosened
from gate.config.project import Project
from gate.config.prompt_file import split_reference
from gate.files.tree import Tree


def about_stale_branch(configs: Configs, head: Tree, base: Tree, measured: Collection[str]) -> Iterator[Notice]:
    """`measured` names the judges that this change calibrates."""
    new, old, latest = configs.new, configs.old, configs.latest
    if latest is None:
        return
    for name, entry in latest.config.judges.items():
        # What this branch's own judge reads is either measured, or reported as removed or no longer read.
        known = {each for project in (old, new) for each in references_of(project, name)}
        references = [each for each in references_of(latest, name) if each not in known]
        unmeasured = [edited for each in references for edited in _edits_to(each, head, base, latest.tree, known)]
        if unmeasured:
            yield failure("behind_judge_files", judge=name, files=list(dict.fromkeys(unmeasured)))
        if unmeasured or name not in measured:
            continue
        if lowered := old and new and _lowered_limits(name, new, old, latest):
            yield warning("behind_lower_limit", judge=name, limits=lowered)
        if (old and entry != old.config.judges.get(name)) or any(
            differs(each, base, latest.tree) for each in references_of(latest, name)
        ):
            yield warning("behind_judge_change", judge=name)


def _edits_to(reference: str, head: Tree, base: Tree, tip: Tree, known: Collection[str]) -> Iterator[str]:
    """The branch's edits that a merge would put into this file of the target, under its present or former path."""
    if differs(reference, base, head) and differs(reference, tip, head):
        yield reference
    path, constant = split_reference(reference)
    if version(base, path) is None and version(tip, path) is not None:
        formers = (f"{each}:{constant}" if constant else each for each in _former_paths(path, base, tip, known))
        yield from (each for each in formers if each not in known and is_edited(each, base, head))


def _former_paths(path: str, base: Tree, tip: Tree, known: Collection[str]) -> list[str]:
    """Where the target may have moved a file from: those with its content, else its name, else any that is gone.

    Among files that are alike, the judge's own come first.
    """
    gone = sorted(set(base.paths()) - set(tip.paths()))
    same_content = [each for each in gone if version(base, each) == version(tip, path)]
    same_name = [each for each in gone if posixpath.basename(each) == posixpath.basename(path)]
    own_files = {split_reference(each)[0] for each in known}
    return [each for each in (*same_content, *same_name) if each in own_files] or same_content or same_name or gone


def _lowered_limits(name: str, new: Project, old: Project, latest: Project) -> dict[str, object]:
    """The target's present value of each limit that it has loosened, and that the branch does not tighten."""
    own, before, now = (requirements_in(project, name).policy for project in (new, old, latest))
    return {key: getattr(now, key) for key in loosened(before, now) if key not in loosened(own, before)}
