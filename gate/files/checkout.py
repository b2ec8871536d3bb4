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


def checkout_of(config: Path, inputs: Iterable[Path], outputs: Iterable[Path]) -> Checkout | None:
    """Returns the checkout that holds a config, or None where git names no commit.

    Any of the run's `inputs` that git ignores, or is told not to look at, counts as an edit.
    Its `outputs`, files or folders, do not.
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
    changed = {root / line[3:] for line in status.split("\0") if line}
    written = set(map(real_path, outputs))
    are_inputs_committed = (watched - changed).issuperset(map(real_path, inputs))
    has_other_edits = any(written.isdisjoint([path, *path.parents]) for path in changed)
    return Checkout(commit, "committed" if are_inputs_committed and not has_other_edits else "edited")


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return os.fsdecode(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)
