import pytest

from gate.cases.labels import settle
from gate.config.scale import Mark, Scale
from tests.support.configs import CASES, PROMPT, RUBRIC, WITH_RUBRIC, exam_of, read, refusal, setup

BINARY, ORDERED = Scale(("no", "yes")), Scale(("1", "2", "3", "4"))
PAIR, RANGE = Scale(("a", "tie", "b"), pairwise=True), Scale(("fail", "pass"), range=(0, 1), pass_at=0.7)
TWO_CRITERIA = "{ok: {field: ok, levels: [no, yes]}, depth: {field: depth, levels: [1, 2, 3]}}"
COMPARING = {"compare": "[question, answer]", "reply": "{ok: {field: ok}}"}


@pytest.mark.parametrize(
    ("scale", "votes", "label"),
    [
        (BINARY, "yes no yes", Mark(1)),
        (BINARY, "yes no", None),
        (ORDERED, "1 4 2", Mark(1)),
        (ORDERED, "4 1 1", Mark(0)),
        (ORDERED, "1 3", Mark(1)),
        (ORDERED, "2 3", None),
        (PAIR, "a b", None),
        (PAIR, "a tie b", None),
        (PAIR, "a a tie b", None),
        (PAIR, "tie b b", Mark(2)),
        (RANGE, "0.9 0.1 0.7", Mark(1, 0.7)),
        (RANGE, "1 0.6", None),
        (RANGE, "pass pass 0.1", Mark(1)),
    ],
)
def test_the_label_is_the_majority_or_on_ordered_levels_the_median(scale, votes, label):
    assert settle([scale.mark(vote) for vote in votes.split()], scale) == label


def test_blank_votes_do_not_count_and_cases_without_a_majority_are_counted():
    content = "question,answer,ann,bo\nQ,one,yes,\nQ,two,yes,no\nQ,three,,\nQ,four,no,no\n"
    found = exam_of(content, labels="{ok: [Ann, bo]}")
    assert read(found) == [("row 2", "one", "yes"), ("row 5", "four", "no")]
    assert found.labels["ok"].left_out == {"no_majority": 1, "unlabelled": 1}
    assert found.labels["ok"].votes == [(Mark(1), None), (Mark(1), Mark(0)), (Mark(0), Mark(0))]


def test_a_blank_label_leaves_the_case_out_of_that_criterion_only():
    found = exam_of("question,answer,ok,depth\nQ,one,yes, \nQ,two,,2\n", reply=TWO_CRITERIA)
    assert (read(found), read(found, "depth")) == ([("row 2", "one", "yes")], [("row 3", "two", "2")])


@pytest.mark.parametrize("disguise", [lambda text, n: text, lambda text, n: text.upper() + " " * n])
@pytest.mark.parametrize("prompt", [PROMPT, "{{ id }} " + PROMPT])
def test_six_cases_copied_twenty_times_are_six_cases(disguise, prompt):
    rows = [f"{n}-{case},Q,{disguise(f'answer {case}', n)},yes\n" for n in range(20) for case in range(6)]
    labels = setup({"cases.csv": "id,question,answer,ok\n" + "".join(rows), "prompt.md": prompt}).labels["ok"]
    assert (len(labels.cases), labels.left_out) == (6, {"repeated": 114})


def test_copies_of_a_case_pool_their_votes():
    found = exam_of("question,answer,ann,bo\nQ,A,no,\nQ,A,,yes\nQ,A,yes,\n", labels="{ok: [ann, bo]}")
    assert read(found) == [("row 2", "A", "yes")]
    assert found.labels["ok"].votes == [(Mark(0), Mark(1))]


def test_near_copies_with_different_labels_are_different_cases():
    assert len(read(exam_of("question,answer,ok\nWrite it in capitals,LIMA,yes\nWrite it in capitals,lima,no\n"))) == 2


@pytest.mark.parametrize(
    ("second", "kept", "left_out"),
    [("b", 1, {"repeated": 1}), ("a", 0, {"repeated": 1, "no_majority": 1})],
    ids=["the same winner", "the other winner"],
)
def test_a_pair_in_the_other_order_is_the_same_case(second, kept, left_out):
    labels = exam_of(f"question,answer,ok\ny,x,a\nx,y,{second}\n", **COMPARING).labels["ok"]
    assert ([one.label for one in labels.cases], labels.left_out) == ([Mark(0)] * kept, left_out)


def test_a_nul_cannot_make_two_cases_one():
    assert len(read(exam_of("question,answer,ok\nc,a\0b,yes\nb\0c,a,yes\n"))) == 2


def test_a_file_with_one_class_or_no_case_is_left_for_the_checks_to_fail():
    assert [label for _, _, label in read(exam_of(CASES.replace(",no", ",yes")))] == ["yes", "yes"]
    assert read(exam_of("question,answer,ok\n")) == []


LONG = "Lima has been the capital of Peru since it’s founding."


@pytest.mark.parametrize(
    ("example", "answer", "left_out"),
    [
        ("Lima it is.", "LIMA  it is.", True),
        ("Q. Capital of Peru? A. Lima", "Lima", True),
        (LONG.replace("’", "'") + " This one is right" + ", and plainly so" * 9, LONG, True),
        ("A wrong answer would be Lima, were the question on Chile.", "Lima", False),
        ("Lima it is.", "Lima it is. Or else Cusco.", False),
    ],
)
def test_a_rubrics_example_is_left_out_of_the_cases(example, answer, left_out):
    files = {
        "rubric.yml": RUBRIC.replace("Spiders have eight legs.", f'"{example}"'),
        "cases.csv": CASES.replace("Lima", answer),
    }
    labels = setup(files, **WITH_RUBRIC).labels["ok"]
    assert (len(labels.cases), labels.left_out) == ((1, {"in_prompt": 1}) if left_out else (2, {}))


def test_a_case_that_ones_own_prompt_works_through_is_left_out():
    files = {"prompt.md": f"Q: Capital of Peru?\nA: {LONG}\nyes\n{PROMPT}", "cases.csv": CASES.replace("Lima", LONG)}
    assert read(setup(files)) == [("2", "Quito", "no")]


def test_label_values_respell_levels_and_blanks():
    content = "question,answer,ok\nQ,one,FULLY right\nQ,two,0.0\nQ,three,N/A\nQ,four,\nQ,five,**\n"
    found = exam_of(content, label_values="{Fully right: yes, 0: no, n/a: null, '**': yes, '*': no}")
    assert [(answer, label) for _, answer, label in read(found)] == [("one", "yes"), ("two", "no"), ("five", "yes")]


def test_a_respelling_for_one_criterion_leaves_anothers_levels_alone():
    found = exam_of("question,answer,ok,depth\nQ,A,1,1\n", reply=TWO_CRITERIA, label_values="{1: yes, 0: no}")
    assert (read(found), read(found, "depth")) == ([("row 2", "A", "yes")], [("row 2", "A", "1")])


def beside_stars(levels, values, stars="1"):
    reply = f"{{ok: {{field: ok, levels: {levels}}}, stars: {{field: stars, range: [1, 5], pass_at: 4}}}}"
    return exam_of(f"question,answer,ok,stars\nQ,A,,{stars}\n", reply=reply, label_values=values).labels["stars"]


@pytest.mark.parametrize(
    ("levels", "values", "stars", "marks"),
    [
        ("[no, yes]", "{1: yes, 0: no}", "1", [Mark(0, 1)]),
        ("[fail, pass]", "{1: true, 0: false}", "1", [Mark(0, 1)]),
        ("[no, yes]", "{5: yes}", "5", [Mark(1, 5)]),
        ("[no, yes]", "{great: yes}", "great", [Mark(1)]),
        ("[0, 1]", "{1: 5, 5: 1}", "5", [Mark(0, 1)]),
        ("[bad, good]", "{3: pass}", "3", [Mark(1)]),
        ("[no, yes]", "{1: null}", "1", []),
    ],
)
def test_a_valid_label_changes_only_where_the_respelling_is_meant_for_it(levels, values, stars, marks):
    assert [one.label for one in beside_stars(levels, values, stars).cases] == marks


@pytest.mark.parametrize(
    ("levels", "values"), [("[fail, pass]", "{1: pass}"), ("[no, yes]", "{1: pass}"), ("[bad, good]", "{1: yes}")]
)
def test_a_label_with_two_readings_is_refused(levels, values):
    assert "row 2: `1`" in refusal(beside_stars, levels, values)


def labelled(*labels):
    return "question,answer,ok\n" + "".join(f"Q,A{number},{label}\n" for number, label in enumerate(labels))


def test_letters_and_digits_stand_for_yes_and_no():
    found = exam_of(labelled("Y", "n", "1", "0.0"), reply="{ok: {field: ok, levels: [yes, no]}}")
    assert [label for _, _, label in read(found)] == ["yes", "no", "yes", "no"]


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        (["1", "2"], {}),
        (["1", "2"], {"label_values": "{2: yes}"}),
        (["0", "1"], {"label_values": "{1: no}"}),
        (["Y", "no"], {"label_values": "{yes: no, no: yes}"}),
        (["1", "0"], {"reply": "{ok: {field: ok, levels: [fail, pass]}}"}),
        (["1", "0"], {"reply": "{ok: {field: ok, levels: [no, partly, yes]}}"}),
    ],
)
def test_a_letter_or_digit_that_could_mean_something_else_is_refused(labels, keys):
    assert f"row 2: `{labels[0]}` in column `ok` is not a label" in refusal(exam_of, labelled(*labels), **keys)


def test_one_message_lists_every_unknown_label_with_a_line_that_mends_them():
    content = "question,answer,ok,depth\nQ,a,good,1\nQ,b,GOOD,deep\nQ,c,n/a: skip,2\nQ,d,bad,3\n"
    message = refusal(exam_of, content, reply=TWO_CRITERIA)
    assert "row 2: `good` in column `ok` is not a label, nor is `n/a: skip` (row 4) or `bad` (row 5)." in message
    assert "row 3: `deep` in column `depth`" in message
    line = message.split("`label_values: ")[1].rstrip("`").replace("LEVEL", "null")
    assert len(read(exam_of(content, reply=TWO_CRITERIA, label_values=line), "depth")) == 3


def test_a_column_of_free_text_is_not_listed_in_full():
    assert "any of 480 more" in refusal(exam_of, labelled(*(f"note {number}" for number in range(500))))


@pytest.mark.parametrize(("top", "label"), [(1, "1.2"), (1, "70%"), (1, "inf"), (5000, '"1,000"')])
def test_a_number_off_the_range_or_with_two_readings_is_refused(top, label):
    reply = f"{{ok: {{field: ok, range: [0, {top}], pass_at: 1}}}}"
    assert f"Use a number from 0 to {top}" in refusal(exam_of, f"question,answer,ok\nQ,A,{label}\n", reply=reply)


@pytest.mark.parametrize(
    ("generator", "cell", "names"),
    [
        ("gpt-4o, claude", "", {"gpt-4o", "claude"}),
        ("[gpt-4o, human]", "", {"gpt-4o", "human"}),
        ("{column: By}", " ", {"unknown"}),
        ("{column: by}", "gpt-4o vs claude", {"gpt-4o", "claude"}),
        ("{column: by}", '"[""gpt-4o"", ""claude""]"', {"gpt-4o", "claude"}),
    ],
)
def test_every_author_of_the_answers_is_known(generator, cell, names):
    assert exam_of(f"question,answer,ok,by\nQ,A,yes,{cell}\n", generator=generator).generators == names
