"""How many calls a second may start, learnt from refusals alone, since providers' limit headers disagree."""

import math
from collections import deque

_FEWEST_CALLS = 4
_LEAST_CUT = 0.96
_MEMORY_SECONDS = 60
_CALLS_TO_RETURN = 100
_PAUSES_TO_RETURN = 12


class Rate:
    """Unlimited until calls are refused. Then it stays just under the limit, and tests it now and then."""

    def __init__(self) -> None:
        self._refused = self._safe = math.inf
        self._proven: deque[tuple[float, float]] = deque()
        self._span_start: tuple[float, int] | None = None
        self._span_pause = 0.0
        self._resumed = self._pause = 0.0
        self._accepted = 0
        self._best = 0.0

    def allowed(self, now: float, accepted: int) -> float:
        """Climbs back toward the rate that was refused, lingers there, then climbs on ever faster."""
        if self._refused == math.inf:
            return math.inf
        by_calls = (accepted - self._accepted) / _CALLS_TO_RETURN
        by_time = (now - self._resumed) / (_PAUSES_TO_RETURN * self._pause)
        return self._refused + (self._refused - self._safe) * (max(0.0, min(by_calls, by_time)) - 1) ** 3

    def hit_limit(self, started: float, accepted: int, now: float, pause: float) -> None:
        """The call that started at `started`, after `accepted` others, was refused; all now wait for `pause`."""
        since, accepted_then = self._span_start or (started, accepted)
        calls, sending = accepted - accepted_then, started - since - self._span_pause
        if calls >= _FEWEST_CALLS and sending > 0:
            # A call may be held up on its way, so only its refusal's return bounds when the endpoint saw it.
            self._learn(now, (calls - 1) / (now - since), calls / sending)
            self._span_start = None
        if self._span_start is None:
            self._span_start, self._span_pause = (started, accepted), 0.0
        self._span_pause += pause
        self._resumed, self._pause, self._accepted = now + pause, pause, accepted

    def _learn(self, now: float, overall: float, while_sending: float) -> None:
        """The allowance was empty at both ends of the span, so the limit lies between these two rates."""
        self._proven.append((now, overall))
        while self._proven[0][0] < now - _MEMORY_SECONDS:
            self._proven.popleft()
        # Refusals that come at any rate must not push it ever lower.
        self._best = max(self._best, overall)
        floor = max(self._best / 4, *(rate for _, rate in self._proven))
        self._refused = max(while_sending, floor)
        self._safe = min(max(math.sqrt(overall * while_sending), floor), _LEAST_CUT * self._refused)
