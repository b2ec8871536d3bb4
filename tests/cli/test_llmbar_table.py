"""The script that builds the llmbar example's table, on a made-up clone."""

import csv
import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples/llmbar"
SETS = ["Natural", "Adversarial/Neighbor", "Adversarial/GPTInst", "Adversarial/GPTOut", "Adversarial/Manual"]
PROMPTS = ["CoT", "Metrics", "Metrics_Reference", "Reference", "Swap", "Swap_CoT"]
PROMPTS += ["Vanilla", "Vanilla_1shot", "Vanilla_2shot", "Vanilla_NoRules"]


def step(first, second):
    return {"swap = False": {"winner": first}, "swap = True": {"winner": second}}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), "utf-8")


@pytest.fixture
def clone(tmp_path):
    """Two pairs in each set. Every judge gets both right, except GPT-4 with the prompt `Swap`."""
    right = [{"results": [step("1", "1")]}, {"results": [step("2", "2")]}]
    swap = [{"results": [step("1", "2"), step("2", "1")]}, {"results": [step(None, "2")]}]
    for name in SETS:
        folder = tmp_path / "clone/Dataset/LLMBar" / name
        write(folder / "dataset.json", [{"label": 1}, {"label": 2}])
        for model, prompt in itertools.product(["GPT-4", "PaLM2"], PROMPTS):
            write(folder / "evaluators" / model / prompt / "result.json", right)
        write(folder / "evaluators/GPT-4/Swap/result.json", swap)
    return tmp_path / "clone"


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns("verdicts.csv"))


def build(example, clone):
    return subprocess.run([sys.executable, example / "build_table.py", clone], capture_output=True, text=True)


def test_each_pair_has_its_label_and_the_winners_of_the_last_step(example, clone):
    assert build(example, clone).returncode == 0
    rows = list(csv.DictReader((example / "verdicts.csv").read_text("utf-8").splitlines()))
    columns = ["id", "better", "gpt4_swap_1", "gpt4_swap_2", "palm2_swap_1", "palm2_swap_2"]
    assert [rows[0][column] for column in columns] == ["p001", "a", "b", "a", "a", "a"]
    assert [rows[-1][column] for column in columns] == ["p010", "b", "", "b", "b", "b"]
    assert [row["set"] for row in rows[::2]] == ["natural", "neighbor", "gptinst", "gptout", "manual"]


@pytest.mark.parametrize("config", ["kappa-gate.yml", "candidates.yml"])
def test_the_configs_read_the_table(example, clone, config):
    build(example, clone)
    report = example / "report.json"
    CliRunner().invoke(main, ["check", "--config", str(example / config), "--offline", "--json", str(report)])
    judges = json.loads(report.read_text("utf-8"))["judges"]
    assert {judge["criteria"]["better"]["kappa"] for judge in judges.values()} == {1.0}


def test_a_missing_file_is_named_and_no_table_is_written(example, clone):
    missing = clone / "Dataset/LLMBar/Adversarial/Manual/evaluators/PaLM2/CoT/result.json"
    missing.unlink()
    done = build(example, clone)
    assert done.returncode == 1
    assert done.stderr.startswith(str(missing))
    assert not (example / "verdicts.csv").exists()
