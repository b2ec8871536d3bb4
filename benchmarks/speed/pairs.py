"""How long it takes to compare two versions of a product's outputs, beside scoring one of them."""

import json
import random
import sys
from pathlib import Path

import yaml

from benchmarks.speed import workload
from benchmarks.speed.measure import Bench
from tests.support.judge_server import JudgeServer

PAIRS, CASES = 100_000, 200
ENTRY = {"judge": "bench", "criterion": "correct", "outputs": "new.jsonl", "pass_levels": ["pass"]}


def comparing(bench: Bench) -> list[dict]:
    """Every output differs between the two sides. A prompt judge's replies are stored by a first run."""
    folder = bench.folder(CASES)
    _write_outputs(folder / "old.jsonl", seed=1)
    _write_outputs(folder / "new.jsonl", seed=2)
    _add_verdicts(folder / "cases.jsonl")
    release = [sys.executable, "-m", "gate", "release"]
    rows = []
    with JudgeServer(workload.answer) as server:
        for kind in ("recorded verdicts", "stored replies"):
            runs = []
            for limit in ({"baseline": "old.jsonl"}, {"min_pass_rate": 0.1}):
                _write_config(folder, server.url, limit, is_recorded=kind == "recorded verdicts")
                bench.measure(release, folder, server)
                timed = [bench.measure(release, folder, server) for _ in range(bench.repeats)]
                runs.append(min(timed, key=lambda run: run.seconds))
            both, one = runs
            rows.append(
                {
                    "Judge": kind,
                    "One side": f"{one.seconds:.1f} s, {one.megabytes:.0f} MB",
                    "Both": f"{both.seconds:.1f} s, {both.megabytes:.0f} MB",
                    "× one side": f"{both.seconds / one.seconds:.2f}",
                }
            )
    return rows


def _write_outputs(path: Path, seed: int) -> None:
    """About 1 KB an output, as the cases are."""
    questions, answers = random.Random(0), random.Random(seed)
    with path.open("w") as file:
        for number in range(PAIRS):
            question = " ".join(questions.choices(workload.WORDS, k=40))
            answer = " ".join(answers.choices(workload.WORDS, k=130))
            row = {"id": f"o{number}", "input": question, "output": f"Ticket {number} says {answer}"}
            print(json.dumps(row | {"said": "pass" if number % 2 else "fail"}), file=file)


def _add_verdicts(path: Path) -> None:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(row | {"said": row["human_label"]}) + "\n" for row in rows))


def _write_config(folder: Path, url: str, limit: dict, *, is_recorded: bool) -> None:
    workload.write_configs(folder, url, None)
    path = folder / "kappa-gate.yml"
    config = yaml.safe_load(path.read_text()) | {"release": [ENTRY | limit]}
    if is_recorded:
        judge = config["judges"]["bench"]
        del judge["rubric"]
        judge |= {"verdicts": {"correct": "said"}, "reply": {"correct": {"levels": ["fail", "pass"]}}}
    path.write_text(yaml.safe_dump(config))
