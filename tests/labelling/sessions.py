"""Shared steps of the labelling tests. Each works on the project in the working folder."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

from gate.cases.loading import load_setup
from gate.cli import main
from gate.cli.label import label_command
from gate.config.project import open_local_project
from gate.errors import InputError
from gate.labelling.assignment import Assignment, cases_to_label
from gate.labelling.session import LabellingSession

PAIR_PROMPT = "{{ question }}\nFirst: {{ chosen }}\nSecond: {{ rejected }}"
PAIR_SETTINGS = ("compare: [chosen, rejected]", "reply: {better: {pattern: '(a|b)', levels: [a, b]}}")
RECORDED_CONFIG = """\
version: 1
judges:
  main:
    verdicts: {grounded: said}
    reply: {grounded: {levels: [no, yes]}}
    show: [answer]
    cases: cases.jsonl
"""


def project():
    return open_local_project(Path("kappa-gate.yml"))


def open_assignment(annotator="ann"):
    opened = project()
    return Assignment(opened, opened.judge("main"), annotator)


def open_session(annotator="ann", choose=cases_to_label):
    assignment = open_assignment(annotator)
    return LabellingSession(assignment, choose(assignment))


def key_of(session, answer):
    seen = set()
    while dict((case := session.view(None, seen).case).fields)["answer"]["text"] != answer:
        seen.add(case.key)
    return case.key


def give(session, answer, value, criterion="grounded"):
    key = key_of(session, answer)
    session.label(key, criterion, value)
    return key


def checked(criterion="grounded", column="answer"):
    """The labels as `check` reads them."""
    setup = load_setup(project(), "main")
    levels = setup.judge.criteria[criterion].scale.levels
    return {each.case.row[column]: levels[each.label.level] for each in setup.dataset.checked[criterion].cases}


def refusal(action, *arguments):
    """The error that the action raises."""
    with pytest.raises(InputError) as caught:
        action(*arguments)
    return caught.value


def annotators(criterion="grounded"):
    return load_setup(project(), "main").dataset.checked[criterion].annotators


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def numbered(count, **more):
    return jsonl({"question": f"q{number}", "answer": f"a{number}", **more} for number in range(count))


def pairs(count):
    return jsonl({"question": f"q{n}", "chosen": f"good {n}", "rejected": f"poor {n}"} for n in range(count))


def write_reviewable_project(count, wrong, *settings):
    """Every label is `yes`, and the judge says `no` to the first `wrong` cases."""
    records = ({"answer": f"a{n}", "grounded": "yes", "said": "no" if n < wrong else "yes"} for n in range(count))
    Path("cases.jsonl").write_text(jsonl(records))
    Path("kappa-gate.yml").write_text(RECORDED_CONFIG + "".join(f"    {line}\n" for line in settings))


def label(*options, environ=None):
    """Runs the command, which must succeed, and returns what it says."""
    result = CliRunner().invoke(main, ["label", *map(str, options)], env=environ, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def refused(*options):
    """The error with which the command exits 2. It must leave the votes as they were."""
    before = stored("votes")
    error = refusal(lambda: CliRunner().invoke(label_command, list(map(str, options)), catch_exceptions=False))
    assert (error.exit_status, stored("votes")) == (2, before)
    return error


def stored(kind):
    """The records in each file of `votes` or `samples`."""
    files = sorted(Path().glob(f"**/*.labels/{kind}/*.jsonl"))
    return {file.stem: list(map(json.loads, file.read_bytes().splitlines())) for file in files}


def sheet_rows(name):
    if name.endswith(".csv"):
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    header, *rows = openpyxl.load_workbook(name)["Cases"].values
    return [{column: cell or "" for column, cell in zip(header, row, strict=True)} for row in rows]


def save_rows(name, rows):
    """Puts these rows in an exported sheet."""
    if name.endswith(".csv"):
        with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        return
    workbook = openpyxl.load_workbook(name)
    for number, texts in enumerate([rows[0], *(row.values() for row in rows)], 1):
        for column, text in enumerate(texts, 1):
            cell = workbook["Cases"].cell(number, column)
            if text != (cell.value or ""):  # Setting a cell again would make a formula of `=1+1`.
                cell.value = text
    workbook.save(name)


def exported(*options, name="sheet.csv", environ=None):
    """The rows of a new sheet, or none if there is nothing to ask."""
    Path(name).unlink(missing_ok=True)
    label(*options, "--export", name, environ=environ)
    return sheet_rows(name) if Path(name).exists() else []


def answer_sheet(answer, *options, annotator="ann", criterion="grounded", name="sheet.csv", environ=None):
    """Exports a sheet, fills it in with one value or a function of the row, and imports it. Returns its rows."""
    rows = exported(*options, "--annotator", annotator, name=name, environ=environ)
    rows = [row | {criterion: answer(row) if callable(answer) else answer} for row in rows]
    save_rows(name, rows)
    label("--import", name)
    return rows


def column(rows, name="answer"):
    return sorted(row[name] for row in rows)


def pooled(criterion="grounded"):
    """Each labelled case as `check` reads it, by its answer."""
    return {each.case.row["answer"]: each for each in load_setup(project(), "main").dataset.cases(criterion)}
