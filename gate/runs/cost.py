"""The calls, tokens and money that a run spent, or would spend."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gate.calibration.report import Calls, JudgeReport, Tokens
from gate.config.schema import Prices
from gate.judges.ask import Batch
from gate.runs.call_plan import Plan

_CHARACTERS_PER_TOKEN = 4
_GUESSED_REPLY_TOKENS = 200


@dataclass(frozen=True)
class CostEstimate:
    """What calibrating one judge would spend. `cost` is None without `prices`."""

    judge: str
    calls: Calls
    tokens: Tokens
    cost: float | None


def with_spending(report: JudgeReport, batches: Sequence[Batch], prices: Prices | None) -> JudgeReport:
    """The report, with what these batches spent added to what it already counts."""
    made = [reply for batch in batches for reply in batch.made]
    calls = Calls(
        made=report.calls.made + len(made), reused=report.calls.reused + sum(len(batch.reused) for batch in batches)
    )
    tokens = Tokens(
        input=report.tokens.input + sum(reply.input_tokens for reply in made),
        output=report.tokens.output + sum(reply.output_tokens for reply in made),
    )
    return report.model_copy(update={"calls": calls, "tokens": tokens, "cost": _cost(tokens, prices)})


def estimate_cost(plan: Plan) -> CostEstimate:
    """Replies are taken to be as long as the stored ones."""
    batches, calls = plan.batches(), plan.missing()
    stored = [reply for batch in batches for reply in batch.reused.values()]
    characters = sum(call.prompt_characters() for batch in batches for call in batch.missing.values())
    lengths = [reply.output_tokens for reply in stored if reply.output_tokens] or [_GUESSED_REPLY_TOKENS]
    tokens = Tokens(input=characters // _CHARACTERS_PER_TOKEN, output=round(calls * fmean(lengths)))
    return CostEstimate(
        plan.setup.judge.name, Calls(made=calls, reused=len(stored)), tokens, _cost(tokens, plan.setup.prices)
    )


def _cost(tokens: Tokens, prices: Prices | None) -> float | None:
    return None if prices is None else (tokens.input * prices.input + tokens.output * prices.output) / 1_000_000
