"""Which judges a change touches, and the rules that they are held to. A change cannot weaken its own gate."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from gate.calibration.label_edits import LabelEdit, label_edits
from gate.calibration.report import Notice
from gate.errors import InputError
from gate.runs import change_notices
from gate.runs.choosing import chosen_judges
from gate.spec.judge import Judge
from gate.spec.policy import Policy, loosened
from gate.spec.project import Exam, Project, Rules, open_project
from gate.spec.tree import Tree

_T = TypeVar("_T")
_DEFAULT_RULES = Rules(Policy(), {}, {})


@dataclass(frozen=True)
class Base:
    """A judge as it was before the change. `problem` says why it could not be loaded."""

    judge: Judge | None
    problem: str = ""
    edits: tuple[LabelEdit, ...] = ()


@dataclass(frozen=True)
class Change:
    """The judges to calibrate, what the reviewer must be told, and how many cases a comment may quote."""

    exams: tuple[Exam, ...]
    notices: tuple[Notice, ...]
    samples: int
    bases: Mapping[str, Base] = field(default_factory=dict)


def whole_project(project: Project, only: Collection[str] = ()) -> Change:
    return Change(tuple(map(project.exam, chosen_judges(project, only))), (), project.config.samples)


def review_change(
    config_path: str, *, head: Tree, base: Tree, tip: Tree | None = None, always: Collection[str] = ()
) -> Change:
    """`base` is the merge base, and `tip` the target branch as it is now.

    With `always`, exactly those judges are calibrated, whether they changed or not.
    """
    new = open_project(head, config_path)
    old = _if_loadable(lambda: open_project(base, config_path))
    latest = _if_loadable(lambda: open_project(tip, config_path)) if tip and tip is not base else None
    if not (new or latest or base.version(config_path)):
        raise InputError(f"There is no config file {config_path}. Add one with `kappa-gate init`, or set `config`.")
    exams, bases, notices = [], {}, []
    successors = _successors(old, new)
    for name in dict.fromkeys(always or (new.config.judges if new else ())):
        assert new, "only a config has judges"
        former = successors.get(name)
        if not always and old and former == name and _is_untouched(name, old, new):
            continue
        exam = new.exam(name)
        before, was = _load_base(old, former, exam)
        notices += change_notices.about_judge(exam, was) if was else []
        if not always and was and former == name and _same_result(was, exam):
            continue
        exams.append(_held_to(exam, was, [(old, former), *([(latest, name)] if _has(latest, name) else [])]))
        if before:
            bases[name] = before
    notices += change_notices.about_project(old, new, head, successors)
    notices += change_notices.about_stale_branch(latest, new, head, base) if latest else []
    samples = min((project.config.samples for project in (new, old, latest) if project), default=0)
    return Change(tuple(exams), tuple(dict.fromkeys(notices)), samples, bases)


def _if_loadable(load: Callable[[], _T]) -> _T | None:
    """A broken base must never block the change that mends it."""
    try:
        return load()
    except InputError:
        return None


def _has(project: Project | None, name: str) -> bool:
    return project is not None and name in project.config.judges


def _successors(old: Project | None, new: Project | None) -> dict[str, str]:
    """Each judge's name in the base. A new judge that takes over a removed one's files is that judge, renamed."""
    if not (old and new):
        return {}
    names = {name: name for name in new.config.judges if _has(old, name)}
    removed = [name for name in old.config.judges if name not in names]
    for name in (name for name in new.config.judges if not _has(old, name)):
        shared = {former: len(set(old.files(former)) & set(new.files(name))) for former in removed}
        if any(shared.values()):
            names[name] = max(shared, key=shared.__getitem__)
    return names


def _is_untouched(name: str, old: Project, new: Project) -> bool:
    """Decided from blob ids where it can be, and never from the cases, which may be large."""
    if old.entry(name) != new.entry(name) or old.policy(name) != new.policy(name):
        return False
    edited = {path for path in new.files(name) if new.tree.version(path) != _old_version(old, path)}
    if not edited or new.path(new.entry(name).cases) in edited:
        return not edited
    before, after = _if_loadable(lambda: old.judge(name)), new.judge(name)
    return before is not None and (before.fingerprint, old.rules(before)) == (after.fingerprint, new.rules(after))


def _old_version(old: Project, path: str) -> str | None:
    return _if_loadable(lambda: old.tree.version(path))


def _load_base(old: Project | None, name: str | None, exam: Exam) -> tuple[Base | None, Exam | None]:
    if old is None or name is None:
        return None, None
    try:
        judge = old.judge(name)
    except InputError as error:
        return Base(None, f"It cannot be loaded: {error}"), None
    was = _if_loadable(lambda: old.exam(name))
    return Base(was.judge if was else judge, edits=tuple(label_edits(was, exam)) if was else ()), was


def _same_result(was: Exam, exam: Exam) -> bool:
    """Whether the judge, its labels and its generators are as they were, under rules that are no harder."""

    def measured(each: Exam) -> object:
        labels = {name: {(one.case.key, one.label) for one in group.cases} for name, group in each.labels.items()}
        return each.judge.fingerprint, each.generators, labels

    hardest = was.rules.at_least(exam.rules)
    tightened = loosened(exam.rules.policy, was.rules.policy).keys() - {"max_calls"}
    return (
        measured(was) == measured(exam)
        and not tightened
        and (hardest.probes, hardest.weightings) == (was.rules.probes, was.rules.weightings)
    )


def _held_to(exam: Exam, was: Exam | None, earlier: list[tuple[Project | None, str | None]]) -> Exam:
    for project, name in earlier:
        exam = exam.under(_rules_in(project, name))
    if was and was.judge.model != exam.judge.model and _keys(was) & _keys(exam):
        # Otherwise one change could make the generator the judge, and rename the generator to hide it.
        exam = replace(exam, generators=exam.generators | (was.generators - {"unknown"}))
    return exam


def _keys(exam: Exam) -> set[str]:
    return {each.case.key for labels in exam.labels.values() for each in labels.cases}


def _rules_in(project: Project | None, name: str | None) -> Rules:
    if project is None:
        return _DEFAULT_RULES
    if name is None:
        return Rules(project.config.policy, {}, {})
    return _if_loadable(lambda: project.rules(project.judge(name))) or Rules(project.policy(name), {}, {})
