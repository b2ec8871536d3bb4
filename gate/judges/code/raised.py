"""Ends a run early when a judge's code raises on too many cases."""

import re
from collections import defaultdict
from fractions import Fraction

from gate.errors import OutageError, RequestError
from gate.llm.reply import Reply
from gate.text import counted, quoted

# A base that raises on every case counts as broken, which lifts `max_kappa_drop`. An outage must not do that.
_OUTAGE = re.compile(
    r"connect|time[d ]*out|rate.?limit|quota|overloaded|unavailable|exhausted|throttl|server.?error|\b(429|50[023])\b",
    re.IGNORECASE,
)


class RaisedLimit:
    """Counts the cases on which a judge raised. More than `most` percent of them is an error, not a measurement."""

    def __init__(self, judge: str, most: float) -> None:
        self._judge, self._most = judge, most
        self._cases: set[tuple[str, ...]] = set()
        self._raised: set[tuple[str, ...]] = set()
        self._cases_of: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)

    def add_case(self, keys: tuple[str, ...]) -> None:
        """A case is known by the keys of its calls. All are added before the first reply is checked."""
        self._cases.add(keys)

    def check(self, key: str, reply: Reply) -> None:
        if reply.ending != "raised":
            return
        for case in () if self._cases_of else self._cases:
            for each in case:
                self._cases_of[each].append(case)
        self._raised.update(self._cases_of[key])
        if 100 * len(self._raised) > Fraction(str(self._most)) * len(self._cases):
            kind = OutageError if _OUTAGE.search(reply.text.partition("\n")[0]) else RequestError
            raise kind(
                f"The judge {quoted(self._judge)} raised an exception on {len(self._raised):,} of "
                f"{counted(len(self._cases), 'case')} so far, over the {self._most:g}% that `max_unreadable` allows. "
                f"Fix the cause and run again; the results so far are stored. The last exception:\n{reply.text}",
                code="too_many_raised",
                call_key=key,
            )
