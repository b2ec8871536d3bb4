"""The calls that --fail-fast saves on the LLMBar runs that fail, with the replies that LLMBar recorded."""

import json
import shutil
from pathlib import Path

import yaml

from benchmarks.speed.measure import Bench, check
from tests.support.judge_server import JudgeServer, prompt_of

FAILING_RUNS = ("gpt-4-reasoning", "gpt-4-no-rules", "palm2", "chatgpt")
PROMPT = "{instruction}\n(a) {output_1}\n(b) {output_2}"
JUDGE = {
    "model": "recorded",
    "prompt": "prompt.md",
    "placeholders": "single",
    "cases": "cases.jsonl",
    "compare": ["output_1", "output_2"],
    "generator": "unknown",
    "reply": {"better": {"pattern": r"Output \((a|b)\)", "levels": ["a", "b"]}},
}


def recorded_answer(data: Path, run: str):
    def rows(name: str):
        return map(json.loads, (data / name).read_bytes().splitlines())

    cases, replies = {case["id"]: case for case in rows("cases.jsonl")}, {}
    for row in rows(f"replies/{run}.jsonl"):
        case = cases[row["id"]]
        swapped = case | {"output_1": case["output_2"], "output_2": case["output_1"]}
        replies[PROMPT.format(**case)], replies[PROMPT.format(**swapped)] = row["reply"], row["reply_swapped"]
    return lambda body: replies[prompt_of(body)]


def savings(bench: Bench, data: Path) -> list[dict]:
    rows = []
    for run in FAILING_RUNS:
        folder = bench.folder()
        shutil.copyfile(data / "cases.jsonl", folder / "cases.jsonl")
        (folder / "prompt.md").write_text(PROMPT)
        (folder / "kappa-gate.yml").write_text(yaml.safe_dump({"version": 1, "judges": {"pairs": JUDGE}}))
        with JudgeServer(recorded_answer(data, run), latency=0.2) as server:
            whole, usual, narrow = (
                bench.measure(check("--fresh", *options), folder, server, status=1).requests
                for options in ([], ["--fail-fast"], ["--fail-fast", "--concurrency", "16"])
            )
        saved = [f"{calls} ({1 - calls / whole:.0%} saved)" for calls in (usual, narrow)]
        rows.append({"Run": run, "Whole": whole, "`--fail-fast`": saved[0], "With `--concurrency 16`": saved[1]})
    return rows
