"""A judge's criteria as questions for a person, on the page and in a workbook."""

import re
import string
from dataclasses import dataclass

from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.scale import Scale, normalise_level

_SIDES = ("A", "B")
_PAIR_TITLES = {"a": "A is better", "tie": "Neither is better", "b": "B is better"}
# The page keeps `n` for a number, `s` for skip and `u` for undo.
_LETTERS = [letter for letter in string.ascii_lowercase if letter not in "nsu"]
_MOST_STEPS = 10


@dataclass(frozen=True)
class Level:
    """A level as it is offered. `key` is its keyboard shortcut, if it has one."""

    value: str
    title: str
    key: str
    means: str
    example: str


@dataclass(frozen=True)
class Question:
    """One criterion as it is asked.

    `guide` holds rubric levels that cannot be chosen, such as those for each answer of a pair. Only a range has a
    `score_hint`.
    """

    name: str
    text: str
    levels: tuple[Level, ...]
    guide: tuple[Level, ...]
    score_hint: str
    range: tuple[float, float] | None


def question_of(judge: Judge, criterion: Criterion) -> Question:
    """Returns the criterion as it is asked, in its rubric's words if it has one."""
    scale = criterion.scale
    text = "Which is better?" if scale.pairwise else "What is your verdict?"
    anchors = {}
    if criterion.rubric:
        text = _blinded(criterion.rubric.question, judge)
        for name, anchor in criterion.rubric.levels.items():
            anchors[name] = _blinded(anchor.means, judge), _blinded(anchor.example or "", judge)
    values = _steps(scale) or scale.levels
    keys = _range_shortcuts(values) if scale.range else _shortcuts(values)
    levels = []
    for value, key in zip(values, keys, strict=True):
        name = next((name for name in anchors if normalise_level(name) == normalise_level(value)), "")
        title = _PAIR_TITLES[value] if scale.pairwise else value
        levels.append(Level(value, title, key, *anchors.pop(name, ("", ""))))
    guide = tuple(Level(name, name, "", *anchor) for name, anchor in anchors.items())
    return Question(criterion.name, text, tuple(levels), guide, _score_hint(scale), scale.range)


def annotator_instructions(project: Project, judge: Judge) -> str:
    """Returns the judge's `instructions`, or else its own prompt if it has no rubric to show."""
    if text := project.entry(judge.name).instructions.strip():
        return _blinded(text, judge)
    if not isinstance(judge.method, ChatMethod) or any(criterion.rubric for criterion in judge.criteria.values()):
        return ""
    blanks = {column: f"[{column}]" for column in judge.shown}
    if judge.compare:
        blanks |= {column: f"[{side}]" for column, side in zip(judge.compare, _SIDES, strict=True)}
    prompt = next(iter(judge.method.prompts.values()))
    return "\n\n".join(template.fill(blanks).strip() for template in prompt.templates)


def _blinded(text: str, judge: Judge) -> str:
    """Calls the pair A and B, whichever is shown first, where a rubric says `reply_1` and `reply_2`."""
    if not judge.compare:
        return text.strip()
    for column, side in zip(judge.compare, _SIDES, strict=True):
        name = re.escape(column)
        # A column named by a plain word, such as `first`, is left alone where it may be prose.
        pattern = rf"[<`]{name}[>`]" if column.isalpha() else rf"[<`]?\b{name}\b[>`]?"
        text = re.sub(pattern, side, text, flags=re.IGNORECASE)
    return text.strip()


def _steps(scale: Scale) -> tuple[str, ...]:
    """Returns each whole number of a short range, such as 1 to 5. Other ranges get `fail`, `pass` and a field."""
    if not scale.range:
        return ()
    low, high = scale.range
    whole = low == int(low) and high == int(high) and 2 <= high - low <= _MOST_STEPS
    return tuple(map(str, range(int(low), int(high) + 1))) if whole else ()


def _score_hint(scale: Scale) -> str:
    if not scale.range:
        return ""
    passes = f"at {scale.pass_at:g}" if scale.pass_at is not None else f"below {scale.pass_below:g}"
    return f"Type a score from {scale.range[0]:g} to {scale.range[1]:g}. It passes {passes}."


def _range_shortcuts(values: tuple[str, ...]) -> list[str]:
    """Returns each level's key on a range. A digit there starts a score, so only `fail` and `pass` have one."""
    return [value[0] if value.isalpha() else "" for value in values]


def _shortcuts(values: tuple[str, ...]) -> list[str]:
    """Returns each level's key.

    A level that is a digit is its own key. Beside those, no other digit could stand for a level but 0, for 10.
    """
    digits = {value for value in values if len(value) == 1 and value in string.digits}
    spare_digits = "0" if digits else "1234567890"
    spare = (key for key in [*spare_digits, *_LETTERS] if key not in digits)
    return [value if value in digits else next(spare) for value in values]
