"""Whatever a file holds, reading it ends in a result or an InputError.

FUZZ_EXAMPLES=20000 makes the run longer, and draws other inputs each time.
"""

import csv
import io
import os
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from gate.cases.loading import load_setup
from gate.config.project import open_project
from gate.errors import InputError
from gate.judges.sources import source_for
from gate.judges.verdict import Query
from gate.tables import read_table
from tests.support.configs import MemoryTree, repack

SAMPLES = {
    file.name: file.read_bytes() for file in (Path(__file__).parents[1] / "formats/v1").iterdir() if file.is_file()
}
LONG_RUN = int(os.environ.get("FUZZ_EXAMPLES", 0))
FUZZ = settings(
    max_examples=LONG_RUN or 20,
    derandomize=not LONG_RUN,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

MARKS = "\0\t\n\r \"'#&*,-:;<>[]{}|\\\ufeff\u2028\x85é🙂"
WORDS = r"""null true false 1e999 -1 0 .nan NaN [] {} &a *a <<: !!str !%ff --- \ud800 {{ }} {% ? >- (?P< id answer
    99999999999999999999999 <f/> t="e" t="s" t="d" r="0" ../ .py:X"""
PIECES = st.sampled_from([piece.encode() for piece in (*MARKS, *WORDS.split())]) | st.binary(max_size=3)
EDITS = st.lists(
    st.tuples(st.sampled_from(["insert", "cut", "value", "copy"]), st.integers(0, 9_999), st.integers(0, 40), PIECES),
    min_size=1,
    max_size=4,
)


def edited(data, edits):
    for kind, place, length, piece in edits:
        at = place * 7_919 % (len(data) + 1)
        if kind == "value":
            # Swapping a whole value keeps the syntax sound, so the checks behind the parser are reached.
            at = data.find(b": ", at) + 2
            end = data.find(b"\n", at)
        else:
            end = at + length * (kind == "cut")
        data = data[:at] + (data[at : at + length] if kind == "copy" else piece) + data[end:]
    return data


def read_all(files):
    try:
        project = open_project(MemoryTree(SAMPLES | files), "kappa-gate.yml")
        for name in project.config.judges:
            setup = load_setup(project, name)
            assert len(setup.judge.fingerprint) == 64
            for criterion in setup.judge.criteria.values():
                for one in setup.dataset.checked[criterion.name].cases:
                    for message in source_for(setup.judge).calls(Query(criterion.name, one.case))[0].body()["messages"]:
                        message["content"].encode()
    except InputError as error:
        str(error).encode()


def using(file):
    """The sample config, with this file for its cases. One judge is enough where only the cases vary."""
    text = SAMPLES["kappa-gate.yml"].replace(b"cases.csv", file.encode())
    return {"kappa-gate.yml": text[: text.index(b"  rubric-pair:")]}


@pytest.mark.parametrize("file", ["kappa-gate.yml", "rubric.yml", "compare.md", "prompts.py"])
@FUZZ
@given(edits=EDITS)
def test_a_damaged_config_rubric_or_prompt(file, edits):
    read_all({file: edited(SAMPLES[file], edits)})


@pytest.mark.parametrize("file", ["cases.csv", "cases.tsv", "cases.jsonl", "cases.json"])
@FUZZ
@given(edits=EDITS, whole=st.integers(0, 4))
def test_a_damaged_label_file(file, edits, whole):
    read_all(using(file) | {file: edited(SAMPLES[file] if whole else b"", edits)})


@FUZZ
@given(edits=EDITS, part=st.none() | st.sampled_from(zipfile.ZipFile(io.BytesIO(SAMPLES["cases.xlsx"])).namelist()))
def test_a_damaged_workbook(edits, part):
    data = SAMPLES["cases.xlsx"]
    data = repack(data, part, lambda xml: edited(xml, edits)) if part else edited(data, edits)
    read_all(using("cases.xlsx") | {"cases.xlsx": data})


@pytest.mark.parametrize("delimiter", ",;\t")
@FUZZ
@given(cells=st.lists(st.tuples(*[st.text('\t\n",; ab', max_size=5)] * 3), max_size=4))
@example(cells=[("a\nb", '"', "a\tb")])
def test_what_a_csv_writer_wrote_is_read_back_exactly_or_refused_as_ambiguous(delimiter, cells):
    rows = [(str(number), *row) for number, row in enumerate(cells)]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("id", "x", "y", "z"), *rows])
    try:
        table = read_table(file.getvalue().encode(), "cases.csv", ["x", "y", "z"])
    except InputError as error:
        assert (error.code, delimiter) == ("ambiguous_quotes", "\t")
        assert any("\t" in cell for row in cells for cell in row)
        return
    assert [tuple(row.cells.values()) for row in table.rows] == rows
