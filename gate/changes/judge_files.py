"""A judge's files in two trees, and whether they differ. A reference is a path, or a path and a constant."""

import re
from collections.abc import Callable
from typing import TypeVar

from gate.config.project import Project
from gate.config.prompt_file import read_prompt, split_reference
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree

_T = TypeVar("_T")


def if_loadable(load: Callable[[], _T]) -> _T | None:
    """A base that is broken must never block the change that fixes it."""
    try:
        return load()
    except InputError:
        return None


def prompts_of(project: Project, name: str) -> list[str]:
    """The judge's prompts and code, or none where they cannot be listed."""
    return if_loadable(lambda: project.prompts(name)) or []


def references_of(project: Project | None, name: str) -> list[str]:
    """The judge's prompts, code, cases and labels, or none where the project has no such judge."""
    if project is None or name not in project.config.judges:
        return []
    return [*prompts_of(project, name), *project.data_files(name)]


def version(tree: Tree, path: str) -> str | None:
    """As `Tree.version`, for a path that the tree may refuse."""
    try:
        return tree.version(path)
    except InputError:
        return "refused"


def differs(reference: str, one: Tree, other: Tree) -> bool:
    """Whether the file, or the constant, differs. The code around a constant does not count."""
    path, constant = split_reference(reference)
    if version(one, path) == version(other, path):
        return False
    try:
        return not constant or read_prompt(one, reference, "") != read_prompt(other, reference, "")
    except InputError:
        return any(_mentions(tree, path, constant or "") for tree in (one, other))


def is_edited(reference: str, base: Tree, head: Tree) -> bool:
    """Whether the head still has it, with other content."""
    path, constant = split_reference(reference)
    if version(head, path) is None or not differs(reference, base, head):
        return False
    return not constant or _mentions(head, path, constant)


def _mentions(tree: Tree, path: str, constant: str) -> bool:
    try:
        code = tree.read(path, limits.PROMPT_FILE_BYTES) or b""
    except InputError:
        return True
    return bool(re.search(rb"\b%b\b" % re.escape(constant.encode()), code))
