"""Each limit is met exactly and then passed, at a small size. benchmarks/limits.py measures the real ones."""

import csv
import io
import json

import pytest

from gate.files import limits
from gate.tables import read_table
from tests.support.configs import exam_of, refusal, repack, setup, workbook

SHEET = "xl/worksheets/sheet1.xml"


def written(suffix, rows):
    if suffix == "xlsx":
        return workbook(rows)
    if suffix in ("csv", "tsv"):
        file = io.StringIO()
        csv.writer(file, delimiter="," if suffix == "csv" else "\t").writerows(rows)
        return file.getvalue().encode()
    records = [json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]]
    return ("\n".join(records) if suffix == "jsonl" else f"[{','.join(records)}]").encode()


def table(suffix, rows=2, columns=2, text="a\nb"):
    grid = [[f"c{n}" for n in range(columns)], *[[text] * columns] * rows]
    return read_table(written(suffix, grid), f"cases.{suffix}", ["c0", "c1"])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx"])
@pytest.mark.parametrize(
    ("name", "limit", "within", "past"),
    [
        ("ROWS", 60, {"rows": 60}, {"rows": 61}),
        ("COLUMNS", 5, {"columns": 5}, {"columns": 6}),
        ("CELLS", 60, {"rows": 19, "columns": 3}, {"rows": 21, "columns": 3}),
        ("FIELD_CHARACTERS", 9_000, {"text": "x" * 8_990}, {"text": "x" * 9_001}),
    ],
)
def test_a_table_past_a_limit_is_refused(monkeypatch, suffix, name, limit, within, past):
    monkeypatch.setattr(limits, name, limit)
    assert len(table(suffix, **within).rows) == within.get("rows", 2)
    message = refusal(table, suffix, **past)
    assert message.startswith(f"cases.{suffix}")
    assert f"over the limit of {limit:,} " in message


@pytest.mark.parametrize("suffix", ["csv"])
def test_a_record_past_the_limit_is_refused(monkeypatch, suffix):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100)
    assert "over the limit of 100 characters" in refusal(table, suffix, text="a\n" * 30)


@pytest.mark.parametrize(
    ("name", "suffix", "content"),
    [
        ("ROWS_WITH_BLANKS", "csv", "a,b" + "\n" * 200),
        ("ROWS_WITH_BLANKS", "jsonl", "{}" + "\n" * 200),
        ("CELLS_WITH_BLANKS", "csv", "a,b\n" + "," * 200),
    ],
    ids=["csv rows", "jsonl rows", "csv cells"],
)
def test_blanks_have_a_limit_too(monkeypatch, name, suffix, content):
    monkeypatch.setattr(limits, name, 100)
    assert "counting empty ones" in refusal(exam_of, content, suffix)


def test_a_zip_bomb_is_refused_by_its_unpacked_size(monkeypatch):
    monkeypatch.setattr(limits, "DATA_FILE_BYTES", 100_000)
    bomb = repack(workbook([["a"]]), SHEET, lambda xml: xml + b" " * 100_000)
    assert "over the limit of 100,000 bytes when unpacked" in refusal(exam_of, bomb, "xlsx")


@pytest.mark.parametrize(("name", "noun"), [("WORKBOOK_PARTS", "parts"), ("WORKBOOK_SETTINGS", "styles")])
def test_a_workbook_with_too_much_besides_its_cells_is_refused(monkeypatch, name, noun):
    monkeypatch.setattr(limits, name, 5)
    assert f"over the limit of 5 {noun}" in refusal(table, "xlsx")


@pytest.mark.parametrize("depth", [limits.NESTING + 5, 100_000])
@pytest.mark.parametrize(
    ("file", "around"), [("gate.yml", "a: %s"), ("cases.jsonl", '{"a": %s}'), ("cases.json", '[{"a": %s}]')]
)
def test_deep_nesting_is_refused(file, around, depth):
    message = refusal(setup, {file: around % ("[" * depth + "]" * depth)}, cases=file)
    assert message.startswith(file)
    assert "nested deeper than the limit of 32" in message


@pytest.mark.parametrize(
    ("first", "repeat", "words"),
    [
        ("[x]", "[*, *, *, *]", "with its aliases expanded"),
        ("x" * 100_000, "[*, *]", "with its aliases expanded"),
        ("{x: x}", "{<<: [*, *, *, *]}", "with its aliases expanded"),
        ("[x]", "[[*]]", "nested deeper"),
    ],
    ids=["values", "text", "merges", "depth"],
)
def test_an_alias_bomb_is_refused(first, repeat, words):
    lines = [f"a{n}: &a{n} " + (repeat.replace("*", f"*a{n - 1}") if n else first) for n in range(25)]
    assert words in refusal(setup, {"gate.yml": "\n".join(lines)})


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("gate.yml", "#" * 250_001, "over the limit of 250,000"),
        ("prompt.md", "x" * 500_001, "over the limit of 500,000"),
        ("prompt.md", "{{ answer }}" * 201, "over the limit of 200 placeholders"),
    ],
    ids=["config", "prompt", "placeholders"],
)
def test_a_config_or_prompt_past_its_limit_is_refused(file, content, words):
    assert words in refusal(setup, {file: content})
