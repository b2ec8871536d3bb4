"""A fall is measured from the base's true kappa, whatever happened to the base's replies."""

import pytest

from tests.support.changes import FEW, ROWS, against_base, sloppy, worsened
from tests.support.judge_server import error, prompt_of
from tests.support.projects import PROMPT, field

LIMIT = {"max_kappa_drop": 0.1}


def is_base(body):
    return "Be brief" not in prompt_of(body)


def test_empty_replies_stored_during_an_outage_are_asked_for_again(folder):
    def outage(body):
        return "" if is_base(body) and int(field(body).split()[1]) % 4 == 0 else sloppy(body)

    assert against_base(worsened(folder), outage).report["verdict"] == "error"
    run = against_base(folder)
    assert (run.status, run.calls, run.figures["base"]["kappa"]) == (1, 10, 1)


def test_empty_replies_that_the_judge_shares_with_its_base_are_a_failure_and_no_outage(folder):
    folder.set_up(ROWS[1:], policy=FEW).commit().set_up(ROWS, policy=FEW)
    run = against_base(folder, lambda body: "" if int(field(body).split()[1]) % 8 == 0 else sloppy(body))
    assert (run.status, run.check("unreadable")["result"]) == (1, "fail")


def test_one_refused_call_does_not_excuse_the_base(folder):
    def refusing(body):
        return error(400, "Not this one.") if is_base(body) and field(body) == ROWS[30]["answer"] else sloppy(body)

    run = against_base(worsened(folder, **LIMIT), refusing)
    assert (run.status, run.check("kappa_drop")["result"]) == (1, "fail")
    assert run.figures["base"]["kappa"] > 0.95


@pytest.mark.parametrize(("addition", "result"), [(" Be brief.", "fail"), ("", "pass")])
def test_a_new_threshold_does_not_lower_the_base_s_kappa(folder, addition, result):
    def scoring(body):
        number = int(field(body).split()[1])
        return str(1 if not is_base(body) and number < 5 else number / 40)

    def set_up(pass_at):
        reply = {"right": {"range": [0, 1], "pass_at": pass_at}}
        rows = [row | {"right": number / 40} for number, row in enumerate(ROWS)]
        return folder.set_up(rows, {"prompt": "prompt.md", "reply": reply}, policy=FEW | LIMIT)

    set_up(0.3).commit()
    run = against_base(set_up(0.5).write("prompt.md", PROMPT + addition), scoring)
    assert (run.figures["base"]["kappa"], run.check("kappa_drop")["result"]) == (1, result)
    low, high = run.figures["base"]["change_interval"]
    assert low < run.figures["kappa"] - 1 < high
