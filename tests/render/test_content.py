"""A cell as blocks."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.render.cells import cell_blocks, strings, text_direction
from gate.tables.table import JsonCell


def outline(blocks):
    return [
        next(strings([block])) if block.kind == "string" else (block.kind, block.name, *outline(block.children))
        for block in blocks
    ]


def parts(text):
    return [(part.kind, part.text) for part in cell_blocks(text)[0].children]


@pytest.mark.parametrize("cell_type", [JsonCell, str])
def test_a_chat_is_its_turns(cell_type):
    chat = [
        {"role": "user", "content": 'Two\n"lines"'},
        {"role": "assistant", "content": None, "tool_calls": [{"name": "find"}]},
        {"role": "tool", "content": [{"type": "text", "text": "é"}]},
    ]
    assert outline(cell_blocks(cell_type(json.dumps(chat)))) == [
        ("turn", "user", 'Two\n"lines"'),
        ("turn", "assistant", ("field", "tool_calls", ("item", "1", ("field", "name", "find")))),
        ("turn", "tool", ("item", "1", "é")),
    ]


def test_values_keep_their_spelling():
    assert outline(cell_blocks('["a", 1.10, null, [], false]')) == [
        ("item", str(number), text) for number, text in enumerate(["a", "1.10", "null", "[]", "false"], 1)
    ]


@pytest.mark.parametrize("cell", ["", "[1]", "[1] says so", '{"a": "x", "a": "y"}', "[" * 20 + "]" * 20, "[" * 5000])
def test_what_blocks_would_misrepresent_stays_text(cell):
    assert outline(cell_blocks(cell)) == [cell]


@pytest.mark.parametrize(
    "expected",
    [
        [("paragraph", "One\ntwo\n\n"), ("paragraph", "Three")],
        [("paragraph", "Run:\n"), ("code", "```py\na = 1\n\n| b |\n```\n\n"), ("paragraph", "Done.")],
        [("code", "def f():\n    a = 1\n\n    return a\n\n"), ("paragraph", "That is all.")],
        [("paragraph", "Costs:\n"), ("table", "a | b\n--|--\n1 | 2\n")],
        [("paragraph", "- one\n  - two\n\n"), ("paragraph", "    An indented opening\nof prose, a | b.")],
    ],
)
def test_code_and_tables_are_told_from_prose(expected):
    assert parts("".join(text for _, text in expected)) == expected


def test_each_paragraph_goes_in_the_direction_of_most_of_its_words():
    blocks = cell_blocks("\n".join(["Python هي لغة برمجة سهلة.", "123", "شمس means sun in Arabic."]))
    assert [part.direction for part in blocks[0].children] == ["rtl", "ltr"]
    assert text_direction("½ …") == "ltr"


@settings(max_examples=100, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(["\n", "\r", " ", "\t", "```", "|", "--", "a", "ب", "\u2028", "😀"])).map("".join))
def test_no_character_is_lost(text):
    assert list(strings(cell_blocks(text))) == [text]
    assert list(strings(cell_blocks(json.dumps([{"role": "user", "content": text}, text])))) == [text, text]
