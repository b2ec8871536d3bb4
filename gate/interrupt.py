"""How a run stops: at once on Ctrl-C or SIGTERM, and with a grace period for paid calls on an error or on request.

Replies are stored as they arrive, so nothing paid for is lost.
"""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")
_GRACE_SECONDS = 5


class Stopped(KeyboardInterrupt):
    """The run was stopped by the signal whose number is `signal`."""

    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.signal = number


class GracefulTasks:
    """Runs copies of one job side by side, until all have ended, one raises, or one calls `stop`.

    A stop cancels the tasks. Those inside `paid_call` get a little time first, so that their replies can arrive.
    """

    def __init__(self) -> None:
        self.is_stopped = False
        self._tasks: list[asyncio.Task[None]] = []
        self._calling: set[object] = set()
        self._error: Exception | None = None

    @property
    def open_calls(self) -> int:
        return len(self._calling)

    async def run(self, job: Callable[[], Awaitable[None]], count: int) -> None:
        """Returns once every task has ended, and raises the error that stopped them, if one did."""
        self._tasks = [asyncio.create_task(self._stop_on_error(job)) for _ in range(count)]
        try:
            await asyncio.wait(self._tasks)
        finally:
            self._cancel_all()
            await asyncio.wait(self._tasks)
        if self._error:
            raise self._error

    @contextmanager
    def paid_call(self) -> Iterator[None]:
        """Marks the current task as waiting for a reply that may already be paid for."""
        task = asyncio.current_task()
        self._calling.add(task)
        try:
            yield
        finally:
            self._calling.remove(task)

    def stop(self, error: Exception | None = None) -> None:
        """Cancels the idle tasks now, and the others after the grace period. Only the first stop counts."""
        if self.is_stopped:
            return
        self.is_stopped = True
        self._error = error
        self.cancel_idle()
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._cancel_all)

    def cancel_idle(self) -> None:
        """Cancels every other task that is not inside `paid_call`."""
        for task in self._tasks:
            if task not in self._calling and task is not asyncio.current_task():
                task.cancel()

    async def _stop_on_error(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except Exception as error:
            self.stop(error)

    def _cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()


def stop_on_signals() -> AbstractContextManager[None]:
    """Returns a context in which Ctrl-C and SIGTERM raise `Stopped`."""

    def stop(number: int, _: FrameType | None) -> NoReturn:
        raise Stopped(number)

    return _handled_by(stop)


def run_interruptibly(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Runs the coroutine as `asyncio.run` does, and raises `Stopped` after a signal.

    The first signal only cancels the task, so that it never lands in the middle of storing a reply.
    """
    received: list[int] = []

    async def guarded() -> _T:
        task = asyncio.ensure_future(coroutine)

        def cancel(number: int, _: FrameType | None) -> None:
            if received:
                raise Stopped(number)
            received.append(number)
            task.get_loop().call_soon_threadsafe(task.cancel)

        with _handled_by(cancel):
            return await task

    try:
        result = asyncio.run(guarded())
    except asyncio.CancelledError:
        if not received:
            raise
    if received:
        raise Stopped(received[0])
    return result


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    previous = {}
    if threading.current_thread() is threading.main_thread():  # No other thread may set a handler.
        previous = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
