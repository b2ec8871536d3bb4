"""A label journal of format 1 must be read, whole, by every later release. Never regenerate the sample.

It has 30 labels, one that was changed, one that was undone, and a review of two. `cases.jsonl` is as they left it.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.labelling.sessions import checked, exported, jsonl, pooled, stored

SAMPLE = Path(__file__).parent / "journal-v1"
CASES = Path("cases.jsonl")
RECORDS = list(map(json.loads, (SAMPLE / CASES).read_text("utf-8").splitlines()))
LABELS = {record["answer"]: record["grounded"] for record in RECORDS if record["grounded"]}
UNLABELLED = [{"answer": record["answer"], "said": record["said"]} for record in RECORDS]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"COUNT": "1", "KEY_0": "user.name", "VALUE_0": "Ann"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    shutil.copy(SAMPLE / "kappa-gate.yml", tmp_path)
    Path(".kappa-gate/label").mkdir(parents=True)
    shutil.copy(SAMPLE / "cases.jsonl.d0d2fbbd.journal", ".kappa-gate/label")


def migrate(records):
    """Runs `label` on these cases, and returns the number of each annotator's votes."""
    CASES.write_text(jsonl(records))
    exported("--annotator", "someone else")
    assert CASES.read_text() == jsonl(records)
    return {name: len(votes) for name, votes in stored("votes").items()}


def test_every_label_that_the_file_lost_becomes_a_vote_once():
    assert [migrate(UNLABELLED) for _ in range(2)] == [{"ann": 30}] * 2
    assert checked() == LABELS


def test_an_intact_file_gains_no_vote():
    assert (migrate(RECORDS), checked()) == ({}, LABELS)


def test_a_label_waits_until_its_case_is_back():
    assert (migrate(UNLABELLED[10:]), migrate(UNLABELLED)) == ({"ann": 20}, {"ann": 30})
    assert checked() == LABELS


def test_a_label_that_is_back_at_an_earlier_value_is_disputed_and_one_changed_since_is_kept():
    first, second, *others = RECORDS
    assert migrate([first | {"grounded": "yes"}, second | {"grounded": "no"}, *others]) == {"ann": 1}
    assert (pooled()["a0"].levels, pooled()["a1"].levels) == ([0, 1], [0])


def test_a_personal_columns_label_goes_to_its_annotator_even_after_half_a_line():
    journal = next(Path(".kappa-gate/label").iterdir())
    journal.write_text(journal.read_text().replace('"grounded"', '"grounded_by_bob"') + '\n["0793')
    assert (migrate(UNLABELLED), migrate(UNLABELLED), checked()) == ({"bob": 30}, {"bob": 30}, LABELS)
