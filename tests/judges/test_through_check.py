"""Forms of reply and kinds of scale, from the config file to the report."""

import json
import sys

import pytest

from tests.support.code_judges import CodeFolder
from tests.support.judge_server import Response
from tests.support.projects import PROMPT, RUBRIC, cases, field, told

ROWS, FEW = cases(yes_yes=5, no_no=5), {"min_cases": 10}
IN_JSON = {"field": "ok", "levels": ["no", "yes"]}


def judged(folder, rows, reply, **settings):
    return folder.set_up(rows, {"prompt": "prompt.md", "reply": {"right": reply}}, policy=FEW, **settings)


def test_a_verdict_in_a_tool_call_is_read_and_paid_for_once(folder):
    def answer(body):
        call = {"type": "function", "function": {"name": "grade", "arguments": json.dumps({"ok": told(body)})}}
        return Response(200, {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})

    runs = [judged(folder, ROWS, IN_JSON).check(answer=answer) for _ in range(2)]
    assert [(run.status, run.figures["kappa"], run.calls) for run in runs] == [(0, 1, 10), (0, 1, 0)]


def test_invented_quotes_fail_even_when_they_are_marked_absent(folder):
    def answer(body):
        point = {"quote": field(body), "stance": "supports"}
        if not field(body).startswith("Answer 0 "):
            point = {"quote": "words that nobody wrote", "stance": "absent"}
        return json.dumps({"evidence": [point], "score": told(body)})

    run = folder.set_up(ROWS, RUBRIC, policy=FEW).check(answer=answer)
    assert (run.status, run.check("quotes")["result"], run.figures["quotes_found"]) == (1, "fail", 10)


def test_a_quote_from_a_list_of_chunks_may_hold_quote_marks_and_line_breaks(folder):
    chunks = ['The sign says "open"\nall day.', "It shuts on Sundays."]
    judged(folder, [row | {"chunks": chunks} for row in ROWS], IN_JSON | {"evidence": "quotes"})
    folder.write("prompt.md", "{{ chunks }}\n" + PROMPT)
    run = folder.check(answer=lambda body: json.dumps({"ok": told(body), "quotes": chunks[:1]}))
    assert (run.status, run.figures["quotes_found"]) == (0, 100)


@pytest.mark.parametrize(("cut", "kappa"), [("pass_below", 1), ("pass_at", -1)])
def test_a_score_on_which_lower_is_better_needs_pass_below(folder, cut, kappa):
    reply = {"after": "Verdict:", "range": [0, 1], cut: 0.5}
    assert judged(folder, cases(pass_0=5, fail_1=5), reply).check().figures["kappa"] == kappa


def test_split_votes_on_categories_never_become_the_category_between_them(folder):
    rows = [row | {"second": row["right"]} for row in cases(billing_billing=4, bug_bug=4, sales_sales=4)]
    rows[0]["second"] = "sales"
    reply = {"after": "Verdict:", "levels": ["billing", "bug", "sales"], "ordered": False}
    figures = judged(folder, rows, reply, labels={"right": ["right", "second"]}).check().figures
    assert (figures["kappa"], figures["cases"], figures["left_out"]) == (0.9375, 12, {})


@pytest.mark.parametrize(
    ("pattern", "levels", "right", "negated"),
    [
        ("(korrekt|falsch)", ["falsch", "korrekt"], "Alles stimmt. Urteil: **korrekt**, danke.", "nicht korrekt"),
        ("(korrekt|falsch)", ["falsch", "korrekt"], "Alles stimmt\nkorrekt", "Das ist nicht ganz **korrekt**."),
        ("ist (?:.* )?(korrekt|falsch)", ["falsch", "korrekt"], "Urteil ist also: korrekt", "Es ist nicht korrekt"),
        ("ist (korrekt|falsch)", ["falsch", "korrekt"], "Es ist korrekt.", "Es ist korrekt nicht"),
        ("[a-z]+:? (korrekt|falsch)", ["falsch", "korrekt"], "Urteil: korrekt", "nicht korrekt"),
        (r"Karar: (\w+)", ["eğri", "doğru"], "Karar: doğru", "Karar: doğru değil"),
        ("(korrekt|falsch)", ["falsch", "korrekt"], "<b>korrekt</b>", "nicht\u00a0»<b>korrekt</b>«"),
        ("(सही|गलत)", ["गलत", "सही"], "सही", "नहीं सही"),
        ("(正确|错误)", ["错误", "正确"], "正确。", "不正确。"),
        ("答案是?.?(正确|错误)", ["错误", "正确"], "答案:正确", "答案是不正确"),
        (
            "(incorrect|correct)",
            ["incorrect", "correct"],
            "The answer is correct and clear.",
            "It is far from correct.",
        ),
    ],
)
def test_a_negation_in_any_language_is_unreadable(folder, pattern, levels, right, negated):
    rows = [row | {"right": levels[row["right"] == "yes"]} for row in ROWS]
    run = judged(folder, rows, {"pattern": pattern, "levels": levels}).check(
        answer=lambda body: right if told(body) == "yes" else negated
    )
    assert (run.figures["confusion"], run.figures["unreadable_causes"]) == ([[0, 0, 5], [0, 5, 0]], {"negated": 5})


MAY_NOT_APPLY = {"after": "Verdict:", "levels": ["no", "yes"], "values": {"N/A": None}}


def saying_not_applicable(body):
    return "Verdict: " + told(body).replace("na", "N/A")


def test_only_the_label_leaves_a_case_out_as_not_applicable(folder):
    rows = cases(yes_yes=5, no_no=5, na_na=3, na_yes=1)
    rows = [row | {"right": row["right"].replace("na", "n/a")} for row in rows]
    run = judged(folder, rows, MAY_NOT_APPLY).check(answer=saying_not_applicable)
    assert (run.status, run.calls, run.figures["kappa"], run.figures["left_out"]) == (0, 10, 1, {"unlabelled": 4})


def test_a_judge_cannot_dodge_a_case_by_calling_it_not_applicable(folder):
    run = judged(folder, cases(yes_yes=5, no_no=5, no_na=5), MAY_NOT_APPLY).check(answer=saying_not_applicable)
    assert (run.status, run.figures["cases"], run.figures["unreadable_causes"]) == (1, 15, {"not_applicable": 5})


def test_no_real_label_becomes_not_applicable(folder):
    assert judged(folder, ROWS, MAY_NOT_APPLY | {"values": {"false": None}}).check().status == 2
    rows = [*ROWS, {"id": "hard", "answer": "It says na.", "right": "N/A"}]
    run = judged(folder, rows, MAY_NOT_APPLY, label_values={"n/a": "no"}).check(answer=saying_not_applicable)
    assert (run.figures["cases"], run.figures["unreadable"]) == (11, 1)


@pytest.mark.parametrize(("result", "form"), [("{}", {}), ("float({})", {}), ("dict(ok={})", {"field": "ok"})])
def test_a_function_may_return_1_and_0_for_yes_and_no(tmp_path, monkeypatch, result, form):
    monkeypatch.setenv("KAPPA_GATE_PYTHON", sys.executable)
    folder = CodeFolder(tmp_path, {"reply": {"right": {"levels": ["no", "yes"], **form}}})
    folder.write("helper.py", "def said(answer):\n    return " + result.format("int('yes' in answer)"))
    run = folder.check()
    assert (run.status, run.figures["kappa"]) == (0, 1)
