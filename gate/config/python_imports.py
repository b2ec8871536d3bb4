"""The modules of a repository that a Python file imports, found without running it.

Only the import statements are parsed, and not with `ast`: the team's Python may be newer than ours, and a
judge's fingerprint must not depend on which Python computes it.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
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


def imports_in(source: str) -> Iterator[Import]:
    """Every import, also in a function or a branch. `from a import b` gives `a.b`, as `b` may be a module."""
    code = _STRING_OR_COMMENT.sub("", re.sub(r"\r\n?", "\n", source)).replace("\\\n", " ")
    for match in _IMPORT.finditer(code):
        origin = "".join((match["origin"] or "").split())
        level = len(origin) - len(origin.lstrip("."))
        for item in (match["group"] or match["line"] or "").split(","):
            if name := "".join(re.split(r"\sas\s", item)[0].split()):
                yield Import(level, tuple(filter(None, f"{origin}.{name}".split("."))))


def module_of(path: str, source: str, paths: Collection[str]) -> Module:
    """A folder is part of the name if it has an `__init__.py`, or if a relative import needs it to be."""
    levels = max((each.level for each in imports_in(source)), default=0)
    home, name = posixpath.split(path.removesuffix(".py"))
    while home and (levels > 0 or posixpath.join(home, "__init__.py") in paths):
        home, package = posixpath.split(home)
        name, levels = f"{package}.{name}", levels - 1
    return Module(name.removesuffix(".__init__"), home)


def import_path(home: str, config_folder: str, paths: Collection[str]) -> tuple[str, ...]:
    """The module's home, the config's folder and those above the home that are no package, each with its `src`."""
    above = [folder for folder in _upwards(home) if posixpath.join(folder, "__init__.py") not in paths]
    folders = [home, config_folder, *above]
    return tuple(dict.fromkeys(each for folder in folders for each in (folder, posixpath.join(folder, "src"))))


def imported_files(
    start: Iterable[str], folders: Sequence[str], paths: Collection[str], read: Callable[[str], str]
) -> set[str]:
    """These files and all that they import. `folders` is the import path."""
    found, waiting = set(), list(start)
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        found.add(path)
        packages = list(_upwards(posixpath.dirname(path)))
        candidates = [posixpath.join(package, "__init__.py") for package in packages if package not in folders]
        for level, parts in imports_in(read(path)):
            for folder in packages[level - 1 : level] if level else _folders_for(parts, folders, paths):
                candidates += _files_for(folder, parts, paths)
        waiting += [each for each in candidates if each in paths]
    return found


def _folders_for(parts: Sequence[str], folders: Sequence[str], paths: Collection[str]) -> Sequence[str]:
    """As in Python, the first folder with such a module or package wins. A namespace package may be in any."""
    holders = (folder for folder in folders if any(path in paths for path in _files_for(folder, parts[:1], paths)))
    return list(islice(holders, 1)) or folders


def _files_for(folder: str, parts: Sequence[str], paths: Collection[str]) -> Iterator[str]:
    for part in parts:
        if part == "*":  # A package's `__all__` may name any of its modules.
            yield from (path for path in paths if path.endswith(".py") and posixpath.dirname(path) == folder)
            return
        folder = posixpath.join(folder, part)
        yield from (f"{folder}.py", f"{folder}/__init__.py")


def _upwards(folder: str) -> Iterator[str]:
    """The folder and each one above it. The root is the empty string."""
    yield folder
    while folder:
        yield (folder := posixpath.dirname(folder))
