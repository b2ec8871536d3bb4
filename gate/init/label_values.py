"""Fits the user's labels to the drafted judge's levels."""

from gate.config.scale import Scale, as_number
from gate.config.writing import as_yaml
from gate.errors import InputError
from gate.init import levels
from gate.init.draft import Draft, Start
from gate.text import listed, quoted


def map_labels(draft: Draft, start: Start, criterion: str, labels: list[str], scale: Scale) -> None:
    values = levels.respelled(labels, scale)
    if values is None:
        raise InputError(
            f"--labels: cannot tell how {listed(levels.in_order(labels))} fit the levels {listed(scale.levels)}, so "
            f"nothing was written. If that is the right column, run `init` without --labels. Then in {start.config}, "
            f"set `cases: {as_yaml(start.from_config(start.cases or ''))}` and "
            f"`labels: {as_yaml({criterion: start.labels})}`, and change the levels or map your labels to them "
            "with `label_values`."
        )
    if values:
        draft.entry["label_values"] = values
        draft.notes.append(f"`label_values` reads your labels as {as_yaml(values)}. Check that none is reversed.")
    elif labels and len(scale.levels) == 2 and not scale.range and all(as_number(label) in (0, 1) for label in labels):
        worst, best = map(quoted, scale.levels)
        draft.notes.append(
            f"A label of 1 is read as {best} and 0 as {worst}. If 1 marks a failure, add "
            f"`label_values: {as_yaml({1: scale.levels[0], 0: scale.levels[1]})}` to the judge."
        )
