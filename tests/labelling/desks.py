"""Shared steps of the labelling tests. Each works on the project in the working folder."""

import json
from pathlib import Path

from gate.labelling.assignment import assign
from gate.labelling.desk import Desk
from gate.spec.project import open_local_project

PAIR_PROMPT = "{{ question }}\nFirst: {{ chosen }}\nSecond: {{ rejected }}"
PAIR_SETTINGS = ("compare: [chosen, rejected]", "reply: {better: {pattern: '(a|b)', levels: [a, b]}}")


def project():
    return open_local_project(Path("kappa-gate.yml"))


def open_desk(annotator=None):
    desk = Desk(assign(project(), None, annotator))
    desk.rehearse()
    return desk


def key_of(desk, answer):
    seen = set()
    while dict((case := desk.view(None, seen).case).fields)["answer"] != answer:
        seen.add(case.key)
    return case.key


def give(desk, answer, value, criterion="grounded"):
    key = key_of(desk, answer)
    desk.label(key, criterion, value, "")
    return key


def checked(criterion="grounded", column="answer"):
    """The labels as `check` reads them."""
    exam = project().exam("main")
    levels = exam.judge.criteria[criterion].scale.levels
    return {each.case.row[column]: levels[each.label.level] for each in exam.labels[criterion].cases}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def numbered(count, **more):
    return jsonl({"question": f"q{number}", "answer": f"a{number}", **more} for number in range(count))


def pairs(count):
    return jsonl({"question": f"q{n}", "chosen": f"good {n}", "rejected": f"poor {n}"} for n in range(count))
