"""The commit that a run measured, and whether its files were really that commit's."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from gate.files.tree import real_path, repository_root


class Checkout(NamedTuple):
    """A run's commit, and what its files were. The Action cannot tell what earlier steps did to its `workspace`."""

    commit: str
    files: Literal["committed", "edited", "workspace"]


def checkout_of(config: Path, inputs: Iterable[Path]) -> Checkout | None:
    """Returns the checkout that holds a config, or None where git names no commit.

    It counts as edited if a committed file has changed, or if one of the run's `inputs` or an audit is not committed.
    """
    root = repository_root(config)
    if root is None:
        return None
    try:
        commit = _git(root, "rev-parse", "--verify", "HEAD").strip()
        index = _git(root, "ls-files", "-z", "-v", "--recurse-submodules")
        status = _git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    except (OSError, subprocess.CalledProcessError):
        return None
    # Only a file that is marked `H` would be in the status if it were edited.
    watched = {root / line[2:] for line in index.split("\0") if line.startswith("H ")}
    if watched.issuperset(map(real_path, inputs)) and not any(map(_is_edit, status.split("\0")[:-1])):
        return Checkout(commit, "committed")
    return Checkout(commit, "edited")


def _is_edit(status_line: str) -> bool:
    """Tells whether a line of `git status` matters. Of the untracked files, only votes and audits do."""
    if status_line.startswith("??"):
        return ".labels/" in status_line
    return True


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return os.fsdecode(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)
