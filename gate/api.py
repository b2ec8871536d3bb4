"""The Python API: load a judge, score a case, calibrate."""

import asyncio
import os
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from gate.calibration.report import Report
from gate.cases.case import Case, authors, digest, generator_columns, generator_names, judge_columns
from gate.cases.outputs import Outputs
from gate.changes.review import whole_project
from gate.config.project import DEFAULT_CONFIG, Project, open_local_project
from gate.config.selection import chosen_judge
from gate.errors import InputError, MeasureError
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.render.summary import errors
from gate.render.wording import with_wording
from gate.runs.calibrate import calibrate
from gate.runs.score import Score, Scorer
from gate.runs.stored_report import read_report
from gate.tables.records import record_cells
from gate.text import listed, normalise_column, quoted

_T = TypeVar("_T")


class Judge:
    """A judge of a config file. Get one from `load_judge`."""

    def __init__(self, project: Project, scorer: Scorer, store: Store | None, offline: bool) -> None:
        self._project, self._scorer, self._store, self._offline = project, scorer, store, offline

    @property
    def name(self) -> str:
        return self._scorer.judge.name

    def score(self, case: Mapping[str, object], *, generator: str | None = None) -> dict[str, Score]:
        """Each criterion's score. `generator` names who wrote the answer, in place of the config's."""
        return _wait_for(self.ascore(case, generator=generator))

    async def ascore(self, case: Mapping[str, object], *, generator: str | None = None) -> dict[str, Score]:
        """`score`, for async code."""
        if not isinstance(case, Mapping):
            raise InputError(f"A case is a mapping with the keys {listed(self._scorer.judge.shown)}.")
        judge, setting = self._scorer.judge, self._project.entry(self.name).generator
        needed = judge_columns(judge) | ({} if generator else generator_columns(setting))
        used = {key: _plain(value) for key, value in case.items() if normalise_column(str(key)) in {"id", *needed}}
        row = record_cells(used, "The case")
        if absent := next((column for column in needed if column not in row), None):
            raise InputError(f"The case has no {quoted(absent)}, {needed[absent]}.")
        cases = [Case(row.get("id", ""), digest([row[column] for column in judge.shown]), row)]
        outputs = Outputs(cases, authors(generator) if generator else generator_names(setting, cases))
        return {score.criterion: score for score in await self._scorer.score(outputs, self._call_options())}

    def calibrate(self) -> Report:
        """Measures the judge against its labels. Later scores carry the result, pass or fail."""
        return _wait_for(self.acalibrate())

    async def acalibrate(self) -> Report:
        """`calibrate`, for async code."""
        report = with_wording(await calibrate(whole_project(self._project, [self.name]), self._call_options()))
        if report.verdict == "error":
            raise MeasureError(next(errors(report)))
        self._scorer = replace(self._scorer, report=report)
        return report

    def _call_options(self) -> CallOptions:
        # With no folder, a store that outlived the call would grow for as long as the process runs.
        return CallOptions(self._store or Store(None), os.environ, self._offline)


def load_judge(
    config: str | os.PathLike[str] = DEFAULT_CONFIG,
    name: str | None = None,
    *,
    calibration: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
    offline: bool = False,
) -> Judge:
    """`name` may be left out when the config has one judge. The labels are read only by `calibrate`.

    `calibration` is a JSON report. Replies are stored under `cache` if it is given; `offline` uses only those.
    """
    project = open_local_project(Path(config).absolute())
    name = chosen_judge(project, name)
    report = None if calibration is None else read_report(Path(calibration))
    store = None if cache is None else Store(Path(cache).absolute())
    return Judge(project, Scorer.of(project, name, report), store, offline)


def _plain(value: object) -> object:
    """A date or a UUID reads as it prints, and not as a JSON string."""
    return value if isinstance(value, str | int | float | list | tuple | dict | None) else str(value)


def _wait_for(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """A loop that is already running, as in a notebook, cannot be entered again, so another thread is used."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, coroutine).result()
    return asyncio.run(coroutine)
