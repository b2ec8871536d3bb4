"""An event loop in a thread of its own, so that calls from any thread or loop can share a limiter and connections."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

_T = TypeVar("_T")
_POLL_SECONDS = 0.05


class BackgroundLoop:
    """Runs coroutines until `close`, which cancels those that are left and then awaits `on_close`."""

    def __init__(self, on_close: Callable[[], Awaitable[None]]) -> None:
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, args=(on_close,), name="kappa-gate", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        """False once closed, and in a forked process, which does not inherit the thread."""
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
