"""The calls, tokens and money that a run may spend, would spend or has spent."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

from gate.calibration.report import Calls, JudgeReport, Tokens
from gate.config.schema import Prices
from gate.errors import MeasureError
from gate.judges.ask import Asking
from gate.judges.verdict import Call
from gate.llm.request import Reply
from gate.text import counted, quoted

_CHARACTERS_PER_TOKEN = 4
_GUESSED_REPLY_TOKENS = 200


@dataclass(frozen=True)
class CostEstimate:
    """What calibrating one judge would spend. `cost` is None without `prices`."""

    judge: str
    calls: Calls
    tokens: Tokens
    cost: float | None


def check_budget(judge: str, calls: int, most: int) -> None:
    """Refuses a run that needs more calls than `max_calls` allows."""
    if calls > most:
        raise MeasureError(
            f"{quoted(judge)} needs {counted(calls, 'call')}, over `policy.max_calls` of {most:,}, so none was made. "
            "Use fewer cases, or raise the limit; in a pull request the base's limit applies, so merge that first.",
            code="over_budget",
        )


def estimate_cost(
    judge: str, missing: Mapping[str, Call], asks: Iterable[Asking], prices: Prices | None, control_calls: int
) -> CostEstimate:
    """Estimates what the missing calls would cost, if their replies are as long as those that the asks reuse."""
    stored = [reply for key, reply in _reused(asks).items() if key not in missing]
    characters = sum(call.prompt_characters() for call in missing.values())
    lengths = [reply.output_tokens for reply in stored if reply.output_tokens] or [_GUESSED_REPLY_TOKENS]
    tokens = Tokens(input=characters // _CHARACTERS_PER_TOKEN, output=round(len(missing) * fmean(lengths)))
    calls = Calls(made=len(missing) + control_calls, reused=len(stored))
    return CostEstimate(judge, calls, tokens, _cost(tokens, prices))


def with_spending(
    report: JudgeReport, asks: Collection[Asking], prices: Prices | None, control_calls: int
) -> JudgeReport:
    """Adds what these asks have spent to a report. A call that several of them share counts once."""
    made = {key: reply for asking in asks for key, reply in asking.made.items()}
    reused = _reused(asks).keys() - made.keys()
    calls = Calls(made=report.calls.made + len(made) + control_calls, reused=report.calls.reused + len(reused))
    tokens = Tokens(
        input=report.tokens.input + sum(reply.input_tokens for reply in made.values()),
        output=report.tokens.output + sum(reply.output_tokens for reply in made.values()),
    )
    return report.model_copy(update={"calls": calls, "tokens": tokens, "cost": _cost(tokens, prices)})


def _reused(asks: Iterable[Asking]) -> dict[str, Reply]:
    return {key: reply for asking in asks for key, reply in asking.reused.items()}


def _cost(tokens: Tokens, prices: Prices | None) -> float | None:
    if prices is None:
        return None
    return (tokens.input * prices.input + tokens.output * prices.output) / 1_000_000
