"""A call that brought no reply."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["access", "credit", "model", "request", "rate_limit", "overload", "timeout", "unreachable", "passing"]
LONGEST_WAIT = 120


@dataclass(frozen=True, slots=True)
class Failure:
    """The first four kinds would fail again at once. `wait` is the seconds that the endpoint asked for."""

    kind: Kind
    message: str
    wait: float | None = None
