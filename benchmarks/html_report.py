"""How much `--html` adds to a run on large cases. Run it as `python -m benchmarks.html_report`.

100 cases, four criteria and five quotes a verdict, from stored replies. The cost is linear if the ratio does not
grow with the size of a case. Times are the CPU time of the whole process, the least of three runs.
"""

import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.workload import LEVELS, QUESTION, WORDS
from tests.support.judge_server import JudgeServer, prompt_of

CASES, CRITERIA, QUOTES, REPEATS = 100, 4, 5, 3
KILOBYTES = (50, 200)


def write_project(folder: Path, kilobytes: int) -> None:
    """Each source is paragraphs of about 500 characters, with the curly quotes that real text has."""
    chance, criteria = random.Random(0), [f"c{number}" for number in range(CRITERIA)]
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(CASES):
            paragraphs = (f"Fact {at}: “{' '.join(chance.choices(WORDS, k=90))}”." for at in range(2 * kilobytes))
            case = {"source": "\n\n".join(paragraphs), "answer": f"Answer {number}."}
            print(json.dumps(case | dict.fromkeys(criteria, list(LEVELS)[number % 2])), file=file)
    rubric = {"criteria": {name: {"question": QUESTION, "levels": LEVELS} for name in criteria}}
    judge = {"model": "bench", "rubric": "rubric.yml", "cases": "cases.jsonl", "show": ["source", "answer"]}
    judge["generator"] = "human"
    (folder / "rubric.yml").write_text(json.dumps(rubric))
    (folder / "kappa-gate.yml").write_text(json.dumps({"version": 1, "judges": {"bench": judge}}))


def answer(body: dict) -> str:
    prompt = prompt_of(body)
    quotes = random.Random(prompt).sample(re.findall(r"Fact \d+: .{60}", prompt), QUOTES)
    evidence = [{"claim": "The source says so.", "quote": quote, "stance": "supports"} for quote in quotes]
    score = list(LEVELS)[int(re.search(r"Answer (\d+)", prompt)[1]) % 2]
    return json.dumps({"evidence": evidence, "reasoning": "It is supported.", "score": score, "note": ""})


def cpu_seconds(folder: Path, server: JudgeServer, *options: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "gate", "check", *options]
    subprocess.run(command, cwd=folder, env=os.environ | server.environ, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    for kilobytes in KILOBYTES:
        with tempfile.TemporaryDirectory() as name, JudgeServer(answer) as server:
            folder = Path(name)
            write_project(folder, kilobytes)
            cpu_seconds(folder, server)
            plain, with_page = (
                min(cpu_seconds(folder, server, *options) for _ in range(REPEATS))
                for options in ((), ("--html", "report.html"))
            )
        print(f"{kilobytes} KB a case: {plain:.1f} s, and {with_page:.1f} s with --html: {with_page / plain:.2f} times")


if __name__ == "__main__":
    main()
