"""Verdicts that are already in the cases file."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from sklearn.metrics import cohen_kappa_score

from gate.cli import main
from tests.support.projects import Folder, field

DATA = Path(__file__).parents[3] / "shared/data"
YES_NO = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
FEW = {"min_cases": 20}


def rows(**counts):
    """`yes_no=3` is three cases labelled yes with a recorded no."""
    kinds = [kind.split("_") for kind, count in counts.items() for _ in range(count)]
    return [{"id": f"c{n}", "right": label, "said": said} for n, (label, said) in enumerate(kinds)]


def recorded(folder, cases, kind=YES_NO, **settings):
    judge = {"cases": "cases.jsonl", "policy": FEW, **kind, **settings}
    return folder.write("kappa-gate.yml", {"version": 1, "judges": {"main": judge}}).write("cases.jsonl", cases)


def test_a_column_is_measured_with_no_call_and_a_blank_is_unreadable(folder):
    cases = rows(yes_yes=20, no_no=15, no_yes=3, yes_=1, yes_YES=1)
    run = recorded(folder, cases).check()
    said = [case["said"].lower() for case in cases]
    assert (run.status, run.calls, run.figures["cases"], run.figures["unreadable"]) == (0, 0, 40, 1)
    assert run.figures["kappa"] == pytest.approx(cohen_kappa_score([case["right"] for case in cases], said))
    assert run.check("self_judging")["result"] == "warn"


def test_a_score_is_cut_at_pass_at(folder):
    cases = [{"right": "pass" if n >= 12 else "fail", "said": n / 20} for n in range(21)]
    run = recorded(folder, cases, reply={"right": {"range": [0, 1], "pass_at": 0.7}}).check()
    assert run.figures["confusion"] == [[12, 0, 0], [2, 7, 0]]


def test_two_columns_name_the_winner_as_the_file_has_it(folder):
    kinds = [("a", "a", "a")] * 10 + [("b", "b", "b")] * 10 + [("a", "a", "b")] * 2 + [("b", "b", "")]
    cases = [dict(zip(("better", "first", "second"), kind, strict=True)) for kind in kinds]
    figures = recorded(folder, cases, {"verdicts": {"better": ["first", "second"]}}).check().figures
    assert (figures["flips"], figures["unreadable"], figures["favoured_slot"]) == (2, 1, "first")
    assert figures["confusion"] == [[10, 2, 0, 0], [0, 0, 0, 0], [0, 0, 10, 1]]


def test_whole_replies_are_read_as_a_model_s_would_be(folder):
    cases = [case | {"said": f"Verdict: {case['said']}"} for case in rows(yes_yes=10, no_no=10, no_maybe=1)]
    run = recorded(folder, cases, reply={"right": {"after": "Verdict:", "levels": ["no", "yes"]}}).check()
    assert run.figures["confusion"] == [[10, 0, 1], [0, 10, 0]]


def test_with_show_copies_count_once(folder):
    cases = [case | {"answer": f"Answer {n % 6}", "right": "yes", "said": "yes"} for n, case in enumerate(rows(a_b=30))]
    assert recorded(folder, cases, show=["answer"]).check().figures["cases"] == 6


@pytest.mark.parametrize(("first", "second"), [("0.9", "0.1"), ("0.1", "0.9"), ("", "0.9"), ("Score: 0.9", "0.1")])
def test_copies_with_different_verdicts_are_refused_since_their_order_would_decide(folder, first, second):
    def check(second, label):
        cases = [{"answer": "Lima", "said": first, "right": "pass"}, {"answer": "Lima", "said": second, "right": label}]
        reply = {"right": {"after": "Score:", "range": [0, 1], "pass_at": 0.5}}
        return recorded(folder, cases, reply=reply, show=["answer"]).check()

    assert check(second, "pass").status == 2
    assert check(second, "").figures["cases"] == check(first and first + "5", "pass").figures["cases"] == 1


def test_a_few_verdicts_off_the_scale_are_unreadable_as_live_ones_are(folder):
    cases = rows(yes_yes=30, no_no=30, yes_1=5, no_0=5, yes_NaN=1, no_maybe=1)
    cases[0]["said"], cases[1]["said"] = "n/a", "**Yes**, it matches."
    run = recorded(folder, cases).check()
    assert (run.status, run.figures["confusion"]) == (0, [[35, 0, 1], [0, 34, 2]])
    said = {f"Answer {case['id']}": case["said"] for case in cases}
    folder.set_up([case | {"answer": f"Answer {case['id']}"} for case in cases], reply=YES_NO["reply"], policy=FEW)
    live = folder.check(answer=lambda body: said[field(body)])
    for key in ("confusion", "unreadable_causes"):
        assert live.figures[key] == run.figures[key]


@pytest.mark.parametrize(("unreadable", "status"), [(20, 1), (21, 2)])
def test_a_column_is_refused_only_if_most_of_its_verdicts_are_unreadable(folder, unreadable, status):
    recorded(folder, rows(yes_yes=10, no_no=10, no_=30, no_maybe=unreadable))
    assert (folder.check().status, folder.run("lint").status == 2) == (status, status == 2)


def test_a_refusal_names_no_held_out_case(folder):
    cases = [case | {"answer": "Lima", "said": f"secret{n}"} for n, case in enumerate(rows(yes_yes=20))]
    for first in ("secret", "yes"):
        cases[0]["said"] = first
        run = recorded(folder, cases, show=["answer"], holdout=0.999).check()
        assert (run.status, "secret" in run.err, "`c0`" in run.err) == (2, False, False)


def test_a_base_with_the_wrong_column_does_not_block_its_fix(folder):
    policy = FEW | {"max_kappa_drop": 0.05}
    recorded(folder, rows(yes_yes=20, no_no=20), verdicts={"right": "id"}, policy=policy).commit()
    assert recorded(folder, rows(yes_yes=20, no_no=20), policy=policy).check("--base", "HEAD").status == 0


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"verdicts": {"right": "sayd"}}, "cases.jsonl, line 1"),
        ({"reply": {"right": {"levels": ["no", "yes"]}}, "verdicts": {"right": "id"}}, "`c0`"),
        ({"prices": {"input": 1, "output": 1}}, "kappa-gate.yml"),
        ({"verdicts": {"right": "right"}}, "kappa-gate.yml"),
        ({"verdicts": {"right": ["said", "said"]}}, "kappa-gate.yml"),
        ({"reply": {}}, "kappa-gate.yml"),
        ({"probes": ["repeat"]}, "kappa-gate.yml"),
        ({"compare": ["id", "said"]}, "kappa-gate.yml"),
    ],
)
def test_bad_input_exits_2_and_names_its_place(folder, settings, place):
    run = recorded(folder, rows(yes_yes=10, no_no=10, no_maybe=1), **settings).check()
    assert (run.status, run.report) == (2, None)
    assert place in run.err


def test_the_base_is_judged_by_the_verdicts_that_it_recorded(folder):
    recorded(folder, rows(yes_yes=20, no_no=20), policy=FEW | {"max_kappa_drop": 0.05}).commit()
    run = folder.write("cases.jsonl", rows(yes_yes=20, no_no=16, no_yes=4, yes_no=1)[::-1]).check("--base", "HEAD")
    assert (run.status, run.check("kappa_drop")["result"]) == (1, "fail")
    assert (run.figures["base"]["broken"], run.figures["base"]["fixed"]) == (4, 0)


def test_new_ids_do_not_hide_a_fall(folder):
    recorded(folder, rows(yes_yes=20, no_no=20), policy=FEW | {"max_kappa_drop": 0.05}).commit()
    renamed = [case | {"id": f"new-{case['id']}"} for case in rows(yes_yes=20, no_no=16, no_yes=4)]
    assert folder.write("cases.jsonl", renamed).check("--base", "HEAD").check("kappa_drop")["result"] == "fail"


def test_score_puts_kappa_beside_the_verdicts_in_its_input(folder):
    recorded(folder, rows(yes_yes=20, no_no=20)).check()
    folder.write("new.jsonl", [{"id": "x", "said": "no"}])
    run = folder.run("score", "--calibration", folder.path / "report.json", folder.path / "new.jsonl")
    score = json.loads(run.out)
    assert (score["id"], score["score"], score["kappa"], run.calls) == ("x", "no", 1, 0)
    folder.write("new.jsonl", [{"id": "x", "said": "n/a"}])
    run = folder.run("score", "--calibration", folder.path / "report.json", folder.path / "new.jsonl")
    assert json.loads(run.out)["reason_code"] == "unreadable"


@pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not in ../shared/data")
def test_the_18_judges_of_llmbar_need_no_call_and_no_key(tmp_path):
    expected = json.loads((DATA / "expected.json").read_text())
    expected = {key.partition("/")[2]: value for key, value in expected.items() if key.startswith("llmbar-verdicts/")}
    judges = {name: {"cases": "verdicts.csv", "verdicts": {"better": [f"{name}_1", f"{name}_2"]}} for name in expected}
    shutil.copy(DATA / "llmbar/verdicts.csv", tmp_path)
    Folder(tmp_path).write("kappa-gate.yml", {"version": 1, "judges": judges})
    options = {"config": "kappa-gate.yml", "cache": "cache", "json": "r.json", "html": "r.html", "markdown": "r.md"}
    arguments = [f"--{name}={tmp_path / file}" for name, file in options.items()]
    CliRunner().invoke(main, ["check", *arguments], env={"OPENAI_API_KEY": ""}, catch_exceptions=False)
    report = json.loads((tmp_path / "r.json").read_text("utf-8"))["judges"]
    assert (len(report), sum(judge["verdict"] == "fail" for judge in report.values())) == (18, 10)
    for name, figures in expected.items():
        assert {key: report[name]["criteria"]["better"][key] for key in figures} == pytest.approx(figures, abs=5e-5)
