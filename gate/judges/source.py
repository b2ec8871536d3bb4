"""The interface that every kind of judge has: a source of verdicts."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from gate.config.criterion import Criterion
from gate.judges.verdict import Verdict
from gate.llm.calls import CallOptions
from gate.llm.reply import Reply


class Query(NamedTuple):
    """One case to judge on one criterion.

    `case_id` is only for messages. `swapped` marks the second order of a pair.
    Probes set `draw` to ask again, and `reversed_levels`.
    """

    criterion: Criterion
    row: Mapping[str, str]
    case_id: str = ""
    swapped: bool = False
    draw: int = 0
    reversed_levels: bool = False


class Call(Protocol):
    """One piece of paid or slow work. Calls with one `key` have one reply, which is stored under that key."""

    @property
    def key(self) -> str: ...

    def prompt_characters(self) -> int:
        """The size of what is sent to a model, for a cost estimate. It is 0 where that is not known."""


CallT = TypeVar("CallT", bound=Call)


class Source(Protocol[CallT]):
    """Where a judge's verdicts come from. It keeps no state: `Batch` stores, shares and counts the replies."""

    def calls(self, query: Query) -> Sequence[CallT]:
        """The calls that this verdict needs, if any."""

    async def make_calls(
        self, calls: Sequence[CallT], options: CallOptions, on_reply: Callable[[CallT, Reply], bool]
    ) -> None:
        """Stores each reply and passes it to `on_reply`. Once that returns True, no further call starts."""

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        """The verdict, from the replies to `calls(query)` in their order."""
