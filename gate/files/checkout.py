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

    It is edited if a committed file is, or if git does not watch one of the run's `inputs` or a new audit.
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
    edits = [line for line in status.split("\0") if line and (not line.startswith("??") or ".labels/" in line)]
    is_edited = edits or not watched.issuperset(map(real_path, inputs))
    return Checkout(commit, "edited" if is_edited else "committed")


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return os.fsdecode(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)
