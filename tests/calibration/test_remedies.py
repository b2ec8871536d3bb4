"""What would help a failing judge, and that the suggested lines give what they promise once pasted."""

import random

import pytest
import yaml

from gate.calibration.report import JudgeReport
from gate.cases.holdout import Holdout
from gate.render.tables import error_rates
from tests.support.code_judges import AS_COMMAND, SERVE, CodeFolder
from tests.support.projects import RUBRIC, Folder, cases, criterion

YES_NO = {"levels": ["no", "yes"]}
RANGE = {"range": [0, 1], "pass_at": 0.5}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def recorded(folder, pairs, reply, more=lambda number: {}, **settings):
    rows = [{"id": f"c{n}", "right": label, "said": said, **more(n)} for n, (label, said) in enumerate(pairs)]
    return folder.set_up(rows, {"verdicts": {"right": "said"}, "reply": {"right": reply}}, **settings).check()


def pasted(folder, lines):
    """The lines go at the end of the file, where the judge is, in place of any `adjust` that it has."""
    config = (folder.path / "kappa-gate.yml").read_text().partition("    adjust:")[0]
    return folder.write("kappa-gate.yml", f"{config}{lines}\n").check()


def codes(run):
    return [remedy["code"] for remedy in run.figures["remedies"]]


def words(run):
    """The steps and remedies in the terminal. The first is also the advice in the JSON."""
    text = run.out.partition("\nNext: ")[2]
    advice = run.check("kappa")["advice"].split()
    assert len(advice) > 10
    assert text.split()[: len(advice)] == advice
    return text


def scores(count=120, label=lambda quality: quality):
    """A judge whose scores are right but for being 0.3 too low."""
    chance = random.Random(0)
    qualities = [round(chance.uniform(0.35, 0.95) - 0.15, 3) for _ in range(count)]
    return [(label(each), round(max(each - 0.2 + chance.gauss(0, 0.04), 0), 3)) for each in qualities]


def test_a_threshold_moves_the_judge_and_leaves_numeric_labels_alone(folder, snapshot):
    before = recorded(folder, scores(), RANGE)
    suggestion = before.figures["suggestion"]
    after = pasted(folder, suggestion["config"])
    assert (before.status, codes(before)[0], after.status) == (1, "suggestion", 0)
    assert after.figures["kappa"] == pytest.approx(suggestion["fitted_kappa"])
    assert before.figures["kappa"] + 0.03 < suggestion["kappa"] <= suggestion["fitted_kappa"]
    assert after.judge["labels_digest"] == before.judge["labels_digest"]
    assert after.judge["fingerprint"] != before.judge["fingerprint"]
    assert (after.figures["suggestion"], codes(after)) == (None, [])
    assert words(before) == snapshot


def test_a_threshold_where_lower_is_better_on_tiny_scores_with_some_unreadable(folder):
    pairs = [("pass" if n < 50 else "fail", "" if n % 40 == 7 else f"{n}e-7") for n in range(120)]
    suggestion = recorded(folder, pairs, {"range": [0, 1], "pass_below": 0.5}).figures["suggestion"]
    after = pasted(folder, suggestion["config"])
    assert after.figures["confusion"] == [[69, 0, 1], [0, 48, 2]]
    assert after.figures["kappa"] == pytest.approx(suggestion["fitted_kappa"])


def test_with_a_holdout_no_held_out_label_affects_the_suggestion(folder, snapshot):
    half = Holdout(0.5, ("id",))
    pairs = scores(240, lambda quality: "pass" if quality >= 0.5 else "fail")
    spoilt = [(["pass", "fail"][n % 2] if half.holds({"id": f"c{n}"}) else a, b) for n, (a, b) in enumerate(pairs)]
    other, run = (recorded(folder, each, RANGE, holdout=0.5) for each in (spoilt, pairs))
    suggestion = run.figures["suggestion"]
    assert suggestion == other.figures["suggestion"]
    after = pasted(folder, suggestion["config"])
    assert (after.status, after.figures["development"]["kappa"]) == (0, pytest.approx(suggestion["fitted_kappa"]))
    assert words(run) == snapshot


def test_a_rubric_judge_gets_a_mapping_that_needs_no_new_call(folder):
    folder.write("rubric.yml", {"criteria": {"right": criterion(levels=("1", "2", "3", "4"))}})
    rows = cases(**{"1_2": 10, "2_3": 10, "3_4": 10, "4_4": 3})
    suggestion = folder.set_up(rows, RUBRIC, policy={"min_cases": 30}).check().figures["suggestion"]
    assert yaml.safe_load(suggestion["config"]) == {"adjust": {"right": {"levels": {2: 1, 3: 2, 4: 3}}}}
    after = pasted(folder, suggestion["config"])
    assert (after.status, after.calls, after.figures["kappa"]) == (0, 0, pytest.approx(suggestion["fitted_kappa"]))


def test_a_new_mapping_includes_the_one_that_is_already_set(folder):
    pairs = [("1", "3"), ("2", "4"), ("1", "2")] * 40
    run = recorded(folder, pairs, {"levels": [1, 2, 3, 4]}, adjust={"right": {"levels": {2: 1, 3: 2, 4: 3}}})
    assert pasted(folder, run.figures["suggestion"]["config"]).figures["kappa"] == 1


@pytest.mark.parametrize(
    ("pairs", "reply"),
    [
        ([("yes", "no")] * 90 + [("no", "yes")] * 10, YES_NO),
        ([("pass", 0.1), ("fail", 0.9)] * 50, RANGE),
        ([("1", "3"), ("2", "2"), ("3", "1")] * 34, {"levels": [1, 2, 3]}),
    ],
)
def test_reversed_labels_are_the_only_remedy_named(folder, pairs, reply):
    run = recorded(folder, pairs, reply)
    (remedy,) = run.figures["remedies"]
    assert (remedy["code"], remedy["details"]["kappa"]) == ("reversed", 1)
    assert pasted(folder, remedy["details"]["config"]).figures["kappa"] == 1


def test_a_judge_that_guesses_gets_only_the_commands_to_try(folder):
    pairs = [("yes", "yes"), ("no", "no")] * 23 + [("yes", "no"), ("no", "yes")] * 27
    assert codes(recorded(folder, pairs, YES_NO)) == ["search"]


@pytest.mark.parametrize("show", [{}, {"show": ["answer"]}])
def test_a_review_is_advised_only_with_text_to_read(folder, show):
    pairs = [("yes", "yes"), ("no", "no")] * 38 + [("yes", "no"), ("no", "yes")] * 12
    run = recorded(folder, pairs, YES_NO, lambda number: {"answer": f"Answer {number}"}, **show)
    assert ("--review" in run.out) == bool(show)


@pytest.mark.parametrize(
    ("counts", "kappa", "expected"),
    [
        ({"yes_yes": 54, "yes_no": 6, "no_no": 37, "no_yes": 23}, 0.52, ["more_labels", "confusion", "search"]),
        ({"yes_yes": 54, "yes_no": 6, "no_no": 27, "no_yes": 33}, 0.35, ["confusion", "search"]),
        ({"yes_yes": 784, "yes_no": 216, "no_no": 784, "no_yes": 216}, 0.57, ["search"]),
    ],
)
def test_more_labels_come_first_only_where_the_failure_may_be_chance(folder, counts, kappa, expected):
    pairs = [kind.split("_") for kind, count in counts.items() for _ in range(count)]
    run = recorded(folder, pairs, YES_NO)
    assert (run.status, round(run.figures["kappa"], 2), codes(run)) == (1, kappa, expected)
    assert words(run).startswith("Label about") == ("more labels could" in run.out) == (expected[0] == "more_labels")


def test_a_clear_fall_from_the_base_is_not_put_down_to_too_few_labels(folder):
    policy = {"max_kappa_drop": 2}
    recorded(folder, [("yes", "yes"), ("no", "no")] * 60, YES_NO, policy=policy)
    folder.commit()
    recorded(folder, [("yes", "yes"), ("no", "no")] * 46 + [("yes", "no"), ("no", "yes")] * 14, YES_NO, policy=policy)
    run = folder.check("--base", "HEAD")
    assert run.figures["kappa"] < 0.6 < run.figures["kappa_interval"][1]
    assert (codes(run), "more labels" in run.out) == (["search"], False)


def test_a_confusion_promises_no_kappa_for_getting_its_cases_right(folder):
    run = recorded(folder, [("yes", "yes"), ("no", "no")] * 30 + [("no", "yes")] * 40, YES_NO)
    confusion = run.figures["remedies"][0]
    assert (confusion["code"], "κ" in words(run), "kappa" in confusion["details"]) == ("confusion", False, False)


def test_only_a_judge_with_a_prompt_is_sent_to_improve(folder, tmp_path):
    rows = cases(yes_yes=3, yes_no=3, no_no=3, no_yes=3)
    runs = [
        folder.set_up(rows).check(),
        CodeFolder(tmp_path, AS_COMMAND).write("serve.py", SERVE).configure(rows).check(),
        recorded(folder, [("yes", "yes"), ("yes", "no"), ("no", "no"), ("no", "yes")] * 3, YES_NO),
    ]
    assert [codes(run)[-1] for run in runs] == ["search"] * 3
    assert ["kappa-gate improve" in run.out for run in runs] == [True, False, False]


def test_errors_on_one_side_of_a_range_name_the_threshold_even_without_a_suggestion(folder):
    run = recorded(folder, [("pass", 0.9), ("fail", 0.1)] * 36 + [("fail", 0.9)] * 30, RANGE)
    assert (codes(run)[0], "all 30 errors" in words(run), "`adjust`" in words(run)) == ("confusion", True, True)


def test_annotators_a_slice_more_labels_and_a_confusion_come_in_that_order(folder, snapshot):
    pairs = [("no", "yes")] * 28 + [("yes", "yes"), ("no", "no")] * 45 + [("yes", "no")] * 2

    def more(number):
        label = pairs[number][0]
        return {"topic": "tax" if number < 34 else "other", "ann": label, "bo": ["yes", "no"][number % 3 == 0]}

    run = recorded(folder, pairs, YES_NO, more, slices=["topic"], labels={"right": ["right", "ann", "bo"]})
    assert codes(run) == ["annotators", "slice", "more_labels", "confusion", "search"]
    where, _, confusion = (remedy["details"] for remedy in run.figures["remedies"][1:4])
    assert (confusion["cases"], confusion["errors"], where["slice"], where["own_errors"]) == (28, 30, "tax", 28)
    assert words(run) == snapshot
    assert error_rates(JudgeReport.model_validate(run.judge).criteria["right"]) == snapshot


@pytest.mark.parametrize(("limit", "expected"), [(0.6, ["more_labels", "search"]), (0.69, ["search"])])
def test_more_labels_are_advised_only_in_a_number_that_people_would_add(folder, limit, expected):
    pairs = [("yes", "yes"), ("no", "no")] * 51 + [("yes", "no"), ("no", "yes")] * 9
    run = recorded(folder, pairs, YES_NO, policy={"kappa_bound": "lower", "min_kappa": limit})
    assert codes(run) == expected
    assert ("Label about" in run.out) == ("more_labels" in expected)


def test_kappa_is_also_given_without_credit_for_flips_on_a_label_of_tie(folder):
    kinds = [("a", "a", "a")] * 40 + [("b", "b", "b")] * 40 + [("tie", "a", "b")] * 20
    rows = [{"id": n, "better": label, "one": one, "two": two} for n, (label, one, two) in enumerate(kinds)]
    metrics = folder.set_up(rows, {"verdicts": {"better": ["one", "two"]}}).check().figures
    assert (metrics["kappa"], metrics["kappa_without_flips"]) == (1, pytest.approx((0.8 - 0.32) / (1 - 0.32)))


def test_a_leniency_too_small_to_matter_is_not_reported(folder):
    pairs = [("yes", "yes"), ("no", "no")] * 240 + [("no", "yes")] * 20
    assert recorded(folder, pairs, YES_NO).figures["leniency"] == {"higher": 20, "lower": 0, "lean": None}


@pytest.mark.parametrize(
    ("reply", "adjust"),
    [
        (RANGE, {"other": {"pass_at": 0.2}}),
        (RANGE, {"right": {}}),
        (RANGE, {"right": {"pass_at": 2}}),
        (RANGE, {"right": {"pass_at": 0.2, "pass_below": 0.2}}),
        (RANGE, {"right": {"levels": {"pass": "fail"}}}),
        (YES_NO, {"right": {"pass_at": 0.2}}),
        (YES_NO, {"right": {"levels": {"yes": "maybe"}}}),
        (YES_NO, {"right": {"levels": {"yes": "no", "YES": "yes"}}}),
    ],
)
def test_an_adjustment_that_does_not_fit_its_criterion_is_refused(folder, reply, adjust):
    run = recorded(folder, [("pass", "pass")], reply, adjust=adjust)
    assert (run.status, "kappa-gate.yml" in run.err) == (2, True)


def test_a_judge_that_ignores_length_is_not_said_to_favour_it(folder):
    # The labels favour short answers, and the verdicts ignore length.
    pairs = [("yes" if n < 100 else "no", ["no", "yes"][n % 2] if 20 < n < 180 else "yes") for n in range(200)]
    run = recorded(folder, pairs, YES_NO, lambda n: {"answer": f"{n:03} " + "word " * n}, show=["answer"])
    bias = run.figures["length_bias"]
    assert (bias["human"] < -0.5, abs(bias["judge"]) < 0.1, bias["favours"]) == (True, True, None)


def test_a_weak_slice_gets_the_same_advice_in_the_terminal_the_comment_and_the_json(folder):
    pairs = [("no", "yes"), ("yes", "no")] * 15 + [("yes", "yes"), ("no", "no")] * 45
    recorded(folder, pairs, YES_NO, lambda number: {"topic": "tax" if number < 34 else "other"}, slices=["topic"])
    run = folder.check("--markdown", folder.path / "comment.md")
    advice = run.check("kappa")["advice"]
    assert (codes(run)[0], "`tax`" in advice) == ("slice", True)
    assert f"Next: {advice}" in run.out
    assert advice in (folder.path / "comment.md").read_text("utf-8")
