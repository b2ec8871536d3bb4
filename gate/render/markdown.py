"""The pull request comment. Its first screen is the verdict, the table and the next step; the evidence follows."""

from collections.abc import Iterable, Iterator
from itertools import chain

from gate.calibration.report import JudgeReport, Report
from gate.render import steps, summary, tables
from gate.render.escape import as_code, for_markdown
from gate.render.markdown_blocks import ICONS, bullets, check_tables, code_block, figure, fold, line, table, with_rest
from gate.render.sample_choice import sections
from gate.render.sample_html import sample_html
from gate.render.samples import sample
from gate.text import quoted, shorten

_MOST_STEPS = 8
_MOST_OPEN_FINDINGS = 4


def render_markdown(report: Report, *, samples: int, most_characters: int = 65_000) -> str:
    """Too long a comment loses its samples, then its folded metrics, then the rows that pass. Blocks stay whole."""
    if first := _joined(_first_screen(report), most_characters):
        for count in dict.fromkeys([samples, samples // 2, min(samples // 2, 5), min(samples, 1), 0, None]):
            folds = () if count is None else _folds(report, count)
            blocks = chain([first.rstrip()], folds, _footer(report, shortened=count != samples))
            if text := _joined(blocks, most_characters):
                return text
    return _row_for_each_judge(report, most_characters)


def _joined(blocks: Iterable[str], most_characters: int) -> str | None:
    """None as soon as the blocks are too long, so that the rest are not made."""
    kept, size = [], 0
    for block in blocks:
        kept.append(block)
        # GitHub may count a character outside the Basic Multilingual Plane as two.
        size += len(block.encode("utf-16-le")) // 2 + 2
        if size > most_characters:
            return None
    return "\n\n".join(kept) + "\n"


def _heading(report: Report) -> str:
    icon = ICONS["warn" if summary.passed_by_ratchet(report) else report.verdict]
    return f"### {icon} {line(summary.headline(report))}"


def _first_screen(report: Report) -> Iterator[str]:
    yield _heading(report)
    if rest := summary.rest_of_error(report):
        yield code_block(rest)
    if unmeasured := summary.unmeasured(report):
        yield line(unmeasured)
    if report.release:
        rows = [[ICONS[each.result], *map(figure, tables.release_row(each))] for each in report.release]
        yield table(["", *tables.RELEASE_HEADERS], rows)
        yield f"<sub>{tables.RELEASE_ASSUMPTION}</sub>"
    measured = {name: judge for name, judge in report.judges.items() if judge.checks}
    for name, judge in measured.items():
        yield from check_tables(name, judge)
        if judge.partial:
            yield summary.PARTIAL
    if measured:
        yield f"<sub>{summary.KAPPA_MEANING} {ICONS['warn']} does not block.</sub>"
    yield from _next_steps(report)


def _next_steps(report: Report) -> Iterator[str]:
    if not (found := steps.next_steps(report)):
        blocked = "the release" if report.release else "a merge"
        yield f"**Next:** nothing. This check does not stand in the way of {blocked}."
        return
    first, *rest = found
    opening = f"{ICONS['warn']} **Warning:**" if first.result == "warn" else "**Next:**"
    yield f"{opening} {with_rest(first.text, first.config)}"
    items = [f"{ICONS[step.result]} {with_rest(step.text, step.config)}" for step in rest]
    if items:
        yield "**Also:**"
        yield bullets(items[:_MOST_STEPS])
    if items[_MOST_STEPS:]:
        yield fold(f"{len(items) - _MOST_STEPS:,} more", [bullets(items[_MOST_STEPS:])])


def _folds(report: Report, samples: int) -> Iterator[str]:
    for name, judge in sorted(report.judges.items(), key=lambda item: item[1].verdict == "pass"):
        if not judge.criteria:
            continue
        if len(report.judges) > 1:
            yield f"**Judge** {as_code(name)}"
        if helps := [with_rest(*remedy) for remedy in steps.other_remedies(name, judge)]:
            yield fold("What else would help", [bullets(helps)])
        if findings := steps.findings(judge):
            shown = len(findings) <= _MOST_OPEN_FINDINGS and judge.verdict != "fail"
            yield fold("What the figures say", [bullets(list(map(line, findings)))], shown=shown)
        yield from _samples(judge, samples)
        if warnings := steps.setup_warnings(judge):
            yield fold("Warnings about the set-up", [bullets(list(map(line, warnings)))])
        yield fold("Confusion matrices and slices", list(_metric_blocks(judge)))


def _samples(judge: JudgeReport, most: int) -> Iterator[str]:
    """The first few faults are in view where the judge fails, or the change has made it worse."""
    if not (detail := judge.detail):
        return
    is_urgent = judge.verdict == "fail" or any(
        each.base and each.base.is_clearly_worse for each in judge.criteria.values()
    )
    in_view = 0
    for section in sections(detail, most):
        cases = "".join(sample_html(sample(detail, *case)) for case in section.cases)
        yield fold(section.title, [f"<p></p>{cases}"], shown=is_urgent and in_view < most and section.has_faults)
        in_view += len(section.cases)


def _metric_blocks(judge: JudgeReport) -> Iterator[str]:
    for name, metrics in judge.criteria.items():
        yield for_markdown(f"{quoted(name)}: {tables.beside_kappa(metrics)}")
        for grid in tables.metric_grids(metrics):
            yield table(list(map(for_markdown, grid.headers)), [list(map(for_markdown, row)) for row in grid.rows])


def _footer(report: Report, *, shortened: bool) -> Iterator[str]:
    lines = [line(notice.message) for notice in report.notices if notice.result == "info"]
    if shortened:
        lines.append("Some details were left out to fit a comment. The HTML report has them all.")
    for name, judge in report.judges.items():
        provenance = f" Provenance: {judge.provenance}" if judge.provenance else ""
        lines.append(for_markdown(f"{quoted(name)}: {summary.spending(judge)}{provenance}"))
    lines.append("Kappa Gate" + (f", on commit {as_code(report.commit[:12])}." if report.commit else "."))
    yield "<br>\n".join(f"<sub>{each}</sub>" for each in lines)


def _row_for_each_judge(report: Report, most_characters: int) -> str:
    """One row for each judge, failures first, for as many as fit."""
    ending = "There are too many checks for a comment. The JSON and HTML reports have them all."
    rows = [
        [as_code(name), ICONS[judge.verdict], for_markdown(next(iter(failed), ""))]
        for name, judge in sorted(report.judges.items(), key=lambda item: item[1].verdict == "pass")
        for failed in [
            [f"{quoted(c.criterion)}: {shorten(c.message, 200)}" for c in judge.checks if c.result == "fail"]
        ]
    ]
    for count in range(len(rows), 0, -1):
        blocks = [_heading(report), table(["Judge", "Result", "First failure"], rows[:count]), ending]
        if text := _joined(blocks, most_characters):
            return text
    return f"{_heading(report)}\n\n{ending}\n"
