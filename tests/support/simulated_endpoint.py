"""Runs a `Limiter` against models of real endpoints, on a simulated clock.

A model is a function from the time at which a call starts to its latency and its `Failure`, or None.
"""

import heapq
import math
import random
from dataclasses import dataclass

from gate.llm.pacing import Limiter
from gate.llm.request import Failure


@dataclass
class Run:
    seconds: float = 0
    refused: int = 0
    most_open: int = 0
    longest: float = 0
    gave_up: bool = False


def simulate(endpoint, calls, concurrency=None, timeout=180):
    limiter, run, open_calls, now, waiting = Limiter(concurrency, timeout), Run(), [], 0.0, calls
    while (waiting or open_calls) and not run.gave_up:
        delay = limiter.delay(now) if waiting else math.inf
        if delay < 1e-9:
            permit, (latency, failure) = limiter.start(now), endpoint(now)
            heapq.heappush(open_calls, (now + latency, permit.number, permit, failure))
            waiting -= 1
            run.most_open, run.longest = max(run.most_open, len(open_calls)), max(run.longest, latency)
        elif not open_calls or now + delay < open_calls[0][0]:
            now += delay
        else:
            now, _, permit, failure = heapq.heappop(open_calls)
            if failure:
                limiter.on_failure(permit, now, failure)
                waiting, run.refused, run.gave_up = waiting + 1, run.refused + 1, limiter.is_exhausted
            else:
                limiter.on_reply(permit, now)
            limiter.release()
    run.seconds = now
    return run


def unlimited(latency, spread=0.0, seed=0):
    """Latencies are log-normal, with this mean."""
    chance = random.Random(seed)
    return lambda _: (latency * chance.lognormvariate(-(spread**2) / 2, spread), None)


def queueing(seconds, slots=1):
    """A local server that works on `slots` calls at a time while the others wait."""
    free = [0.0] * slots

    def serve(now):
        done = max(now, free[0]) + seconds
        heapq.heapreplace(free, done)
        return done - now, None

    return serve


def refusal(wait, header):
    asked = {"exact": wait, "seconds": math.ceil(wait), "none": None}[header]
    return 0.02, Failure("rate_limit", "", asked)


def token_bucket(rate, burst, header, inner):
    tokens, then = burst, 0.0

    def serve(now):
        nonlocal tokens, then
        tokens, then = min(burst, tokens + (now - then) * rate), now
        if tokens < 1 - 1e-6:
            return refusal((1 - tokens) / rate, header)
        tokens -= 1
        return inner(now)

    return serve


def fixed_window(most, seconds, header, inner):
    counts = {}

    def serve(now):
        window = (now + 1e-6) // seconds
        counts[window] = counts.get(window, 0) + 1
        return refusal((window + 1) * seconds - now, header) if counts[window] > most else inner(now)

    return serve


def most_at_once(most, header, inner):
    ends = []

    def serve(now):
        ends[:] = [end for end in ends if end > now]
        if len(ends) >= most:
            return refusal(1, header)
        latency, _ = inner(now)
        ends.append(now + latency)
        return latency, None

    return serve


def refusing_at_random(share, wait, inner, seed=0):
    chance = random.Random(seed)
    return lambda now: refusal(wait, "exact") if chance.random() < share else inner(now)


def held_up(share, longest, inner, seed=0):
    """This share of calls is late to reach the endpoint, as on a busy runner, and those behind them wait too."""
    chance, arrived = random.Random(seed), 0.0

    def serve(now):
        nonlocal arrived
        arrived = max(arrived, now + chance.uniform(0, longest if chance.random() < share else 0.003))
        latency, failure = inner(arrived)
        return arrived - now + latency, failure

    return serve
