"""What a run measures, read from its trees. Both jobs of a workflow for code judges read it here, so they agree."""

from dataclasses import replace

from gate.action.trees import Trees
from gate.changes.judge_files import if_loadable
from gate.changes.moves import find_config
from gate.changes.review import Change, review_change, whole_project
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.project import Project, open_project
from gate.errors import InputError


def change_in(trees: Trees, config: str) -> Change:
    if trees.base is None:
        return whole_project(project_in(trees, config))
    return review_change(config, head=trees.head, base=trees.base, tip=trees.tip)


def project_in(trees: Trees, config: str) -> Project:
    project = open_project(trees.head, config)
    if project is None:
        raise InputError(
            f"There is no config file {config} at this commit. The `config` input names it from the repository's root."
        )
    return project


def target_project(trees: Trees, config: str, project: Project) -> Project | None:
    """The target branch's config. A broken one must not block the change that fixes it."""
    tip = trees.tip
    path = find_config(tip, config, project) if tip else None
    return if_loadable(lambda: open_project(tip, path)) if tip and path else None


def is_code(judge: Judge | None) -> bool:
    return judge is not None and isinstance(judge.method, CodeMethod)


def code_part(change: Change) -> Change:
    """The change, with only those judges that are code, or were at the base."""
    were_code = {name for name, base in change.bases.items() if is_code(base.judge)}
    setups = tuple(setup for setup in change.setups if is_code(setup.judge) or setup.judge.name in were_code)
    return replace(change, setups=setups)
