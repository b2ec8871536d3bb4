"""Reads replies with a judge built from a real config."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from gate.cases.case import Case
from gate.config.project import open_local_project
from gate.judges.sources import source_for
from gate.judges.verdict import Query
from gate.llm.request import Reply
from tests.support.projects import Folder

ANSWER = "The museum opens at nine, and there is no fee for 4 guests."
YES_NO, STARS = {"levels": ["no", "yes"]}, {"levels": [1, 2, 3, 4, 5]}
CORRECT, UNIT = {"levels": ["incorrect", "correct"]}, {"range": [0, 1], "pass_at": 0.5}


@cache
def _judge(settings):
    with TemporaryDirectory() as path:
        folder = Folder(Path(path)).set_up(kind=json.loads(settings))
        folder.write("prompt.md", "{{ source }}\n{{ answer }}\n")
        return open_local_project(folder.path / "kappa-gate.yml").judge("main")


def judge_with(reply, **settings):
    return _judge(json.dumps({"prompt": "prompt.md", "reply": {"right": reply}, **settings}))


def parse(judge, text, ending="stop", answer=ANSWER, source="A guide to the town."):
    query = Query("right", Case("", "", {"answer": answer, "source": source}))
    return source_for(judge).verdict(query, [Reply(text, ending)]).replies[0]


def read(reply, text, ending="stop", answer=ANSWER, **settings):
    """The number on a range, the level, or the cause of an unreadable reply."""
    judge = judge_with(reply, **settings)
    parsed = parse(judge, text, ending, answer)
    if parsed.mark is None:
        return parsed.cause
    return judge.criteria["right"].scale.levels[parsed.mark.level] if parsed.mark.number is None else parsed.mark.number
