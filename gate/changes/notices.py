"""What a reviewer must be told about a change to the gate itself."""

import re
from collections.abc import Collection, Iterator, Mapping

from gate.calibration.report import Notice
from gate.cases.setup import CalibrationSetup
from gate.changes.base import Base, version
from gate.config.judge import Judge
from gate.config.policy import loosened
from gate.config.project import Project
from gate.config.prompt_file import read_prompt, split_reference
from gate.config.requirements import Requirements
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree
from gate.text import listed, quoted

BROKEN_BASE = Notice(
    result="warn",
    message="The base's config cannot be loaded, so this change may loosen rules unseen. Compare the two files.",
)


def about_judge(setup: CalibrationSetup, before: Base, *, only_rules: bool) -> list[Notice]:
    name, messages = quoted(setup.judge.name), []
    if looser := dict.fromkeys(_loosenings(before.requirements, setup.requirements)):
        who = name if before.judge or before.problem else f"the new judge {name}"
        when = (
            "The judge is the same, and is held to that after the merge."
            if only_rules
            else "The stricter rule applies to this change; the new one applies after the merge."
        )
        messages.append(f"For {who}, this change {' and '.join(looser)}. {when}")
    if before.judge:
        if gone := [criterion for criterion in before.judge.criteria if criterion not in setup.judge.criteria]:
            messages.append(f"This change removes {listed(gone)} from {name}, so it will no longer be measured.")
        if _quoting(before.judge) - _quoting(setup.judge) - set(gone):
            messages.append(f"This change stops checking the quotes of {name}.")
    if dropped := before.setup and sorted(before.setup.generators - setup.generators - {"unknown"}):
        messages.append(f"{name} no longer names {listed(dropped, 5)} as a generator. Check who wrote its answers.")
    return list(map(_warn, messages))


def _loosenings(old: Requirements, new: Requirements) -> Iterator[str]:
    for key, value in loosened(old.policy, new.policy).items():
        yield f"loosens `{key}` from {_setting(value)} to {_setting(getattr(new.policy, key))}"
    for (probe, criterion), limit in new.at_least(old).probes.items():
        if new.probes.get((probe, criterion)) != limit:
            yield f"loosens or removes the `{probe}` probe"
    for criterion, weightings in new.weightings.items():
        if weightings != old.weightings.get(criterion, weightings):
            yield f"gates {quoted(criterion)} on {min(weightings)} kappa"


def _setting(value: object) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _quoting(judge: Judge) -> set[str]:
    return {name for name, criterion in judge.criteria.items() if criterion.reading.evidence}


def about_project(old: Project, new: Project | None, head: Tree, formers: Mapping[str, str]) -> Iterator[Notice]:
    """`formers` gives each head judge's name in the base."""
    if new is None:
        yield _warn(
            f"This change removes {quoted(old.source.path)}. Remove the workflow and the required status too, "
            "or later pull requests will end in an error. To pause the gate, keep the file with `judges: {}`."
        )
    for name in old.config.judges:
        heirs = [heir for heir, former in formers.items() if former == name]
        kept = {reference for heir in heirs if new for reference in new.prompts(heir)}
        edited = [each for each in old.prompts(name) if each not in kept and _is_edited(each, old.tree, head)]
        if edited and name in heirs:
            message = f"This change edits {listed(edited)}, which {quoted(name)} no longer reads. "
            yield _warn(message + "Check that production uses the prompt that was measured.")
        elif edited:
            message = f"This change removes the judge {quoted(name)} and also edits {listed(edited)}, unmeasured. "
            yield Notice(result="fail", message=message + "Keep the judge, or leave that file as it was.")
        elif not heirs:
            yield _warn(f"This change removes the judge {quoted(name)}. It will no longer be measured.")
        elif name not in heirs:
            yield _warn(f"This change renames {quoted(name)} to {listed(heirs)}, under the same limits.")


def about_stale_branch(
    tip: Project, old: Project | None, new: Project | None, head: Tree, base: Tree, measured: Collection[str]
) -> Iterator[Notice]:
    """The target branch may have gained or changed a judge since this branch left it."""
    for name, entry in tip.config.judges.items():
        # What the base's judge read too is either measured, or reported as removed or no longer read.
        known = {each for project in (old, new) for each in _inputs(project, name)}
        unmeasured = [
            each
            for each in _inputs(tip, name)
            if each not in known and _differs(each, base, head) and _differs(each, tip.tree, head)
        ]
        if unmeasured:
            message = f"This change edits {listed(unmeasured)}, which {quoted(name)} reads on the target branch. "
            yield Notice(result="fail", message=message + "Update the branch, so that it is measured.")
        elif name in measured and (
            (old and entry != old.config.judges.get(name))
            or any(_differs(each, base, tip.tree) for each in _inputs(tip, name))
        ):
            yield _warn(f"{quoted(name)} has also changed on the target branch. Update the branch to measure both.")


def _warn(message: str) -> Notice:
    return Notice(result="warn", message=message)


def _inputs(project: Project | None, name: str) -> list[str]:
    if project is None or name not in project.config.judges:
        return []
    return [*project.prompts(name), project.path(project.entry(name).cases)]


def _differs(reference: str, one: Tree, other: Tree) -> bool:
    """The code around a constant does not count."""
    path, constant = split_reference(reference)
    if version(one, path) == version(other, path):
        return False
    try:
        return not constant or read_prompt(one, reference, "") != read_prompt(other, reference, "")
    except InputError:
        return any(_mentions(tree, path, constant or "") for tree in (one, other))


def _is_edited(reference: str, base: Tree, head: Tree) -> bool:
    """Deleting a prompt is not editing it."""
    path, constant = split_reference(reference)
    if version(head, path) is None or not _differs(reference, base, head):
        return False
    return not constant or _mentions(head, path, constant)


def _mentions(tree: Tree, path: str, constant: str) -> bool:
    try:
        return bool(
            re.search(rb"\b%b\b" % re.escape(constant.encode()), tree.read(path, limits.PROMPT_FILE_BYTES) or b"")
        )
    except InputError:
        return True
