"""A validated judge: what it measures, and the method by which it is asked. It knows nothing of its labels."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from gate.config.criterion import Criterion


class Method(Protocol):
    """How a judge is asked. `gate.judges` has a source of verdicts for each method."""

    @property
    def prompt_texts(self) -> Sequence[str]:
        """The fixed text that the judge is given, in which a labelled case must not appear."""

    @property
    def verdict_columns(self) -> Sequence[str]:
        """The columns of the cases that hold this judge's verdicts, if they are recorded there."""

    def facts(self, judge: "Judge") -> list[object]:
        """All that decides the judge's verdicts, as data for its fingerprint."""


@dataclass(frozen=True, eq=False)
class Judge:
    """A judge's criteria, the columns that it sees and its method. Column names are normalised, as in a row.

    `models` and `shown` are empty, and `answer` is None, where the config need not name them and does not.
    """

    name: str
    method: Method
    models: tuple[str, ...]
    criteria: Mapping[str, Criterion]
    shown: tuple[str, ...]
    answer: str | None
    compare: tuple[str, str] | None

    @property
    def model(self) -> str:
        return ", ".join(self.models)

    @property
    def pairwise(self) -> bool:
        return any(criterion.scale.pairwise for criterion in self.criteria.values())

    @property
    def judged_columns(self) -> tuple[str, ...]:
        """The answer under test, or the two that are compared."""
        return self.compare or ((self.answer,) if self.answer else ())

    @property
    def verdict_columns(self) -> Sequence[str]:
        return self.method.verdict_columns

    @cached_property
    def fingerprint(self) -> str:
        """Stored reports hold this digest, so what goes into it may only grow for new settings."""
        return hashlib.sha256(json.dumps(self.method.facts(self), sort_keys=True).encode()).hexdigest()
