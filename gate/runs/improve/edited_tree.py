"""The user's folder as it would be with one file rewritten. Nothing on disk changes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from gate.files import limits
from gate.files.tree import CommitTree, Entry, Repository, Tree


@dataclass(frozen=True)
class EditedTree:
    """The files of `tree`, whose paths start at `folder`, with `content` in place of what `file` holds."""

    tree: Tree
    folder: Path
    file: Path
    content: bytes

    def read(self, path: str, most_bytes: int) -> bytes | None:
        return self.content if (self.folder / path).resolve() == self.file else self.tree.read(path, most_bytes)

    def version(self, path: str) -> str | None:
        return self.tree.version(path)

    def paths(self) -> Collection[str]:
        return self.tree.paths()

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        repository, inside = self.tree.repository(path, levels_up)
        assert repository.checkout, "only a folder is edited"
        return _Uncommitted(replace(self, tree=repository, folder=repository.checkout)), inside


class _Uncommitted(CommitTree):
    """The edited files as a commit, since the code of a commit is run from a temporary copy."""

    def __init__(self, files: EditedTree) -> None:
        self._files, self.checkout = files, files.folder

    def entry(self, path: str) -> Entry | None:
        content = self._files.read(path, limits.DATA_FILE_BYTES)
        return None if content is None else Entry("100644", path, len(content))

    def blob(self, sha: str) -> bytes:
        return self._files.read(sha, limits.DATA_FILE_BYTES) or b""

    def paths(self) -> Collection[str]:
        return self._files.paths()
