"""Each limit is met exactly and then passed, at a small size. benchmarks/limits.py measures the real ones."""

import csv
import io
import json

import pytest

from gate.files import limits
from gate.tables import read_table
from tests.support.configs import repack, setup, setup_of, workbook
from tests.tables.reading import refused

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


def assert_over(limit, file, reader, *arguments, **keys):
    code, place, message = refused(reader, *arguments, **keys)
    assert (code, place.partition(",")[0]) == ("over_limit", file)
    assert f" {limit:,} " in message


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
    assert_over(limit, f"cases.{suffix}", table, suffix, **past)


@pytest.mark.parametrize(
    ("name", "suffix", "content"),
    [
        ("RECORD_CHARACTERS", "csv", 'a,b\n1,"' + "a\n" * 60 + '"'),
        ("ROWS_WITH_BLANKS", "csv", "a,b" + "\n" * 200),
        ("ROWS_WITH_BLANKS", "jsonl", "{}" + "\n" * 200),
        ("JSON_BRACKETS", "json", json.dumps([{"a": [[]] * 100}])),
        ("WORKBOOK_STYLES_BYTES", "xlsx", workbook([["a"]])),
    ],
    ids=["csv row", "blank csv rows", "blank jsonl rows", "brackets", "styles"],
)
def test_a_limit_of_one_format(monkeypatch, name, suffix, content):
    monkeypatch.setattr(limits, name, 100)
    assert_over(100, f"cases.{suffix}", setup_of, content, suffix)


def test_a_zip_bomb_is_refused_by_its_unpacked_size(monkeypatch):
    monkeypatch.setattr(limits, "DATA_FILE_BYTES", 100_000)
    bomb = repack(workbook([["a"]]), SHEET, lambda xml: xml + b" " * 100_000)
    assert_over(100_000, "cases.xlsx", setup_of, bomb, "xlsx")


@pytest.mark.parametrize("depth", [limits.NESTING + 5, 100_000])
@pytest.mark.parametrize(
    ("file", "around"), [("gate.yml", "a: %s"), ("cases.jsonl", '{"a": %s}'), ("cases.json", '[{"a": %s}]')]
)
def test_deep_nesting_is_refused(file, around, depth):
    code, place, _ = refused(setup, {file: around % ("[" * depth + "]" * depth)}, cases=file)
    assert (code, place.partition(",")[0]) == ("too_deep", file)


@pytest.mark.parametrize(
    ("first", "repeat", "code"),
    [
        ("[x]", "[*, *, *, *]", "over_limit"),
        ("x" * 100_000, "[*, *]", "over_limit"),
        ("{x: x}", "{<<: [*, *, *, *]}", "over_limit"),
        ("[x]", "[[*]]", "too_deep"),
    ],
    ids=["values", "text", "merges", "depth"],
)
def test_an_alias_bomb_is_refused(first, repeat, code):
    lines = [f"a{n}: &a{n} " + (repeat.replace("*", f"*a{n - 1}") if n else first) for n in range(25)]
    assert refused(setup, {"gate.yml": "\n".join(lines)})[0] == code


@pytest.mark.parametrize(
    ("file", "content", "limit"),
    [
        ("gate.yml", "#" * 250_001, 250_000),
        ("prompt.md", "x" * 500_001, 500_000),
        ("prompt.md", "{{ answer }}" * 201, 200),
    ],
    ids=["config", "prompt", "placeholders"],
)
def test_a_config_or_prompt_past_its_limit_is_refused(file, content, limit):
    assert f" {limit:,}" in refused(setup, {file: content})[2]
