"""Against an endpoint that keeps up: speed beside other tools, and growth with the number of cases."""

import time

from benchmarks.speed import workload
from benchmarks.speed.measure import BARE, OURS, RIVAL, Bench
from tests.support.judge_server import JudgeServer

LATENCY = 0.2


def rivals(bench: Bench) -> list[dict]:
    rows = []
    for calls, concurrency, tools in ((400, None, [RIVAL]), (4000, 64, [RIVAL]), (4000, 128, BARE)):
        for tool in (OURS, *tools):
            cold, *warm = bench.cold_and_warm(tool, calls, concurrency, LATENCY)
            rows.append(
                {
                    "Calls": f"{calls:,}",
                    "Concurrency": concurrency or "default",
                    "Tool": tool,
                    "Time": f"{cold.seconds:.1f} s",
                    "× limit": f"{cold.seconds / (calls * LATENCY / concurrency):.2f}" if concurrency else "",
                    "CPU": f"{cold.cpu:.1f} s",
                    "Warm re-run": f"{warm[0].seconds:.2f} s" if warm else "",
                }
            )
    return rows


def phases(bench: Bench) -> list[dict]:
    """Where the time of 4,000 calls at 128 goes, as the endpoint sees it."""

    def timed(tool: str) -> tuple[float, float, float]:
        arrivals, folder = [], bench.folder(4000)

        def answer(body: dict) -> str:
            arrivals.append(time.perf_counter())
            return workload.answer(body)

        with JudgeServer(answer, latency=LATENCY) as server:
            started = time.perf_counter()
            seconds = bench.run(tool, folder, server, 128).seconds
        before, calling = arrivals[0] - started, arrivals[-1] + LATENCY - arrivals[0]
        return before, calling, seconds - before - calling

    rows = []
    for tool in (OURS, "bare loop with aiohttp"):
        bench.warm_up(tool)
        times = (f"{part:.2f} s" for part in min((timed(tool) for _ in range(bench.repeats)), key=sum))
        rows.append({"Tool": tool, **dict(zip(("Before the first call", "Calling", "After"), times, strict=True))})
    return rows


def scaling(bench: Bench) -> list[dict]:
    rows = []
    for cases in (10_000, 100_000):
        runs = bench.cold_and_warm(OURS, cases, None, latency=0)
        for name, run in zip(("first", "warm"), runs, strict=True):
            figures = {"Time": f"{run.seconds:.1f} s", "CPU": f"{run.cpu:.1f} s", "Memory": f"{run.megabytes:.0f} MB"}
            rows.append({"Cases": f"{cases:,}", "Run": name, **figures})
    return rows
