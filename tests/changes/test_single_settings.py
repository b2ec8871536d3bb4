"""A change to one setting alone: whether the judge is measured again, and what the log says about it."""

import logging

import pytest

from tests.support.changes import FEW, ROWS, notices, review
from tests.support.projects import PROMPT

WIDE = [{**row, "second": "yes", "topic": "ab"[n % 2], "other": f"other {n}"} for n, row in enumerate(ROWS)]
SLICED = {"slices": ["topic"], "policy": FEW | {"min_slice_kappa": 0.5}}


def changed(folder, before, after):
    folder.write("labels.jsonl", [{"id": row["id"], "right": "no"} for row in WIDE])
    folder.set_up(WIDE, **{"policy": FEW} | before).commit()
    return review(folder.set_up(**{"policy": FEW} | after))


@pytest.mark.parametrize(
    "setting",
    [
        {"adjust": {"right": {"levels": {"no": "yes"}}}},
        {"columns": {"answer": "other"}},
        {"labels": {"right": [{"file": "labels.jsonl"}]}},
        {"holdout": 0.5},
        {"reply": {"right": {"after": "Verdict:", "levels": ["no", "yes"]}}},
        {"policy": FEW | {"min_recall": 80}},
        SLICED,
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_new_setting_alone_is_measured_and_named_in_the_log(folder, caplog, setting):
    with caplog.at_level(logging.INFO, "gate"):
        assert changed(folder, {}, setting).setups
    assert f"`{next(iter(setting.get('policy', {}).keys() - FEW.keys()), next(iter(setting)))}`" in caplog.text


def test_the_log_names_the_edited_files_and_counts_the_labels(folder, caplog):
    folder.set_up(WIDE).commit().write("prompt.md", PROMPT + "!")
    folder.write("cases.jsonl", [{**WIDE[0], "right": "no"}, *WIDE[3:]])
    with caplog.at_level(logging.INFO, "gate"):
        review(folder)
    assert "cases.jsonl, prompt.md" in caplog.text
    assert "0 added, 2 removed, 1 changed" in caplog.text


@pytest.mark.parametrize(("settings", "is_measured"), [(SLICED, True), ({"slices": ["topic"]}, False)])
def test_moving_cases_between_slices_is_measured_where_slices_have_a_limit(folder, settings, is_measured):
    folder.set_up(WIDE, **settings).commit().write("cases.jsonl", [{**row, "topic": "a"} for row in WIDE])
    assert bool(review(folder).setups) is is_measured


def test_taking_a_column_from_under_min_slice_kappa_is_shown(folder):
    change = changed(folder, SLICED, SLICED | {"slices": ["second"]})
    assert notices(change)["limits_loosened"]["slices"] == ["topic"]
