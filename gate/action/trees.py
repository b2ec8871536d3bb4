"""The files of the commit under test and of those that it is compared with, and the change that they hold.

Both jobs of a workflow for code judges read the change here, so they agree on it.
"""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gate.action.events import TargetCommit, checks_out_commit
from gate.action.inputs import Inputs, Runner
from gate.action.private import PrivateFiles, private_files
from gate.changes.base import if_loadable
from gate.changes.moves import config_in, open_configs
from gate.changes.release import Release, Revisions, plan_release
from gate.changes.review import Change, review_change, whole_project
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.project import Project, open_project
from gate.errors import InputError
from gate.files.tree import FolderTree, Repository, Tree
from gate.github.client import Client
from gate.github.tree import GitHubTree, Objects, find_ancestry, first_parent


@dataclass(frozen=True)
class Trees:
    """The head, the merge base and the target branch's tip. `committed` is all that a checkout may hold."""

    head: Tree
    base: GitHubTree | None
    tip: Tree | None
    committed: tuple[GitHubTree, ...]
    private: PrivateFiles


@dataclass(frozen=True)
class _WorkspaceTree:
    """A commit that is checked out in the workspace.

    It reads from `files`, and lists what `commit` holds. So it needs no git, and every job sees the same list.
    """

    files: Tree
    commit: Tree
    checkout: Path

    def read(self, path: str, most_bytes: int) -> bytes | None:
        return self.files.read(path, most_bytes)

    def version(self, path: str) -> str | None:
        return self.files.version(path)

    def paths(self) -> Collection[str]:
        return self.commit.paths()

    def names_in(self, folder: str) -> Collection[str]:
        return self.files.names_in(folder)

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        return self, posixpath.normpath(path)


def open_trees(
    client: Client, target: TargetCommit, inputs: Inputs, runner: Runner, *, run_code: bool = False
) -> Trees:
    """Opens the commit under test, through the API or in the workspace, and those that it is compared with.

    With `run_code`, the head's code runs in the workspace, and the base's in a copy beside it.
    """
    objects = Objects(client)
    head = GitHubTree(objects, target.commit)
    started_on = GitHubTree(objects, runner.event.sha)
    files: Tree = _WorkspaceTree(head, head, runner.workspace) if run_code else head
    holds_merge = False
    if inputs.from_workspace and checks_out_commit(runner.event):
        folder = _workspace(runner, inputs.config, head)
        holds_merge = target.pull is not None and _holds_test_merge(runner, target)
        files = _WorkspaceTree(folder, started_on if holds_merge else head, runner.workspace)
    if target.base_branch is None:
        return _with_private_files(Trees(files, None, None, (head,), PrivateFiles(files)), inputs)
    base_commit, tip_commit = find_ancestry(client, target.base_branch, target.commit)
    if holds_merge:  # The test merge commit holds the target's newer changes too.
        base_commit = first_parent(client, runner.event.sha)
    base, tip = GitHubTree(objects, base_commit), GitHubTree(objects, tip_commit)
    if run_code:
        base.checkout = tip.checkout = runner.workspace
    if not checks_out_commit(runner.event):
        _require_committed_files(open_configs(inputs.config, head, base, tip).new)
    return _with_private_files(Trees(files, base, tip, (head, started_on), PrivateFiles(files)), inputs)


def _with_private_files(trees: Trees, inputs: Inputs) -> Trees:
    if not inputs.from_workspace:
        return trees
    head = if_loadable(lambda: open_project(trees.head, inputs.config))
    projects = [head]
    if trees.tip:
        projects.append(if_loadable(partial(config_in, trees.tip, inputs.config, head)))
    paths = private_files(projects, trees.committed, release=inputs.release)
    return replace(trees, private=PrivateFiles(trees.head, paths))


def change_in(trees: Trees, config: str) -> Change:
    """Returns the judges to measure: those that differ from the base, or all where there is no base."""
    with trees.private.hidden_in_errors():
        if trees.base is None:
            change = whole_project(_project_in(trees, config))
        else:
            change = review_change(config, head=trees.head, base=trees.base, tip=trees.tip)
    return replace(change, samples=0) if trees.private.paths else change


def release_in(trees: Trees, config: str) -> Release:
    """Returns the release entries to decide: those that the change touches, or all where there is no base."""
    revisions = None
    if trees.base:
        revisions = Revisions(config, trees.head, trees.base, trees.base.commit, trees.tip)
    with trees.private.hidden_in_errors():
        release = plan_release(_project_in(trees, config), revisions)
    return replace(release, change=replace(release.change, samples=0)) if trees.private.paths else release


def code_part(change: Change) -> Change:
    """Returns the change, with only those judges that are code, or were at the base."""
    were_code = {name for name, base in change.bases.items() if is_code(base.judge)}
    setups = tuple(setup for setup in change.setups if is_code(setup.judge) or setup.judge.name in were_code)
    return replace(change, setups=setups)


def is_code(judge: Judge | None) -> bool:
    return judge is not None and isinstance(judge.method, CodeMethod)


def checked_out_ref(runner: Runner) -> str:
    """Returns what the workspace holds: a commit, or `ref: ` and a branch. It is empty outside a git checkout."""
    file = runner.workspace / ".git" / "HEAD"
    return file.read_text("utf-8", errors="replace").strip() if file.is_file() else ""


def _project_in(trees: Trees, config: str) -> Project:
    """Returns the head's config, which must exist."""
    project = open_project(trees.head, config)
    if project is None:
        raise InputError(
            f"There is no config file {config} at this commit. The `config` input names it from the repository's root."
        )
    return project


def _workspace(runner: Runner, config: str, head: Tree) -> Tree:
    workspace = FolderTree(runner.workspace, boundary=runner.workspace)
    # Otherwise a missing checkout would look like a pull request that removes the gate.
    if workspace.version(config) is None and (head.version(config) is not None or not any(runner.workspace.iterdir())):
        raise InputError(
            f"{config} is not in the workspace. With `source: workspace`, check the repository out "
            "at the workspace's root before this step."
        )
    return workspace


def _holds_test_merge(runner: Runner, target: TargetCommit) -> bool:
    """Whether the workspace holds the test merge commit, as it does unless the checkout's `ref` names another."""
    checked_out = checked_out_ref(runner)
    pull = runner.event.payload["pull_request"]
    if checked_out in (target.commit, f"ref: refs/heads/{pull['head']['ref']}"):
        return False
    if checked_out in (pull["base"]["sha"], f"ref: refs/heads/{target.base_branch}"):
        raise InputError("The workspace holds the target branch, not the pull request. Remove the checkout's `ref`.")
    return True


def _require_committed_files(project: Project | None) -> None:
    """Refuses a judge whose files are not all committed.

    A generated file is missing from both commits, so it would read as unchanged whatever happens to its source.
    """
    if project is None:
        return
    for name in project.config.judges:
        for path in project.files(name):
            if project.tree.version(path) is None:
                raise InputError(
                    f"{path} is not committed. If the workflow generates it, push this change to a branch of this "
                    "repository and open a pull request from there. Otherwise, commit the file or fix its path."
                )
