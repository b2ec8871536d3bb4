"""What `--dry-run` says of one judge."""

from gate.runs.cost import CostEstimate
from gate.text import counted


def estimate_line(estimate: CostEstimate) -> str:
    calls, tokens = estimate.calls, estimate.tokens
    line = f"{estimate.judge}: {counted(calls.made, 'call')} to make, {calls.reused:,} stored"
    if not tokens.input:
        return line + "."
    line += f"; about {tokens.input:,} input and {tokens.output:,} output tokens"
    return line + ("." if estimate.cost is None else f", or ${estimate.cost:,.2f}.")
