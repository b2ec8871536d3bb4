"""What each config needs measured at a commit, and one report for them all.

Every job of a workflow reads its tasks here, so they agree on them.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from gate.action.trees import Trees
from gate.calibration.report import JudgeReport, Notice, Report, new_report, worst
from gate.changes.moves import open_configs
from gate.changes.notices import warning
from gate.changes.release import Release, Revisions, plan_release
from gate.changes.review import Change, review_change, whole_project
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.project import DEFAULT_CONFIG, Project, open_project
from gate.errors import InputError
from gate.files.tree import Tree
from gate.llm.calls import CallOptions
from gate.runs.check import check
from gate.runs.reruns import EarlierRuns


@dataclass(frozen=True)
class Task:
    """One config's judges to calibrate and, with `mode: release`, its entries to decide.

    `prefix` goes before the names of its judges, where the run has other configs too.
    """

    config: str
    prefix: str
    change: Change
    release: Release | None = None


def tasks_in(trees: Trees, *, release: bool) -> list[Task]:
    """Returns a task for each config. It holds what differs from the base, or everything where there is no base."""
    with trees.private.hidden_in_errors():
        projects = _all_projects(trees)
        tasks = _release_tasks(trees, projects) if release else _check_tasks(trees, projects)
    if trees.private.paths:
        return [replace(task, change=replace(task.change, samples=0)) for task in tasks]
    return tasks


def samples_of(tasks: Sequence[Task]) -> int:
    """Returns how many cases the one comment may quote: the lowest `samples`, since configs can share cases."""
    return min((task.change.samples for task in tasks if task.change.setups or not task.release), default=0)


async def run_tasks(
    tasks: Sequence[Task], options: CallOptions, *, fail_fast: bool = False, earlier: EarlierRuns | None = None
) -> Report:
    """Runs each task in turn, and returns one report."""
    return _one_report(tasks, [await _run(task, options, fail_fast, earlier) for task in tasks])


def code_part(task: Task) -> Task:
    """Returns the task, with only those judges that are code, or were at the base."""
    change = task.change
    were_code = {name for name, base in change.bases.items() if is_code(base.judge)}
    setups = tuple(setup for setup in change.setups if is_code(setup.judge) or setup.judge.name in were_code)
    return replace(task, change=replace(change, setups=setups))


def is_code(judge: Judge | None) -> bool:
    return judge is not None and isinstance(judge.method, CodeMethod)


async def _run(task: Task, options: CallOptions, fail_fast: bool, earlier: EarlierRuns | None) -> Report:
    if not task.change.setups:
        return new_report("pass").with_notices(task.change.notices)
    if task.release:
        from gate.runs.release import decide_release  # A check should not wait for this import.

        return await decide_release(task.release, options)
    if earlier:
        earlier = replace(earlier, prefix=task.prefix)
    return await check(task.change, options, fail_fast=fail_fast, earlier_runs=earlier)


def _one_report(tasks: Sequence[Task], reports: Sequence[Report]) -> Report:
    """Joins the tasks' reports. The worst verdict counts."""
    judges: dict[str, JudgeReport] = {}
    release = []
    notices: list[Notice] = []
    is_blocked = any(report.exit_status for report in reports)
    is_measured = any(task.change.setups for task in tasks)
    for task, report in zip(tasks, reports, strict=True):
        judges |= {task.prefix + name: judge for name, judge in report.judges.items()}
        release += [each.model_copy(update={"judge": task.prefix + each.judge}) for each in report.release]
        for notice in report.notices:
            # One config's ratchet may not let another's failure through.
            if is_blocked and notice.code in ("ratchet_passed", "labels_added"):
                continue
            if is_measured and notice.code == "no_outputs_changed":
                continue
            if task.prefix and notice.code not in ("no_outputs_changed", "store_problem"):
                notice = notice.model_copy(update={"message": f"{task.config}: {notice.message}"})
            if len(tasks) == 1 or notice not in notices:
                notices.append(notice)
    error = next((report.error for report in reports if report.error), None)
    verdict = worst(report.verdict for report in reports)
    return new_report(verdict, judges=judges, release=release, notices=notices, error=error)


def _all_projects(trees: Trees) -> tuple[Project, ...]:
    """Returns every config in every tree, so that a change cannot lift a holdout by editing or removing its config."""
    if trees.base is None:
        return tuple(_project_in(trees, path) for path in trees.configs)
    if len(trees.configs) == 1:  # It has no other to hide cases from, and reading it again would slow every run.
        return ()
    opened = [open_configs(path, trees.head, trees.base, trees.tip) for path in trees.configs]
    return tuple(project for each in opened for project in (each.new, each.old, each.latest) if project)


def _check_tasks(trees: Trees, projects: tuple[Project, ...]) -> list[Task]:
    if trees.base is None:
        changes = {each.source.path: whole_project(each.among(projects)) for each in projects}
    else:
        review = partial(review_change, head=trees.head, base=trees.base, tip=trees.tip, others=projects)
        changes = {path: review(path) for path in _each_config_once(trees, trees.base)}
    return [Task(path, _prefix(path, trees), change) for path, change in changes.items()]


def _each_config_once(trees: Trees, base: Tree) -> list[str]:
    """Returns the configs' paths. A glob finds a moved config under two, of which the head's is kept."""
    by_move: dict[tuple[str, str], str] = {}
    for path in trees.configs:
        configs = open_configs(path, trees.head, base, trees.tip)
        new_path = configs.new.source.path if configs.new else path
        move = configs.old_path or path, new_path
        if move not in by_move or path == new_path:
            by_move[move] = path
    return [path for path in trees.configs if path in by_move.values()]


def _release_tasks(trees: Trees, projects: tuple[Project, ...]) -> list[Task]:
    """Returns a task for each config with a `release` section, in the change or on the target branch."""
    if trees.base is None:
        paths = [each.source.path for each in projects if each.config.release]
        return [_release_task(trees, path, projects) for path in paths or trees.configs[:1]]
    tasks = {}
    for path in trees.configs:
        configs = open_configs(path, trees.head, trees.base, trees.tip)
        if not any(each and each.config.release for each in (configs.new, configs.latest)):
            continue
        if configs.new:
            tasks[configs.new.source.path] = _release_task(trees, configs.new.source.path, projects)
        else:
            removed = (warning("config_removed", path=path),) if configs.old_path else ()
            tasks[path] = Task(path, _prefix(path, trees), Change((), removed, 0))
    if not tasks:  # Planning the first config raises the error that it has no `release` section.
        return [_release_task(trees, trees.configs[0], projects)]
    return list(tasks.values())


def _release_task(trees: Trees, path: str, projects: tuple[Project, ...]) -> Task:
    revisions = Revisions(path, trees.head, trees.base, trees.base.commit, trees.tip) if trees.base else None
    release = plan_release(_project_in(trees, path).among(projects), revisions)
    return Task(path, _prefix(path, trees), release.change, release)


def _prefix(path: str, trees: Trees) -> str:
    """Names a config among several: by its folder, if its file has the usual name. The root's judges keep theirs."""
    if len(trees.configs) == 1 or path == DEFAULT_CONFIG:
        return ""
    folder, name = posixpath.split(path)
    return f"{folder if name == DEFAULT_CONFIG else path}:"


def _project_in(trees: Trees, config: str) -> Project:
    """Returns the head's config, which must exist."""
    project = open_project(trees.head, config)
    if project is None:
        raise InputError(
            f"There is no config file {config} at this commit. The `config` input names it from the repository's root, "
            "with a comma or a new line between several."
        )
    return project
