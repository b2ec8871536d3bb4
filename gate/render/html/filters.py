"""The filters of the case list: the tags that a row can have, and the filters that show the cases behind a check."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gate.calibration.report import Check, Metrics
from gate.calibration.results import CaseResult
from gate.config.criterion import Criterion
from gate.render.check_table import TITLES
from gate.text import normalise_text, shorten

# For each tag, the name of its filter and the word on a row that has it.
TAGS = {
    "disagrees": ("Disagreements", "disagrees"),
    "broken": ("Broken", "broken"),
    "fixed": ("Fixed", "fixed"),
    "flipped": ("Flips", "flip"),
    "unreadable": ("Unreadable", "unreadable"),
    "misquoted": ("Quote not found", "quote not found"),
    "no_evidence": ("No evidence", "no evidence"),
    "disputed": ("Annotators disagree", "annotators disagree"),
} | {name: (title, title.lower()) for name, title in TITLES.items() if name.startswith("probe_")}

_TAGS_BY_CHECK = {
    "kappa": ["disagrees"],
    "recall": ["disagrees"],
    "slice_kappa": ["disagrees"],
    "kappa_drop": ["broken"],
    "order_bias": ["flipped"],
    "quotes": ["misquoted", "no_evidence"],
}


def tags_of(result: CaseResult, criterion: Criterion, probes: Iterable[str]) -> list[str]:
    """`probes` are those that the judge fell for. As in the `quotes` check, only a readable verdict needs evidence."""
    verdict = result.verdict
    needs_evidence = criterion.reading.evidence and verdict.mark is not None
    applies = {
        "disagrees": not result.agrees,
        "broken": result.broken,
        "fixed": result.fixed,
        "flipped": verdict.flipped,
        "unreadable": verdict.mark is None,
        "misquoted": needs_evidence and any(point.found is False for point in verdict.evidence),
        "no_evidence": needs_evidence and not all(reply.evidence for reply in verdict.replies),
        "disputed": len({vote.level for vote in result.votes.values()}) > 1,
    }
    return [*(tag for tag in applies if applies[tag]), *(f"probe_{probe}" for probe in probes)]


def check_filters(check: Check) -> list[dict[str, str]]:
    """One set of filters for each way in which a case counts against the check. A check of the set-up has none."""
    if check.result not in ("fail", "warn"):
        return []
    filters = {"criterion": f"={check.criterion}"}
    if check.name == "recall" and "level" in check.details:
        filters["label"] = f"={check.details['level']}"
    if check.name == "slice_kappa":
        if "slice" not in check.details:
            return []
        filters |= slice_filter(str(check.details["column"]), str(check.details["slice"]))
    return [filters | {"show": tag} for tag in _TAGS_BY_CHECK.get(check.name, [check.name]) if tag in TAGS]


def slice_filter(column: str, value: str) -> dict[str, str]:
    return {f"slice-{column}": f"={slice_key(value)}"}


def slice_key(value: str) -> str:
    """Values that differ only in letter case or spacing are one slice."""
    return normalise_text(shorten(value.strip(), 200))


def cases_outside_slices(metrics: Metrics) -> dict[str, tuple[int, int]]:
    """For each column with more values than a report holds, the number of slices held and of cases in no slice."""
    slices, cases = Counter[str](), Counter[str]()
    for each in metrics.slices:
        slices[each.column] += 1
        cases[each.column] += each.cases
    return {column: (slices[column], metrics.cases - held) for column, held in cases.items() if held < metrics.cases}


def listed_confusion(results: Sequence[CaseResult], levels: int) -> list[list[int]]:
    """The confusion matrix of the cases that the page lists. With a holdout, the report's is of the other cases."""
    counts = Counter((each.label.level, each.verdict.mark.level if each.verdict.mark else levels) for each in results)
    return [[counts[label, verdict] for verdict in range(levels + 1)] for label in range(levels)]
