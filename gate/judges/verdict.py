"""A judge's decision on one case and criterion."""

from dataclasses import dataclass
from typing import Literal

from gate.config.scale import TIE, Mark
from gate.config.scale import other_slot as other_slot

Cause = Literal[
    "cut_off",
    "empty",
    "refusal",
    "content_filter",
    "context_length",
    "no_verdict",
    "off_scale",
    "echo",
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

    Only the functions below make one, so that each way from replies to a verdict is written down once.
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
        """Whether every reply gives evidence, and none of its quotes is missing from the case."""
        return all(
            reply.evidence and all(point.found is not False for point in reply.evidence) for reply in self.replies
        )


def from_one_reply(reply: ParsedReply) -> Verdict:
    return Verdict(reply.mark, reply.cause, (reply,))


def from_both_orders(given: Verdict, swapped: Verdict) -> Verdict:
    """The same winner twice is the verdict, and anything else is a tie. Each order names the slot that it chose."""
    replies = given.replies + swapped.replies
    if given.mark is None or swapped.mark is None:
        return Verdict(None, given.cause or swapped.cause, replies)
    flipped = given.mark.level != other_slot(swapped.mark).level
    return Verdict(Mark(TIE) if flipped else given.mark, None, replies, flipped)
