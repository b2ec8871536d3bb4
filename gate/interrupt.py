"""Ctrl-C and SIGTERM stop a run at once. Replies are stored as they arrive, so nothing paid for is lost."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.signal = number


def stop_on_signals() -> AbstractContextManager[None]:
    def stop(number: int, _: FrameType | None) -> NoReturn:
        raise Stopped(number)

    return _handled_by(stop)


def run_interruptibly(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Like `asyncio.run`. A signal cancels the task, so that it never lands in the middle of storing a reply."""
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
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
