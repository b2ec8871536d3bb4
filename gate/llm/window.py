"""How many calls may be open at once, learnt from how long replies take."""

import math

_FIRST_SIZE = 4
_MOST = 128
_SLOWED = 2.0
_SMALLEST_ROUND = 4


class Window:
    """Doubles each round of replies until they slow down, then moves by a quarter a round.

    A round's latency is its lower quartile: a queue at the server raises that, and a few long replies do not.
    """

    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.most = concurrency or _MOST
        self.size = float(concurrency or _FIRST_SIZE)
        self.usual_latency = math.inf
        self._timeout = timeout
        self._growth = 1.0
        self._first_latency = 0.0
        self._round: list[tuple[float, int]] = []
        self._round_size = self.size
        self._slowed_at: tuple[float, int] | None = None

    def replied(self, latency: float, open_at_start: int, open_calls: int) -> None:
        self._round.append((latency, open_at_start))
        # A slow server's queue could reach the timeout before the round ends.
        self._first_latency = self._first_latency or latency
        queued = latency > 1.5 * self._first_latency
        if queued and latency > self._timeout / 2:
            self.size = max(1.0, self.size - 0.5)
        elif 2 * open_calls >= self.size and not (queued and latency > self._timeout / 4):
            self.size = min(self.most, self.size + self._growth)
        if len(self._round) >= max(self._round_size, _SMALLEST_ROUND):
            self._end_round(*sorted(self._round)[len(self._round) // 4])
            self._round, self._round_size = [], self.size

    def shrink(self, factor: float) -> None:
        self.size = max(1.0, self.size * factor)
        self._growth = min(self._growth, 0.25)

    def _end_round(self, latency: float, load: int) -> None:
        self.usual_latency = min(self.usual_latency, latency)
        if latency <= _SLOWED * self.usual_latency:
            self._growth, self._slowed_at = max(self._growth, 0.25), None
            return
        first_latency, first_load = self._slowed_at = self._slowed_at or (latency, load)
        if load == 1 or (load <= first_load / 2 and latency >= 0.8 * first_latency):
            # Fewer calls did not help, so this is no queue: these replies simply take longer.
            self.usual_latency = self._first_latency = latency
            self._growth, self._slowed_at = 1.0, None
        else:
            self.shrink(0.75)
            self._growth = 0.0
