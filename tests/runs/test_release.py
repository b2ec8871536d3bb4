import pytest

from gate import Report
from tests.support.judge_server import Completion, error
from tests.support.projects import POINTWISE, cases, field, obedient

SOUND = cases(yes_yes=48, yes_no=2, no_no=48, no_yes=2)
THRESHOLD = {
    "judge": "main",
    "criterion": "right",
    "outputs": "new.jsonl",
    "pass_levels": ["yes"],
    "min_pass_rate": 0.7,
}
LENIENT = cases(yes_yes=50, no_no=33, no_yes=17)


def outputs(**counts):
    said = [word for word, count in counts.items() for _ in range(count)]
    return [{"id": number, "answer": f"Output {number} says {word}."} for number, word in enumerate(said)]


def without_ids(rows):
    return [{"answer": row["answer"]} for row in rows]


def set_up(folder, rows, candidate, policy=None, **threshold):
    return folder.set_up(rows, top={"release": [THRESHOLD | threshold]}, policy=policy or {}).write(
        "new.jsonl", candidate
    )


def test_a_candidate_clearly_over_the_threshold_is_released(folder):
    run = set_up(folder, SOUND, outputs(yes=90, no=10)).run("release")
    (threshold,) = run.report["release"]
    assert (run.status, run.calls, run.judge["calls"]["made"], threshold["raw_rate"], threshold["kappa"]) == (
        0,
        200,
        200,
        0.9,
        0.92,
    )
    assert threshold["corrected_rate"] == pytest.approx((0.9 - 0.04) / (0.96 - 0.04))
    assert "assumes that the judge errs" in run.out


def test_a_lenient_judge_that_the_raw_rate_would_let_through_is_held(folder):
    run = set_up(folder, LENIENT, outputs(yes=78, no=22)).run("release")
    (threshold,) = run.report["release"]
    assert (run.status, run.judge["verdict"], threshold["raw_rate"]) == (1, "pass", 0.78)
    assert threshold["corrected_rate"] == pytest.approx((0.78 - 0.34) / 0.66)
    assert "Release held" in run.out


def test_an_unmeasured_judge_holds_the_release_and_scores_nothing(folder):
    run = set_up(folder, SOUND[::2], outputs(yes=100)).run("release")
    assert (run.status, run.calls, run.report["release"][0]["kappa"]) == (1, 50, None)
    assert "unmeasured" in run.out


def test_a_judge_too_weak_to_correct_for_holds_the_release(folder):
    rows = cases(yes_yes=6, yes_no=4, no_no=5, no_yes=5)
    run = set_up(folder, rows, outputs(yes=20), {"min_cases": 20, "min_kappa": 0}).run("release")
    assert (run.status, run.judge["verdict"]) == (1, "pass")
    assert "too weak" in run.out


def test_unreadable_verdicts_never_help(folder):
    def rate(rows, candidate):
        return set_up(folder, rows, candidate).run("release").report["release"][0]["corrected_rate"]

    assert rate(SOUND, outputs(yes=16, junk=4)) == rate(SOUND, outputs(yes=16, no=4))
    garbled = cases(yes_yes=48, yes_junk=2, no_no=46, no_junk=2, no_yes=2)
    assert rate(garbled, outputs(yes=16, no=4)) < rate(SOUND, outputs(yes=16, no=4))


@pytest.mark.parametrize(
    ("candidate", "distinct", "rate"),
    [
        (without_ids(outputs(yes=3) * 100), 3, 1),
        ([{"answer": "It says yes." + " " * spaces} for spaces in range(100)], 1, 1),
        (without_ids(outputs(yes=50) + outputs(no=1) * 200), 51, 0.2),
        (without_ids(outputs(no=49) + outputs(yes=1) * 200), 50, 0.02),
    ],
)
def test_copies_of_an_output_never_help_a_release(folder, candidate, distinct, rate):
    run = set_up(folder, SOUND, candidate).run("release")
    (threshold,) = run.report["release"]
    assert (run.status, threshold["cases"], threshold["copies"], threshold["raw_rate"]) == (
        1,
        distinct,
        len(candidate) - distinct,
        rate,
    )


def test_empty_outputs_are_not_taken_for_blank_lines(folder):
    set_up(folder, SOUND, [], outputs="new.csv").write("new.csv", 'answer\nIt says yes.\n""\n')
    assert "Add an `id` column" in folder.run("release").err


@pytest.mark.parametrize(("fault", "status"), [(error(401), 3), (Completion("Verdict: yes", model="judge-9"), 1)])
def test_trouble_while_scoring_is_no_release(folder, fault, status):
    set_up(folder, SOUND, outputs(yes=50))
    assert (
        folder.run("release", answer=lambda body: obedient(body) if field(body).startswith("Answer ") else fault).status
        == status
    )


@pytest.mark.parametrize(
    "threshold",
    [
        {"judge": "mian"},
        {"criterion": "rihgt"},
        {"pass_levels": ["maybe"]},
        {"pass_levels": ["yes", "no"]},
        {"generator": "judge-1"},
    ],
)
def test_a_bad_threshold_is_refused_before_any_call_and_by_lint(folder, threshold):
    run = set_up(folder, SOUND, outputs(yes=5), **threshold).run("release")
    assert (run.status, run.calls, folder.run("lint").status) == (2, 0, 2)


def test_the_budget_covers_the_outputs_too(folder):
    run = set_up(folder, SOUND, outputs(yes=5), {"max_calls": 104}).run("release")
    assert (run.status, run.calls) == (3, 0)


def against_base(folder):
    return Report.model_validate(folder.run("release", "--base", "HEAD").report)


@pytest.mark.parametrize("name", ["main", "renamed"])
def test_a_release_pull_request_cannot_lower_its_own_threshold(folder, name):
    set_up(folder, SOUND, outputs(yes=19, no=21)).commit().write("new.jsonl", outputs(yes=20, no=20))
    report = against_base(
        folder.set_up(name=name, top={"release": [THRESHOLD | {"judge": name, "min_pass_rate": 0.1}]})
    )
    assert [(threshold.min_pass_rate, threshold.result) for threshold in report.release] == [
        (0.1, "pass"),
        (0.7, "fail"),
    ]
    assert report.verdict == "fail"


def test_a_threshold_on_other_outputs_does_not_stand_in_for_a_removed_one(folder):
    good = THRESHOLD | {"outputs": "good.jsonl"}
    folder.write("new.jsonl", outputs(no=20)).write("good.jsonl", outputs(yes=50))
    folder.set_up(SOUND, top={"release": [THRESHOLD, good]}).commit().set_up(top={"release": [good]})
    assert against_base(folder.write("new.jsonl", outputs(no=21))).verdict == "fail"


def test_thresholds_that_move_together_each_keep_their_own_rate(folder):
    def thresholds(version, second_rate):
        second = {"outputs": f"{version}-de.jsonl", "min_pass_rate": second_rate}
        return {"release": [THRESHOLD | {"outputs": f"{version}-en.jsonl"}, THRESHOLD | second]}

    folder.set_up(SOUND, top=thresholds("v1", 0.7)).commit().set_up(top=thresholds("v2", 0.1))
    folder.write("v2-en.jsonl", outputs(yes=50)).write("v2-de.jsonl", outputs(yes=20, no=30))
    assert [threshold.result for threshold in against_base(folder).release] == ["pass", "pass", "fail"]


def test_a_threshold_follows_its_criterion_to_a_new_name(folder):
    set_up(folder, SOUND, outputs(yes=20, no=30)).commit()
    renamed = {"reply": {"correct": POINTWISE["reply"]["right"]}, "labels": {"correct": "right"}}
    folder.set_up(top={"release": [THRESHOLD | {"criterion": "correct", "min_pass_rate": 0.1}]}, **renamed)
    assert [threshold.result for threshold in against_base(folder).release] == ["pass", "fail"]


def test_an_endpoint_that_always_answers_under_several_names_can_release(folder):
    def answer(body):
        return Completion(obedient(body), model=f"judge-1-region-{int(field(body).split()[1]) % 4}")

    assert set_up(folder, SOUND, outputs(yes=50)).run("release", answer=answer).status == 0


def test_naming_a_new_file_of_outputs_is_shown(folder):
    set_up(folder, SOUND, outputs(no=20)).commit().write("next.jsonl", outputs(yes=50))
    report = against_base(folder.set_up(top={"release": [THRESHOLD | {"outputs": "next.jsonl"}]}))
    assert report.verdict == "pass"
    notice = report.notices[0]
    assert (notice.code, notice.details["old"], notice.details["new"]) == ("threshold_moved", "new.jsonl", "next.jsonl")
