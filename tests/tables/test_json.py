import json

import pytest

from gate.tables import read_table
from gate.tables.writing import new_file
from tests.support.configs import read, setup_of
from tests.tables.reading import refused

ONE = '{"id": 1, "question": "Q", "answer": "Lima", "ok": true}'
TWO = '{"ID": "2", "Question": "Q", "answer": "Quito", "ok": "No"}'


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@pytest.mark.parametrize(
    "content", [f"{ONE}\n{TWO}", f"\ufeff{ONE}\r\n\r\n{TWO}\r\n", f"[{ONE},{TWO}]", f"\ufeff\n[\n {ONE} ,\n {TWO}\n]\n"]
)
def test_lines_and_arrays_are_read_under_either_suffix(content, suffix):
    assert read(setup_of(content, suffix)) == [("1", "Lima", "yes"), ("2", "Quito", "no")]


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("null", ""),
        ("NaN", ""),
        ("12", "12"),
        ("0.5", "0.5"),
        ('["é", {"a": null}]', '["é", {"a": null}]'),
        (r'"\ud83d\ude42"', "🙂"),
        (r'"cut \ud83d"', "cut ?"),
        (r'["\ud83d"]', '["?"]'),
        (r'"a\u0000b"', "a\0b"),
        ('"a\u2028b"', "a\u2028b"),
    ],
)
def test_any_value_becomes_text_that_can_be_sent(written, seen):
    assert read(setup_of(ONE.replace('"Lima"', written), "jsonl")) == [("1", seen, "yes")]


def test_half_an_emoji_in_a_key_can_be_printed():
    assert "`?`" in refused(setup_of, ONE.replace("answer", r"\ud83d"), "jsonl")[2]


def test_a_missing_or_null_label_is_blank():
    content = "\n".join([ONE, TWO.replace('"No"', "null"), '{"question": "Q", "answer": "Cusco"}'])
    assert setup_of(content, "jsonl").dataset.checked["ok"].left_out == {"unlabelled": 2}


@pytest.mark.parametrize(
    ("content", "code", "place"),
    [
        (f'{ONE}\n{TWO[:-1]}, "ok": "yes"}}', "repeated_name", "line 2"),
        (f'[{ONE}, {TWO[:-1]}, "ok": "yes"}}]', "repeated_name", "record 2"),
        (f'[{ONE}, {{"a": [{{"b": 1, "b": 2}}]}}]', "repeated_name", "record 2"),
        (f'{ONE[:-1]}, "OK ": "no"}}', "repeated_name", "line 1"),
        (f"{ONE}\n\n{TWO[:-9]}", "bad_json", "line 3"),
        (f"[{ONE},\n{TWO[:-9]}", "bad_json", "line 2"),
        (f"[{ONE},\n{TWO}", "bad_json", "line 2"),
        (f"[{ONE}]\n[{TWO}]", "bad_json", "line 2"),
        (f'{ONE}\n"text"', "bad_json", "line 2"),
        (ONE.replace("1", "1" * 5000), "bad_json", "line 1"),
        (f"[{ONE},\n{TWO}]".replace("Quito", "Bogotá").encode("cp1252"), "not_utf8", "line 2"),
        (ONE.encode("utf-16-le"), "not_utf8", "line 1"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_refusal_gives_the_cause_and_the_line_or_record(content, code, place):
    assert refused(setup_of, content, "json")[:2] == (code, f"cases.json, {place}")


@pytest.mark.parametrize(
    ("second", "value"),
    [('{"question": "Q", "ok": "no"}', "answer"), (TWO.replace('"No"', '{"value": "no"}'), '{"value": "no"}')],
)
def test_a_bad_record_is_named_with_its_value(second, value):
    _, place, message = refused(setup_of, f"{ONE}\n{second}", "jsonl")
    assert (place, f"`{value}`" in message) == ("cases.jsonl, line 2", True)


WANTED = ["answer", "ok"]
EXPORT = f'{{"tags": ["]"], "page": {{"data": [\n {ONE},\n {TWO}\n]}}, "users": [{{"id": 1}}]}}'.encode()


def test_rows_names_an_array_inside_an_object():
    table = read_table(EXPORT, "a.json", WANTED, "page.data")
    assert [(table.place(row), row.cells["answer"]) for row in table.rows] == [
        ("a.json, record 1", "Lima"),
        ("a.json, record 2", "Quito"),
    ]


@pytest.mark.parametrize("wanted", [WANTED, []])
def test_without_rows_the_arrays_are_named(wanted):
    code, _, message = refused(read_table, EXPORT, "a.json", wanted)
    assert (code, "rows: page.data}" in message, "`users`" in message) == ("rows_needed", True, True)


def test_one_case_that_holds_an_array_needs_no_rows():
    assert len(read_table(b'{"answer": [{"a": 1}], "ok": 1}', "a.json", WANTED).rows) == 1


@pytest.mark.parametrize(
    ("content", "path", "rows"),
    [
        (EXPORT, "a.json", "data"),
        (EXPORT, "a.json", "page"),
        (b"[]", "a.json", "data"),
        (b'{"a.b": [], "a": {"b": []}}', "a.json", "a.b"),
        (b"answer,ok", "a.csv", "data"),
    ],
)
def test_rows_that_names_no_single_array_is_refused(content, path, rows):
    assert refused(read_table, content, path, WANTED, rows)[:2] == ("bad_rows", path)


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_written_row_keeps_the_values_that_are_not_text(suffix):
    record = {"id": 7, "turns": [{"role": "é"}], "n": 0.5, "ok": True, "none": None, "text": "[1]", "blank": ""}
    table = read_table(json.dumps(record).encode(), "a.jsonl", [])
    content = new_file(f"b.{suffix}", table.columns, [table.rows[0].cells])
    assert json.loads(content) == ([record] if suffix == "json" else record)
