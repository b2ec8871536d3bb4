"""What a judge was before a change. A base that is broken must never block the change that fixes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from gate.calibration.label_edits import LabelEdit, label_edits
from gate.cases.setup import CalibrationSetup, load_setup
from gate.config.judge import Judge
from gate.config.policy import Policy
from gate.config.project import Project
from gate.config.prompt_file import split_reference
from gate.config.requirements import Requirements
from gate.config.salvage import salvage_policy
from gate.errors import InputError
from gate.files.tree import Tree

_T = TypeVar("_T")


@dataclass(frozen=True)
class Base:
    """As much as could be loaded. `problem` says why a judge that existed is missing here.

    `exam` is None where the labels cannot be read, as when an earlier step generates them.
    """

    requirements: Requirements
    judge: Judge | None = None
    problem: str = ""
    setup: CalibrationSetup | None = None
    edits: tuple[LabelEdit, ...] = ()


def if_loadable(load: Callable[[], _T]) -> _T | None:
    try:
        return load()
    except InputError:
        return None


def load_base(old: Project, name: str | None, setup: CalibrationSetup) -> Base:
    """`name` is None for a judge that the change adds."""
    requirements = requirements_in(old, name)
    if name is None:
        return Base(requirements)
    try:
        judge = old.judge(name)
    except InputError as error:
        return Base(requirements, problem=f"It cannot be loaded: {error}")
    was = if_loadable(lambda: load_setup(old, name))
    return Base(requirements, judge, setup=was, edits=tuple(label_edits(was, setup)) if was else ())


def base_without_config(tree: Tree, path: str, setup: CalibrationSetup) -> Base:
    """A first config is held to the defaults. A broken one's limits hold if they can still be read."""
    if tree.version(path) is None:
        return Base(Requirements(Policy(), {}, {}))
    policy = salvage_policy(tree, path, setup.judge.name, setup.requirements.policy)
    return Base(Requirements(policy, {}, {}), problem="Its config cannot be loaded.")


def requirements_in(project: Project, name: str | None) -> Requirements:
    """A judge that the project lacks gets the file's policy."""
    if name is None or name not in project.config.judges:
        return Requirements(project.config.policy, {}, {})
    return if_loadable(lambda: project.requirements(project.judge(name))) or Requirements(project.policy(name), {}, {})


def former_names(old: Project, new: Project) -> dict[str, str]:
    """Each judge's name in the base. A new judge that takes over a removed one's files is that judge, renamed."""
    names = {name: name for name in new.config.judges if name in old.config.judges}
    removed = [name for name in old.config.judges if name not in names]
    for name in (name for name in new.config.judges if name not in old.config.judges):
        shared = {former: len(_traces(old, former) & _traces(new, name)) for former in removed}
        if any(shared.values()):
            names[name] = max(shared, key=shared.__getitem__)
    return names


def _traces(project: Project, name: str) -> set[str]:
    """A judge's paths and the versions of their content, so that a file is still known after an edit or a move."""
    references = [*project.prompts(name), project.path(project.entry(name).cases)]
    # Unrelated judges may keep their constants in one module.
    whole_files = [each for each in references if not split_reference(each)[1]]
    return {*references, *filter(None, (version(project.tree, path) for path in whole_files))}


def version(tree: Tree, path: str) -> str | None:
    """As `Tree.version`, for a path that may be one which the tree refuses."""
    try:
        return tree.version(path)
    except InputError:
        return "refused"
