"""The store of replies, without any that came with the repository: a commit could hold forged ones."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

from gate.action.inputs import Inputs, Runner
from gate.action.log import Log
from gate.action.ownership import hand_over
from gate.files.tree import SUBMODULE_MODE, SYMLINK_MODE, CommitTree
from gate.llm.store import Store

_DEFAULT_FOLDER = "kappa-gate-cache"


@contextmanager
def open_store(inputs: Inputs, runner: Runner, committed: Sequence[CommitTree], log: Log) -> Iterator[Store]:
    def trusts(path: Path) -> bool:
        return not any(_is_committed(each, runner.workspace, committed) for each in {path, path.resolve()})

    default = runner.temp / _DEFAULT_FOLDER
    folder = Path(os.path.normpath(runner.workspace / inputs.cache_dir)) if inputs.cache_dir else default
    if not trusts(folder):
        log.say(f"Warning: the repository commits a file or link at `cache-dir`, so {default} is used instead.")
        folder = default
    first_new = next((each for each in reversed(folder.parents) if not os.path.lexists(each)), folder)
    store = Store(folder, fresh=inputs.fresh, trusts=trusts)
    try:
        yield store
    finally:
        hand_over(first_new, like=runner.temp)


def _is_committed(path: Path, workspace: Path, trees: Sequence[CommitTree]) -> bool:
    """Whether a checkout, made anywhere in the workspace, brings this file or a link or submodule above it."""
    if not path.is_relative_to(workspace):
        return False
    parts = path.relative_to(workspace).parts
    for start, end in combinations(range(len(parts) + 1), 2):
        for tree in trees:
            entry = tree.entry("/".join(parts[start:end]))
            if entry and (end == len(parts) or entry.mode in (SYMLINK_MODE, SUBMODULE_MODE)):
                return True
    return False
