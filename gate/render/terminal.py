"""A report as plain text."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tabulate import tabulate

from gate.calibration.report import Check, JudgeReport, Report
from gate.render import summary, tables
from gate.render.escape import for_terminal
from gate.render.samples import sections
from gate.text import quoted

_MOST_SAMPLES = 3


def render_terminal(report: Report, *, samples: int) -> str:
    """The verdict comes last, where a terminal leaves it in view."""
    blocks = [block for name, judge in report.judges.items() for block in _judge_blocks(name, judge, samples)]
    if report.release:
        rows = [[threshold.result.upper(), *tables.release_row(threshold)] for threshold in report.release]
        blocks += [_table(["", *tables.RELEASE_HEADERS], rows), tables.RELEASE_ASSUMPTION]
    steps = [f"{notice.result.upper()}: {notice.message}" for notice in report.notices if notice.result == "info"]
    steps += [f"{result.upper()}: {text}" for result, text in summary.next_steps(report)]
    steps += [f"ERROR: {error}" for error in list(summary.errors(report))[1:]]
    blocks += [_lines(steps), _line(summary.headline(report))]
    return for_terminal("\n\n".join(filter(None, blocks))) + "\n"


def _judge_blocks(name: str, judge: JudgeReport, samples: int) -> Iterator[str]:
    provenance = [f"Provenance: {judge.provenance}"] if judge.provenance else []
    yield _lines([f"Judge {quoted(name)}. {summary.spending(judge)}", *provenance])
    if not judge.checks:
        return
    for section in islice(sections(judge.detail, min(samples, _MOST_SAMPLES)), 1) if judge.detail else ():
        yield f"{section.title}:\n" + "\n".join(section.samples)
    for criterion, metrics in judge.criteria.items():
        yield _line(f"{quoted(criterion)}: {tables.beside_kappa(metrics)}")
        grids = (tables.confusion_grid(metrics), tables.slice_grid(metrics))
        yield from (_table(grid.headers, grid.rows) for grid in grids if grid.rows)
    yield _lines([f"- {text}" for text in (*judge.findings, *summary.setup_warnings(judge))])
    rows = [
        [row.title, *(_cell(row.checks.get(criterion)) for criterion in judge.criteria), row.limit]
        for row in summary.rows(judge)
    ]
    yield _table([name, *judge.criteria, "Limit"], rows)
    if judge.partial:
        yield "The figures are partial: the run stopped as soon as the judge could no longer pass."


def _cell(check: Check | None) -> str:
    return f"{check.result.upper() if check.result == 'fail' else check.result} {check.value}" if check else ""


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def plain(cell: str) -> str:
        return for_terminal(_line(cell.replace("`", "")))

    return tabulate([list(map(plain, row)) for row in rows], list(map(plain, headers)), disable_numparse=True)


def _line(text: str) -> str:
    return " ".join(text.split())


def _lines(texts: Sequence[str]) -> str:
    return "\n".join(map(_line, texts))
