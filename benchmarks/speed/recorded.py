"""How the time of a check grows with the number of judges whose verdicts are recorded."""

import csv
import random
from pathlib import Path

import yaml

from benchmarks.speed.measure import Bench, check
from tests.support.judge_server import JudgeServer

CASES, MOST_JUDGES = 5000, 30


def many_judges(bench: Bench) -> list[dict]:
    folder, runs = bench.folder(), {}
    _write_verdicts(folder / "verdicts.csv")
    with JudgeServer(lambda _: "") as unused:
        for judges in (1, MOST_JUDGES):
            _write_config(folder / "kappa-gate.yml", judges)
            # The extra run compiles the bytecode.
            timed = [bench.measure(check(), folder, unused) for _ in range(bench.repeats + 1)]
            runs[judges] = min(timed, key=lambda run: run.seconds)
    return [
        {"Judges": judges, "Time": f"{run.seconds:.2f} s", "× one judge": f"{run.seconds / runs[1].seconds:.1f}"}
        for judges, run in runs.items()
    ]


def _write_verdicts(path: Path) -> None:
    chance = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "ok", *(f"judge_{number}" for number in range(MOST_JUDGES))])
        for case in range(CASES):
            label = case % 2 == 0
            verdicts = [label != (chance.random() < 0.1) for _ in range(MOST_JUDGES)]
            writer.writerow([f"c{case}", *("yes" if each else "no" for each in (label, *verdicts))])


def _write_config(path: Path, judges: int) -> None:
    entries = {
        name: {"cases": "verdicts.csv", "verdicts": {"ok": name}, "reply": {"ok": {"levels": ["no", "yes"]}}}
        for name in (f"judge_{number}" for number in range(judges))
    }
    path.write_text(yaml.safe_dump({"version": 1, "judges": entries}))
