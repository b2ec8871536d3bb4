"""Scores the candidate's first answers through the Python API: `python app/review.py report.json`."""

import json
import sys
from pathlib import Path

import gate

PROJECT = Path(__file__).parent.parent


def main() -> None:
    # To call your own model, drop `cache` and `offline`.
    judge = gate.load_judge(
        PROJECT / "kappa-gate.yml",
        "rag",
        calibration=sys.argv[1] if sys.argv[1:] else None,
        cache=PROJECT / "replies",
        offline=True,
    )
    for line in (PROJECT / "candidate/answers.jsonl").read_text("utf-8").splitlines()[:3]:
        case = json.loads(line)
        for criterion, score in judge.score(case).items():
            print(f"{case['id']} {criterion}: {score}")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    main()
