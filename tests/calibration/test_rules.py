"""The one table of rules, through a full run, an early stop and a stored report."""

import json
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score

import gate
from gate.calibration.report import Metrics
from gate.calibration.rules import RULES, apply_rules
from gate.config.policy import Policy, loosened, stricter
from gate.config.project import Requirements
from gate.judges.ask import is_over
from gate.runs.score import read_report
from tests.support.projects import RUBRIC, cases, criterion, field, obedient, told

FEW = {"min_cases": 4}
RECORDED = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}


def recorded(**counts):
    return [row | {"said": row["answer"].split()[3]} for row in cases(**counts)]


def coded(run, name):
    return run.check(name)["result"], run.check(name)["code"]


def stored_reason(folder):
    judge = gate.load_judge(folder.path / "kappa-gate.yml", calibration=folder.path / "report.json")
    return judge.score({"answer": "New.", "said": "yes"})["right"].reason_code


def test_every_limit_of_the_policy_is_in_one_row():
    not_limits_on_a_metric = ["kappa_bound", "max_calls", "ratchet"]
    assert sorted([rule.setting for rule in RULES] + not_limits_on_a_metric) == sorted(Policy.model_fields)
    assert all(rule.setting.startswith("min_") == (rule.direction == "at_least") for rule in RULES)


def test_a_failing_metric_can_be_compared_with_the_bases():
    def results(misses, unreadable):
        matrix = [[50 - misses, misses, 0], [0, 50 - unreadable, unreadable]]
        metrics = Metrics.from_counts(["no", "yes"], matrix, kappa_interval=(0, 1))
        return {each.rule.check: each for each in apply_rules(metrics, Requirements(Policy(), {}, {}), "c")}

    base, head = results(30, 6), results(20, 7)
    no_worse = {name: head[name].is_no_worse_than(base[name]) for name in head if head[name].result == "fail"}
    assert no_worse == {"kappa": True, "unreadable": False}
    assert base["kappa"].is_no_worse_than(base["kappa"])


def test_the_share_of_unreadable_replies_is_compared_exactly():
    assert [is_over(count, 1000, 0.7) for count in (7, 8)] == [False, True]


def test_the_ratchet_and_an_unset_limit_are_the_looser_values():
    strict, loose = Policy(min_recall=80, min_slice_kappa=0), Policy(ratchet=True)
    assert loosened(strict, loose) == {"min_recall": 80, "min_slice_kappa": 0, "ratchet": False}
    assert dict(stricter(loose, strict)) == dict(stricter(strict, loose)) == dict(strict)


def test_recall_has_wilson_intervals_and_a_limit_that_is_met_exactly(folder):
    folder.set_up(recorded(yes_yes=57, yes_no=43, no_no=100), RECORDED, policy={"min_kappa": 0, "min_recall": 57})
    run = folder.check()
    assert (run.status, run.figures["recall"]["yes"]["value"], run.figures["recall"]["no"]["value"]) == (0, 0.57, 1)
    assert run.figures["recall"]["yes"]["interval"] == pytest.approx(binomtest(57, 100).proportion_ci(method="wilson"))
    assert stored_reason(folder) is None
    folder.set_up(None, RECORDED, policy={"min_kappa": 0, "min_recall": 57.1})
    assert stored_reason(folder) == "looser_limits"
    run = folder.check()
    assert (run.status, coded(run, "recall"), run.check("recall")["details"]["level"]) == (
        1,
        ("fail", "too_low"),
        "yes",
    )
    assert folder.set_up(None, RECORDED, policy={"min_recall": 0.9}).check().status == 2


def test_a_run_stops_early_once_recall_cannot_pass(folder):
    folder.set_up(cases(yes_no=3, yes_yes=17, no_no=20), policy=FEW | {"min_recall": 90})
    run = folder.check("--fail-fast", "--concurrency", 1)
    assert (run.calls, coded(run, "recall"), run.check("recall")["details"]["value"]) == (
        3,
        ("fail", "cannot_pass"),
        85,
    )


@pytest.mark.parametrize(("rare", "warnings"), [(1, [{"no": 1}]), (9, [{"no": 9}]), (10, [])])
def test_a_level_with_under_ten_labels_warns(folder, rare, warnings):
    run = folder.set_up(recorded(yes_yes=99, no_no=rare), RECORDED, policy={"min_cases": 10}).check()
    found = [check["details"]["rare_levels"] for check in run.judge["checks"] if check["code"] == "rare_level"]
    assert (run.status, found) == (0, warnings)


def test_every_large_slice_is_checked_even_if_it_is_not_listed(folder):
    weak = [row | {"by": "weak"} for row in recorded(yes_yes=9, yes_no=6, no_no=9, no_yes=6)]
    small = [row | {"by": "small"} for row in recorded(yes_no=15, no_yes=14)]
    sound = [row | {"by": str(number % 50)} for number, row in enumerate(recorded(yes_yes=800, no_no=750))]
    rows = [row | {"id": number} for number, row in enumerate(weak + small + sound)]
    run = folder.set_up(rows, RECORDED, slices=["by"], policy={"min_slice_kappa": 0.2}).check()
    assert (run.status, stored_reason(folder)) == (0, None)
    assert "weak" not in [each["value"] for each in run.figures["slices"]]
    folder.set_up(None, RECORDED, slices=["by"], policy={"min_slice_kappa": 0.21})
    assert stored_reason(folder) == "looser_limits"
    run = folder.check()
    details, expected = (
        run.check("slice_kappa")["details"],
        cohen_kappa_score(*([row[key] for row in weak] for key in ("right", "said"))),
    )
    assert (run.status, details["slice"], details["value"]) == (1, "weak", pytest.approx(expected))


def test_a_change_cannot_escape_the_slice_limit_by_removing_the_slices(folder):
    rows, policy = [row | {"by": "all"} for row in recorded(yes_yes=50, no_no=50)], {"min_slice_kappa": 0.5}
    folder.set_up(rows, RECORDED, slices=["by"], policy=policy).commit().set_up(None, RECORDED, {"policy": policy})
    assert coded(folder.check("--base", "HEAD"), "slice_kappa") == ("fail", "slices_removed")
    assert coded(folder.check(), "slice_kappa") == ("fail", "no_slices")
    folder.set_up(None, RECORDED).check()
    folder.set_up(None, RECORDED, slices=["by"], policy=policy)
    assert stored_reason(folder) == "looser_limits"


@pytest.mark.parametrize(("slices", "expected"), [(2, ("pass", "ok")), (4, ("fail", "no_slices"))])
def test_the_slice_limit_needs_a_large_slice_even_one_with_a_single_label(folder, slices, expected):
    rows = [row | {"by": str(number * slices // 100)} for number, row in enumerate(recorded(yes_yes=50, no_no=50))]
    run = folder.set_up(rows, RECORDED, slices=["by"], policy={"min_slice_kappa": 0.5}).check()
    assert coded(run, "slice_kappa") == expected


@pytest.mark.parametrize(
    ("cases", "broken", "status", "code"),
    [
        (100, 2, 0, "no_clear_change"),
        (100, 3, 0, "no_clear_change"),
        (1000, 25, 0, "worse"),
        (1000, 26, 1, "clear_fall"),
    ],
)
def test_by_default_a_fall_fails_only_if_it_is_both_large_and_beyond_noise(folder, cases, broken, status, code):
    rows = recorded(yes_yes=cases // 2, no_no=cases // 2)
    rows = [row | {"later": "no" if number < broken else row["said"]} for number, row in enumerate(rows)]
    run = folder.set_up(rows, RECORDED).commit().set_up(None, RECORDED | {"verdicts": {"right": "later"}})
    run = run.check("--base", "HEAD")
    assert (run.status, run.check("kappa_drop")["code"]) == (status, code)


def test_the_report_of_an_accepted_fall_still_vouches_for_the_judge_once_the_limit_is_removed(folder):
    rows = recorded(yes_yes=50, no_no=50)
    worse = [row | {"said": "no"} for row in rows[:15]] + rows[15:]
    folder.set_up(rows, RECORDED, policy={"max_kappa_drop": 0.3}).commit().write("cases.jsonl", worse)
    assert coded(folder.check("--base", "HEAD"), "kappa_drop") == ("warn", "worse")
    assert stored_reason(folder.set_up(None, RECORDED)) is None


@pytest.mark.parametrize(("broken", "code"), [(2, "too_high_within_noise"), (15, "too_high")])
def test_a_fall_over_the_limit_fails_and_says_whether_it_is_noise(folder, broken, code):
    rows = recorded(yes_yes=50, no_no=50)
    rows = [row | {"later": "no" if number < broken else row["said"]} for number, row in enumerate(rows)]
    policy = {"max_kappa_drop": 0.03}
    folder.set_up(rows, RECORDED, policy=policy).commit()
    run = folder.set_up(None, RECORDED | {"verdicts": {"right": "later"}}, policy=policy).check("--base", "HEAD")
    assert (run.status, coded(run, "kappa_drop")) == (1, ("fail", code))


def test_and_in_a_criterions_name_only_warns(folder):
    folder.write("rubric.yml", {"criteria": {"terms_and_conditions": criterion()}})
    run = folder.set_up(cases(yes_yes=2, no_no=2), RUBRIC, policy=FEW, labels={"terms_and_conditions": "right"}).check()
    assert (run.status, coded(run, "rubric"), folder.run("lint").status) == (0, ("warn", "and_in_name"), 0)


def test_verdicts_with_no_quote_are_counted_apart(folder, snapshot):
    def answer(body):
        absent = json.dumps({"evidence": [{"quote": "", "stance": "absent"}], "score": told(body)})
        return absent if int(field(body).split()[1]) else obedient(body)

    check = folder.set_up(cases(yes_yes=5, no_no=5), RUBRIC, policy=FEW).check(answer=answer).check("quotes")
    assert (check["details"]["quoted"], check["details"]["absent_only"]) == (1, 9)
    assert check["message"] == snapshot


def test_an_inherited_probe_fails_on_a_judge_that_cannot_be_probed(folder):
    folder.set_up(recorded(yes_yes=5, no_no=5), probes=["injection"], policy=FEW).commit()
    run = folder.set_up(None, RECORDED, policy=FEW).check("--base", "HEAD")
    assert (run.status, coded(run, "probe_injection")) == (1, ("fail", "cannot_probe"))


def test_a_recorded_pair_with_no_model_warns_and_renders_everywhere(folder, snapshot):
    kinds = ["a a a"] * 10 + ["b b b"] * 9 + ["b a b"]
    folder.write("cases.jsonl", [dict(zip(["better", "one", "two"], kind.split(), strict=True)) for kind in kinds])
    judge = {"cases": "cases.jsonl", "verdicts": {"better": ["one", "two"]}, "policy": FEW}
    folder.write("kappa-gate.yml", {"version": 1, "judges": {"old": judge}})
    comment, page = folder.path / "comment.md", folder.path / "page.html"
    run = folder.check("--details", "--markdown", comment, "--html", page)
    assert [coded(run, name) for name in ("recorded", "self_judging")] == [
        ("warn", "not_run"),
        ("warn", "unknown_judge"),
    ]
    assert run.status == 0
    assert run.out == snapshot(name="terminal")
    assert comment.read_text("utf-8") == snapshot(name="comment")
    for text in (run.out, comment.read_text("utf-8"), page.read_text("utf-8")):
        assert "The gate did not run" in text
        assert "token" not in text
        assert "prompt" not in text


def test_a_report_says_when_and_by_which_version_it_was_made(folder):
    started = datetime.now(UTC).replace(microsecond=0)
    report = folder.set_up(recorded(yes_yes=2, no_no=2), RECORDED).check().report
    assert started <= datetime.fromisoformat(report["created"]) <= datetime.now(UTC)
    assert report["version"] == version("llm-kappa-gate")
    old = read_report(Path(__file__).parents[1] / "formats/report-v1/pairwise.json")
    assert {old.created, old.version, *(judge.labels_digest for judge in old.judges.values())} == {None}


@pytest.mark.parametrize("shown", [{"show": ["answer"]}, {}])
def test_the_labels_digest_changes_with_a_label_or_a_case_and_not_with_the_file(folder, shown):
    def digest(rows, **settings):
        return folder.set_up(rows, RECORDED, **shown, **settings).check().judge["labels_digest"]

    rows = [{key: row[key] for key in ("answer", "right", "said")} for row in recorded(yes_yes=3, no_no=3)]
    folder.write("cases.csv", "answer,right,said\n" + "".join(",".join(row.values()) + "\n" for row in rows))
    assert digest(rows) == digest(rows[::-1]) == digest(None, cases="cases.csv")
    others = [rows, rows[1:], [rows[0] | {"right": "no"}, *rows[1:]]]
    others += [[rows[0] | {"answer": "Another."}, *rows[1:]]] if shown else []
    assert len(set(map(digest, others))) == len(others)
