"""Between exact numbers, which the rules compare, and floats, which a config and a report hold."""

from fractions import Fraction


def exact(limit: float) -> Fraction:
    """The limit as it was typed: 0.6 is three fifths, not the float nearest to that."""
    return Fraction(str(limit))


def as_float(value: Fraction | None) -> float | None:
    return None if value is None else float(value)
