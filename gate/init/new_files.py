"""Decides what `init` will write, proves that it loads, and writes it without replacing anything."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from gate.cases.setup import load_setup
from gate.config.project import open_local_project, open_project
from gate.errors import InputError
from gate.files.tree import FolderTree, Repository, repository_root
from gate.init.first_judge import JUDGE, Start, draft_judge
from gate.init.workflows import github_files, ruleset_path, workflow_name


@dataclass(frozen=True)
class NewFiles:
    """The files that `init` will write, and those that it keeps. Paths are from the working folder."""

    files: Mapping[Path, str]
    kept: list[Path]
    notes: list[str]
    ruleset: Path
    starter_cases: Path | None = None
    needs_labels: bool = True


def plan_new_judge(start: Start) -> NewFiles:
    draft = draft_judge(start)
    if taken := next(filter(os.path.lexists, draft.files), None):
        raise InputError(f"{taken} exists, so nothing was written. Move it, or put --config in another folder.")
    trial = {**draft.files, start.config: draft.config(commented_reply=False)}
    tree = _PlannedTree(FolderTree(boundary=repository_root(start.config)), trial)
    try:
        project = open_project(tree, start.config.as_posix())
        setup = load_setup(project, JUDGE) if project else None
    except InputError as error:
        raise InputError(f"Nothing was written, because the config would not load. {error}") from None
    enough = setup and all(len(labels.cases) >= setup.requirements.policy.min_cases for labels in setup.labels.values())
    plan = _with_github_files(start.config, draft.files, [], draft.notes)
    return replace(plan, starter_cases=draft.starter_cases, needs_labels=not enough)


def plan_workflows(config: Path) -> NewFiles:
    """For a config that exists: only what GitHub needs."""
    return _with_github_files(config, {}, [config], [], release=bool(open_local_project(config).config.release))


def write(files: Mapping[Path, str]) -> None:
    """All of the files or none, so that a second try starts clean."""
    written = []
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                written.append(path)
                file.write(text)
    except OSError as error:
        for done in written:
            done.unlink()
        raise InputError(f"{path} cannot be written ({error.strerror}), so no file was added.") from None


def _with_github_files(
    config: Path, files: Mapping[Path, str], kept: list[Path], notes: list[str], *, release: bool = False
) -> NewFiles:
    root = repository_root(config)
    if root is None:
        root = config.resolve().parent
        notes = [*notes, f"There is no git repository here. GitHub reads .github/ only if {root} becomes its root."]
    from_root = config.resolve().relative_to(root).as_posix()
    if name := workflow_name(root, from_root):
        notes = [
            *notes,
            f"The workflow that exists runs another config, so this one has its own workflows and its own status, "
            f"`kappa-gate-{name}`. It blocks nothing until you require that status too.",
        ]
    wanted = github_files(from_root, name=name, release=release)
    placed = {Path(os.path.relpath(root / path)): text for path, text in wanted.items()}
    existing = [path for path in placed if os.path.lexists(path)]
    new = {path: text for path, text in placed.items() if path not in existing}
    return NewFiles({**files, **new}, [*kept, *existing], notes, Path(os.path.relpath(root / ruleset_path(name))))


@dataclass(frozen=True)
class _PlannedTree:
    """The files on disk, with the planned ones laid over them."""

    disk: FolderTree
    planned: Mapping[Path, str]

    def read(self, path: str, most_bytes: int) -> bytes | None:
        text = self._text(path)
        return self.disk.read(path, most_bytes) if text is None else text.encode(errors="replace")

    def version(self, path: str) -> str | None:
        return self.disk.version(path) if self._text(path) is None else "planned"

    def paths(self) -> Collection[str]:
        return self.disk.paths()

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        return self.disk.repository(path, levels_up)

    def _text(self, path: str) -> str | None:
        return next((text for file, text in self.planned.items() if file.resolve() == Path(path).resolve()), None)
