"""The check, shard and release jobs, from start to end, as both the command and the Action run them."""

from collections.abc import Coroutine
from typing import Any

from gate.calibration.report import Calls, Report
from gate.changes.review import Change
from gate.config.project import Project
from gate.interrupt import run_interruptibly
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate
from gate.runs.shard import Shard, fill_shard


def run_check(change: Change, options: CallOptions, *, fail_fast: bool = False) -> Report:
    return _run(calibrate(change, options, fail_fast=fail_fast), options)


def run_release(project: Project, options: CallOptions, *, base: Project | None = None) -> Report:
    from gate.runs.release import decide_release  # It loads numpy.

    return _run(decide_release(project, options, base=base), options)


def run_shard(change: Change, options: CallOptions, shard: Shard) -> Calls:
    """The store is not pruned, because a shard cannot tell which replies the other shards need."""
    return run_interruptibly(fill_shard(change, options, shard))


def _run(job: Coroutine[Any, Any, Report], options: CallOptions) -> Report:
    report = run_interruptibly(job)
    if any(judge.calls.made for judge in report.judges.values()):
        options.store.prune()
    return report
