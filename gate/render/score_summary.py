"""The lines with which `score` ends: how the outputs scored, with kappa beside it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.render.numbers import format_number, format_share
from gate.render.score import Score
from gate.text import counted, quoted


def score_summary(judge: Judge, scores: Sequence[Score]) -> Iterator[str]:
    reasons = Counter(score.reason for score in scores if score.reason)
    yield from (f"Unmeasured, {count:,} of {len(scores):,}: {reason}." for reason, count in reasons.items())
    yield f"{quoted(judge.name)} scored {counted(len(scores) // len(judge.criteria), 'output')}:"
    for name, criterion in judge.criteria.items():
        own = [score for score in scores if score.criterion == name]
        yield f"  {quoted(name)}: {_shares(criterion, own)} ({_kappa(own)})"


def _shares(criterion: Criterion, scores: Sequence[Score]) -> str:
    counts = Counter(score.level for score in scores)
    levels = criterion.scale.levels[:: -1 if criterion.scale.ranked else 1]
    names: dict[str | None, str] = {**{level: quoted(level) for level in levels}, None: "unreadable"}
    return ", ".join(f"{format_share(counts[key] / len(scores))} {name}" for key, name in names.items() if counts[key])


def _kappa(scores: Sequence[Score]) -> str:
    measured = [score for score in scores if score.measured]
    if not measured:
        return "unmeasured"
    first, others = measured[0], len(scores) - len(measured)
    text = f"{'quadratic ' * (first.weighting == 'quadratic')}κ {format_number(first.kappa)} "
    return text + f"on {counted(first.cases or 0, 'labelled case')}" + f"; {others:,} unmeasured" * bool(others)
