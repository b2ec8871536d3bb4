"""Asks again for stored replies that an outage or a filter may have spoilt."""

from collections.abc import Sequence

from gate.calibration.rules import too_many_unreadable
from gate.config.policy import Policy
from gate.judges.ask import Batch, Request
from gate.llm.calls import CallOptions


def ask_again_if_too_many_withheld(
    batch: Batch, requests: Sequence[Request], policy: Policy, options: CallOptions
) -> None:
    """`requests` are those of one criterion. Within `max_unreadable` they stay stored, so that a run stays warm."""
    if options.offline or not any(reply.is_withheld for reply in batch.reused.values()):
        return
    unreadable = sum(bool(batch.verdict(each).cause) for each in filter(batch.is_answered, requests))
    if too_many_unreadable(unreadable, len(requests), policy):
        batch.ask_again_if_withheld(requests)
