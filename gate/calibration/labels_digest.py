"""A digest that tells whether two reports measured a judge on the same labelled cases."""

import hashlib
import json

from gate.cases.setup import CalibrationSetup
from gate.config.scale import normalise_level


def labels_digest(setup: CalibrationSetup) -> str:
    """It covers each criterion's cases and labels, and not their order or the format of their file."""
    digest = hashlib.sha256()
    for name, labels in sorted(setup.labels.items()):
        levels = list(map(normalise_level, setup.judge.criteria[name].scale.levels))
        # Without `show`, a case's key may be made from its row number, so only a written id identifies it.
        rows = [
            f"{each.case.key if setup.judge.shown else each.case.row.get('id', '').strip()} {levels[each.label.level]}"
            + ("" if each.label.number is None else f" {float(each.label.number)}")
            for each in labels.cases
        ]
        digest.update(json.dumps([name, sorted(rows)]).encode())
    return digest.hexdigest()
