"""A label journal of format 1 must be read, whole, by every later release. Never regenerate the sample.

It has 30 labels, one that was changed, one that was undone, and a review of two. `cases.jsonl` is as they left it.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.labelling.sessions import jsonl, open_session

SAMPLE = Path(__file__).parent / "journal-v1"
CASES = Path("cases.jsonl")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE / "kappa-gate.yml", tmp_path)
    shutil.copy(SAMPLE / CASES, tmp_path)
    Path(".kappa-gate/label").mkdir(parents=True)
    shutil.copy(SAMPLE / "cases.jsonl.d0d2fbbd.journal", ".kappa-gate/label")


def filled_cells(file):
    records = map(json.loads, file.read_text("utf-8").splitlines())
    return [{column: value for column, value in record.items() if value} for record in records]


def test_every_label_is_restored_to_a_file_that_lost_them_all():
    CASES.write_text(jsonl({"answer": case["answer"], "said": case["said"]} for case in filled_cells(CASES)))
    session = open_session()
    assert (session.view().lost.restorable, session.view().lost.without_case) == (30, 0)
    session.resolve_lost("restore")
    assert filled_cells(CASES) == filled_cells(SAMPLE / CASES)


def test_a_label_that_is_back_at_an_earlier_value_is_lost():
    assert open_session().view().lost.restorable == 0
    first, *others = filled_cells(CASES)
    CASES.write_text(jsonl([first | {"grounded": first["before_review_grounded"]}, *others]))
    assert open_session().view().lost.restorable == 1
