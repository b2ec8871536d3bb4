"""Gives a judge's cases to its workers side by side, and tries again those on which the code raises."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gate.errors import MeasureError
from gate.judges.code.pool import Pool
from gate.judges.code.worker import Worker
from gate.llm.reply import Reply
from gate.tables.cells import cell_value
from gate.text import shorten, whole_characters

_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 10
_GRACE_SECONDS = 5
_ERROR_CHARACTERS = 4_000


@dataclass(frozen=True, slots=True)
class CodeCall:
    """One case for a judge's code. `arguments` gives each shown column's name as the config spells it."""

    key: str
    arguments: Mapping[str, str]
    row: Mapping[str, str]

    def prompt_characters(self) -> int:
        return 0


def case_json(arguments: Mapping[str, str], row: Mapping[str, str]) -> str:
    return json.dumps({name: cell_value(row[column]) for column, name in sorted(arguments.items())})


class Dispatch:
    """One run through some calls. After an error, or once `on_reply` returns True, no further call starts."""

    def __init__(self, pool: Pool, calls: Sequence[CodeCall], on_reply: Callable[[CodeCall, Reply], bool]) -> None:
        self._pool, self._calls, self._on_reply = pool, deque(calls), on_reply
        self._tasks: list[asyncio.Task[None]] = []
        self._asking: dict[object, CodeCall] = {}
        self._error: Exception | None = None
        self._stopped = False

    async def run(self, at_once: int) -> None:
        self._tasks = [asyncio.create_task(self._work()) for _ in range(min(at_once, len(self._calls)))]
        try:
            await asyncio.wait(self._tasks)
        finally:
            self._cancel()
            await asyncio.wait(self._tasks)
        if self._error:
            raise self._error

    async def _work(self) -> None:
        task = asyncio.current_task()
        try:
            while self._calls and not self._stopped:
                async with self._pool.place() as worker:
                    if not self._calls:
                        return
                    call = self._asking[task] = self._calls.popleft()
                    if self._on_reply(call, await self._reply(worker, call)):
                        self._stop(None)
                    del self._asking[task]
                    if not self._calls:
                        self._cancel(spare_asking=True)  # No need to wait for a worker that is still starting.
        except Exception as error:
            if isinstance(error, MeasureError) and list(self._asking) == [task] and not self._stopped:
                error.call_key = self._asking[task].key
            self._stop(error)

    async def _reply(self, worker: Worker, call: CodeCall) -> Reply:
        case, redactor = case_json(call.arguments, call.row), self._pool.redactor
        for attempt in range(1, _ATTEMPTS + 1):
            start = time.monotonic()
            message = await worker.ask(case)
            seconds = time.monotonic() - start
            if message.get("error") is None:
                self._pool.note_call(message.get("idle") is True, seconds * len(self._calls))
                return Reply(redactor.result(_as_text(message["result"])))
            if attempt < _ATTEMPTS:
                # A bug raises at once and waiting cannot help. A service that is overloaded takes time to say so.
                await asyncio.sleep(min(seconds * 4**attempt, _LONGEST_WAIT_SECONDS))
        error = self._pool.workspace.with_short_paths(redactor.error(_as_text(message["error"])))
        return Reply(shorten(error.strip(), _ERROR_CHARACTERS), "raised")

    def _stop(self, error: Exception | None) -> None:
        """Cases that a worker already has may be paid for, so their results get a little time to arrive."""
        if not self._stopped:
            self._stopped, self._error = True, error
            self._cancel(spare_asking=True)
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._cancel)

    def _cancel(self, *, spare_asking: bool = False) -> None:
        for task in self._tasks:
            if not (spare_asking and (task in self._asking or task is asyncio.current_task())):
                task.cancel()


def _as_text(value: object) -> str:
    return whole_characters(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
