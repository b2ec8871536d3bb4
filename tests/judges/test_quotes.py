import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.judges.quotes import is_found, normalise_quote, spans
from gate.tables.table import JsonCell
from tests.judges.replies import YES_NO, judge_with, parse

QUOTING = {"field": "score", "evidence": "evidence", "note": "note", "quote_from": ["answer"], **YES_NO}
CHUNKS = ['The sign says "open"\nall day.', "Le café 😀 ferme tard.", "Yes"]


@pytest.mark.parametrize(
    ("quote", "stance", "found", "fault"),
    [
        ("opens at nine", "supports", True, None),
        ("opens at ten", "supports", False, "not_in_case"),
        ("fee", "supports", False, "too_short"),
        ("zoo", "supports", False, "not_in_case"),
        ("", "contradicts", False, "too_short"),
        ("guide to the town", "supports", False, "other_column"),
        ("", "absent", None, None),
        ("guide to the town", "absent", None, None),
        ("opens at nine", "absent", True, None),
        ("opens at ten", "Absent", False, "not_in_case"),
    ],
)
def test_evidence_is_checked_against_the_case(quote, stance, found, fault):
    reply = json.dumps({"evidence": [{"quote": quote, "stance": stance}], "score": "yes", "note": "Terse."})
    parsed = parse(judge_with(QUOTING), reply)
    assert [(point.found, point.fault) for point in parsed.evidence] == [(found, fault)]
    assert parsed.note == "Terse."


def test_evidence_may_be_plain_quotes():
    parsed = parse(judge_with(QUOTING), '{"score": "no", "evidence": ["there is no fee", 5]}')
    assert [point.found for point in parsed.evidence] == [True, False]


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("THE  cafe\u0301\nopens", True),
        ('said "open"', True),
        ("The café … at nine", True),
        ("at nine ... The café", False),
        ("a", False),
        ("...", False),
        ("T...e...n", False),
        ("opens at ten", False),
    ],
)
def test_quotes_ignore_form_but_not_words(quote, found):
    assert is_found(quote, ["The café opens at nine, and the sign said “open”."]) is found


@pytest.mark.parametrize(
    "cell",
    [
        JsonCell(json.dumps(CHUNKS)),
        json.dumps(CHUNKS),
        JsonCell(json.dumps({"chunks": [{"text": each} for each in CHUNKS]})),
    ],
    ids=["list", "list in a CSV cell", "object"],
)
def test_quotes_are_searched_in_the_strings_of_a_list_or_object(cell):
    quotes = ['says "open" all day', "café 😀 ferme", "yes", "all day. Le café", 'day.", "Le caf', "chunks"]
    parsed = parse(judge_with(QUOTING), json.dumps({"score": "yes", "evidence": quotes}), answer=cell)
    assert [point.found for point in parsed.evidence] == [True, True, True, False, False, False]
    marked = [json.loads(f'"{cell[start:end]}"') for quote in quotes for start, end in spans(quote, cell)]
    assert marked == ['says "open"\nall day', "café 😀 ferme", "Yes"]


def test_an_answer_written_in_json_can_be_quoted_as_it_is_written():
    answer = '{"price": 30, "note": "a \\"fair\\" price"}'
    assert all(is_found(quote, [answer]) for quote in ('"price": 30', 'a "fair" price'))


def test_spans_point_into_the_original_text():
    source = "A  ﬁne\ncafé, opens at nine."
    assert [source[start:end] for start, end in spans("fine café ... at nine", source)] == ["ﬁne\ncafé", "at nine"]


def test_spans_are_right_anywhere_in_a_long_text():
    draw = random.Random(3)
    words = [draw.choice(["ﬁne", "Straße", "😀", "cafe\u0301", " " * 300, "a\u200bb"]) + f"w{n}x" for n in range(500)]
    source = " ".join(words)
    for first in draw.sample(range(495), 50):
        quote = " ".join(words[first : first + 5])
        ((start, end),) = spans(quote, source)
        assert normalise_quote(source[start:end]) == normalise_quote(quote)


OBJECTS = json.dumps({"score": "no", "quotes": [{"text": "there is no fee", "chunk": 1}, {"chunk": 2}]})


def test_a_star_reaches_a_key_in_every_item_of_a_list():
    parsed = parse(judge_with(QUOTING | {"evidence": "quotes.*.text"}), OBJECTS)
    assert [(point.quote, point.found) for point in parsed.evidence] == [("there is no fee", True), ("", False)]


def test_an_object_with_no_quote_key_is_shown_with_that_cause():
    point = parse(judge_with(QUOTING | {"evidence": "quotes"}), OBJECTS).evidence[0]
    assert (point.fault, json.loads(point.quote)) == ("no_quote_key", {"text": "there is no fee", "chunk": 1})


@given(st.text('abK1 .,"`[]{}é\u0301\u200b', max_size=30), st.integers(0, 10), st.integers(0, 30))
def test_an_exact_quote_is_found_only_if_it_can_be_shown(source, start, end):
    quote = source[start:end]
    assert is_found(quote, [source]) == bool(spans(quote, source))
