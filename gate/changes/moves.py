"""Follows a config, and each of its judges, through a move or a rename."""

import logging
import posixpath
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from gate.changes.base import if_loadable, references_of, version
from gate.config.project import Project, open_project
from gate.config.prompts import split_reference
from gate.errors import InputError
from gate.files.tree import Tree
from gate.text import listed

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Configs:
    """One config after a change, before it, and on the target branch now. Each is None if missing or not loadable.

    `old_path` is where the base has the file, whether it loads or not.
    """

    new: Project | None
    old: Project | None
    latest: Project | None
    old_path: str | None


def open_configs(path: str, head: Tree, base: Tree, tip: Tree | None, others: Collection[Project] = ()) -> Configs:
    """Opens one config in every tree. `path` may be right for only one: a workflow can be older than the branch.

    Each version of it gets the `others` that run with it, among which it may be itself.
    """
    new, old, latest = open_project(head, path), _open(base, path), _open(tip, path)
    old_path = find_config(base, path, new or latest)
    if old_path != path:
        old = _open(base, old_path)
    if new is None and old_path and (new_path := find_config(head, old_path, old)):
        new = open_project(head, new_path)
    if tip and old_path and version(tip, path) is None:
        latest = _open(tip, find_config(tip, old_path, old))
    if not (new or latest or old_path):
        raise InputError(f"There is no config file {path}. Add one with `kappa-gate init`, or set `config`.")
    own_paths = {each.source.path for each in (new, old, latest) if each}
    others = tuple(each for each in others if each.source.path not in own_paths)
    # The base gets them too, or the cases that they hide would look like labels that the change removes.
    new, old, latest = (replace(each, others=others) if each else None for each in (new, old, latest))
    return Configs(new, old, latest, old_path)


def find_config(tree: Tree, path: str, known: Project | None) -> str | None:
    """Returns `path` if the tree has it, or else the file most like `known` among those that only this tree has."""
    if version(tree, path) is not None:
        return path
    if known is None:
        return None
    endings = (".yml", ".yaml", posixpath.basename(known.source.path))
    candidates = (each for each in tree.paths() if each.endswith(endings) and version(known.tree, each) is None)
    scores = {each: _similarity(known, tree, each) for each in candidates}
    best = [each for each, score in scores.items() if any(score) and score == max(scores.values())]
    if len(best) > 1:
        raise InputError(
            f"{known.source.path} has moved, and {listed(best)} are equally like it, so its limits are unknown. "
            "Move one config in each change. If the target branch moved it, update this branch."
        )
    if best:
        _log.info("%s and %s are one config, moved.", known.source.path, best[0])
    return best[0] if best else None


def config_in(tree: Tree, path: str, known: Project | None) -> Project | None:
    """Returns a tree's version of a config, wherever it was. A broken one gives None, so it cannot block its fix."""
    return _open(tree, find_config(tree, path, known))


def former_names(old: Project, new: Project) -> dict[str, str]:
    """Returns each judge's name in the base. A new judge that takes over a removed one's files is that judge."""
    names = {name: name for name in new.config.judges if name in old.config.judges}
    removed = [name for name in old.config.judges if name not in names]
    added = [name for name in new.config.judges if name not in names]
    for name in added:
        shared = {former: len(_identifiers(old, former) & _identifiers(new, name)) for former in removed}
        if any(shared.values()):
            names[name] = max(shared, key=shared.__getitem__)
    return names


def likely_renames(before: Collection[str], after: Collection[str]) -> dict[str, str]:
    """Pairs the names that a change removes, in order, with those that it adds, so that a rename escapes no rule."""
    removed = [name for name in dict.fromkeys(before) if name not in after]
    added = [name for name in dict.fromkeys(after) if name not in before]
    return dict(zip(removed, added, strict=False))


def _open(tree: Tree | None, path: str | None) -> Project | None:
    return if_loadable(partial(open_project, tree, path)) if tree and path else None


def _similarity(known: Project, tree: Tree, path: str) -> tuple[bool, int]:
    """Returns whether two configs' judges share anything, and how many parts the paths share at their ends.

    How much they share must not count: an edited config can be less like its former self than an untouched sibling is.
    """
    shared_ending = len(posixpath.commonprefix([known.source.path.split("/")[::-1], path.split("/")[::-1]]))
    other = _open(tree, path)
    if other is None:
        return False, shared_ending
    return bool(_all_identifiers(known) & _all_identifiers(other)), shared_ending


def _all_identifiers(project: Project) -> set[str]:
    return {item for name in project.config.judges for item in (name, *_identifiers(project, name))}


def _identifiers(project: Project, name: str) -> set[str]:
    """Returns a judge's paths and the versions of their content, so that it is known after an edit or a move."""
    references = references_of(project, name)
    # Unrelated judges may keep their constants in one module.
    whole_files = [each for each in references if not split_reference(each)[1]]
    return {*references, *filter(None, (version(project.tree, path) for path in whole_files))}
