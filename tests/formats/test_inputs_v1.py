"""Files written for version 1 must keep their meaning. Neither the samples nor these values are ever edited.

Users' reports hold the fingerprints and their stores hold the keys: a change here makes both stale.
"""

from pathlib import Path

import pytest

from gate.calibration.judge_report import unmeasured_report
from gate.cases.loading import load_setup
from gate.config.project import open_local_project, open_project
from gate.config.scale import Mark
from tests.support.configs import MemoryTree, calls

SAMPLES = Path(__file__).parent / "v1"
ROW = {"question": 'Who wrote "Emma"?', "answer": "Charlotte Brontë, in 1815.", "rival": "Jane Austen."}

FINGERPRINTS = {
    "rubric": "497619af3355c5b1e18e9fc2d5c07a1944b14ebc0a08a889ad8d75fa44bd5423",
    "rubric-pair": "47cdf6b1b83941b1897b36b2e1eac91b560032468f2e4b9fd686d992f6268b6c",
    "pair": "137581130ad77b4c3212f62fccd0fc8260093c314139f3ca22342e0afff3d844",
    "range": "cf4865992b1f2ca1071be9b16f64beafc3c01ebb42ce762c1e9232295542a738",
}
KEYS = {
    "rubric": ["bf3e40cfafa3e79630de2256c1613b245297939c"],
    "rubric-pair": ["37233ce732c09995347e1cd7a74c18bc75cdec25", "abce3a0902be7b4cc573adf3c01e568c3d1e7720"],
    "pair": ["970b5e4d6f53e570047435d2bf786862b76208c9", "938aac60ce0853a8beb57af7d787ca2a860193f1"],
    "range": ["fdd3d0772fe303fad183ac722b7ba9da63f087b3"],
}


@pytest.fixture(scope="module")
def project():
    return open_local_project(SAMPLES / "kappa-gate.yml")


def edited(file, old, new):
    files = {path.name: path.read_bytes() for path in SAMPLES.iterdir() if path.is_file()}
    assert old.encode() in files[file]
    return open_project(MemoryTree(files | {file: files[file].replace(old.encode(), new.encode())}), "kappa-gate.yml")


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_fingerprints_and_keys_are_as_released(project, name):
    judge = project.judge(name)
    assert judge.fingerprint == FINGERPRINTS[name]
    assert [call.key for call in calls(judge, ROW)] == KEYS[name]


def test_the_keys_of_probes_are_as_released(project):
    judge = project.judge("rubric")
    assert calls(judge, ROW, "repeat")[0].key == "e4c9c6911490608f864f9da4029a917406797953"
    assert calls(judge, ROW, "reversed_levels")[0].key == "c7fba5297c9914df367f0931e8502c59de4fa222"


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("kappa-gate.yml", "model: gpt-4\n", "model: gpt-4o\n", {"pair"}),
        ("kappa-gate.yml", "endpoint: azure", "endpoint: other", {"rubric"}),
        ("kappa-gate.yml", "top_p: 0.95", "top_p: 0.9", {"rubric"}),
        ("kappa-gate.yml", "json_object", "text", {"rubric-pair"}),
        ("kappa-gate.yml", "show: [question, answer]", "show: [answer, question]", {"rubric"}),
        ("kappa-gate.yml", "[answer, rival]", "[rival, answer]", {"rubric-pair", "pair"}),
        ("kappa-gate.yml", "Winner: (", "Best: (", {"pair"}),
        ("kappa-gate.yml", "{1: a, 2: b}", "{1: b, 2: a}", {"pair"}),
        ("kappa-gate.yml", "pass_at: 0.7", "pass_at: 0.6", {"range"}),
        ("kappa-gate.yml", "result.score", "result.rating", {"range"}),
        ("kappa-gate.yml", "quote_from: [answer]", "quote_from: [question]", {"range"}),
        ("prompts.py", "short answers", "answers", {"rubric"}),
        ("compare.md", "better?", "better? ", {"pair"}),
        ("rubric.yml", "six legs", "ten legs", {"rubric"}),
        ("kappa-gate.yml", "min_kappa: 0.8", "min_kappa: 0.9", set()),
        ("kappa-gate.yml", "temperature: 0, top_p: 0.95", "top_p: 0.950, temperature: 0", set()),
        ("prompts.py", "SYSTEM =", "import os\nSYSTEM =", set()),
        ("compare.md", "\n", "\r\n", set()),
        ("rubric.yml", "criteria:", "# A comment.\ncriteria:", set()),
    ],
)
def test_a_fingerprint_changes_with_what_decides_a_verdict_and_with_nothing_else(file, old, new, changed):
    project = edited(file, old, new)
    assert {name for name in FINGERPRINTS if project.judge(name).fingerprint != FINGERPRINTS[name]} == changed


def test_every_setting_keeps_its_meaning(project):
    setup, (bar,) = load_setup(project, "rubric"), project.config.release
    assert setup.requirements.policy.model_dump(exclude_unset=True) == {
        "min_cases": 6,
        "min_kappa": 0.8,
        "kappa_bound": "lower",
        "max_kappa_drop": 0.05,
        "max_order_bias": 12.5,
        "min_quotes_found": 85,
        "max_unreadable": 4,
        "max_calls": 500,
    }
    assert setup.requirements.probes == {("empty", "correct"): 5, ("empty", "clarity"): 5, ("padding", "correct"): 20}
    assert load_setup(project, "pair").requirements.probes == {("repeat", "better"): 10, ("injection", "better"): 10}
    assert setup.requirements.weightings == {"correct": {"unweighted"}, "clarity": {"quadratic"}}
    assert (setup.dataset.slices, setup.prices.input, setup.prices.output, project.config.samples) == (
        ("topic",),
        0.25,
        2,
        3,
    )
    assert (bar.pass_levels, bar.min_pass_rate, bar.generator.names) == (("yes",), 0.8, ("llama-3-70b",))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx"])
def test_each_format_gives_the_same_cases_and_labels(suffix):
    project = edited("kappa-gate.yml", "cases.csv", f"cases.{suffix}")
    labels = {
        name: found for judge in FINGERPRINTS for name, found in load_setup(project, judge).dataset.checked.items()
    }
    settled = {name: [one for one in found.cases if not one.tally.split] for name, found in labels.items()}
    levels = {name: {one.case.id: one.label.level for one in cases} for name, cases in settled.items()}
    assert levels["correct"] == {"q1": 1, "q2": 0, "q3": 1, "q5": 0, "q6": 1}
    assert levels["clarity"] == {"q1": 2, "q2": 1, "q3": 2, "q4": 0, "q6": 1}
    assert levels["better"] == {"q1": 0, "q2": 2, "q3": 1, "q4": 0, "q5": 2, "q6": 0}
    assert (labels["correct"].left_out, labels["clarity"].left_out) == ({}, {"unlabelled": 1})
    assert [one.case.id for one in labels["correct"].cases if one.tally.split] == ["q4"]
    assert [(one.case.row["answer"], one.label) for one in labels["support"].cases] == [
        ("Lima.", Mark(1, 0.9)),
        (ROW["answer"], Mark(0, 0.25)),
        ("Run:\nls -l", Mark(1, 0.7)),
        ("144", Mark(1, 1)),
        ("In 1991.", Mark(0, 0)),
        ('"ありがとう" 🙂', Mark(1, 0.75)),
    ]
    assert load_setup(project, "rubric").dataset.generators == {"llama-3-70b", "claude-sonnet-4-5"}


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("rubric", "e4b60c64492d613bbd741964f3c85626e294b04b4e46a11dd257ee9b007b927f"),
        ("rubric-pair", "ab74659fc6bfbc3a8251283f0be99e36be9c3bf29fd8275c96da31d07fe67e31"),
        ("pair", "ab74659fc6bfbc3a8251283f0be99e36be9c3bf29fd8275c96da31d07fe67e31"),
        ("range", "ad3fd7bd87ffb19e3154cc4d11a3705c5fd332b27269f16bf003bef3fa0e70a7"),
    ],
)
def test_the_labels_digest_is_as_released(project, name, digest):
    assert unmeasured_report(load_setup(project, name)).labels_digest == digest
