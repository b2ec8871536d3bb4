"""The modules of a repository that a Python file imports, found without running it.

Only the import statements are parsed, and not with `ast`: the team's Python may be newer than ours, and a
judge's fingerprint must not depend on which Python computes it.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

_STRING_OR_COMMENT = re.compile(
    r"""#[^\n]*|('''|\"\"\")(?:\\.|[^\\])*?(?:\1|\Z)|(['"])(?:\\.|[^\\\n])*?(?:\2|(?=\n)|\Z)""", re.DOTALL
)
_IMPORT = re.compile(
    r"(?:\bfrom\b(?P<origin>[\w. \t]{1,500}?))?\bimport\b[ \t]*(?:\((?P<group>[^()]*)\)|(?P<line>[^\n;]*))"
)


class Import(NamedTuple):
    """A dotted name that may be a module. `level` counts the dots of a relative import."""

    level: int
    parts: tuple[str, ...]


class Module(NamedTuple):
    """A file's name in an import statement, and the folder from which that name finds it."""

    name: str
    home: str


def module_of(path: str, source: str, paths: Collection[str]) -> Module:
    """Returns the module that a file is.

    A folder is part of the name if it has an `__init__.py`, or if a relative import needs it to be.
    """
    levels = max((each.level for each in _imports_in(source)), default=0)
    home, name = posixpath.split(path.removesuffix(".py"))
    while home and (levels > 0 or posixpath.join(home, "__init__.py") in paths):
        home, package = posixpath.split(home)
        name = f"{package}.{name}"
        levels -= 1
    return Module(name.removesuffix(".__init__"), home)


def import_path(home: str, config_folder: str, paths: Collection[str]) -> tuple[str, ...]:
    """Returns the folders to import from, in order.

    They are the module's home, the config's folder and those above the home that are no package, each with its `src`.
    """
    above = [folder for folder in _upwards(home) if posixpath.join(folder, "__init__.py") not in paths]
    folders = [home, config_folder, *above]
    return tuple(dict.fromkeys(each for folder in folders for each in (folder, posixpath.join(folder, "src"))))


def imported_files(
    start: Iterable[str], folders: Sequence[str], paths: Collection[str], read: Callable[[str], str]
) -> set[str]:
    """Returns these files and all that they import. `folders` is the import path."""
    found = set()
    waiting = list(start)
    while waiting:
        path = waiting.pop()
        if path in found:
            continue
        found.add(path)
        packages = list(_upwards(posixpath.dirname(path)))
        candidates = [posixpath.join(package, "__init__.py") for package in packages if package not in folders]
        for level, parts in _imports_in(read(path)):
            homes = packages[level - 1 : level] if level else _folders_for(parts, folders, paths)
            for folder in homes:
                candidates += _files_for(folder, parts, paths)
        waiting += [each for each in candidates if each in paths]
    return found


def _imports_in(source: str) -> Iterator[Import]:
    """Yields every import, also in a function or a branch. `from a import b` gives `a.b`, as `b` may be a module."""
    code = _STRING_OR_COMMENT.sub("", re.sub(r"\r\n?", "\n", source)).replace("\\\n", " ")
    for match in _IMPORT.finditer(code):
        origin = "".join((match["origin"] or "").split())
        level = len(origin) - len(origin.lstrip("."))
        for item in (match["group"] or match["line"] or "").split(","):
            if name := "".join(re.split(r"\sas\s", item)[0].split()):
                yield Import(level, tuple(filter(None, f"{origin}.{name}".split("."))))


def _folders_for(parts: Sequence[str], folders: Sequence[str], paths: Collection[str]) -> Sequence[str]:
    """Returns the first folder with such a module or package, as Python would, or all for a namespace package."""
    for folder in folders:
        if any(path in paths for path in _files_for(folder, parts[:1], paths)):
            return [folder]
    return folders


def _files_for(folder: str, parts: Sequence[str], paths: Collection[str]) -> Iterator[str]:
    """Yields the files in a folder that importing this dotted name could run."""
    for part in parts:
        if part == "*":  # A package's `__all__` may name any of its modules.
            yield from (path for path in paths if path.endswith(".py") and posixpath.dirname(path) == folder)
            return
        folder = posixpath.join(folder, part)
        yield from (f"{folder}.py", f"{folder}/__init__.py")


def _upwards(folder: str) -> Iterator[str]:
    """Yields the folder and each one above it. The root is the empty string."""
    yield folder
    while folder:
        folder = posixpath.dirname(folder)
        yield folder
