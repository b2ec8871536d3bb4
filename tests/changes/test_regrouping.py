"""A change cannot pass on cases that it was tuned on, by moving them into the holdout."""

from gate.cases.holdout import Holdout
from tests.support.changes import FEW, against_base, reported
from tests.support.projects import cases

HALF = Holdout(0.5, ("chat",))
KIND = {"verdicts": {"right": "said"}, "show": ["answer"], "reply": {"right": {"levels": ["no", "yes"]}}}


def test_a_development_case_stays_one_when_its_group_is_edited(folder):
    rows = [row | {"chat": row["id"], "said": row["right"]} for row in cases(yes_yes=40, no_no=40)]
    held_out = [row for row in rows if HALF.holds(row)]
    development = [row for row in rows if row not in held_out]
    for row in held_out[::4]:
        row["said"] = "yes" if row["right"] == "no" else "no"
    folder.set_up(rows, KIND, holdout=0.5, group="chat", policy=FEW).commit()
    for row in development[5:]:
        row["chat"] = held_out[0]["chat"]
    development[0]["said"] = "no"
    run = against_base(folder.write("cases.jsonl", rows))
    assert (run.status, run.figures["cases"]) == (1, len(held_out))
    assert "holdout_changed" in reported(run)
