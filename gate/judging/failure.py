"""A call that brought no reply."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["access", "request", "rate_limit", "overload", "timeout", "unreachable", "passing"]
LONGEST_WAIT = 120


@dataclass(frozen=True, slots=True)
class Failure:
    """`access` and `request` would fail again; the rest may pass. `wait` is the seconds that the endpoint asked for."""

    kind: Kind
    message: str
    wait: float | None = None
