"""The calls, tokens and money that a run spent, or would spend."""

from collections.abc import Sequence
from statistics import fmean

from gate.calibration.report import Calls, JudgeReport, Tokens
from gate.config.schema import Prices
from gate.judges.batch import Batch
from gate.runs.call_plan import Plan
from gate.text import counted

_CHARACTERS_PER_TOKEN = 4
_GUESSED_REPLY_TOKENS = 200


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


def estimate(plan: Plan) -> str:
    """What `--dry-run` says of one judge. Replies are taken to be as long as the stored ones."""
    batches, calls = plan.batches(), plan.missing()
    stored = [reply for batch in batches for reply in batch.reused.values()]
    characters = sum(call.prompt_characters() for batch in batches for call in batch.missing.values())
    lengths = [reply.output_tokens for reply in stored if reply.output_tokens] or [_GUESSED_REPLY_TOKENS]
    tokens = Tokens(input=characters // _CHARACTERS_PER_TOKEN, output=round(calls * fmean(lengths)))
    cost = _cost(tokens, plan.setup.prices)
    return (
        f"{plan.setup.judge.name}: {counted(calls, 'call')} to make, {len(stored):,} stored; "
        f"about {tokens.input:,} input and {tokens.output:,} output tokens"
        + ("." if cost is None else f", or ${cost:,.2f}.")
    )


def _cost(tokens: Tokens, prices: Prices | None) -> float | None:
    return None if prices is None else (tokens.input * prices.input + tokens.output * prices.output) / 1_000_000
