"""Refuses to choose between judges, before any call, on so few cases that the choice would be chance."""

from collections import Counter
from collections.abc import Iterable

from gate.errors import InputError
from gate.text import counted, quoted

_FEWEST_OF_OTHER_LEVELS = 5


def require_enough(criterion: str, levels: Iterable[int], kind: str, fewest: int = 30) -> None:
    """`levels` has each case's label. `kind` says which cases they are, such as `held-out`."""
    counts = Counter(levels)
    if counts.total() < fewest:
        raise InputError(
            f"{quoted(criterion)} has {counted(counts.total(), f'{kind} case')}, and on fewer than {fewest} a "
            "difference in kappa is mostly chance, so no call was made. Add labels with `kappa-gate label`.",
            code="too_few_cases",
        )
    if counts.total() - (commonest := max(counts.values())) < _FEWEST_OF_OTHER_LEVELS:
        raise InputError(
            f"{commonest:,} of the {counts.total():,} {kind} cases have the same label for {quoted(criterion)}, "
            f"so no call was made. Add cases until at least {_FEWEST_OF_OTHER_LEVELS} have another label.",
            code="too_few_cases",
        )
