"""Decides what `init` will write, proves that it loads, and writes it without replacing anything."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gate.cases.dataset import CalibrationSetup
from gate.cases.loading import load_setup, load_setups
from gate.changes.base import if_loadable
from gate.config.project import Project, open_local_project, open_project
from gate.errors import InputError
from gate.files.tree import EditedTree, FolderTree, repository_root
from gate.files.writing import write_whole
from gate.init.draft import JUDGE_NAME, Draft, Start
from gate.init.first_judge import draft_judge
from gate.init.workflows import Installation, find_installation, github_files, ruleset_path, workflow_name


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
    """Plans a config with a drafted judge, its rubric and cases, and the files that GitHub needs."""
    draft = draft_judge(start)
    if taken := next(filter(os.path.lexists, draft.files), None):
        raise InputError(f"{taken} exists, so nothing was written. Move it, or put --config in another folder.")
    try:
        project, setup = _load(start, draft, holdout="")
    except InputError as error:
        raise InputError(f"Nothing was written, because the config would not load. {error}") from None
    enough = setup.requirements.policy.min_cases
    held_out = 0
    if _labelled(setup) >= 2 * enough:
        has_ids = all("id" in each.case.row for labels in setup.dataset.checked.values() for each in labels.cases)
        draft.holdout_group = ("id",) if has_ids else setup.judge.shown
        with_holdout = if_loadable(lambda: _load(start, draft, holdout="on")[1])
        held_out = _labelled(with_holdout) if with_holdout else 0
    if held_out >= enough:
        draft.notes.append(
            f"There are enough labels for a holdout. Uncomment `holdout: 0.5` before you tune the judge: it is then "
            f"measured on {held_out:,} cases that are never shown, so fitting it to the others cannot inflate kappa."
        )
    config = draft.config(commented_reply=draft.reply_is_example, holdout="offered" if held_out >= enough else "")
    plan = _with_github_files(start.config, project, {start.config: config, **draft.files}, [], draft.notes)
    return replace(plan, starter_cases=draft.starter_cases, needs_labels=_labelled(setup) < enough)


def plan_workflows(config: Path) -> NewFiles:
    """Plans only the files that GitHub needs, for a config that exists."""
    project = open_local_project(config)
    setups = if_loadable(lambda: load_setups(project, project.config.judges))
    needs_labels = not setups or any(_labelled(each) < each.requirements.policy.min_cases for each in setups)
    return replace(_with_github_files(config, project, {}, [config], []), needs_labels=needs_labels)


def write_files(files: Mapping[Path, str]) -> None:
    """Writes all of the files or none, so that a second try starts clean."""
    written = []
    try:
        for path, text in files.items():
            write_whole(path, text.encode(), overwrite=False)
            written.append(path)
    except OSError as error:
        for done in written:
            done.unlink()
        raise InputError(f"{path} cannot be written ({error.strerror}), so no file was added.") from None


def _load(start: Start, draft: Draft, *, holdout: Literal["", "on"]) -> tuple[Project, CalibrationSetup]:
    """Loads the draft as `check` would, without writing it."""
    trial = {**draft.files, start.config: draft.config(commented_reply=False, holdout=holdout)}
    edits = {path.resolve(): text.encode(errors="replace") for path, text in trial.items()}
    tree = EditedTree(FolderTree(boundary=repository_root(start.config)), edits)
    project = open_project(tree, start.config.as_posix())
    assert project, "the config is among the planned files"
    return project, load_setup(project, JUDGE_NAME)


def _labelled(setup: CalibrationSetup) -> int:
    """Counts the labelled cases of the criterion that has the fewest."""
    return min(len(labels.cases) for labels in setup.dataset.checked.values())


def _with_github_files(
    config: Path, project: Project, files: Mapping[Path, str], kept: list[Path], notes: list[str]
) -> NewFiles:
    """Returns a plan of these files, and of each workflow or ruleset that does not exist yet."""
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
    code = _code_installation(root, project)
    wanted = github_files(from_root, name=name, release=bool(project.config.release), code=code)
    placed = {Path(os.path.relpath(root / path)): text for path, text in wanted.items()}
    existing = [path for path in placed if os.path.lexists(path)]
    new = {path: text for path, text in placed.items() if path not in existing}
    if code:
        with_code_job = [path for path, text in placed.items() if "code-job:" in text]
        notes = [*notes, *_code_notes(code, with_code_job, new)]
    return NewFiles({**files, **new}, [*kept, *existing], notes, Path(os.path.relpath(root / ruleset_path(name))))


def _code_installation(root: Path, project: Project) -> Installation | None:
    """Finds how the packages of the config's code judges are installed. None where no judge is code."""
    code = [entry for entry in project.config.judges.values() if entry.python or entry.command]
    if not code:
        return None
    file = next((project.path(entry.python) for entry in code if entry.python), project.source.path)
    return find_installation(root, Path(file).parent.resolve())


def _code_notes(code: Installation, workflows: Collection[Path], new: Collection[Path]) -> Iterator[str]:
    for path in workflows:
        if path in new:
            continue
        if not path.is_file() or b"code-job:" not in path.read_bytes():
            yield f"{path} has no job that runs code judges. To get one, delete it and run `init` again."
    if any(path in new for path in workflows):
        if code.install:
            packages = f"installs your packages from {code.packages_file}"
        else:
            packages = "installs no packages, because no requirements.txt, pyproject.toml or lock file was found"
        yield (
            f"The workflows' job `code` {packages}. It passes OPENAI_API_KEY. "
            "Could not tell what else the judge needs, so add any other step or variable there."
        )
