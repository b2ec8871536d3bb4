"""How long a failed request waits before it is tried again, and when it is given up."""

import random
from collections import Counter

from gate.llm.failure import MAX_RETRY_AFTER, Failure
from gate.text import counted

OUTAGE_SECONDS = 150
_FIRST_BACKOFF = 0.25
_MAX_BACKOFF = 15
# Enough backoffs to fill OUTAGE_SECONDS. It ends the retries only where `Retry-After` is 0.
_MAX_ATTEMPTS = 20
_MAX_ATTEMPTS_BY_CODE = {"timeout": 3, "rate_limit": 30}
# From an endpoint that has never replied, these mean a wrong address more often than an outage.
_MAX_ATTEMPTS_IF_NEVER_REPLIED = {"unreachable": 3, "not_a_completion": 5}


class Retries:
    """The failed attempts of one call. Backoff is exponential, with jitter."""

    def __init__(self) -> None:
        self._attempts: Counter[str] = Counter()
        self._waited = 0.0

    @property
    def attempts(self) -> int:
        return self._attempts.total()

    def next_wait(self, failure: Failure, *, has_replied: bool) -> float | None:
        """Counts the failure. Returns the seconds to wait before another attempt, or None to give up."""
        self._attempts[failure.code] += 1
        limits = _MAX_ATTEMPTS_BY_CODE | ({} if has_replied else _MAX_ATTEMPTS_IF_NEVER_REPLIED)
        attempts, asked = self._attempts[failure.code], failure.retry_after
        if not failure.is_temporary or (asked or 0) > MAX_RETRY_AFTER:
            return None
        if attempts >= limits.get(failure.code, _MAX_ATTEMPTS) or self._waited >= OUTAGE_SECONDS:
            return None
        backoff: float = min(_FIRST_BACKOFF * 2 ** (attempts - 1), _MAX_BACKOFF) * random.uniform(0.75, 1)
        wait = 0.0 if asked == 0 else max(backoff, asked or 0)
        if failure.code != "rate_limit":  # That is no outage.
            self._waited += wait
        return wait

    def why_given_up(self, failure: Failure) -> str:
        if not failure.is_temporary:
            return ""
        if (failure.retry_after or 0) > MAX_RETRY_AFTER:
            return f"It asks for a wait of {failure.retry_after:,.0f} seconds. Run again then."
        return (
            f"Gave up after {counted(self.attempts, 'attempt')}; "
            "another run asks only for the replies that are missing."
        )
