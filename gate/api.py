"""The Python API: load a judge, score a case, calibrate."""

import asyncio
import concurrent.futures
import logging
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from gate.calibration.report import Report
from gate.calibration.scope import answer_lengths
from gate.cases.loading import load_setup
from gate.cases.outputs import Outputs, outputs_from_mapping
from gate.changes.base import if_loadable
from gate.changes.review import whole_project
from gate.config.project import DEFAULT_CONFIG, Project, chosen_judge, open_local_project
from gate.errors import InputError, MeasureError
from gate.llm.calls import CallOptions, Resources
from gate.llm.store import Store
from gate.render.outline import errors
from gate.render.terminal import render_reason
from gate.runs.check import check
from gate.runs.score import Score, Scorer, read_report

_log = logging.getLogger(__name__)

_T = TypeVar("_T")
_POLL_SECONDS = 0.05
_RECENT_OUTPUTS = 100


class BackgroundLoop:
    """Runs coroutines in a thread until `close`, which cancels those that are left and then awaits `on_close`.

    anyio's blocking portal would not do: it also cancels each `await` in the clean-up of a cancelled coroutine.
    """

    def __init__(self, on_close: Callable[[], Awaitable[None]]) -> None:
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, args=(on_close,), name="kappa-gate", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        """Whether the thread is alive. It is not once closed, nor in a forked process."""
        return self._thread.is_alive()

    async def run_async(self, coroutine: Coroutine[Any, Any, _T]) -> _T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self._loop))

    def run(self, coroutine: Coroutine[Any, Any, _T]) -> _T:
        """Blocks until the coroutine ends. An interrupt cancels it."""
        # Under `asyncio.run`, Ctrl-C raises nothing: it only asks the task that is blocked here to cancel.
        task = _current_task()
        cancellations = task.cancelling() if task else 0
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            while not concurrent.futures.wait([future], _POLL_SECONDS).done and not future.cancelled():
                if task and task.cancelling() > cancellations:
                    raise asyncio.CancelledError
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        if self.is_running:
            self._loop.call_soon_threadsafe(self._closing.set)
            if threading.current_thread() is not self._thread:  # Garbage collection may call this from any thread.
                self._thread.join()

    def _serve(self, on_close: Callable[[], Awaitable[None]]) -> None:
        async def serve() -> None:
            await self._closing.wait()
            unfinished = asyncio.all_tasks() - {asyncio.current_task()}
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)
            await on_close()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())


def _current_task() -> "asyncio.Task[Any] | None":
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


class _Session:
    """What all calls of one judge share: an event loop, limiters, connections and workers. It starts on first use."""

    def __init__(self, offline: bool, concurrency: int | None) -> None:
        self._offline, self._concurrency = offline, concurrency
        self._lock = threading.Lock()
        self._started: tuple[BackgroundLoop, CallOptions] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a session that has not started, so that a copy in another process starts its own."""
        return _Session, (self._offline, self._concurrency)

    def start(self, store: Store) -> tuple[BackgroundLoop, CallOptions]:
        with self._lock:
            if self._started is None or not self._started[0].is_running:
                resources = Resources(keep_open=True)
                options = CallOptions(Store(None), os.environ, self._offline, self._concurrency, resources=resources)
                self._started = BackgroundLoop(options.resources.close), options
                weakref.finalize(self, self._started[0].close)
            loop, options = self._started
        return loop, replace(options, store=store)

    def close(self) -> None:
        with self._lock:
            if self._started:
                self._started[0].close()


class Judge:
    """One judge of a config, from `load_judge`. Its calls, from any thread or task, are paced together."""

    def __init__(self, project: Project, scorer: Scorer, store: Store | None, session: _Session) -> None:
        self._project, self._scorer, self._store = project, scorer, store
        self._session = session
        self._unfinished_calibration: Store | None = None
        self._recent_lengths: dict[str, list[int]] = {}

    @property
    def name(self) -> str:
        """The judge's name in the config."""
        return self._scorer.judge.name

    def score(self, case: Mapping[str, object], *, generator: str | None = None) -> dict[str, Score]:
        """Returns a `Score` for each criterion, by name.

        `generator` names who wrote the answer, in place of the config's model or column.
        The test for `unlike_labelled` uses the last 100 distinct outputs that this `Judge` has scored.
        """
        loop, options = self._start()
        return loop.run(self._score(self._outputs(case, generator), options))

    async def ascore(self, case: Mapping[str, object], *, generator: str | None = None) -> dict[str, Score]:
        """Does what `score` does, without blocking a running event loop."""
        loop, options = self._start()
        return await loop.run_async(self._score(self._outputs(case, generator), options))

    def calibrate(self) -> Report:
        """Measures the judge against its labels, and returns a `Report`. Later scores carry the result.

        If the judge fails, no error is raised. The report's `reason` says why and what to do, and is logged as a
        warning. On a pass it is empty.
        """
        loop, options = self._start()
        return loop.run(self._calibrate(options))

    async def acalibrate(self) -> Report:
        """Does what `calibrate` does, without blocking a running event loop."""
        loop, options = self._start()
        return await loop.run_async(self._calibrate(options))

    def close(self) -> None:
        """Closes connections and stops workers now, rather than when the judge is dropped. Using it reopens them."""
        self._session.close()

    def _start(self) -> tuple[BackgroundLoop, CallOptions]:
        # With no folder, a store that outlived the call would grow for as long as the process runs.
        return self._session.start(self._store or Store(None))

    def _outputs(self, case: Mapping[str, object], generator: str | None) -> Outputs:
        project, name = self._project, self.name
        return outputs_from_mapping(
            case, self._scorer.judge, generator or project.entry(name).generator, project.layout(name)
        )

    async def _score(self, outputs: Outputs, options: CallOptions) -> dict[str, Score]:
        scorer, recent = self._scorer, self._recent_lengths
        scoring = await scorer.run(outputs, options)
        # One output says nothing about a product's typical length, so it is taken with those before it.
        recent[outputs.cases[0].key] = answer_lengths(outputs.cases, scorer.judge)
        if len(recent) > _RECENT_OUTPUTS:
            del recent[next(iter(recent))]
        lengths = [length for own in recent.values() for length in own]
        return {score.criterion: score for score in scorer.scores(scoring, lengths)}

    async def _calibrate(self, options: CallOptions) -> Report:
        # Even with no folder, replies outlast an interrupt or an error, so the next try pays only for the rest.
        store = self._unfinished_calibration = self._unfinished_calibration or options.store
        report = await check(whole_project(self._project, [self.name]), replace(options, store=store))
        if report.verdict == "error":
            raise MeasureError(next(errors(report)))
        if report.verdict == "fail":
            report = report.model_copy(update={"reason": render_reason(report)})
            _log.warning("%s", report.reason)  # pytest shows it beside an assertion that has no message.
        self._scorer = replace(self._scorer, report=report, has_other_labels=False)
        self._unfinished_calibration = None
        return report


def load_judge(
    config: str | os.PathLike[str] = DEFAULT_CONFIG,
    name: str | None = None,
    *,
    calibration: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
    offline: bool = False,
    concurrency: int | None = None,
) -> Judge:
    """Returns a config's `Judge`. `name` is needed only if there are several.

    `calibration` is the path of a report. If the labels are here and are not the report's, scores are unmeasured.
    Replies are stored only if `cache` names a folder, and `offline` uses only those.
    `concurrency` is the most calls at once. Without it, a code judge's calls never overlap in one process.
    """
    if concurrency is not None and concurrency < 1:
        raise InputError(f"`concurrency` cannot be {concurrency}. Give 1 or more, or leave it out.")
    project = open_local_project(Path(config).absolute())
    name = chosen_judge(project, name)
    report = None if calibration is None else read_report(Path(calibration))
    store = None if cache is None else Store(Path(cache).absolute())
    labelled = if_loadable(lambda: load_setup(project, name)) if report else None
    return Judge(project, Scorer.of(project, name, report, labelled), store, _Session(offline, concurrency))
