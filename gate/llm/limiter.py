"""Lets calls through in order, as their pace allows. Event loops in several threads may share one."""

import asyncio
import math
import threading
import time
from collections import deque
from contextlib import suppress

from gate.llm.failure import Failure
from gate.llm.pace import Pace, Ticket
from gate.llm.reply import Reply


class Limiter:
    def __init__(self, pace: Pace) -> None:
        self.pace = pace
        self._lock = threading.Lock()
        self._queue: deque[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = deque()

    async def enter(self, *, first: bool) -> Ticket:
        """Each entry needs a `leave`. Only the head of the queue watches the clock."""
        woken = asyncio.Event()
        waiter = asyncio.get_running_loop(), woken
        with self._lock:
            self._queue.insert(0 if first else len(self._queue), waiter)
        try:
            while True:
                with self._lock:
                    now = time.monotonic()
                    delay = self.pace.delay(now) if self._queue[0] is waiter else math.inf
                    if delay == 0:
                        return self.pace.start(now)
                    woken.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if delay == math.inf else delay):
                        await woken.wait()
        finally:
            with self._lock:
                self._queue.remove(waiter)
                self._wake_head()

    def record(self, ticket: Ticket, outcome: Reply | Failure) -> None:
        with self._lock:
            if isinstance(outcome, Failure):
                self.pace.failed(ticket, time.monotonic(), outcome)
            else:
                self.pace.replied(ticket, time.monotonic())

    def leave(self) -> None:
        with self._lock:
            self.pace.end()
            self._wake_head()

    def _wake_head(self) -> None:
        if self._queue and self.pace.delay(time.monotonic()) < math.inf:
            loop, woken = self._queue[0]
            loop.call_soon_threadsafe(woken.set)
