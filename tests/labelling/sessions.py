"""Shared steps of the labelling tests. Each works on the project in the working folder."""

import json
from pathlib import Path

import pytest

from gate.cases.dataset import load_setup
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
