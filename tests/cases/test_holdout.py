import random

import pytest

from tests.support.configs import PROMPT, error_of, fault, setup

HEADER = "id,question,answer,ok,chat\n"
ROWS = [f"{n},Question {n},Answer {n},{('no', 'yes')[n % 2]},c{n // 4}\n" for n in range(200)]
RECORDED = {"prompt": None, "model": None, "verdicts": "{ok: judged}", "reply": "{ok: {levels: [no, yes]}}"}


def divided(rows=ROWS, holdout=0.5, text=PROMPT, header=HEADER, **keys):
    return setup({"cases.csv": header + "".join(rows), "prompt.md": text}, holdout=holdout, **keys)


def ids(labels):
    return {one.case.id for one in labels["ok"].cases}


def test_without_a_holdout_every_case_is_checked():
    found = divided(holdout=None)
    assert (len(ids(found.dataset.checked)), found.dataset.development, found.dataset.holdout) == (
        200,
        found.dataset.checked,
        None,
    )


def test_each_case_is_on_one_side_and_a_group_of_the_shown_columns_keeps_the_first_releases_draw(snapshot):
    found = divided(group="[question, answer]")
    held, development = ids(found.dataset.checked), ids(found.dataset.development)
    assert (len(held | development), held & development) == (200, set())
    assert 80 <= len(held) <= 120
    assert [n for n in range(20) if str(n) in held] == snapshot


@pytest.mark.parametrize("group", [None, "chat"])
def test_adding_reordering_and_relabelling_move_no_case(group):
    rows = [row.replace(",yes", ",no") for row in random.Random(0).sample(ROWS, 120)]
    present = {row.partition(",")[0] for row in rows}
    assert ids(divided(rows, group=group).dataset.checked) == ids(divided(group=group).dataset.checked) & present


def test_raising_the_share_only_adds_cases():
    small, medium, large = (ids(divided(holdout=share).dataset.checked) for share in (0.2, 0.5, 0.8))
    assert small < medium < large


def test_near_copies_and_swapped_pairs_are_on_one_side():
    copies = [f"{n},ANSWER  {n}.,Question\u200b {n}?,a,\n" for n in range(200)]
    keys = {"compare": "[question, answer]", "reply": "{ok: {field: ok}}", "label_values": "{yes: a, no: b}"}
    assert ids(divided(copies, **keys).dataset.checked) == ids(divided(**keys).dataset.checked)


def test_a_group_is_on_one_side():
    found = divided(group="Chat")
    held, development = (
        {int(name) // 4 for name in ids(side)} for side in (found.dataset.checked, found.dataset.development)
    )
    assert held
    assert development == set(range(50)) - held


def test_a_case_with_a_copy_in_a_development_group_is_not_held_out():
    found = divided([f"{n},Hello,Hi{'!' * n},yes,c{n}\n" for n in range(20)], group="chat")
    assert (len(ids(found.dataset.checked)), len(ids(found.dataset.development))) == (0, 1)


def test_renaming_or_reordering_the_shown_columns_is_the_same_draw():
    before, after = divided(), divided(text="{{ answer }} {{ id }} {{ query }}", columns="{query: question}")
    assert (after.dataset.holdout, ids(after.dataset.checked)) == (before.dataset.holdout, ids(before.dataset.checked))


@pytest.mark.parametrize("text", ["{{ answer }}", "{{ question }} {{ answer }} {{ chat }}"])
def test_the_prompts_placeholders_move_no_case(text):
    assert ids(divided(text=text).dataset.checked) == ids(divided().dataset.checked)


def test_the_draw_by_id_never_changes():
    assert [n for n in range(10) if str(n) in ids(divided().dataset.checked)] == [2, 4, 6, 8, 9]


def test_cases_without_ids_are_refused_with_the_line_that_divides_them_by_text():
    error = error_of(divided, header="n,question,answer,ok,chat\n")
    assert (error.code, "`group: [question, answer]`" in str(error)) == ("missing_id", True)


def test_a_pasted_case_is_counted_on_its_own_side():
    name = min(ids(divided().dataset.checked))
    found = divided(text=f"Question {name}: Answer {name}\n{PROMPT}")
    assert (found.dataset.checked["ok"].left_out, found.dataset.development["ok"].left_out) == ({"in_prompt": 1}, {})


def test_recorded_verdicts_with_no_shown_text_are_divided_by_id():
    rows, header = [f"{n},yes,yes\n" for n in range(50)], "id,ok,judged\n"
    forward, backward = (ids(divided(each, header=header, **RECORDED).dataset.checked) for each in (rows, rows[::-1]))
    assert 0 < len(forward) < 50
    assert forward == backward
    assert fault(divided, rows, header="n,ok,judged\n", **RECORDED)[0] == "missing_id"


@pytest.mark.parametrize(
    ("keys", "code", "place"),
    [
        ({"holdout": 1}, "bad_input", "gate.yml, line 9"),
        ({"holdout": 0}, "bad_input", "gate.yml, line 9"),
        ({"group": "ok"}, "label_exposed", "gate.yml, line 10"),
        ({"group": "absent"}, "missing_column", "cases.csv, row 1"),
        ({"group": "chat", "rows": ["1,Q,A,yes, \n"]}, "missing_value", "cases.csv, row 2"),
    ],
)
def test_a_holdout_that_cannot_be_drawn_is_refused(keys, code, place):
    assert fault(divided, **keys) == (code, place)
