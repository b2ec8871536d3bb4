"""Reports of format 1 must open, whole, in every later release. Never regenerate the samples."""

import json
from pathlib import Path

import pytest

import gate
from gate.runs.score import read_report

SAMPLES = Path(__file__).parent / "report-v1"
RAG = Path(__file__).parents[2] / "examples/rag"


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["pairwise.json", "rag-release.json"])
def test_every_key_survives(name):
    assert holds(json.loads(read_report(SAMPLES / name).to_json()), json.loads((SAMPLES / name).read_text("utf-8")))


def test_a_stored_report_still_vouches_for_its_judge():
    judge = gate.load_judge(
        RAG / "kappa-gate.yml", calibration=SAMPLES / "rag-release.json", cache=RAG / "replies", offline=True
    )
    case = json.loads((RAG / "candidate/answers.jsonl").read_text("utf-8").splitlines()[0])
    assert all(score.measured for score in judge.score(case).values())
