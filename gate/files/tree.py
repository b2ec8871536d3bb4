"""Read-only access to a set of files: a folder, or a commit wherever it is kept."""

import hashlib
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gate.errors import InputError
from gate.files import limits
from gate.files.checkout import files_in

SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
_MOST_LINKS = 20


class Tree(Protocol):
    """Files that can be read by their path."""

    def read(self, path: str, most_bytes: int) -> bytes | None:
        """The file's content, or None where there is no such file."""

    def version(self, path: str) -> str | None:
        """The file's git blob id, or None where there is no such file."""

    def paths(self) -> Collection[str]:
        """Every file, symlink and submodule, but none that git ignores."""

    def repository(self, path: str, levels_up: int = 0) -> tuple["Repository", str]:
        """The repository that holds this file, and the file's path in it.

        Outside git, the file's folder takes the repository's place, or the folder `levels_up` above it.
        """


class Repository(Tree, Protocol):
    """A tree whose paths start at the root of a repository."""

    @property
    def checkout(self) -> Path | None:
        """The root of the repository on this machine, if it is here. It may hold another commit."""


def beside(file: str, relative: str) -> str:
    """The path that `relative` names when it is written in `file`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative.replace("\\", "/")))


def require(tree: Tree, path: str, most_bytes: int, named_at: str = "") -> bytes:
    """The content of a file that must exist. `named_at` is the place that refers to it."""
    data = tree.read(path, most_bytes)
    if data is None:
        if named_at:
            raise InputError(f"{named_at}: there is no file {path}. Paths are relative to the config file.")
        raise InputError(f"There is no file {path}. Check the path.")
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise InputError(
            f"{path}: this is a Git LFS pointer, not the file. Run `git lfs pull`; in the Action, "
            "check out with `lfs: true` and set `source: workspace`.",
            code="lfs_pointer",
        )
    return data


def _check_size(path: str, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise InputError(
            f"{path}: this file has {size:,} bytes, over the limit of {most_bytes:,}. Make it smaller.",
            code="over_limit",
        )


def _leaves_repository(path: str) -> InputError:
    return InputError(
        f"{path}: this path or its symlink leaves the repository. Move the file inside it.", code="outside_repository"
    )


def repository_root(path: Path) -> Path | None:
    """The checkout that holds this file. Where the file is a symlink, its target does not count."""
    start = Path(os.path.realpath(path.parent))
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


@dataclass(frozen=True)
class FolderTree:
    """Files on disk, with paths relative to `folder`. None outside `boundary` is read."""

    folder: Path = Path()
    boundary: Path | None = None

    def read(self, path: str, most_bytes: int) -> bytes | None:
        try:
            file = (self.folder / path).resolve()
            if self.boundary and not _holds(self.boundary.resolve(), file):
                raise _leaves_repository(path)
            if not file.is_file():
                return None
            _check_size(path, file.stat().st_size, most_bytes)
            return file.read_bytes()
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{path}: this file cannot be read ({error}). Check its path and permissions.") from None

    def version(self, path: str) -> str | None:
        data = self.read(path, limits.DATA_FILE_BYTES)
        if data is None:
            return None
        blob = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
        blob.update(data)
        return blob.hexdigest()

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        file = (self.folder / path).parent.resolve() / Path(path).name
        root = repository_root(file) or file.parents[min(levels_up, len(file.parents) - 1)]
        return FolderTree(root, self.boundary), file.relative_to(root).as_posix()

    @property
    def checkout(self) -> Path:
        return self.folder

    def paths(self) -> Collection[str]:
        return files_in(self.folder)


def _holds(root: Path, file: Path) -> bool:
    # The .git folder can hold the checkout's credentials.
    return file.is_relative_to(root) and ".git" not in map(str.lower, file.relative_to(root).parts)


@dataclass(frozen=True)
class Entry:
    """What a commit records for one path."""

    mode: str
    sha: str
    size: int


class CommitTree(ABC):
    """The files of a commit, with symlinks followed inside it."""

    checkout: Path | None = None

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """The file, symlink or submodule at exactly this path."""

    @abstractmethod
    def blob(self, sha: str) -> bytes: ...

    def paths(self) -> Collection[str]:
        raise NotImplementedError

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        return self, posixpath.normpath(path)

    def read(self, path: str, most_bytes: int) -> bytes | None:
        entry = self._follow(path)
        if entry is None:
            return None
        _check_size(path, entry.size, most_bytes)
        return self.blob(entry.sha)

    def version(self, path: str) -> str | None:
        entry = self._follow(path)
        return entry.sha if entry else None

    def _follow(self, path: str) -> Entry | None:
        current = path
        for _ in range(_MOST_LINKS):
            parts = posixpath.normpath(current).split("/")
            if parts[0] in ("", ".."):
                raise _leaves_repository(path)
            for depth in range(1, len(parts) + 1):
                prefix = "/".join(parts[:depth])
                entry = self.entry(prefix)
                if entry and entry.mode == SUBMODULE_MODE:
                    raise InputError(f"{path}: this is in a submodule. Check it out and set `source: workspace`.")
                if entry and entry.mode == SYMLINK_MODE:
                    _check_size(prefix, entry.size, 4096)
                    target = beside(prefix, self.blob(entry.sha).decode(errors="replace"))
                    current = "/".join([target, *parts[depth:]])
                    break
            else:
                return entry
        raise InputError(f"{path}: its symlinks form a loop. Point them at a file.")
