"""How many more labels would take kappa's interval clear of the limit."""

from math import ceil

_MOST_GROWTH = 100


def labels_to_settle(kappa: float, interval: tuple[float, float], limit: float, cases: int) -> int | None:
    """About how many more labels it takes, if kappa stays put and the interval narrows as 1/√cases.

    Rounded up to tens, and to two significant digits. 0 when the interval is already on one side
    (a lower end on the limit passes). None when kappa is on the limit, or so near it that it would
    take over 100 times the cases.
    """
    low, high = interval
    if low >= limit or high < limit:
        return 0
    gap = abs(kappa - limit)
    # The interval is lopsided, and only the arm that crosses the limit has to shrink.
    arm = kappa - low if kappa > limit else high - kappa
    if gap == 0 or arm**2 > _MOST_GROWTH * gap**2:
        return None
    more = max(1, round(cases * ((arm / gap) ** 2 - 1)))
    step: int = 10 ** max(1, len(str(more)) - 2)
    return ceil(more / step) * step
