"""`check --base`: the comparison."""

import pytest

from tests.support.changes import FEW, ROWS, against_base, reported, sloppy, worsened
from tests.support.judge_server import error, prompt_of
from tests.support.projects import POINTWISE, PROMPT, obedient


def test_a_clear_fall_fails_and_shows_before_and_after(folder):
    folder.set_up(ROWS, policy=FEW).check()
    run = against_base(worsened(folder))
    assert (run.status, run.calls, run.check("kappa_drop")["result"]) == (1, 40, "fail")
    assert [run.figures["base"][key] for key in ("kappa", "broken", "fixed")] == [1, 7, 0]
    assert run.check("kappa_drop")["code"] == "clear_fall"


@pytest.mark.parametrize(("most", "status"), [(0.35, 0), (0.349, 1)])
def test_max_kappa_drop_is_exact_and_replaces_the_default_test(folder, most, status):
    assert against_base(worsened(folder, max_kappa_drop=most)).status == status


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [(None, 2, "clear_fall"), (2, None, "clear_fall"), (None, 0.1, "too_high"), (0.1, None, "too_high")],
)
def test_a_change_that_sets_or_removes_max_kappa_drop_is_held_to_it_and_to_the_default(folder, before, after, code):
    run = against_base(worsened(folder, max_kappa_drop=before).set_up(policy=FEW | {"max_kappa_drop": after}))
    assert (run.status, run.check("kappa_drop")["code"]) == (1, code)
    assert reported(run)["limits_loosened"]["limits"] == {"max_kappa_drop": [before, after]}


def test_a_base_that_cannot_be_loaded_never_blocks(folder):
    folder.set_up(ROWS, policy={**FEW, "max_kappa_drop": 0}).write("prompt.md", "No placeholder.").commit()
    run = against_base(folder.write("prompt.md", PROMPT))
    assert (run.status, run.check("kappa_drop")["result"]) == (0, "warn")


@pytest.mark.parametrize(("status", "limit"), [(404, {}), (404, {"max_kappa_drop": 0}), (500, {"max_kappa_drop": 2})])
def test_a_base_does_not_block_if_its_model_is_gone_or_any_fall_is_allowed(folder, status, limit):
    policy = FEW | limit
    folder.set_up(ROWS, model="retired", policy=policy).commit().set_up(policy=policy)
    run = against_base(
        folder, lambda body: error(status, retry_after=0) if body["model"] == "retired" else obedient(body)
    )
    assert (run.status, run.figures["base"]) == (0, None)
    assert (run.check("kappa_drop")["result"], run.check("kappa_drop")["code"]) == ("warn", "not_compared")


def test_stored_replies_do_not_make_a_retired_model_block_its_successor(folder):
    folder.set_up(ROWS[1:], model="retired", policy=FEW).commit().check()
    run = against_base(
        folder.set_up(ROWS, policy=FEW), lambda body: error(404) if body["model"] == "retired" else obedient(body)
    )
    assert (run.status, run.check("kappa_drop")["code"]) == (0, "not_compared")


@pytest.mark.parametrize(
    ("model", "before", "after"), [("judge-1", None, None), ("judge-2", 0.1, 0.1), ("judge-2", None, 2)]
)
@pytest.mark.parametrize("status", [401, 402, 429, 503])
def test_an_outage_while_asking_the_base_is_an_error(folder, model, before, after, status):
    def answer(body):
        return sloppy(body) if "Be brief" in prompt_of(body) else error(status, retry_after=3600)

    worsened(folder, max_kappa_drop=before).set_up(model=model, policy=FEW | {"max_kappa_drop": after})
    assert against_base(folder, answer).status == 3


@pytest.mark.parametrize(
    "edit",
    [
        {"reply": {"right": {"pattern": r"Verdict: (\w+)", "levels": ["no", "unsure", "yes"]}}},
        {"reply": {"correct": POINTWISE["reply"]["right"]}, "labels": {"correct": "right"}},
    ],
)
@pytest.mark.parametrize(
    ("limit", "result"), [({}, "warn"), ({"max_kappa_drop": 0.1}, "fail"), ({"max_kappa_drop": 2}, "warn")]
)
def test_making_the_base_incomparable_does_not_waive_max_kappa_drop(folder, edit, limit, result):
    run = against_base(worsened(folder, **limit).set_up(policy=FEW, **edit))
    assert (run.check("kappa_drop")["result"], run.figures["base"]) == (result, None)


def test_a_base_that_reads_a_column_which_is_gone_is_not_compared(folder):
    folder.set_up(ROWS, policy=FEW).commit().write("prompt.md", PROMPT.replace("{{ answer }}", "{{ text }}"))
    run = against_base(folder.write("cases.jsonl", [{"text": row["answer"], "right": row["right"]} for row in ROWS]))
    assert (run.status, run.calls) == (0, 40)
    assert run.check("kappa_drop")["code"] == "not_compared"


def test_a_change_that_causes_the_failure_is_named_in_the_verdict(folder):
    run = against_base(worsened(folder, min_kappa=0.9))
    assert run.check("kappa")["details"]["cause"] == "change"
    assert [run.check("kappa_drop")["details"][key] for key in ("before", "after")] == [1, 0.65]
    assert [bool(run.check(name)["advice"]) for name in ("kappa", "kappa_drop")] == [True, False]


def test_the_budget_must_cover_the_base(folder):
    run = against_base(worsened(folder, max_calls=50))
    assert (run.status, run.calls) == (3, 0)


def test_a_base_on_an_endpoint_that_is_no_longer_set_up_never_blocks(folder):
    policy = FEW | {"max_kappa_drop": 0}
    run = against_base(folder.set_up(ROWS, endpoint="former", policy=policy).commit().set_up(policy=policy))
    assert (run.status, run.check("kappa_drop")["result"]) == (0, "warn")


def test_a_base_whose_request_is_refused_never_blocks(folder):
    folder.set_up(ROWS, params={"bad": 1}, policy={**FEW, "max_kappa_drop": 0}).commit().set_up(policy=FEW)
    assert against_base(folder, lambda body: error(400) if "bad" in body else obedient(body)).status == 0


def test_an_unknown_ref_is_bad_input(folder):
    run = folder.set_up(ROWS).commit().check("--base", "nowhere")
    assert (run.status, run.calls) == (2, 0)
