"""What a judge was before a change, and the limits that it had."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.calibration.label_edits import LabelEdit
from gate.cases.setup import CalibrationSetup, load_setup
from gate.changes.judge_files import if_loadable
from gate.config.judge import Judge
from gate.config.policy import Policy
from gate.config.project import Project
from gate.config.requirements import Requirements
from gate.config.salvage import salvage_policy
from gate.errors import InputError
from gate.files.tree import Tree


@dataclass(frozen=True)
class Base:
    """As much of a judge's base as could be loaded. `problem` says why a judge that existed is missing here.

    `setup` is None where the labels cannot be read, as when an earlier step generates them.
    `columns` says where the cases file holds each column that the judge reads.
    """

    requirements: Requirements
    judge: Judge | None = None
    problem: str = ""
    setup: CalibrationSetup | None = None
    edits: tuple[LabelEdit, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    is_first_config: bool = False


def load_base(old: Project, name: str | None) -> Base:
    """`name` is None for a judge that the change adds."""
    requirements = requirements_in(old, name)
    if name is None:
        return Base(requirements)
    try:
        judge = old.judge(name)
    except InputError as error:
        return Base(requirements, problem=f"It cannot be loaded: {error}")
    columns = {column: old.layout(name).source(column) for column in (*judge.shown, *judge.verdict_columns)}
    return Base(requirements, judge, setup=if_loadable(lambda: load_setup(old, name)), columns=columns)


def base_without_config(tree: Tree, path: str | None, setup: CalibrationSetup) -> Base:
    """A first config, with no `path`, is held to the defaults, but may turn `ratchet` on.

    A broken one's limits hold if they can still be read.
    """
    if path is None:
        return Base(Requirements(Policy(ratchet=setup.requirements.policy.ratchet), {}, {}), is_first_config=True)
    policy = salvage_policy(tree, path, setup.judge.name, setup.requirements.policy)
    return Base(Requirements(policy, {}, {}), problem="Its config cannot be loaded.")


def requirements_in(project: Project, name: str | None) -> Requirements:
    """A judge that the project lacks gets the file's policy."""
    if name is None or name not in project.config.judges:
        return Requirements(project.config.policy, {}, {})
    return if_loadable(lambda: project.requirements(project.judge(name))) or Requirements(project.policy(name), {}, {})
