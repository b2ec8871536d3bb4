"""The verdicts that a criterion allows, and the ways that people and models spell them."""

import math
import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gate.text import normalise_text

PAIR_LEVELS = ("a", "tie", "b")
A, TIE, B = range(3)

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_SYNONYMS = ({"yes", "true", "pass"}, {"no", "false", "fail"})


@dataclass(frozen=True, slots=True)
class Mark:
    """A place on a scale: the level's index and, where the scale is numeric, the number."""

    level: int
    number: float | None = None


@dataclass(frozen=True)
class Scale:
    """A criterion's levels: from worst to best, or plain categories, or a pair's a, tie and b.

    A range has the two levels `fail` and `pass`, and one of `pass_at` and `pass_below`.
    """

    levels: tuple[str, ...]
    pairwise: bool = False
    range: tuple[float, float] | None = None
    pass_at: float | None = None
    pass_below: float | None = None
    categorical: bool = False

    @property
    def ranked(self) -> bool:
        """Whether the levels have a worse and a better end."""
        return not self.pairwise and not self.categorical

    @property
    def ordered(self) -> bool:
        """Whether one verdict can be further from a label than another: three or more ranked levels."""
        return self.ranked and len(self.levels) > 2

    @property
    def best_score(self) -> str:
        """The best verdict on a ranked scale, as a judge would write it."""
        if self.range is None:
            return self.levels[-1]
        low, high = self.range
        return f"{high:g}" if self.pass_below is None else f"{low:g}"

    @cached_property
    def positions(self) -> tuple[float, ...]:
        """What each level counts for in the mean absolute error: its number, or else its step."""
        numbers = [number for level in self.levels if (number := as_number(level)) is not None]
        return tuple(numbers if len(numbers) == len(self.levels) else range(len(self.levels)))

    @cached_property
    def _marks(self) -> Mapping[str, Mark]:
        """Each level's mark: by its name as written, by its normalised name and by its synonyms."""
        as_written = {level: Mark(index) for index, level in enumerate(self.levels)}
        normalised = {normalise_level(level): mark for level, mark in as_written.items()}
        synonyms: dict[str, Mark] = {}
        if self.pass_below is None:  # Where lower is better, `yes` could mean a pass or a high score.
            for words in _SYNONYMS:
                used = words & normalised.keys()
                if len(used) == 1:
                    synonyms |= dict.fromkeys(words, normalised[used.pop()])
        return synonyms | normalised | as_written

    def mark(self, text: str) -> Mark | None:
        """Returns where the text falls on this scale, or None if it is off the scale."""
        number = as_number(text) if self.range else None
        if self.range and number is not None:
            low, high = self.range
            if _THOUSANDS.fullmatch(_bare(text)) and low <= number * 1000 <= high:
                return None  # `1,000` is one or a thousand, and this range does not tell which.
            return Mark(int(self.passes(number)), number) if low <= number <= high else None
        return self._marks.get(text) or self._marks.get(normalise_level(text))

    def passes(self, number: float) -> bool:
        cut = self.pass_at if self.pass_below is None else self.pass_below
        if cut is None:
            return False
        # A model's 0.7 is often a 32-bit float, which arrives as 0.699999988.
        reaches_cut = number >= cut or number == array("f", [cut])[0]
        if self.pass_below is not None:
            return not reaches_cut
        return reaches_cut


def other_slot(mark: Mark) -> Mark:
    """Returns the same choice, once the two answers of a pair have changed places."""
    return Mark(B - mark.level)


def normalise_level(text: str) -> str:
    """Returns a form shared by every way to write one level: `Yes`, `YES.` and `**yes**`; `3` and `3.0`."""
    number = as_number(text)
    return _bare(text) if number is None else repr(number + 0.0)


def as_number(text: str) -> float | None:
    """Returns the finite number that the text spells, with a decimal point or a decimal comma."""
    bare = _bare(text)
    if len(bare) > 40 or not _NUMBER.fullmatch(bare):
        return None
    number = float(bare.replace(",", "."))
    return number if math.isfinite(number) else None


def _bare(text: str) -> str:
    """Returns the text normalised, without the markup, quotes and full stop around it."""
    plain = normalise_text(text).replace("−", "-")
    return plain.lstrip(" *_`\"'“‘").rstrip(" *_`\"'”’.!") or plain
