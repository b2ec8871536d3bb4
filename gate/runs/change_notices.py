"""What a reviewer must be told about a change to the gate itself."""

from collections.abc import Iterator, Mapping

from gate.calibration.report import Notice
from gate.errors import InputError
from gate.spec import limits
from gate.spec.policy import loosened
from gate.spec.project import Exam, Project
from gate.spec.prompt_file import read_prompt, split_reference
from gate.spec.text import listed, quoted
from gate.spec.tree import Tree

_AFTER_MERGE = "The stricter rule applies to this change; the new one applies after the merge."


def about_judge(exam: Exam, was: Exam) -> list[Notice]:
    name, old, new = quoted(exam.judge.name), was.rules, exam.rules
    looser = [
        f"loosens `{key}` from {_setting(value)} to {_setting(getattr(new.policy, key))}"
        for key, value in loosened(old.policy, new.policy).items()
    ]
    for (probe, criterion), limit in old.probes.items():
        if criterion in new.weightings and new.probes.get((probe, criterion), float("inf")) > limit:
            looser.append(f"loosens or removes the `{probe}` probe")
    for criterion, weightings in new.weightings.items():
        if weightings != old.weightings.get(criterion, weightings):
            looser.append(f"gates {quoted(criterion)} on {min(weightings)} kappa")
    messages = [f"For {name}, this change {' and '.join(dict.fromkeys(looser))}. {_AFTER_MERGE}"] if looser else []
    if gone := [criterion for criterion in was.labels if criterion not in exam.labels]:
        messages.append(f"This change removes {listed(gone)} from {name}. After the merge that is no longer measured.")
    if dropped := sorted(was.generators - exam.generators - {"unknown"}):
        messages.append(f"{name} no longer names {listed(dropped, 5)} as a generator. Check who wrote its answers.")
    if any(
        _quotes(was, criterion) and not _quotes(exam, criterion) for criterion in was.labels if criterion not in gone
    ):
        messages.append(f"This change stops checking the quotes of {name}.")
    return [Notice(result="warn", message=message) for message in messages]


def _setting(value: object) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _quotes(exam: Exam, criterion: str) -> bool:
    return exam.judge.criteria[criterion].reading.evidence is not None


def about_project(old: Project | None, new: Project | None, head: Tree, successors: Mapping[str, str]) -> list[Notice]:
    """`successors` gives each head judge's name in the base."""
    if old is None:
        return list(_about_first_config(new)) if new else []
    notices = []
    if new is None:
        notices.append(_warn(f"This change removes {quoted(old.source.path)}. After the merge no judge is measured."))
    for name in old.config.judges:
        heirs = [heir for heir, former in successors.items() if former == name]
        kept = {reference for heir in heirs if new for reference in _references(new, heir)}
        edited = [each for each in _references(old, name) if each not in kept and _is_edited(each, old.tree, head)]
        if heirs and edited:
            message = f"This change edits {listed(edited)}, which {quoted(name)} no longer reads. "
            notices.append(_warn(message + "Check that production uses the prompt that was measured."))
        elif edited:
            message = f"This change removes the judge {quoted(name)} and also edits {listed(edited)}, unmeasured. "
            notices.append(Notice(result="fail", message=message + "Keep the judge, or leave that file as it was."))
        elif not heirs:
            notices.append(_warn(f"This change removes the judge {quoted(name)}. It will no longer be measured."))
        elif name not in heirs:
            notices.append(_warn(f"This change renames {quoted(name)} to {listed(heirs)}, under the same limits."))
    return notices


def _about_first_config(new: Project) -> Iterator[Notice]:
    for name in new.config.judges:
        policy = new.policy(name)
        if keys := loosened(type(policy)(), policy):
            message = f"The base has no usable config, and {quoted(name)} loosens the default {listed(keys)}. "
            yield _warn(message + _AFTER_MERGE)


def about_stale_branch(tip: Project, new: Project | None, head: Tree, base: Tree) -> Iterator[Notice]:
    """The target branch may have gained or changed a judge since this branch left it."""
    for name in tip.config.judges:
        touched = [path for path in tip.files(name) if _version(head, path) != _version(base, path)]
        known = new.files(name) if new and name in new.config.judges else []
        unmeasured = [
            path for path in touched if path not in known and _version(head, path) != _version(tip.tree, path)
        ]
        # A judge that the base had too is one that this change removes or re-points, and is reported as that.
        if unmeasured and _version(tip.tree, tip.source.path) != _version(base, tip.source.path):
            message = f"This change edits {listed(unmeasured)}, which {quoted(name)} reads on the target branch. "
            yield Notice(result="fail", message=message + "Update the branch, so that it is measured.")
        elif touched and any(_version(tip.tree, path) != _version(base, path) for path in tip.files(name)):
            yield _warn(f"{quoted(name)} has also changed on the target branch. Update the branch to measure both.")


def _warn(message: str) -> Notice:
    return Notice(result="warn", message=message)


def _references(project: Project, name: str) -> list[str]:
    entry = project.entry(name)
    return [project.path(reference) for reference in (entry.system, entry.rubric, entry.prompt) if reference]


def _version(tree: Tree, path: str) -> str | None:
    try:
        return tree.version(path)
    except InputError:
        return "unreadable"


def _is_edited(reference: str, base: Tree, head: Tree) -> bool:
    """Deleting a prompt is not editing it, and neither is editing the code around a constant."""
    path, constant = split_reference(reference)
    if _version(head, path) in (None, _version(base, path)):
        return False
    try:
        if constant and constant.encode() not in (head.read(path, limits.PROMPT_FILE_BYTES) or b""):
            return False
        return read_prompt(head, reference, "") != read_prompt(base, reference, "")
    except InputError:
        return True
