"""Decides when the next call may start: the concurrency and rate that are learnt, and the pause after a 429."""

import asyncio
import logging
import math
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from gate.llm.request import Failure

_log = logging.getLogger(__name__)

# For `ConcurrencyLimit`.
_INITIAL_CONCURRENCY = 4
_MAX_CONCURRENCY = 128
_LATENCY_TOLERANCE = 2.0
_MIN_ROUND = 4

# For `RateLimit`.
_MIN_SAMPLE = 4
_SAFETY_MARGIN = 0.96
_MEMORY_SECONDS = 60
_CALLS_TO_RECOVER = 100
_PAUSES_TO_RECOVER = 12

# For the pause after a 429.
_MAX_PAUSES_WITHOUT_REPLY = 8
_MAX_OWN_PAUSE = 30.0
_TIMER_SLACK = 0.005


class Permit(NamedTuple):
    """Permission for one request: its number, when it started, and how many calls were then open."""

    number: int
    started: float
    open_calls: int


class Limiter:
    """Paces the calls to one model. Only `acquire` reads the clock, so the rest can run on a simulated one."""

    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.concurrency = ConcurrencyLimit(concurrency, timeout)
        self.has_replied = False
        self._rate = RateLimit()
        self._queue: deque[asyncio.Event] = deque()
        self._open = self._started = self._rate_limited = 0
        self._last_start = self._paused_until = -math.inf
        # Calls that were open together fail together, and count as one signal.
        self._paused_after = self._decreased_after = 0
        self._pauses_without_reply = 0
        self._rate_limit_latency = 0.0
        self._logged_concurrency = int(self.concurrency.current)

    @property
    def is_exhausted(self) -> bool:
        """Whether waiting has long stopped helping against a rate limit."""
        return self._pauses_without_reply > _MAX_PAUSES_WITHOUT_REPLY and self._open <= 1

    async def acquire(self, *, is_retry: bool) -> Permit:
        """Waits until a call may start. Retries go first. Each permit needs a `release`."""
        woken = asyncio.Event()
        self._queue.insert(0 if is_retry else len(self._queue), woken)
        try:
            while True:
                now = time.monotonic()
                delay = self.delay(now) if self._queue[0] is woken else math.inf
                if delay == 0:
                    return self.start(now)
                woken.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if delay == math.inf else delay):
                        await woken.wait()
        finally:
            self._queue.remove(woken)
            self._wake_next()

    def release(self) -> None:
        self._open -= 1
        self._wake_next()

    def delay(self, now: float) -> float:
        """Returns the seconds until a call may start. They are infinite if an open one must end first."""
        if self._is_full():
            return math.inf
        return max(0.0, self._paused_until - now, self._last_start + self._interval(now) - now)

    def start(self, now: float) -> Permit:
        """Counts one more call as open, and returns its permit."""
        self._last_start = max(self._last_start + self._interval(now), now - _TIMER_SLACK)
        if self._started == self._paused_after and self._rate_limit_latency:
            # The first call after a pause goes alone, for as long as a 429 takes to come back.
            self._paused_until = now + 1.5 * self._rate_limit_latency
        self._open += 1
        self._started += 1
        return Permit(self._started, now, self._open)

    def on_reply(self, permit: Permit, now: float) -> None:
        self.has_replied = True
        self._pauses_without_reply = 0
        self.concurrency.on_reply(now - permit.started, permit.open_calls, self._open)
        self._log_concurrency()

    def on_failure(self, permit: Permit, now: float, failure: Failure) -> None:
        if failure.code == "rate_limit" and not failure.asks_too_long_a_wait:
            self._pause(permit, now, failure.retry_after)
        elif failure.code in ("timeout", "overload") and permit.number > self._decreased_after:
            self._decreased_after = self._started
            self.concurrency.decrease(0.5 if failure.code == "timeout" else 0.75)
            self._log_concurrency()

    def _is_full(self) -> bool:
        return self._open >= int(self.concurrency.current)

    def _wake_next(self) -> None:
        if self._queue and not self._is_full():
            self._queue[0].set()

    def _interval(self, now: float) -> float:
        """Returns the seconds between two starts."""
        # Spread out, only a call or two are on their way when the first 429 comes back.
        latency = self.concurrency.baseline_latency
        spread = latency / (2 * self.concurrency.current) if latency < math.inf else 0.0
        return max(spread, 1 / self._rate.per_second(now, self._started - self._rate_limited))

    def _pause(self, permit: Permit, now: float, retry_after: float | None) -> None:
        """Holds back all calls after a 429: as long as it asks, and longer each time that a pause does not help."""
        self._rate_limited += 1
        pause = retry_after or 0.0
        if permit.number > self._paused_after:
            first = 0.25 if retry_after is None else 0.01
            pause = max(pause, min(first * 2 ** min(self._pauses_without_reply, 12), _MAX_OWN_PAUSE))
            self._paused_after = self._started
            self._rate_limit_latency = min(now - permit.started, pause)
            self._pauses_without_reply += 1
            self._rate.on_rate_limit(permit.started, permit.number - self._rate_limited, now, pause)
            rate = self._rate.per_second(now, self._started - self._rate_limited)
            then = f", then starting {rate:.1f} calls a second" if rate < math.inf else ""
            _log.info("Rate limited: pausing for %.2f s%s.", pause, then)
        self._paused_until = max(self._paused_until, now + pause)

    def _log_concurrency(self) -> None:
        current = int(self.concurrency.current)
        logged = self._logged_concurrency
        if current >= 2 * logged or current <= 0.75 * logged:
            self._logged_concurrency = current
            _log.info("Concurrency is now %d.", current)


class ConcurrencyLimit:
    """How many calls may be open at once, learnt from the latency of replies.

    It doubles each round of replies until they slow down, then moves by a quarter a round.
    A round's latency is its lower quartile: a queue at the server raises that, and a few long replies do not.
    """

    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.maximum = concurrency or _MAX_CONCURRENCY
        self.current = float(concurrency or _INITIAL_CONCURRENCY)
        self.baseline_latency = math.inf
        self._timeout = timeout
        self._growth = 1.0
        self._first_latency = 0.0
        self._round: list[tuple[float, int]] = []
        self._round_size = self.current
        self._slowed_at: tuple[float, int] | None = None

    def on_reply(self, latency: float, open_at_start: int, open_calls: int) -> None:
        self._round.append((latency, open_at_start))
        # A slow server's queue could reach the timeout before the round ends.
        self._first_latency = self._first_latency or latency
        queued = latency > 1.5 * self._first_latency
        if queued and latency > self._timeout / 2:
            self.current = max(1.0, self.current - 0.5)
        elif 2 * open_calls >= self.current and not (queued and latency > self._timeout / 4):
            self.current = min(self.maximum, self.current + self._growth)
        if len(self._round) >= max(self._round_size, _MIN_ROUND):
            self._end_round(*sorted(self._round)[len(self._round) // 4])
            self._round = []
            self._round_size = self.current

    def decrease(self, factor: float) -> None:
        self.current = max(1.0, self.current * factor)
        self._growth = min(self._growth, 0.25)

    def _end_round(self, latency: float, load: int) -> None:
        self.baseline_latency = min(self.baseline_latency, latency)
        if latency <= _LATENCY_TOLERANCE * self.baseline_latency:
            self._growth = max(self._growth, 0.25)
            self._slowed_at = None
            return
        if self._slowed_at is None:
            self._slowed_at = latency, load
        first_latency, first_load = self._slowed_at
        if load == 1 or (load <= first_load / 2 and latency >= 0.8 * first_latency):
            # Fewer calls did not help, so this is no queue: these replies simply take longer.
            self.baseline_latency = self._first_latency = latency
            self._growth = 1.0
            self._slowed_at = None
        else:
            self.decrease(0.75)
            self._growth = 0.0


class RateLimit:
    """How many calls may start each second, learnt from 429s alone, since providers' limit headers disagree.

    It is unlimited until the first 429. Then it stays just under the endpoint's limit, and tests that now and then.
    """

    def __init__(self) -> None:
        self._refused_rate = self._safe_rate = math.inf
        self._achieved: deque[tuple[float, float]] = deque()
        self._span_start: tuple[float, int] | None = None
        self._span_pause = 0.0
        self._resumed = self._pause = 0.0
        self._accepted = 0
        self._best = 0.0

    def per_second(self, now: float, accepted: int) -> float:
        """Returns the rate that is allowed now.

        It follows a cubic curve, as in TCP CUBIC: quickly back to near the refused rate, slowly past it, then faster.
        """
        if self._refused_rate == math.inf:
            return math.inf
        by_calls = (accepted - self._accepted) / _CALLS_TO_RECOVER
        by_time = (now - self._resumed) / (_PAUSES_TO_RECOVER * self._pause)
        return self._refused_rate + (self._refused_rate - self._safe_rate) * (max(0.0, min(by_calls, by_time)) - 1) ** 3

    def on_rate_limit(self, started: float, accepted: int, now: float, pause: float) -> None:
        """Notes a refusal of the call that began at `started`, after `accepted` others. All now wait for `pause`."""
        since, accepted_then = self._span_start or (started, accepted)
        calls = accepted - accepted_then
        sending = started - since - self._span_pause
        if calls >= _MIN_SAMPLE and sending > 0:
            # A call may be held up on its way, so only its refusal's return bounds when the endpoint saw it.
            self._learn(now, (calls - 1) / (now - since), calls / sending)
            self._span_start = None
        if self._span_start is None:
            self._span_start = started, accepted
            self._span_pause = 0.0
        self._span_pause += pause
        self._resumed = now + pause
        self._pause = pause
        self._accepted = accepted

    def _learn(self, now: float, overall: float, while_sending: float) -> None:
        """Sets the refused and the safe rate, from the two rates of a span between refusals.

        The allowance was empty at both ends of the span, so the limit lies between those two.
        """
        self._achieved.append((now, overall))
        while self._achieved[0][0] < now - _MEMORY_SECONDS:
            self._achieved.popleft()
        # Refusals that come at any rate must not push it ever lower.
        self._best = max(self._best, overall)
        floor = max(self._best / 4, *(rate for _, rate in self._achieved))
        self._refused_rate = max(while_sending, floor)
        self._safe_rate = min(max(math.sqrt(overall * while_sending), floor), _SAFETY_MARGIN * self._refused_rate)
