"""One run's kappa for one criterion, as it is kept between the runs of a pull request."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from gate.cases.dataset import CalibrationSetup
from gate.config.scale import normalise_level


@dataclass(frozen=True)
class Measurement:
    """One run's result for one criterion. It holds digests and numbers only, and no name or case text.

    `series` is shared by the runs of one judge on one set of labels, and `name` by all versions of the criterion.
    `value` is what `min_kappa` applies to, which may be the interval's lower end. `drop` is the fall from `base`.
    """

    run: str
    commit: str
    name: str
    series: str
    verdicts: str
    is_fresh: bool
    kappa: float
    value: float
    base: str
    drop: float | None


def short_digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]


def counted_in(series: str, measurements: Iterable[Measurement]) -> list[Measurement]:
    """The series' measurements that add evidence. A run on stored replies does so only if its verdicts are new."""
    counted: list[Measurement] = []
    for each in (each for each in measurements if each.series == series):
        if each.is_fresh or all(each.verdicts != earlier.verdicts for earlier in counted):
            counted.append(each)
    return counted


def labels_digest(setup: CalibrationSetup) -> str:
    """It covers each criterion's cases and labels, and not their order or the format of their file."""
    digest = hashlib.sha256()
    for name, labels in sorted(setup.dataset.checked.items()):
        levels = list(map(normalise_level, setup.judge.criteria[name].scale.levels))
        # Without `show`, a case's key may be made from its row number, so only a written id identifies it.
        rows = [
            f"{each.case.key if setup.judge.shown else each.case.row.get('id', '').strip()} {levels[each.label.level]}"
            + ("" if each.label.number is None else f" {float(each.label.number)}")
            for each in labels.cases
        ]
        digest.update(json.dumps([name, sorted(rows)]).encode())
    return digest.hexdigest()
