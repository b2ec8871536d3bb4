"""Shared steps of the labelling tests. Each works on the project in the working folder."""

import json
from pathlib import Path

from gate.cases.setup import load_setup
from gate.config.project import open_local_project
from gate.labelling.assignment import assign
from gate.labelling.session import LabellingSession

PAIR_PROMPT = "{{ question }}\nFirst: {{ chosen }}\nSecond: {{ rejected }}"
PAIR_SETTINGS = ("compare: [chosen, rejected]", "reply: {better: {pattern: '(a|b)', levels: [a, b]}}")


def project():
    return open_local_project(Path("kappa-gate.yml"))


def open_session(annotator=None):
    session = LabellingSession(assign(project(), None, annotator))
    session.rehearse()
    return session


def key_of(session, answer):
    seen = set()
    while dict((case := session.view(None, seen).case).fields)["answer"] != answer:
        seen.add(case.key)
    return case.key


def give(session, answer, value, criterion="grounded"):
    key = key_of(session, answer)
    session.label(key, criterion, value, "")
    return key


def checked(criterion="grounded", column="answer"):
    """The labels as `check` reads them."""
    setup = load_setup(project(), "main")
    levels = setup.judge.criteria[criterion].scale.levels
    return {each.case.row[column]: levels[each.label.level] for each in setup.labels[criterion].cases}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def numbered(count, **more):
    return jsonl({"question": f"q{number}", "answer": f"a{number}", **more} for number in range(count))


def pairs(count):
    return jsonl({"question": f"q{n}", "chosen": f"good {n}", "rejected": f"poor {n}"} for n in range(count))
