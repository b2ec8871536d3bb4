"""Numbers as the rules compare them and as they are printed. A printed number never seems to contradict its result."""

from decimal import Decimal
from fractions import Fraction


def exact(limit: float) -> Fraction:
    """Returns the limit as it was typed: 0.6 is three fifths, not the float nearest to that."""
    return Fraction(str(limit))


def as_float(value: Fraction | None) -> float | None:
    return None if value is None else float(value)


_MOST_PLACES = 20


def format_number(value: Fraction | float | None, limit: float | None = None, places: int = 3) -> str:
    """Formats a value, with more places wherever rounding would carry it onto or across the limit."""
    if value is None:
        return "undefined"
    number = value if isinstance(value, Fraction) else exact(value)
    while limit is not None and places < _MOST_PLACES and _side(round(number, places), limit) != _side(number, limit):
        places += 1
    return f"{Decimal(round(number * 10**places)).scaleb(-places):f}"


def format_percent(value: Fraction | float, limit: float | None = None) -> str:
    """Formats a percentage. `value` and `limit` run from 0 to 100."""
    return format_number(value, limit, places=1) + "%"


def format_share(value: float, limit: float | None = None) -> str:
    """Formats a share from 0 to 1 as a percentage."""
    return format_percent(100 * exact(value), None if limit is None else float(100 * exact(limit)))


def format_rate(value: float, interval: tuple[float, float], limit: float | None = None) -> str:
    """Formats a share with its interval, whose lower end may be held to a limit."""
    return f"{format_share(value)} ({format_share(interval[0], limit)} to {format_share(interval[1])})"


def format_change(value: float, interval: tuple[float, float], max_drop: float = 0) -> str:
    """Formats a change in a share, and its interval, in points and with their signs."""

    def points(share: float, limit: float | None = None) -> str:
        text = format_number(100 * exact(share), limit, places=1)
        return f"+{text}" if share > 0 else text

    low, high = interval
    return f"{points(value)} points ({points(low, 0)} to {points(high, float(-100 * exact(max_drop)))})"


def format_count(count: float) -> str:
    """Formats a number of cases, which has a decimal only if weights have given it one."""
    return f"{count:,.1f}".removesuffix(".0")


def format_kappa_limit(limit: float) -> str:
    return format_number(limit, limit, places=2)


def format_interval(ends: tuple[float, float], limit: float | None = None) -> str:
    return f"{format_number(ends[0], limit, 2)} to {format_number(ends[1], limit, 2)}"


def format_money(cost: float) -> str:
    """Returns an amount with two places, or four where it is under a tenth."""
    return f"{cost:,.4f}" if 0 < cost < 0.1 else f"{cost:,.2f}"


def _side(number: Fraction, limit: float) -> int:
    return (number > exact(limit)) - (number < exact(limit))
