"""What a judge was before a change: its files, its limits and its holdout."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.cases.holdout import Holdout, holdout_of, holdouts_on
from gate.cases.labels import Labelled
from gate.cases.loading import load_setup
from gate.config.code_judge import content_digest
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.policy import Policy, salvage_policy
from gate.config.project import Project, Requirements
from gate.config.prompts import read_prompt, split_reference
from gate.config.scale import Scale, normalise_level
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree
from gate.judges.verdict import Verdict

_T = TypeVar("_T")


def if_loadable(load: Callable[[], _T]) -> _T | None:
    """Returns what `load` gives, or None for bad input. A broken base must never block the change that fixes it."""
    try:
        return load()
    except InputError:
        return None


def prompts_of(project: Project, name: str) -> list[str]:
    """Returns the judge's prompts and code, or none where they cannot be listed."""
    return if_loadable(lambda: project.prompts(name)) or []


def references_of(project: Project | None, name: str) -> list[str]:
    """Returns the judge's prompts, code, cases and labels, or none where the project has no such judge."""
    if project is None or name not in project.config.judges:
        return []
    return [*prompts_of(project, name), *project.data_files(name)]


def version(tree: Tree, path: str) -> str | None:
    """Returns a file's version, or `refused` for a path that the tree refuses."""
    try:
        return tree.version(path)
    except InputError:
        return "refused"


def same_content(one: Tree, path: str, other: Tree, other_path: str) -> bool:
    """Tells whether two files exist and are alike. Either may be in Git LFS, or have other line ends."""
    try:
        versions = one.version(path), other.version(other_path)
        if None in versions:
            return False
        if versions[0] == versions[1]:
            return True
        ours, theirs = one.read(path, limits.DATA_FILE_BYTES), other.read(other_path, limits.DATA_FILE_BYTES)
    except InputError:  # It is in a submodule, for one.
        return False
    return content_digest(ours or b"") == content_digest(theirs or b"")


def differs(reference: str, one: Tree, other: Tree) -> bool:
    """Tells whether the file, or the constant, differs. The code around a constant does not count."""
    path, constant = split_reference(reference)
    if version(one, path) == version(other, path):
        return False
    try:
        return not constant or read_prompt(one, reference, "") != read_prompt(other, reference, "")
    except InputError:
        return any(_mentions(tree, path, constant or "") for tree in (one, other))


def is_edited(reference: str, base: Tree, head: Tree) -> bool:
    """Tells whether the head still has this file or constant, with other content."""
    path, constant = split_reference(reference)
    if version(head, path) is None or not differs(reference, base, head):
        return False
    return not constant or _mentions(head, path, constant)


def _mentions(tree: Tree, path: str, constant: str) -> bool:
    try:
        code = tree.read(path, limits.PROMPT_FILE_BYTES) or b""
    except InputError:
        return True
    return bool(re.search(rb"\b%b\b" % re.escape(constant.encode()), code))


@dataclass(frozen=True, slots=True)
class LabelEdit:
    """A label of the base that the change removes, or else alters.

    `levels` has the old label, or the votes in a dispute. `criterion` is the base's name for its criterion,
    and `new_name` the head's. `now` is the head's case, if it still has it.
    """

    criterion: str
    new_name: str
    case: Case
    levels: tuple[str, ...]
    now: Case | None
    is_checked: bool

    @property
    def removed(self) -> bool:
        return self.now is None

    def criterion_of(self, judge: Judge) -> Criterion:
        return judge.criteria.get(self.criterion) or judge.criteria[self.new_name]

    def was_missed(self, verdict: Verdict, scale: Scale) -> bool:
        """Tells whether the verdict was not wholly right, as none is on a disputed case."""
        said = verdict.mark and normalise_level(scale.levels[verdict.mark.level])
        return any(said != normalise_level(level) for level in self.levels)


@dataclass(frozen=True, slots=True)
class BaseCase:
    """A labelled case of the base, and that case as the head's judge reads it. It is None if the head cannot.

    `criterion` is the base's name for what the label is about.
    """

    criterion: str
    labelled: Labelled
    for_head: Case | None


@dataclass(frozen=True)
class Base:
    """As much of a judge's base as could be loaded. `problem` says why a judge that existed is missing here.

    `setup` is None where the labels cannot be read, as when an earlier step generates them.
    `is_unchanged` marks a judge that is measured only because it was asked for.
    For a code judge, `changed_around` has the head's version of each neighbour or dependency file that differs, and
    `packages` says which packages those change. If nothing else has changed, the judge `is_only_observed`.
    `columns` says where the cases file holds each column that the judge reads.
    `cases` has the base's own, by criterion, where the change edits both the judge and its labels.
    """

    requirements: Requirements
    judge: Judge | None = None
    problem: str = ""
    setup: CalibrationSetup | None = None
    edits: tuple[LabelEdit, ...] = ()
    cases: Mapping[str, Sequence[BaseCase]] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    is_first_config: bool = False
    is_unchanged: bool = False
    is_only_observed: bool = False
    changed_around: Mapping[str, str | None] = field(default_factory=dict)
    packages: Literal["none", "others", "imported"] = "none"


def load_base(old: Project, name: str | None) -> Base:
    """Loads as much of a judge's base as it can. `name` is None for a judge that the change adds."""
    requirements = requirements_in(old, name)
    if name is None:
        return Base(requirements)
    try:
        judge = old.judge(name)
    except InputError as error:
        return Base(requirements, problem=f"It cannot be loaded: {error}")
    setup = if_loadable(lambda: load_setup(old, name, needs_labels=False))
    return Base(requirements, judge, setup=setup, columns=columns_of(old, judge))


def columns_of(project: Project, judge: Judge) -> dict[str, str]:
    """Returns where the cases file holds each column that the judge reads."""
    return {column: project.layout(judge.name).source(column) for column in (*judge.shown, *judge.verdict_columns)}


def base_without_config(tree: Tree, path: str | None, setup: CalibrationSetup) -> Base:
    """Returns the base of a judge whose config was missing or broken.

    A first config, with no `path`, is held to the defaults, but may turn `ratchet` on.
    A broken one's limits hold if they can still be read.
    """
    if path is None:
        return Base(Requirements(Policy(ratchet=setup.requirements.policy.ratchet), {}, {}), is_first_config=True)
    policy = salvage_policy(tree, path, setup.judge.name, setup.requirements.policy)
    return Base(Requirements(policy, {}, {}), problem="Its config cannot be loaded.")


def requirements_in(project: Project, name: str | None) -> Requirements:
    """Returns what a project holds a judge to. One that it lacks gets the file's policy."""
    if name is None or name not in project.config.judges:
        return Requirements(project.config.policy, {}, {})
    return if_loadable(lambda: project.requirements(project.judge(name))) or Requirements(project.policy(name), {}, {})


def holdout_in(project: Project | None, name: str | None) -> Holdout | None:
    """Returns a judge's holdout, or None where the project has no such judge."""
    if project is None or name is None or name not in project.config.judges:
        return None
    return if_loadable(lambda: holdout_of(project, name))


def holdouts_beside(project: Project | None, name: str, cases_file: str) -> set[Holdout]:
    """Returns the holdouts that a project has on a cases file, and on the one that it gives this judge."""
    if project is None:
        return set()
    own = project.path(project.entry(name).cases) if name in project.config.judges else cases_file
    return if_loadable(lambda: holdouts_on(project, cases_file) | holdouts_on(project, own)) or set()
