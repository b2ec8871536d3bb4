import json

import pytest

from tests.support.configs import exam_of, read, refusal

ONE = '{"id": 1, "question": "Q", "answer": "Lima", "ok": true}'
TWO = '{"ID": "2", "Question": "Q", "answer": "Quito", "ok": "No"}'


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@pytest.mark.parametrize(
    "content", [f"{ONE}\n{TWO}", f"\ufeff{ONE}\r\n\r\n{TWO}\r\n", f"[{ONE},{TWO}]", f"\ufeff\n[\n {ONE} ,\n {TWO}\n]\n"]
)
def test_lines_and_arrays_are_read_under_either_suffix(content, suffix):
    assert read(exam_of(content, suffix)) == [("1", "Lima", "yes"), ("2", "Quito", "no")]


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
    assert read(exam_of(ONE.replace('"Lima"', written), "jsonl")) == [("1", seen, "yes")]


def test_half_an_emoji_in_a_key_can_be_printed():
    assert "`?`" in refusal(exam_of, ONE.replace("answer", r"\ud83d"), "jsonl")


def test_a_missing_or_null_label_is_blank():
    content = "\n".join([ONE, TWO.replace('"No"', "null"), '{"question": "Q", "answer": "Cusco"}'])
    assert exam_of(content, "jsonl").labels["ok"].left_out == {"unlabelled": 2}


def test_an_array_is_read_whole_wherever_its_records_end():
    records = [{"question": "Q", "answer": f"{n} é" * (n * 3_000 + 1), "ok": "yes"} for n in range(20)]
    setup = exam_of(json.dumps(records, ensure_ascii=False), "json")
    assert [answer for _, answer, _ in read(setup)] == [record["answer"] for record in records]


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (f'{ONE}\n{TWO[:-1]}, "ok": "yes"}}', "line 2: the key `ok` appears twice. Remove one."),
        (f'[{ONE}, {TWO[:-1]}, "ok": "yes"}}]', "record 2: the key `ok` appears twice. Remove one."),
        (f'{ONE[:-1]}, "OK ": "no"}}', "line 1: two keys are named `ok`"),
        (f"{ONE}\n\n{TWO[:-9]}", "line 3: this is not valid JSON"),
        (f"[{ONE}, {TWO[:-9]}", "line 1: this is not valid JSON"),
        (f"[{ONE}, {TWO}", "line 1: this is not valid JSON"),
        (f"[{ONE}]\n[{TWO}]", "line 2: this is not valid JSON"),
        (f'{ONE}\n"text"', "line 2: each case must be an object"),
        (f'{ONE}\n{{"question": "Q", "ok": "no"}}', "line 2: there is no value for `answer`"),
        (ONE.replace("true", '["yes", "no"]'), 'line 1: `["yes", "no"]` in column `ok` is not a label'),
        (ONE.replace("1", "1" * 5000), "line 1: this is not valid JSON"),
        (f"[{ONE},\n{TWO}]".replace("Quito", "Bogotá").encode("cp1252"), "line 2: this file is not UTF-8"),
        (ONE.encode("utf-16-le"), "line 1: this file is not UTF-8"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_refusal_gives_the_line_or_record(content, what):
    assert refusal(exam_of, content, "json").startswith(f"cases.json, {what}")
