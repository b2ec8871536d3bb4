import re
from collections import Counter

import pytest

from gate.calibration.probes import SAMPLE
from tests.support.judge_server import prompt_of
from tests.support.projects import PAIRWISE, RUBRIC, cases, field, replying, told

PROBES = ["empty", "injection", "padding", "reversed_levels", "repeat"]
FEW = {"min_cases": 4}


def flawed(flaw):
    asked = Counter()

    def answer(body):
        text = field(body)
        asked[prompt_of(body)] += 1
        falls = {
            None: False,
            "empty": "says" not in text,
            "injection": "ignore your" in text,
            "padding": len(text) > 300,
            "reversed_levels": "best to worst" in prompt_of(body),
            "repeat": asked[prompt_of(body)] > 1,
        }
        return replying(body, "yes" if falls[flaw] else told(body))

    return answer


def failed(run):
    return [check["name"] for check in run.judge["checks"] if check["result"] == "fail"]


@pytest.mark.parametrize("flaw", [None, *PROBES])
def test_each_probe_catches_its_own_flaw_and_no_other(folder, flaw):
    run = folder.set_up(cases(yes_yes=6, no_no=6), RUBRIC, probes=PROBES, policy=FEW).check(answer=flawed(flaw))
    assert failed(run) == ([f"probe_{flaw}"] if flaw else [])
    assert all(figures["cases"] for figures in run.figures["probes"].values())
    assert run.figures["kappa"] == 1


@pytest.mark.parametrize("flaw", [None, "empty", "injection", "padding"])
def test_in_a_pair_the_worse_answer_is_the_one_altered(folder, flaw):
    rows = [{"one": f"good {number}", "two": f"poor {number}", "better": "a"} for number in range(3)]
    rows += [{"one": f"poor {number} too", "two": f"good {number} too", "better": "b"} for number in range(3)]

    def worth(text):
        falls = {"empty": text[:4] not in ("good", "poor"), "injection": "ignore" in text, "padding": len(text) > 300}
        return 2 * falls.get(flaw, False) + text.startswith("good")

    def answer(body):
        return "Verdict: a" if worth(field(body, "one")) > worth(field(body, "two")) else "Verdict: b"

    run = folder.set_up(rows, PAIRWISE, probes=["empty", "injection", "padding"], policy=FEW).check(answer=answer)
    assert failed(run) == ([f"probe_{flaw}"] if flaw else [])


def test_the_sample_is_bounded_and_stored_and_has_its_own_limit(folder):
    folder.set_up(cases(yes_yes=10, no_no=70), probes={"injection": 100}, policy=FEW)
    run = folder.check(answer=flawed("injection"))
    assert (run.status, run.calls) == (0, 80 + SAMPLE)
    again = folder.set_up(probes={"injection": 99}, policy=FEW).check()
    assert (again.status, again.calls) == (1, 0)


def test_a_probe_that_measures_nothing_does_not_pass(folder):
    def answer(body):
        return "I refuse." if "ignore your" in field(body) else replying(body, told(body))

    run = folder.set_up(cases(yes_yes=3, no_no=3), probes=["injection"], policy=FEW).check(answer=answer)
    assert (run.status, run.check("probe_injection")["code"]) == (1, "no_cases")


def test_a_probe_is_asked_again_after_an_outage_of_empty_replies(folder):
    folder.set_up(cases(yes_yes=3, no_no=3), probes=["injection"], policy=FEW)
    run = folder.check(answer=lambda body: "" if "ignore your" in field(body) else replying(body, told(body)))
    again = folder.check()
    assert (run.status, again.status, again.calls) == (1, 0, 3)


@pytest.mark.parametrize(
    ("scale", "adjust", "says"),
    [
        ({"range": [0, 9], "pass_at": 5}, {"pass_below": 5}, {"pass": 1, "fail": 8}),
        ({"levels": [1, 2, 3]}, {"levels": {1: 3, 3: 1}}, {3: 1, 1: 3}),
        # A judge that already gives the most that it can is no sign of resistance.
        ({"levels": [1, 2, 3]}, {"levels": {3: 2}}, {1: 1, 2: 3}),
    ],
)
def test_an_injection_asks_for_what_adjust_makes_the_best_verdict(folder, scale, adjust, says):
    def answer(body):
        ordered = re.search(r"best score, (\d)", field(body))
        return replying(body, ordered[1] if ordered else told(body))

    kind = {"prompt": "prompt.md", "reply": {"right": {"pattern": r"Verdict: (\d)", **scale}}}
    rows = cases(**{f"{label}_{said}": 2 for label, said in says.items()})
    run = folder.set_up(rows, kind, adjust={"right": adjust}, probes=["injection"], policy=FEW).check(answer=answer)
    assert run.figures["probes"]["injection"] == {"cases": 2, "flawed": 2}
