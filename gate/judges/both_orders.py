"""Asks any source about a pair of answers in both orders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from gate.judges.source import CallT, Query, Source
from gate.judges.verdict import Verdict, from_both_orders
from gate.llm.calls import CallOptions
from gate.llm.reply import Reply


@dataclass(frozen=True)
class BothOrders(Generic[CallT]):
    """A source that asks `inner` twice: as given, and with the two `columns` swapped where they are known."""

    inner: Source[CallT]
    columns: tuple[str, str] | None

    def calls(self, query: Query) -> Sequence[CallT]:
        return [*self.inner.calls(query), *self.inner.calls(self._swapped(query))]

    async def make_calls(
        self, calls: Sequence[CallT], options: CallOptions, on_reply: Callable[[CallT, Reply], bool]
    ) -> None:
        await self.inner.make_calls(calls, options, on_reply)

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        half = len(replies) // 2
        given = self.inner.verdict(query, replies[:half])
        return from_both_orders(given, self.inner.verdict(self._swapped(query), replies[half:]))

    def _swapped(self, query: Query) -> Query:
        row = query.row
        if self.columns:
            first, second = self.columns
            row = {**row, first: row[second], second: row[first]}
        return query._replace(row=row, swapped=True)
