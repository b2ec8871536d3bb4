"""What a judge is asked about one case, the verdict that it gives, and the interface of every kind of judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeVar

from gate.cases.case import Case
from gate.config.scale import TIE, Mark, other_slot
from gate.llm.calls import CallOptions
from gate.llm.request import Reply

Cause = Literal[
    "cut_off",
    "empty",
    "refusal",
    "content_filter",
    "context_length",
    "no_verdict",
    "off_scale",
    "echo",
    "not_applicable",
    "blank",
    "raised",
    "no_result",
    "rejected",
    "reasoning_only",
    "several_tool_calls",
    "ambiguous",
    "negated",
    "wrong_denominator",
    "partial_match",
    "slow_pattern",
    "bad_json",
    "missing_field",
    "needs_field",
]
QuoteFault = Literal["not_in_case", "too_short", "other_column", "no_quote_key"]


@dataclass(frozen=True, slots=True)
class Evidence:
    """One point behind a score. `found` says whether its quote counts, or is None if it needs no quote.

    `fault` says why a quote does not count.
    """

    claim: str
    quote: str
    stance: str
    found: bool | None
    fault: QuoteFault | None = None


@dataclass(frozen=True, slots=True)
class ParsedReply:
    """What one reply says. Without a `mark` it is unreadable, for the reason in `cause`.

    `reasoning` is the reply's own text where the reply has no such field.
    """

    mark: Mark | None
    cause: Cause | None = None
    reasoning: str = ""
    note: str = ""
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """A judge's decision, and the replies that it rests on. Without a `mark` it is unreadable, for `cause`.

    Only the code below makes one, so that each way from replies to a verdict is written down once.
    """

    mark: Mark | None
    cause: Cause | None
    replies: tuple[ParsedReply, ...]
    flipped: bool = False

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(point for reply in self.replies for point in reply.evidence)

    @property
    def evidenced(self) -> bool:
        """Tells whether every reply gives evidence, and none of its quotes is missing from the case."""
        return all(
            reply.evidence and all(point.found is not False for point in reply.evidence) for reply in self.replies
        )


# For a case that a judge could not be given.
NOT_ASKED = Verdict(None, "blank", ())


def from_one_reply(reply: ParsedReply) -> Verdict:
    return Verdict(reply.mark, reply.cause, (reply,))


def from_both_orders(given: Verdict, swapped: Verdict) -> Verdict:
    """Returns the winner if both orders chose it, and otherwise a tie. Each order names the slot that it chose."""
    replies = given.replies + swapped.replies
    if given.mark is None or swapped.mark is None:
        return Verdict(None, given.cause or swapped.cause, replies)
    flipped = given.mark.level != other_slot(swapped.mark).level
    return Verdict(Mark(TIE) if flipped else given.mark, None, replies, flipped)


class Query(NamedTuple):
    """One case to judge on one criterion. `probe` names the probe, if any. `swapped` marks a pair's second order."""

    criterion: str
    case: Case
    probe: str = ""
    swapped: bool = False

    @property
    def row(self) -> Mapping[str, str]:
        return self.case.row

    @property
    def draw(self) -> int:
        """A number in the call's key, so that the `repeat` probe gets a second reply to the same request."""
        return 1 if self.probe == "repeat" else 0


class Call(Protocol):
    """One piece of paid or slow work. Calls with one `key` have one reply, which is stored under that key."""

    @property
    def key(self) -> str: ...

    def prompt_characters(self) -> int:
        """Returns the size of what is sent to a model, for a cost estimate, or 0 if that is not known."""


CallT = TypeVar("CallT", bound=Call)


class Source(Protocol[CallT]):
    """Where a judge's verdicts come from. It keeps no state: `ask` looks up, shares and counts the replies."""

    def calls(self, query: Query) -> Sequence[CallT]:
        """Returns the calls that this verdict needs, if any."""

    async def make_calls(
        self, calls: Sequence[CallT], options: CallOptions, on_reply: Callable[[CallT, Reply], bool]
    ) -> None:
        """Stores each reply and passes it to `on_reply`. Once that returns True, no further call starts."""

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        """Reads the verdict from the replies to `calls(query)` in their order."""
