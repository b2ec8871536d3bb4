"""Verdicts that are already in the cases file."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from sklearn.metrics import cohen_kappa_score

from gate.cli import main
from tests.support.configs import error_of, read, setup_of
from tests.support.projects import Folder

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


@pytest.mark.parametrize(("first", "second"), [(0.9, 0.1), (0.1, 0.9), ("", 0.9)])
def test_copies_with_different_verdicts_are_refused_since_their_order_would_decide(first, second):
    def load(second, label):
        content = f"answer,score,ok\nLima,{first},pass\nLima,{second},{label}\n"
        reply = "{ok: {range: [0, 1], pass_at: 0.5}}"
        return setup_of(content, prompt=None, verdicts="{ok: score}", reply=reply, show="[answer]")

    assert error_of(load, second, "pass").code == "conflicting_verdicts"
    assert len(read(load(second, ""))) == len(read(load(first and first + 0.05, "pass"))) == 1


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"verdicts": {"right": "sayd"}}, "cases.jsonl, line 1"),
        ({"reply": {"right": {"levels": ["no", "yes"]}}, "verdicts": {"right": "id"}}, "cases.jsonl, line 1"),
        ({}, "cases.jsonl, line 21"),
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
