"""The files of the repository that decide a code judge's verdicts."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath

from gate.config.judge_entry import JudgeEntry
from gate.config.prompt_file import split_reference
from gate.config.python_imports import Module, import_path, imported_files, module_of
from gate.files import limits
from gate.files.tree import Repository, beside, require
from gate.text import quoted

MOST_FILES = 2_000
_MODULE_BYTES = 10 * limits.MEGABYTE


@dataclass(frozen=True)
class Function:
    """A Python function, and the folders from which it and its imports are loaded."""

    file: str
    name: str
    module: Module
    import_path: tuple[str, ...]


@dataclass(frozen=True)
class Code:
    """A code judge's place in its repository. All paths start at the repository's root.

    `covered` are the files that its fingerprint covers, among all the `paths`. A `command` has no `function`.
    """

    repository: Repository
    folder: str
    function: Function | None
    covered: tuple[str, ...]
    labels: frozenset[str]
    paths: frozenset[str]

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder that holds one of the `paths`, at any depth. The root is `.`."""
        nearest = {posixpath.dirname(path) for path in self.paths}
        return frozenset(str(each) for folder in map(PurePosixPath, nearest) for each in (folder, *folder.parents))

    def as_in_config(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.folder}")


def code_files(entry: JudgeEntry) -> list[str]:
    """Paths in the entry's tree. A judge that is not code has none."""
    if not (entry.config.python or entry.config.command):
        return []
    code = find_code(entry)
    return [beside(entry.source.path, code.as_in_config(path)) for path in code.covered]


def find_code(entry: JudgeEntry) -> Code:
    """No file is read but the Python modules, so that an unrelated change downloads little."""
    settings = entry.config
    levels_up = max(beside("", path).split("/").count("..") for path in (settings.python or "", *settings.watch))
    repository, config = entry.tree.repository(entry.source.path, levels_up)
    paths = frozenset(path for path in repository.paths() if "__pycache__" not in path.split("/"))
    labels = frozenset(beside(config, path) for path in _label_files(entry))

    def existing(candidates: Collection[str]) -> set[str]:
        if len(candidates) > MOST_FILES:
            raise entry.error("watch", f"a judge may depend on {MOST_FILES:,} files at most. Name fewer.")
        return {path for path in candidates if repository.version(path)}

    def read(path: str) -> str:
        return (repository.read(path, _MODULE_BYTES) or b"").decode(errors="replace")

    covered = existing(paths & {beside(config, word) for word in settings.command} - labels - {config})
    for glob in settings.watch:
        matches = existing(_matches(beside(config, glob), paths, config))
        _check_watched(entry, glob, matches, labels)
        covered |= matches
    function = _function(entry, repository, config, paths) if settings.python else None
    if function:
        modules = [function.file, *(path for path in covered if path.endswith(".py"))]
        covered |= existing(imported_files(modules, function.import_path, paths, read))
    return Code(repository, posixpath.dirname(config), function, tuple(sorted(covered)), labels, paths)


def _label_files(entry: JudgeEntry) -> list[str]:
    own_files = [label.file for group in entry.config.labels.values() for label in group if label.file]
    return [entry.config.cases.file, *own_files]


def _function(entry: JudgeEntry, repository: Repository, config: str, paths: Collection[str]) -> Function:
    file, name = split_reference(entry.config.python or "")
    if name is None:
        raise entry.error("python", "name a file and a function in it, as in `evals/judge.py:grade`.")
    file = beside(config, file)
    source = require(repository, file, _MODULE_BYTES, entry.place("python")).decode(errors="replace")
    if file not in paths:
        raise entry.error(
            "python",
            f"{file} is not among the repository's files, so a change to it could not be seen. "
            "Name it by its own path from the config file, and check that git does not ignore it.",
        )
    module = module_of(file, source, paths)
    return Function(file, name, module, import_path(module.home, posixpath.dirname(config), paths))


def _check_watched(entry: JudgeEntry, glob: str, matches: set[str], labels: frozenset[str]) -> None:
    if not matches:
        raise entry.error(
            "watch",
            f"{quoted(glob)} matches no file. Paths are relative to the config file, and files that git ignores "
            "or that are in a submodule do not count. Fix it or remove it.",
        )
    if matches & labels:
        raise entry.error(
            "watch",
            f"{quoted(glob)} covers {min(matches & labels)}, which holds the labelled cases. "
            "A judge must not depend on its labels. Narrow the glob, or move that file.",
        )


def _matches(glob: str, paths: Collection[str], config: str) -> list[str]:
    """A folder means all that is in it. No wildcard matches the config, or a new limit would discard the results."""
    if glob in paths:
        return [glob]
    start = re.split(r"[*?\[]", glob)[0] if glob != "." else ""
    parts = [] if glob == "." else glob.split("/")
    return [path for path in paths if path.startswith(start) and path != config and _fits(path.split("/"), parts)]


def _fits(names: list[str], parts: list[str]) -> bool:
    reached = {0}  # How many of the path's names the parts so far can take.
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _is_name(names[at], part)}
        if not reached:
            return False
    return True


def _is_name(name: str, part: str) -> bool:
    return name == part or fnmatchcase(name, part)
