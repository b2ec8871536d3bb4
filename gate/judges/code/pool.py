"""A judge's workers, and how many cases each may have at once."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from gate.config.code_judge import CodeMethod
from gate.errors import MeasureError
from gate.judges.code.launch import worker_command
from gate.judges.code.redaction import Redactor
from gate.judges.code.worker import Worker
from gate.judges.code.workspace import Workspace, open_workspace
from gate.llm.calls import CallOptions

DEFAULT_AT_ONCE = 16
_MOST_PROCESSES = 8
_SLOW_CALLS_IN_A_ROW = 3
_SLOW_RUN_SECONDS = 10


class Pool:
    """The workers of one judge. The first starts when it is first needed.

    A plain function gets threads only when asked to, since state shared between calls would mix up verdicts.
    Where one is slow because it waits, more processes take its cases.
    """

    def __init__(self, method: CodeMethod, workspace: Workspace, options: CallOptions) -> None:
        self.workspace, self.redactor = workspace, Redactor(options.environ)
        self._method, self._options = method, options
        self._workers: dict[int, Worker] = {}
        self._starting: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._free: asyncio.Queue[int] = asyncio.Queue()  # A worker's number, once for each case that it can take.
        self._free.put_nowait(0)
        self._places, self._slow_calls = 1, 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Worker]:
        """Waits until a worker can take another case."""
        while True:
            number = await self._free.get()
            try:
                worker = await self._worker(number)
                break
            except BaseException as error:
                # Code that can run only once, as when it takes a lock or a port, keeps to its first process.
                if number == 0 or not isinstance(error, MeasureError):
                    self._free.put_nowait(number)
                    raise
        try:
            yield worker
        finally:
            self._free.put_nowait(number)

    def note_call(self, was_idle: bool, seconds_left: float) -> None:
        """`seconds_left` is how long the remaining cases would take at the speed of this call."""
        self._slow_calls = self._slow_calls + 1 if was_idle and seconds_left > _SLOW_RUN_SECONDS else 0
        if self._slow_calls >= _SLOW_CALLS_IN_A_ROW and self._places == 1 and not self._options.concurrency:
            self._add_places(list(range(1, _MOST_PROCESSES)))

    async def drop_failed(self) -> None:
        """So that a pool that is kept between runs starts those workers again."""
        failed = [self._workers.pop(number) for number, worker in list(self._workers.items()) if worker.failure]
        await asyncio.gather(*(worker.close() for worker in failed))

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers.values()))

    async def _worker(self, number: int) -> Worker:
        async with self._starting[number]:
            if number not in self._workers:
                self._workers[number] = await self._start()
            return self._workers[number]

    async def _start(self) -> Worker:
        environ, asked, is_python = self._options.environ, self._options.concurrency, bool(self._method.code.function)
        self.workspace.check_unchanged()
        worker = Worker(self.workspace, environ, self.redactor, is_python)
        await worker.start(worker_command(self._method, self.workspace, environ, threads=asked or 1))
        at_once = asked or (DEFAULT_AT_ONCE if worker.is_async or not is_python else 1)
        self._add_places([0] * (at_once - self._places))
        return worker

    def _add_places(self, numbers: list[int]) -> None:
        self._places += len(numbers)
        for number in numbers:
            self._free.put_nowait(number)


@asynccontextmanager
async def open_pool(judge: str, method: CodeMethod, checkout: Path, options: CallOptions) -> AsyncIterator[Pool]:
    with open_workspace(judge, method, checkout) as workspace:
        pool = Pool(method, workspace, options)
        try:
            yield pool
        finally:
            await pool.close()
