"""One request to a judge, and the key that its reply is stored under."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.spec.judge import Judge, Question


@dataclass(frozen=True, slots=True)
class Call:
    """The body is built when it is sent, so that a large run does not hold every prompt."""

    key: str
    judge: Judge
    question: Question
    row: Mapping[str, str]

    def body(self) -> dict[str, Any]:
        return _body(self.judge, self.question, self.row)


def calls_for(judge: Judge, question: Question, row: Mapping[str, str], draw: int = 0) -> tuple[Call, ...]:
    """One call, or a pair's two orders. Another `draw` asks the same thing again, under another key."""
    rows = [row]
    if judge.compare:
        first, second = judge.compare
        rows.append({**row, first: row[second], second: row[first]})
    return tuple(Call(_key(judge, question, shown, draw), judge, question, shown) for shown in rows)


def _body(judge: Judge, question: Question, row: Mapping[str, str]) -> dict[str, Any]:
    templates = (("system", question.system), ("user", question.user))
    messages = [{"role": role, "content": template.fill(row)} for role, template in templates if template]
    body = {"model": judge.model, "messages": messages, **judge.params}
    if question.response_format:
        body["response_format"] = question.response_format
    return body


def _key(judge: Judge, question: Question, row: Mapping[str, str], draw: int) -> str:
    """Users' stores are keyed by this, so it must not change."""
    request = json.dumps([judge.endpoint, draw, _body(judge, question, row), *judge.schema_order], sort_keys=True)
    return hashlib.sha256(request.encode()).hexdigest()[:40]
