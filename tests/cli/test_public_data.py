"""Real labels and recorded replies, against figures computed with scikit-learn."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main
from tests.support.projects import Folder

SHARED = Path(__file__).parents[3] / "shared"
DATA = SHARED / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not in ../shared/data")


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("public")
    with subprocess.Popen([sys.executable, SHARED / "tools/replay_judge.py"], stdout=subprocess.PIPE) as replay:
        environ = {"OPENAI_BASE_URL": replay.stdout.readline().decode().strip(), "OPENAI_API_KEY": "none"}

        def run(config, *arguments):
            words = ["check", "--config", config, "--cache", scratch, "--json", scratch / "report.json", *arguments]
            result = CliRunner().invoke(main, list(map(str, words)), env=environ, catch_exceptions=False)
            (judge,) = json.loads((scratch / "report.json").read_text("utf-8"))["judges"].values()
            return result, judge

        yield run
        replay.terminate()


@pytest.mark.parametrize(
    ("config", "key", "failures"),
    [
        ("llmbar/gpt-4-rules", "llmbar/gpt-4-rules", set()),
        ("llmbar/gpt-4-no-rules", "llmbar/gpt-4-no-rules", {"kappa"}),
        ("llmbar/natural-gpt-4-reasoning", "llmbar-natural/gpt-4-reasoning", set()),
        ("llmbar/natural-palm2", "llmbar-natural/palm2", {"order_bias"}),
        ("llmbar/natural-chatgpt", "llmbar-natural/chatgpt", {"kappa", "order_bias"}),
        ("nq301/gpt-4", "nq301/gpt-4", set()),
        ("llm-rubric/gpt-3.5", "llm-rubric/gpt-3.5/{}", {"kappa", "self_judging"}),
    ],
)
def test_verdicts_and_figures(check, config, key, failures):
    result, judge = check(DATA / f"{config}.yml", "--details")
    assert result.exit_code == int(bool(failures))
    assert {each["name"] for each in judge["checks"] if each["result"] == "fail"} == failures
    for name, figures in judge["criteria"].items():
        expected = json.loads((DATA / "expected.json").read_text())[key.format(name)]
        if people := expected.pop("annotator1_vs_annotator2_kappa", None):
            assert figures["annotators"][0]["kappa"] == pytest.approx(people, abs=5e-5)
            assert all(text in result.stdout for text in ("κ 0.734", "κ 0.687"))
            assert sum(figures["confusion"][1]) / 1488 == pytest.approx(expected.pop("human_yes_rate"), abs=5e-5)
            assert sum(row[1] for row in figures["confusion"]) / 1488 == pytest.approx(
                expected.pop("judge_yes_rate"), abs=5e-5
            )
        for figure, value in expected.items():
            assert figures[figure] == pytest.approx(value, abs=5e-3 if figure == "order_bias" else 5e-5)


def test_cutting_the_rules_loses_the_adversarial_sets(check, tmp_path):
    shutil.copy(DATA / "llmbar/cases.jsonl", tmp_path)
    config = (DATA / "llmbar/gpt-4-rules.yml").read_text().replace("prompts/gpt-4-rules", "prompt")
    folder = Folder(tmp_path).write("kappa-gate.yml", config + "    slices: [set]\n")
    folder.write("prompt.md", (DATA / "llmbar/prompts/gpt-4-rules.md").read_text()).commit()
    folder.write("prompt.md", (DATA / "llmbar/prompts/gpt-4-no-rules.md").read_text())
    result, judge = check(tmp_path / "kappa-gate.yml", "--base", "HEAD")
    assert "0.644 → 0.487" in result.stdout
    assert [judge["criteria"]["better"]["base"][key] for key in ("broken", "fixed")] == [41, 4]
    lost = {each["value"].lower(): each["broken"] - each["fixed"] for each in judge["criteria"]["better"]["slices"]}
    assert (lost.pop("natural"), sum(lost.values())) == (1, 36)


def test_the_disputes_of_two_annotators_are_shared(check, tmp_path):
    for name in ("cases.csv", "prompt.md"):
        shutil.copy(DATA / "nq301" / name, tmp_path)
    (tmp_path / "two.yml").write_text((DATA / "nq301/gpt-4.yml").read_text().replace(", annotator3", ""))
    figures = check(tmp_path / "two.yml")[1]["criteria"]["correct"]
    assert (figures["kappa"], figures["disputed"]) == (pytest.approx(0.626, abs=5e-4), 195)
