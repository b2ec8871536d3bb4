"""A request that brought no reply, and the error that it becomes if the run cannot go on."""

from dataclasses import dataclass
from typing import Literal

from gate.errors import MeasureError, NoModelError, OutageError, RequestError

RefusalCode = Literal["bad_key", "bad_url", "no_credit", "no_model", "over_token_limit", "bad_request"]
TemporaryCode = Literal[
    "rate_limit", "overload", "server_error", "timeout", "unreachable", "connection_lost", "not_a_completion"
]
MAX_RETRY_AFTER = 120

_REFUSALS: dict[str, type[MeasureError]] = {
    "bad_key": MeasureError,
    "bad_url": MeasureError,
    "over_token_limit": MeasureError,
    "no_credit": OutageError,
    "no_model": NoModelError,
    "bad_request": RequestError,
}


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a request brought no reply.

    `message` says what to change. `status` is the HTTP status, or 0, and `detail` is that with the endpoint's words.
    Both texts may quote a case, so neither is logged. `retry_after` is the seconds that the endpoint asked for.
    """

    code: RefusalCode | TemporaryCode
    message: str
    retry_after: float | None = None
    status: int = 0
    detail: str = ""

    @property
    def is_temporary(self) -> bool:
        """Whether the same request may succeed later."""
        return self.code not in _REFUSALS

    def error(self, more: str = "", *, call_key: str | None = None) -> MeasureError:
        kind = _REFUSALS.get(self.code, OutageError)
        return kind(f"{self.message} {more}".rstrip(), code=self.code, call_key=call_key)
