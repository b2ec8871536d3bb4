"""The samples that users store in a labels folder: cases drawn from outputs, and the weights that undo a draw."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import Field

from gate.cases.case import Drawn
from gate.cases.votes import Record, read_records
from gate.files.tree import Tree
from gate.tables import Row, record_cells
from gate.tables.table import cell_value, check_extent

# A draw says little about the outputs if the verdicts that have no labelled case cover more of them than this.
MOST_UNLABELLED_SHARE = 0.05


class _SampleRecord(Record):
    """Each line of a file in `samples/` is a drawn case. A row of the cases file with the same text replaces it."""

    draw: str  #: A digest that names the draw.
    verdict: str | None
    share: float = Field(gt=0, le=1)  #: In a draw by verdict, the share of the outputs that had this `verdict`.
    case: dict[str, Any]


class Sampled(NamedTuple):
    """A case that was drawn. Its row has a cell for each column or path that the config read of the output."""

    row: Row
    drawn: Drawn


def read_samples(tree: Tree, paths: Iterable[str]) -> list[Sampled]:
    samples = []
    for path in paths:
        for number, each in read_records(tree, path, _SampleRecord):
            row = Row(number, record_cells(each.case, f"{path}, line {number}"), path)
            samples.append(Sampled(row, Drawn(each.draw, each.verdict, each.share)))
            check_extent(path, len(samples), 0)
    return samples


def sample_line(cells: Mapping[str, str], drawn: Drawn) -> str:
    case = {column: cell_value(cell) for column, cell in cells.items()}
    return json.dumps({"format": 1, **drawn._asdict(), "case": case}, ensure_ascii=False) + "\n"


def draw_weights(labelled: Sequence[Drawn | None]) -> list[float]:
    """Returns each labelled case's weight: its verdict's share of the outputs ÷ its share of the draw's labels.

    A case that was not drawn by verdict weighs 1. Those of a draw that lacks the labels for a common verdict weigh 0.
    """
    draws: defaultdict[str, Counter[Drawn]] = defaultdict(Counter)
    for each in labelled:
        if each and each.verdict is not None:
            draws[each.draw][each] += 1
    weights: dict[Drawn | None, float] = {}
    for counts in draws.values():
        is_complete = sum(each.share for each in counts) >= 1 - MOST_UNLABELLED_SHARE
        for each, count in counts.items():
            weights[each] = each.share * counts.total() / count if is_complete else 0
    return [weights.get(each, 1) for each in labelled]
