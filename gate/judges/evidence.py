"""Reads the quotes that a judge gives for its verdict, and looks for each in the case."""

from collections.abc import Mapping, Sequence
from typing import Any

from gate.judges.json_form import as_text
from gate.judges.quotes import is_found, occurs_at_any_length
from gate.judges.verdict import Evidence, QuoteFault

_MOST_EVIDENCE = 200


def read_evidence(given: Any, shown: Mapping[str, str], quote_from: Sequence[str]) -> tuple[Evidence, ...]:
    """`given` is one quote, or a list of quotes or of objects with `quote`, `claim` and `stance`."""
    items = given if isinstance(given, list) else [] if given is None else [given]
    return tuple(_point(item, shown, quote_from) for item in items[:_MOST_EVIDENCE])


def _point(item: Any, shown: Mapping[str, str], quote_from: Sequence[str]) -> Evidence:
    parts = item if isinstance(item, dict) else {"quote": item}
    claim, quote, stance = (as_text(parts.get(key)) for key in ("claim", "quote", "stance"))
    stance, fault = stance.strip().lower(), _fault(quote, shown, quote_from)
    if stance == "absent" and fault in ("too_short", "other_column"):
        # A claim that something is missing needs no quote, but it may not invent one.
        return Evidence(claim, quote, stance, None)
    if parts.keys() - {"claim", "stance"} and "quote" not in parts:
        return Evidence(claim, as_text(item), stance, False, "no_quote_key")
    return Evidence(claim, quote, stance, fault is None, fault)


def _fault(quote: str, shown: Mapping[str, str], quote_from: Sequence[str]) -> QuoteFault | None:
    if is_found(quote, (shown[column] for column in quote_from)):
        return None
    if is_found(quote, (cell for column, cell in shown.items() if column not in quote_from)):
        return "other_column"
    return "too_short" if occurs_at_any_length(quote, shown.values()) else "not_in_case"
