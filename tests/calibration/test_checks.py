import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from gate.calibration.numbers import exact, format_number
from tests.support.judge_server import Completion, error
from tests.support.projects import PAIRWISE, RUBRIC, cases, criterion, field, obedient, replying, told

SMALL = {"min_cases": 4}
SEVEN = ["cases", "kappa", "order_bias", "self_judging", "rubric", "quotes", "unreadable"]


def test_a_limit_met_exactly_passes(folder, snapshot):
    run = folder.set_up(cases(yes_yes=40, yes_no=10, no_no=40, no_yes=10), RUBRIC).check()
    assert (run.status, run.figures["kappa"]) == (0, 0.6)
    assert [check["name"] for check in run.judge["checks"]] == SEVEN
    assert [check["result"] for check in run.judge["checks"]] == ["pass"] * 2 + ["skip"] + ["pass"] * 4
    assert run.out == snapshot


def test_the_lower_bound_can_be_the_gate(folder):
    folder.set_up(cases(yes_yes=9, yes_no=1, no_no=10), policy={**SMALL, "min_kappa": 0.85})
    assert folder.check().status == 0
    run = folder.set_up(policy={**SMALL, "kappa_bound": "lower", "min_kappa": 0.85}).check()
    assert (run.status, run.figures["kappa"]) == (1, 0.9)
    assert run.check("kappa")["code"] == "interval_too_low"


def test_six_cases_copied_twenty_times_are_six_and_too_few(folder):
    rows = [{**row, "id": None} for row in cases(yes_yes=3, no_no=3)] * 20
    run = folder.set_up(rows).check()
    assert (run.status, run.calls, run.figures["cases"], run.figures["kappa"]) == (1, 6, 6, 1)
    assert run.check("cases")["code"] == "too_low"


@pytest.mark.parametrize("rows", [cases(yes_yes=8), cases(yes_yes=7, yes_no=1)])
def test_labels_of_one_class_fail_under_any_limit(folder, rows):
    run = folder.set_up(rows, policy={**SMALL, "min_kappa": -1}).check()
    assert run.status == 1
    assert (run.check("kappa")["code"], run.check("kappa")["details"]["level"]) == ("one_class", "yes")


def test_no_labelled_case_fails_without_a_call(folder):
    run = folder.set_up([{"answer": "Anything.", "right": None}], RUBRIC).check()
    assert (run.status, run.calls, run.figures["kappa"]) == (1, 0, None)
    assert (run.check("cases")["code"], run.check("kappa")["code"]) == ("too_low", "no_cases")


def test_unreadable_replies_are_a_category_of_their_own(folder):
    rows = cases(yes_yes=8, no_no=8, yes_cut=2, no_maybe=1, no_yes=1)

    def answer(body):
        return Completion("Verdict: yes", "length") if told(body) == "cut" else obedient(body)

    run = folder.set_up(rows, policy=SMALL).check(answer=answer)
    verdicts = ["yes"] * 8 + ["no"] * 8 + ["?"] * 3 + ["yes"]
    assert run.figures["kappa"] == pytest.approx(cohen_kappa_score([row["right"] for row in rows], verdicts))
    assert run.figures["unreadable_causes"] == {"cut_off": 2, "off_scale": 1}
    assert (run.status, run.check("unreadable")["result"]) == (1, "fail")
    assert "max_tokens" in run.out
    assert folder.set_up(policy={**SMALL, "max_unreadable": 15}).check().status == 0


def test_a_failed_call_is_an_error_and_never_a_verdict(folder):
    def answer(body):
        return error(500, retry_after=0) if told(body) == "boom" else obedient(body)

    run = folder.set_up(cases(yes_yes=4, no_no=4, no_boom=1), policy=SMALL).check(answer=answer)
    assert (run.status, run.report["verdict"], run.judge["checks"], run.out) == (3, "error", [], "")
    assert "500" in run.err


def pairs(*kinds):
    """Each kind is the label, then the verdict as given, then the verdict when swapped."""
    return [
        {"one": f"{number} says {given}", "two": f"{number} then says {swapped}", "better": label}
        for number, (label, given, swapped) in enumerate(kind.split() for kind in kinds)
    ]


def test_a_pair_needs_the_same_winner_in_both_orders(folder):
    rows = pairs("a a b", "b b a", "tie tie tie", "a a a", "b a a", "a a tie", "b b junk")
    run = folder.set_up(rows, PAIRWISE, policy=SMALL).check(
        answer=lambda body: f"Verdict: {field(body, 'one').split()[-1]}"
    )
    assert run.calls == 14
    assert run.figures["confusion"] == [[1, 2, 0, 0], [0, 1, 0, 0], [0, 1, 1, 1]]
    assert [run.figures[key] for key in ("flips", "order_bias", "favoured_slot")] == [3, 50, "first"]
    assert run.check("order_bias")["result"] == "fail"


@pytest.mark.parametrize(
    ("generator", "reported", "result"),
    [
        ("human", None, "pass"),
        ("claude-sonnet-4-5", None, "pass"),
        ("unknown", None, "warn"),
        ("judge-2", None, "warn"),
        (["other", "Acme/Judge-1-2026-01-01"], None, "fail"),
        ("gpt-4o", "gpt-4o-2024-08-06", "fail"),
    ],
)
def test_self_judging_goes_by_the_configured_and_the_reported_name(folder, generator, reported, result):
    folder.set_up(cases(yes_yes=2, no_no=2), policy=SMALL, generator=generator)
    run = folder.check(answer=lambda body: Completion(obedient(body), model=reported))
    assert (run.check("self_judging")["result"], run.status) == (result, int(result == "fail"))
    assert folder.check("--offline").check("self_judging")["result"] == result


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({}, "unknown_judge"),
        ({"generator": ["human", "gpt-4o"]}, "unknown_judge"),
        ({"generator": "human"}, "ok"),
        ({"model": "none"}, "ok"),
        ({"model": "None", "generator": "none"}, "ok"),
    ],
)
def test_a_judge_with_no_model_or_only_human_answers_is_not_warned_of_self_judging(folder, settings, code):
    judge = {"cases": "cases.jsonl", "verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
    folder.write("cases.jsonl", [{"right": "yes", "said": "yes"}, {"right": "no", "said": "no"}])
    run = folder.write("kappa-gate.yml", {"version": 1, "judges": {"main": judge | settings}}).check()
    assert run.check("self_judging")["code"] == code


@pytest.mark.parametrize(
    ("name", "definition"),
    [("overall", criterion()), ("right", {"question": "Right?", "levels": {"no": "Wrong.", "yes": "Right."}})],
)
def test_an_unfit_rubric_fails(folder, name, definition):
    folder.write("rubric.yml", {"criteria": {name: definition}})
    run = folder.set_up(cases(yes_yes=2, no_no=2), RUBRIC, policy=SMALL, labels={name: "right"}).check()
    assert (run.status, run.check("rubric")["result"]) == (1, "fail")


@pytest.mark.parametrize(
    ("bad", "evidence", "result"),
    [
        (1, [{"quote": "never written", "stance": "supports"}], "pass"),
        (2, [{"quote": "never written", "stance": "supports"}], "fail"),
        (2, [{"quote": "", "stance": "absent"}], "pass"),
        (10, [{"quote": "", "stance": "absent"}], "warn"),
        (10, [], "fail"),
    ],
)
def test_verdicts_must_rest_on_real_quotes(folder, bad, evidence, result):
    def answer(body):
        affected = int(field(body).split()[1]) < bad
        return json.dumps({"evidence": evidence, "score": told(body)}) if affected else obedient(body)

    run = folder.set_up(cases(yes_yes=5, no_no=5), RUBRIC, policy=SMALL).check(answer=answer)
    assert run.check("quotes")["result"] == result


def test_ordered_levels_may_gate_on_quadratic_kappa(folder):
    rows = cases(**{"1_1": 4, "1_2": 3, "2_2": 3, "3_4": 3, "4_4": 4, "4_3": 3})
    for weighting, status in (("unweighted", 1), ("quadratic", 0)):
        folder.write("rubric.yml", {"criteria": {"right": {**criterion(levels="1234"), "kappa": weighting}}})
        run = folder.set_up(rows, RUBRIC, policy=SMALL).check()
        assert run.status == status
    labels, verdicts = [row["right"] for row in rows], [row["answer"].split()[3] for row in rows]
    assert run.figures["kappa_quadratic"] == pytest.approx(cohen_kappa_score(labels, verdicts, weights="quadratic"))
    assert (run.figures["mae"], run.calls) == (0.45, 0)


def test_a_range_is_gated_on_pass_or_fail_with_the_error_on_raw_numbers(folder):
    rows = [{"answer": said, "right": label} for label, said in [(1, "0.7"), (0.8, "0.9"), (0, "0.2"), (0.5, "0.69")]]
    kind = {"prompt": "prompt.md", "reply": {"right": {"field": "score", "range": [0, 1], "pass_at": 0.7}}}
    run = folder.set_up(rows, kind, policy=SMALL).check(answer=lambda body: f'{{"score": {field(body)}}}')
    assert (run.status, run.figures["kappa"]) == (0, 1)
    assert run.figures["mae"] == pytest.approx((0.3 + 0.1 + 0.2 + 0.19) / 4)


def test_annotators_who_disagree_are_named_as_the_problem(folder, snapshot):
    rows = [
        {"answer": f"{number} says yes", "ann": "yes" if number % 2 else "no", "bo": "yes" if number % 3 else "no"}
        for number in range(60)
    ]
    run = folder.set_up(rows, policy=SMALL, labels={"right": ["ann", "bo"]}).check()
    assert run.figures["annotators"] == [{"annotators": ["ann", "bo"], "cases": 60, "kappa": 0}]
    assert run.judge["findings"] == snapshot
    assert run.check("kappa")["details"]["cause"] == "annotators"


@pytest.mark.parametrize(
    ("errors", "lean"), [({"no_yes": 12}, "lenient"), ({"yes_no": 12}, "strict"), ({"no_yes": 7, "yes_no": 5}, None)]
)
def test_leniency_is_named_only_beyond_chance(folder, errors, lean):
    run = folder.set_up(cases(yes_yes=5, no_no=5, **errors), policy=SMALL).check()
    assert run.figures["leniency"]["lean"] == lean


def test_a_taste_for_length_is_told_from_noise(folder):
    def favours(rows, answer):
        return folder.set_up(rows, policy=SMALL).check("--fresh", answer=answer).figures["length_bias"]["favours"]

    unrelated = [{"answer": "x" * (size + 1), "right": "yes" if size % 2 else "no"} for size in range(80)]
    assert favours(unrelated, lambda body: replying(body, "yes" if len(field(body)) > 40 else "no")) == "longer"
    short_is_right = [{**row, "right": "yes" if len(row["answer"]) <= 40 else "no"} for row in unrelated]

    def noisy(body):
        size = len(field(body))
        return replying(body, "yes" if (size <= 40) != (size % 4 == 0) else "no")

    assert favours(short_is_right, noisy) is None


def test_a_near_miss_is_printed_as_a_miss():
    assert format_number(Fraction(5996, 10000), 0.6) == "0.5996"
    assert format_number(Fraction(3, 5), 0.6) == "0.600"
    assert format_number(Fraction(-1, 10**6)) == "0.000"


@settings(derandomize=True, database=None)
@given(st.integers(-100, 100), st.fractions(-1, 1, max_denominator=1000), st.integers(0, 9))
def test_a_printed_figure_is_on_the_same_side_of_the_limit(hundredths, offset, closeness):
    limit = hundredths / 100
    value = exact(limit) + offset / 10**closeness
    printed = Fraction(format_number(value, limit))
    assert (printed < exact(limit), printed > exact(limit)) == (offset < 0, offset > 0)


def test_a_large_slice_under_the_limit_is_named(folder, snapshot):
    rows = cases(yes_no=3, no_yes=3, no_no=4, yes_yes=90) + cases(yes_yes=100, no_no=100)[100:]
    rows = [{**row, "by": "small" if number < 100 else "large"} for number, row in enumerate(rows)]
    run = folder.set_up(rows, slices=["by"]).check()
    assert run.judge["findings"] == snapshot


def test_a_case_that_the_rubric_shows_as_an_example_is_left_out_with_a_warning(folder):
    rows, shown = cases(yes_yes=5, no_no=5), criterion()
    shown["levels"]["yes"]["example"] = rows[0]["answer"]
    run = folder.write("rubric.yml", {"criteria": {"right": shown}}).set_up(rows, RUBRIC, policy=SMALL).check()
    assert (run.status, run.figures["cases"], run.check("cases")["result"]) == (0, 9, "warn")


def test_cases_sorted_above_a_header_of_two_columns_are_not_lost(folder):
    def error_with(top):
        return folder.set_up(cases="cases.csv").write("cases.csv", f"{top}\nanswer,right\nB says no,no\n").check().err

    assert "the header is below it" in error_with("A says no,no")
    assert error_with("Support labels, March") == ""


def test_too_few_cases_get_one_count_of_the_labels_needed(folder, snapshot):
    run = folder.set_up(cases(yes_yes=3, no_no=3)).check()
    assert (run.check("cases")["message"], run.judge["findings"]) == (snapshot, [])
