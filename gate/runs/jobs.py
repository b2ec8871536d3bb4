"""The check, shard and release jobs, from start to end, as both the command and the Action run them."""

import asyncio
import importlib
from collections.abc import Coroutine, Sequence
from typing import Any

from gate.calibration.report import Calls, Report
from gate.changes.review import Change
from gate.config.project import Project
from gate.interrupt import run_interruptibly
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate
from gate.runs.shard import Shard, fill_shard

_NEEDED_AFTER_THE_CALLS = ("numpy", "numpy.ma", "numpy.random", "gate.calibration.metrics")
_FIRST_REQUESTS_SECONDS = 0.08


def run_check(change: Change, options: CallOptions, *, fail_fast: bool = False, preload: Sequence[str] = ()) -> Report:
    """`preload` names modules that the caller needs afterwards, to import while calls are open."""
    return _run(calibrate(change, options, fail_fast=fail_fast), options, preload)


def run_release(project: Project, options: CallOptions, *, base: Project | None = None) -> Report:
    from gate.runs.release import decide_release  # It loads numpy.

    return _run(decide_release(project, options, base=base), options)


def run_shard(change: Change, options: CallOptions, shard: Shard) -> Calls:
    """The store is not pruned, because a shard cannot tell which replies the other shards need."""
    return run_interruptibly(fill_shard(change, options, shard))


def _run(job: Coroutine[Any, Any, Report], options: CallOptions, preload: Sequence[str] = ()) -> Report:
    report = run_interruptibly(_with_preloading(job, [*_NEEDED_AFTER_THE_CALLS, *preload]))
    if any(judge.calls.made for judge in report.judges.values()):
        options.store.prune()
    return report


async def _with_preloading(job: Coroutine[Any, Any, Report], modules: Sequence[str]) -> Report:
    """Imports what the report needs while the first calls wait for their replies."""

    async def preload() -> None:  # It starts only once the job waits for something.
        await asyncio.sleep(_FIRST_REQUESTS_SECONDS)
        for name in modules:
            importlib.import_module(name)
            await asyncio.sleep(0)

    preloading = asyncio.create_task(preload())
    try:
        return await job
    finally:
        preloading.cancel()
