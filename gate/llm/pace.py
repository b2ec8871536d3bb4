"""When the next call to a model may start. It is told the time, and never reads a clock or waits."""

import math
from dataclasses import dataclass

from gate.llm.failure import LONGEST_WAIT, Failure
from gate.llm.rate import Rate
from gate.llm.window import Window

_MOST_FRUITLESS_PAUSES = 8
_LONGEST_OWN_PAUSE = 30.0
_TIMER_SLACK = 0.005


@dataclass(frozen=True, slots=True)
class Ticket:
    number: int
    started: float
    open_calls: int


class Pace:
    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.window = Window(concurrency, timeout)
        self.has_replied = False
        self._rate = Rate()
        self._open = self._started = self._refused = 0
        self._last_start = self._paused_until = -math.inf
        # Calls that were open together fail together, and count as one signal.
        self._paused_after = self._shrunk_after = 0
        self._fruitless_pauses = 0
        self._refusal_latency = 0.0

    @property
    def hopeless(self) -> bool:
        """Whether waiting has long stopped helping against a rate limit."""
        return self._fruitless_pauses > _MOST_FRUITLESS_PAUSES and self._open <= 1

    def delay(self, now: float) -> float:
        """Seconds until a call may start; infinite until an open one ends."""
        if self._open >= int(self.window.size):
            return math.inf
        return max(0.0, self._paused_until - now, self._last_start + self._gap(now) - now)

    def start(self, now: float) -> Ticket:
        self._last_start = max(self._last_start + self._gap(now), now - _TIMER_SLACK)
        if self._started == self._paused_after and self._refusal_latency:
            # The first call after a pause goes alone, for as long as a refusal takes to come back.
            self._paused_until = now + 1.5 * self._refusal_latency
        self._open += 1
        self._started += 1
        return Ticket(self._started, now, self._open)

    def replied(self, ticket: Ticket, now: float) -> None:
        self.has_replied, self._fruitless_pauses = True, 0
        self.window.replied(now - ticket.started, ticket.open_calls, self._open)

    def failed(self, ticket: Ticket, now: float, failure: Failure) -> None:
        if failure.kind == "rate_limit" and (failure.wait or 0) <= LONGEST_WAIT:
            self._pause(ticket, now, failure.wait)
        elif failure.kind in ("timeout", "overload") and ticket.number > self._shrunk_after:
            self._shrunk_after = self._started
            self.window.shrink(0.5 if failure.kind == "timeout" else 0.75)

    def end(self) -> None:
        self._open -= 1

    def _gap(self, now: float) -> float:
        # Spread out, only a call or two are on their way when the first refusal comes back.
        latency = self.window.usual_latency
        spread = latency / (2 * self.window.size) if latency < math.inf else 0.0
        return max(spread, 1 / self._rate.allowed(now, self._started - self._refused))

    def _pause(self, ticket: Ticket, now: float, asked: float | None) -> None:
        self._refused += 1
        pause = asked or 0.0
        if ticket.number > self._paused_after:
            first = 0.25 if asked is None else 0.01
            pause = max(pause, min(first * 2 ** min(self._fruitless_pauses, 12), _LONGEST_OWN_PAUSE))
            self._paused_after, self._refusal_latency = self._started, min(now - ticket.started, pause)
            self._fruitless_pauses += 1
            self._rate.hit_limit(ticket.started, ticket.number - self._refused, now, pause)
        self._paused_until = max(self._paused_until, now + pause)
