"""A validated judge: everything that decides its verdicts, and nothing about its labels."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gate.spec.config import Weighting
from gate.spec.rubric import RubricCriterion
from gate.spec.scale import Scale
from gate.spec.template import Template


@dataclass(frozen=True)
class Reading:
    """Where a reply holds its verdict: by `pattern`, or at the dotted path `field` of its JSON."""

    pattern: str | None
    field: str | None
    allowed: tuple[str, ...]
    values: Mapping[str, str]
    evidence: str | None
    note: str | None
    quote_from: tuple[str, ...]


@dataclass(frozen=True)
class Criterion:
    name: str
    scale: Scale
    reading: Reading
    kappa: Weighting
    rubric: RubricCriterion | None = None


@dataclass(frozen=True, eq=False)
class Question:
    """One request for each case, and the criteria that are read from its reply."""

    system: Template | None
    user: Template
    response_format: Mapping[str, Any] | None
    criteria: tuple[Criterion, ...]
    reversed_levels: "Question | None" = None


@dataclass(frozen=True, eq=False)
class Judge:
    """Column names here are in their loose form, as are the keys of a case's row."""

    name: str
    model: str
    endpoint: str
    params: Mapping[str, Any]
    questions: tuple[Question, ...]
    shown: tuple[str, ...]
    answer: str
    compare: tuple[str, str] | None

    @cached_property
    def criteria(self) -> Mapping[str, Criterion]:
        return {criterion.name: criterion for question in self.questions for criterion in question.criteria}

    @cached_property
    def schema_order(self) -> list[list[str]]:
        """A model writes a schema's properties in their order, which digests of sorted keys would not see."""
        return list(_property_names(self.params))

    @cached_property
    def fingerprint(self) -> str:
        """Stored reports hold this digest, so what goes into it may only grow for new settings."""
        criteria = {
            criterion.name: [_request_facts(question), _reading_facts(criterion)]
            for question in self.questions
            for criterion in question.criteria
        }
        facts = [self.model, self.endpoint, self.params, self.compare, criteria, *self.schema_order]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _property_names(value: object) -> Iterator[list[str]]:
    if isinstance(value, list):
        for item in value:
            yield from _property_names(item)
    elif isinstance(value, Mapping):
        if isinstance(value.get("properties"), Mapping):
            yield list(value["properties"])
        yield from _property_names([value[key] for key in sorted(value)])


def _request_facts(question: Question) -> list[object]:
    templates = [(part.texts, part.columns) for part in (question.system, question.user) if part]
    return [templates, question.response_format]


def _reading_facts(criterion: Criterion) -> list[object]:
    scale, reading = criterion.scale, criterion.reading
    where = [reading.pattern, reading.field, reading.evidence, reading.note, reading.quote_from]
    return [scale.levels, scale.range, scale.pass_at, reading.allowed, reading.values, where]
