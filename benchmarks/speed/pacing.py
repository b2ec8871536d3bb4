"""At the default settings, against endpoints that do not keep up."""

import asyncio
import math
import time

from benchmarks.speed import workload
from benchmarks.speed.measure import OURS, Bench
from tests.support.judge_server import JudgeServer, Response
from tests.support.simulated_endpoint import fixed_window, token_bucket, unlimited

CALLS, RATE, LATENCY = 1500, 50, 0.2
SERIAL_CALLS, SERIAL_SECONDS = 200, 0.05


class Limited:
    """Serves a model of a rate limit in real time."""

    def __init__(self, limit) -> None:
        self.limit, self.accepted = limit, []

    def __call__(self, body: dict):
        now = time.monotonic()
        _, refusal = self.limit(now - self.accepted[0] if self.accepted else 0)
        if refusal is None:
            self.accepted.append(now)
            return workload.answer(body)
        headers = {} if refusal.retry_after is None else {"retry-after-ms": math.ceil(refusal.retry_after * 1000)}
        return Response(429, {"error": {"message": "Rate limit reached.", "code": "rate_limit_exceeded"}}, headers)


def rate_limits(bench: Bench) -> list[dict]:
    bench.warm_up(OURS)
    rows, free = [], unlimited(LATENCY)
    for name, wait, burst, limit in (
        ("bucket of 50", "exact", RATE, token_bucket(RATE, RATE, "exact", free)),
        ("bucket of 50", "whole seconds", RATE, token_bucket(RATE, RATE, "seconds", free)),
        ("bucket of 50", "none", RATE, token_bucket(RATE, RATE, "none", free)),
        ("50 in each second", "exact", RATE, fixed_window(RATE, 1, "exact", free)),
        ("bucket of 5", "whole seconds", 5, token_bucket(RATE, 5, "seconds", free)),
    ):
        endpoint = Limited(limit)
        with JudgeServer(endpoint, latency=LATENCY) as server:
            run = bench.run(OURS, bench.folder(CALLS), server)
        used = (CALLS - burst) / RATE / (endpoint.accepted[-1] - endpoint.accepted[0])
        refused = 1 - CALLS / run.requests
        rows.append({"Limit": name, "Wait named": wait, "Rate used": f"{used:.0%}", "Refused": f"{refused:.1%}"})
    return rows


def serial(bench: Bench) -> list[dict]:
    bench.warm_up(OURS)
    turn, times = asyncio.Lock(), []

    async def answer(body: dict) -> str:
        came = time.monotonic()
        async with turn:
            began = time.monotonic()
            await asyncio.sleep(SERIAL_SECONDS)
        times.append((came, began, time.monotonic()))
        return workload.answer(body)

    with JudgeServer(answer) as server:
        # The timeout is to a call as the default is to a call of 9 s.
        server.environ["KAPPA_GATE_TIMEOUT"] = str(20 * SERIAL_SECONDS)
        run = bench.run(OURS, bench.folder(SERIAL_CALLS), server)
    busy = sum(done - began for _, began, done in times) / (times[-1][2] - times[0][0])
    longest = max(done - came for came, _, done in times)
    return [
        {
            "Server busy": f"{busy:.0%}",
            "Most calls open": server.most_open,
            "Longest call": f"{longest:.2f} s",
            "Timed out": run.requests - SERIAL_CALLS,
        }
    ]
