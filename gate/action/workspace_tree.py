"""The files of a commit that is checked out in the workspace."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from gate.files.tree import Repository, Tree


@dataclass(frozen=True)
class WorkspaceTree:
    """Reads from `files`, and lists what `commit` holds. So it needs no git, and every job sees the same list."""

    files: Tree
    commit: Tree
    checkout: Path

    def read(self, path: str, most_bytes: int) -> bytes | None:
        return self.files.read(path, most_bytes)

    def version(self, path: str) -> str | None:
        return self.files.version(path)

    def paths(self) -> Collection[str]:
        return self.commit.paths()

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        return self, posixpath.normpath(path)
