import json

import pytest

from gate.cases.copies import comparable_text
from gate.cases.labels import settle
from gate.config.scale import Mark, Scale
from tests.support.configs import CASES, PROMPT, fault, read, refusal, setup, setup_of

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


def test_blank_votes_do_not_count_and_a_case_without_a_majority_is_disputed():
    content = "question,answer,ann,bo\nQ,one,yes,\nQ,two,yes,no\nQ,three,,\nQ,four,no,no\n"
    labels = setup_of(content, labels="{ok: [Ann, bo]}").dataset.checked["ok"]
    assert ([one.levels for one in labels.cases], labels.left_out) == ([[1], [0, 1], [0]], {"unlabelled": 1})
    assert [dict(one.tally.votes) for one in labels.cases] == [
        {"ann": Mark(1)},
        {"ann": Mark(1), "bo": Mark(0)},
        {"ann": Mark(0), "bo": Mark(0)},
    ]


def test_a_blank_label_leaves_the_case_out_of_that_criterion_only():
    found = setup_of("question,answer,ok,depth\nQ,one,yes, \nQ,two,,2\n", reply=TWO_CRITERIA)
    assert (read(found), read(found, "depth")) == ([("row 2", "one", "yes")], [("row 3", "two", "2")])


@pytest.mark.parametrize(
    "disguise",
    [
        lambda text, n: text,
        lambda text, n: text.upper() + " " * n,
        lambda text, n: text + ".!?…。"[n % 5] * n,
        lambda text, n: text.replace("n", "n" + "\u200b\u2063\u202c\ufe0f\U000e0041"[n % 5] * n) + " ." * n,
    ],
    ids=["exact", "case and spacing", "closing punctuation", "invisible characters"],
)
@pytest.mark.parametrize("prompt", [PROMPT, "{{ id }} " + PROMPT])
def test_six_cases_copied_twenty_times_are_six_cases(disguise, prompt):
    rows = [f"{n}-{case},Q,{disguise(f'answer {case}', n)},yes\n" for n in range(20) for case in range(6)]
    labels = setup({"cases.csv": "id,question,answer,ok\n" + "".join(rows), "prompt.md": prompt}).dataset.checked["ok"]
    assert (len(labels.cases), labels.left_out) == (6, {"repeated": 114})


@pytest.mark.parametrize(("copies", "cases"), [(5, 105), (6, 100), (100, 100)])
def test_copies_with_other_closing_punctuation_count_only_while_they_are_rare(copies, cases):
    content = labelled(*["yes"] * 100) + "".join(f"Q,A{number}.,yes\n" for number in range(copies))
    assert len(read(setup_of(content))) == cases


def test_punctuation_inside_a_text_makes_another_case():
    assert len(read(setup_of("question,answer,ok\nQ,1.5,yes\nQ,15,yes\nQ,-15,yes\nQ,15%,yes\n"))) == 4


def test_a_copy_is_found_whether_or_not_it_is_plain_ascii():
    marked = [f"k{chr(code)}" for code in range(0x250) if comparable_text(f"k{chr(code)}") == "k"]
    answers = ["k", "K", "\u212a", "\uff4b", "k\u3002", "k\u200b", *marked]
    content = "".join(json.dumps({"question": "Q", "answer": answer, "ok": "yes"}) + "\n" for answer in answers)
    assert len(read(setup_of(content, "jsonl"))) == 1


def test_copies_of_a_case_pool_their_votes():
    found = setup_of("question,answer,ann,bo\nQ,A,no,\nQ,A,,yes\nQ,A,yes,\n", labels="{ok: [ann, bo]}")
    assert read(found) == [("row 2", "A", "yes")]
    assert found.dataset.checked["ok"].cases[0].tally.votes == (("ann", Mark(0)), ("bo", Mark(1)), ("ann", Mark(1)))


def test_near_copies_with_different_labels_are_different_cases():
    assert len(read(setup_of("question,answer,ok\nWrite it in capitals,LIMA,yes\nWrite it in capitals,lima,no\n"))) == 2


@pytest.mark.parametrize(("second", "levels"), [("b", [0]), ("a", [0, 2])], ids=["the same winner", "the other winner"])
def test_a_pair_in_the_other_order_is_the_same_case(second, levels):
    labels = setup_of(f"question,answer,ok\ny,x,a\nx,y,{second}\n", **COMPARING).dataset.checked["ok"]
    assert ([one.levels for one in labels.cases], labels.left_out) == ([levels], {"repeated": 1})


def test_a_nul_cannot_make_two_cases_one():
    assert len(read(setup_of("question,answer,ok\nc,a\0b,yes\nb\0c,a,yes\n"))) == 2


def test_a_file_with_one_class_or_no_case_is_left_for_the_checks_to_fail():
    assert [label for _, _, label in read(setup_of(CASES.replace(",no", ",yes")))] == ["yes", "yes"]
    assert read(setup_of("question,answer,ok\n")) == []


def test_label_values_respell_levels_and_blanks():
    content = "question,answer,ok\nQ,one,FULLY right\nQ,two,0.0\nQ,three,N/A\nQ,four,\nQ,five,**\n"
    found = setup_of(content, label_values="{Fully right: yes, 0: no, n/a: null, '**': yes, '*': no}")
    assert [(answer, label) for _, answer, label in read(found)] == [("one", "yes"), ("two", "no"), ("five", "yes")]


def test_a_respelling_for_one_criterion_leaves_anothers_levels_alone():
    found = setup_of("question,answer,ok,depth\nQ,A,1,1\n", reply=TWO_CRITERIA, label_values="{1: yes, 0: no}")
    assert (read(found), read(found, "depth")) == ([("row 2", "A", "yes")], [("row 2", "A", "1")])


def beside_stars(levels, values, stars="1"):
    reply = f"{{ok: {{field: ok, levels: {levels}}}, stars: {{field: stars, range: [1, 5], pass_at: 4}}}}"
    return setup_of(f"question,answer,ok,stars\nQ,A,,{stars}\n", reply=reply, label_values=values).dataset.checked[
        "stars"
    ]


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
    assert fault(beside_stars, levels, values) == ("ambiguous_label", "cases.csv, row 2")


def labelled(*labels):
    return "question,answer,ok\n" + "".join(f"Q,A{number},{label}\n" for number, label in enumerate(labels))


def test_letters_and_digits_stand_for_yes_and_no():
    found = setup_of(labelled("Y", "n", "1", "0.0"), reply="{ok: {field: ok, levels: [yes, no]}}")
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
    assert fault(setup_of, labelled(*labels), **keys) == ("unknown_label", "cases.csv, row 2")


def test_one_message_lists_every_unknown_label_with_a_line_that_fixes_them(snapshot):
    content = "question,answer,ok,depth\nQ,a,good,1\nQ,b,GOOD,deep\nQ,c,n/a: skip,2\nQ,d,bad,3\n"
    message = refusal(setup_of, content, reply=TWO_CRITERIA)
    assert message == snapshot
    line = message.split("`label_values: ")[1].rstrip("`").replace("LEVEL", "null")
    assert len(read(setup_of(content, reply=TWO_CRITERIA, label_values=line), "depth")) == 3


def test_a_column_of_free_text_is_not_listed_in_full():
    message = refusal(setup_of, labelled(*(f"note {number}" for number in range(500))))
    assert ("`note 19`" in message, "note 20" in message, "480" in message) == (True, False, True)


@pytest.mark.parametrize(("top", "label"), [(1, "1.2"), (1, "70%"), (1, "inf"), (5000, '"1,000"')])
def test_a_number_off_the_range_or_with_two_readings_is_refused(top, label):
    reply = f"{{ok: {{field: ok, range: [0, {top}], pass_at: 1}}}}"
    assert fault(setup_of, labelled(label), reply=reply) == ("unknown_label", "cases.csv, row 2")


@pytest.mark.parametrize("label", ["NaN", "X", "#N/A"])
@pytest.mark.parametrize("scale", ["levels: [1, 2, 3]", "levels: [no, yes]", "range: [0, 1], pass_at: 0.5"])
def test_a_placeholder_among_numbers_is_refused_until_it_is_mapped_to_no_label(label, scale):
    content, reply = labelled("1", label), f"{{ok: {{field: ok, {scale}}}}}"
    assert fault(setup_of, content, reply=reply) == ("unknown_label", "cases.csv, row 3")
    labels = setup_of(content, reply=reply, label_values=f"{{'{label}': null}}").dataset.checked["ok"]
    assert (len(labels.cases), labels.left_out) == (1, {"unlabelled": 1})


def test_categories_are_settled_by_majority():
    content = "question,answer,a,b,c\nQ,one,billing,sales,\nQ,two,billing,sales,bug\nQ,three,sales,billing,sales\n"
    reply = "{ok: {field: ok, levels: [billing, bug, sales], ordered: false}}"
    found = setup_of(content, reply=reply, labels="{ok: [a, b, c]}")
    assert [one.levels for one in found.dataset.checked["ok"].cases] == [[0, 2], [0, 1, 2], [2]]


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
    assert setup_of(f"question,answer,ok,by\nQ,A,yes,{cell}\n", generator=generator).dataset.generators == names
