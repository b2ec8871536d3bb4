"""A Python judge that waits 200 ms for each case: how close a run comes to the limit that concurrency sets."""

import json
import sys

from benchmarks.speed.measure import Bench, Measured, check
from tests.support.judge_server import JudgeServer

LATENCY = 0.2
JUDGE = f"""\
import asyncio
import time

with open("imports", "a") as imports:
    imports.write(".")

async def waits(answer):
    await asyncio.sleep({LATENCY})
    return answer.split()[-1]

def blocks(answer):
    time.sleep({LATENCY})
    return answer.split()[-1]
"""
CONFIG = """\
version: 1
policy: {{max_calls: 10000}}
judges:
  code:
    python: judge.py:{function}
    cases: code.jsonl
    show: [answer]
    reply: {{right: {{levels: [no, yes]}}}}
"""


def functions(bench: Bench) -> list[dict]:
    _cold_and_warm(bench, "waits", 200, 128)  # Compiles the bytecode.
    rows = []
    for cases, concurrency in ((4000, 128), (400, None)):
        for function, kind in (("waits", "async"), ("blocks", "blocking")):
            rounds = [_cold_and_warm(bench, function, cases, concurrency) for _ in range(bench.repeats)]
            (cold, imports), (warm, later_imports) = min(rounds, key=lambda runs: runs[0][0].seconds)
            rows.append(
                {
                    "Function": kind,
                    "Cases": f"{cases:,}",
                    "Concurrency": concurrency or "default",
                    "Time": f"{cold.seconds:.1f} s",
                    "× limit": f"{cold.seconds / (cases * LATENCY / concurrency):.2f}" if concurrency else "",
                    "Imports": imports,
                    "Warm re-run": f"{warm.seconds:.2f} s",
                    "Its imports": later_imports,
                }
            )
    return rows


def _cold_and_warm(bench: Bench, function: str, cases: int, concurrency: int | None) -> list[tuple[Measured, int]]:
    """Each run, and how often it imported the judge."""
    folder, runs = bench.folder(), []
    labels = ["yes" if number % 2 else "no" for number in range(cases)]
    rows = ({"answer": f"Answer {number} says {label}", "right": label} for number, label in enumerate(labels))
    (folder / "code.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "judge.py").write_text(JUDGE)
    (folder / "kappa-gate.yml").write_text(CONFIG.format(function=function))
    command = [
        "env",
        f"KAPPA_GATE_PYTHON={sys.executable}",
        *check(*([f"--concurrency={concurrency}"] if concurrency else [])),
    ]
    with JudgeServer(str) as unused:
        for _ in range(2):
            (folder / "imports").write_text("")
            runs.append((bench.measure(command, folder, unused), len((folder / "imports").read_text())))
    return runs
