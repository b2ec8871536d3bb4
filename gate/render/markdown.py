"""The pull request comment. Its first screen is the verdict, the table and the next step; the rest is folded."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from gate.calibration.report import Check, JudgeReport, Report
from gate.render import summary, tables
from gate.render.escape import as_block, as_code, for_markdown
from gate.render.samples import sections
from gate.text import quoted, shorten

_ICONS = {"pass": "✅", "warn": "⚠️", "fail": "❌", "skip": "➖", "error": "🚧", "info": "ℹ️"}  # noqa: RUF001
_MOST_STEPS = 8
_MOST_COLUMNS = 4
_MOST_OPEN_FINDINGS = 4
_MOST_MESSAGE = 700


def render_markdown(report: Report, *, samples: int, most_characters: int = 65_000) -> str:
    """Too long a comment loses its samples, then its folded metrics, then the rows that pass. Blocks stay whole."""
    for count in dict.fromkeys([samples, samples // 2, min(samples, 1), 0]):
        text = _join([*_first_screen(report), *_folds(report, count), *_footer(report, shortened=count < samples)])
        if _size(text) <= most_characters:
            return text
    text = _join([*_first_screen(report), *_footer(report, shortened=True)])
    return text if _size(text) <= most_characters else _barest(report, most_characters)


def _size(text: str) -> int:
    """GitHub may count a character outside the Basic Multilingual Plane as two."""
    return len(text.encode("utf-16-le")) // 2


def _join(blocks: Sequence[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _text(message: str) -> str:
    return for_markdown(shorten(message, _MOST_MESSAGE))


def _heading(report: Report) -> str:
    icon = _ICONS["warn" if summary.passed_by_ratchet(report) else report.verdict]
    return f"### {icon} {_text(summary.headline(report))}"


def _first_screen(report: Report) -> Iterator[str]:
    yield _heading(report)
    if report.release:
        rows = [
            [_ICONS[threshold.result], *map(for_markdown, tables.release_row(threshold))]
            for threshold in report.release
        ]
        yield _table(["", *tables.RELEASE_HEADERS], rows)
        yield f"<sub>{tables.RELEASE_ASSUMPTION}</sub>"
    measured = {name: judge for name, judge in report.judges.items() if judge.checks}
    for name, judge in measured.items():
        yield from _check_tables(name, judge)
        if judge.partial:
            yield "The figures are partial: the run stopped as soon as the judge could no longer pass."
    if measured:
        yield f"<sub>{summary.KAPPA_MEANING} {_ICONS['warn']} does not block.</sub>"
    yield from _next_steps(report)


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True, stralign=None)


def _check_tables(name: str, judge: JudgeReport) -> Iterator[str]:
    criteria = list(judge.criteria)
    for start in range(0, len(criteria), _MOST_COLUMNS):
        columns = criteria[start : start + _MOST_COLUMNS]
        rows = [
            [row.title, *(_cell(row.checks.get(column)) for column in columns), for_markdown(row.limit)]
            for row in summary.rows(judge)
        ]
        yield _table([f"Judge {as_code(name)}", *map(as_code, columns), "Limit"], rows)


def _cell(check: Check | None) -> str:
    return f"{_ICONS[check.result]} {for_markdown(check.value)}".strip() if check else _ICONS["skip"]


def _next_steps(report: Report) -> Iterator[str]:
    steps = [f"{_ICONS['error']} {_text(error)}" for error in list(summary.errors(report))[1:]]
    steps += [f"{_ICONS[result]} {_text(text)}" for result, text in summary.next_steps(report)]
    if report.verdict == "error":
        steps.insert(0, "This is neither a pass nor a fail. Fix the cause above and run the check again.")
    if not steps:
        yield "**Next:** nothing. This check does not stand in the way of " + (
            "the release." if report.release else "a merge."
        )
        return
    yield "**What to do next**"
    yield _bullets(steps[:_MOST_STEPS])
    if steps[_MOST_STEPS:]:
        yield _fold(f"{len(steps) - _MOST_STEPS:,} more", [_bullets(steps[_MOST_STEPS:])])


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _fold(title: str, blocks: Sequence[str], *, shown: bool = False) -> str:
    """Nothing can be escaped inside `<summary>`, so the title must hold nobody else's text."""
    return "\n\n".join([f"<details{' open' * shown}><summary>{title}</summary>", *blocks, "</details>"])


def _folds(report: Report, samples: int) -> Iterator[str]:
    for name, judge in report.judges.items():
        if not judge.criteria:
            continue
        if len(report.judges) > 1:
            yield f"**Judge** {as_code(name)}"
        if judge.findings:
            shown = len(judge.findings) <= _MOST_OPEN_FINDINGS
            yield _fold("What the figures say", [_bullets(list(map(_text, judge.findings)))], shown=shown)
        for section in sections(judge.detail, samples) if judge.detail else ():
            yield _fold(section.title, [as_block("\n\n".join(section.samples))])
        if warnings := summary.setup_warnings(judge):
            yield _fold("Warnings about the set-up", [_bullets(list(map(_text, warnings)))])
        yield _fold("Confusion matrices and slices", list(_metric_blocks(judge)))


def _metric_blocks(judge: JudgeReport) -> Iterator[str]:
    for name, metrics in judge.criteria.items():
        yield for_markdown(f"{quoted(name)}: {tables.beside_kappa(metrics)}")
        for grid in (tables.confusion_grid(metrics), tables.slice_grid(metrics)):
            if grid.rows:
                yield _table(list(map(for_markdown, grid.headers)), [list(map(for_markdown, row)) for row in grid.rows])


def _footer(report: Report, *, shortened: bool) -> Iterator[str]:
    lines = [_text(notice.message) for notice in report.notices if notice.result == "info"]
    if shortened:
        lines.append("Some details were left out to fit a comment. The HTML report has them all.")
    for name, judge in report.judges.items():
        provenance = f" Provenance: {judge.provenance}" if judge.provenance else ""
        lines.append(for_markdown(f"{quoted(name)}: {summary.spending(judge)}{provenance}"))
    lines.append("Kappa Gate" + (f", on commit {as_code(report.commit[:12])}." if report.commit else "."))
    yield "<br>\n".join(f"<sub>{line}</sub>" for line in lines)


def _barest(report: Report, most_characters: int) -> str:
    """One row for each judge, failures first, for as many as fit."""
    ending = "There are too many checks for a comment. The JSON and HTML reports have them all."
    rows = [
        [as_code(name), _ICONS[judge.verdict], for_markdown(next(iter(failed), ""))]
        for name, judge in sorted(report.judges.items(), key=lambda item: item[1].verdict == "pass")
        for failed in [
            [f"{quoted(c.criterion)}: {shorten(c.message, 200)}" for c in judge.checks if c.result == "fail"]
        ]
    ]
    while True:
        text = _join([_heading(report), _table(["Judge", "Result", "First failure"], rows), ending])
        if _size(text) <= most_characters or not rows:
            return text
        rows.pop()
