"""The pull request comment. Its first screen is the verdict, the table and the next step; the evidence follows.

It is HTML, because Markdown can neither mark a quote in its context nor give a paragraph a direction. It is one line,
because GitHub reads no Markdown in a block of HTML until a blank line ends it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from tabulate import tabulate

from gate.calibration.report import JudgeReport, Report
from gate.render import steps, summary, tables
from gate.render.cells import Part, text_direction
from gate.render.check_table import Cell, table_rows
from gate.render.escape import as_block, as_code, as_html_code, for_html, for_html_block, for_markdown
from gate.render.samples import Point, Reading, Sample, sample, sections
from gate.text import quoted, shorten

ICONS = {"pass": "✅", "warn": "⚠️", "fail": "❌", "skip": "➖", "error": "🚧", "info": "ℹ️"}  # noqa: RUF001
_MOST_COLUMNS = 4
_MOST_MESSAGE = 700
_MOST_BLOCK = 4000
_LINE_START = re.compile(r"(?<=\n)(?!\n)")
_SPACE_BY_A_DIGIT = re.compile(r"(?<=[\d%]) | (?=[-+]?\d)")


def line(message: str) -> str:
    return for_markdown(shorten(message, _MOST_MESSAGE))


def code_block(text: str) -> str:
    return as_block(shorten(text.strip("\n"), _MOST_BLOCK))


def with_rest(message: str, config: str = "") -> str:
    """A message's first line as text. Any others, such as a traceback, are code, as are the lines to paste."""
    first, _, rest = message.strip().partition("\n")
    return "\n\n".join([line(first), *map(code_block, filter(None, [rest, config]))])


def bullets(items: Sequence[str]) -> str:
    """Every line of an item is indented, even one of no-break spaces, or it would end the code block that it is in."""
    return "\n".join("- " + _LINE_START.sub("  ", item) for item in items)


def fold(title: str, blocks: Sequence[str], *, shown: bool = False) -> str:
    """Nothing can be escaped inside `<summary>`, so the title must hold nobody else's text."""
    return "\n\n".join([f"<details{' open' * shown}><summary>{title}</summary>", *blocks, "</details>"])


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True, stralign=None)


def figure(text: str) -> str:
    """Text whose numbers a narrow column cannot part from their signs and intervals."""
    return _SPACE_BY_A_DIGIT.sub("\xa0", for_markdown(text))


def check_tables(name: str, judge: JudgeReport) -> Iterator[str]:
    criteria, rows = list(judge.criteria), list(table_rows(judge))
    for start in range(0, len(criteria), _MOST_COLUMNS):
        columns = criteria[start : start + _MOST_COLUMNS]
        yield table(
            [f"Judge {as_code(name)}", *(["Result"] if criteria == [name] else map(as_code, columns)), "Limit"],
            [
                [
                    row.title,
                    *(_cell(row.cells.get(each), narrow=len(columns) > 2) for each in columns),
                    figure(row.limit),
                ]
                for row in rows
                if row.cells.keys() & columns
            ],
        )


def _cell(cell: Cell | None, *, narrow: bool) -> str:
    if cell is None:
        return ICONS["skip"]
    text = "\xa0".join(filter(None, [cell.result and ICONS[cell.result], figure(cell.figure)]))
    if not cell.note:
        return text
    return f"{text}<br><sub>{figure(cell.note)}</sub>" if narrow else f"{text} {figure(cell.note)}"


_MARKS = {True: "✅", False: "❌", None: "➖"}  # noqa: RUF001


def sample_html(sample: Sample) -> str:
    place = ", ".join(f"{for_html(name)} {as_html_code(value)}" for name, value in sample.place)
    lines = [f"<b>Labelled {as_html_code(sample.label)}, judged {as_html_code(sample.verdict)}</b> · {place}"]
    lines += [line for reading in sample.readings for line in _reading(reading)]
    context = f"<blockquote>{_parts(sample.context)}</blockquote>" if sample.context else "<p></p>"
    return "".join(f"<div>{line}</div>" for line in lines) + context


def _reading(reading: Reading) -> Iterator[str]:
    if reading.title:
        yield f"<i>{reading.title}:</i> <b>{for_html(reading.choice)}.</b> {_inline(reading.reasoning)}"
    yield from map(_point, reading.points)
    if reading.reasoning and not reading.title:
        yield f"<i>Reasoning:</i> {_inline(reading.reasoning)}"
    if reading.note:
        yield f"<i>Note:</i> {_inline(reading.note)}"
    if reading.traceback:
        yield f"<pre>{for_html_block(reading.traceback)}</pre>"


def _point(point: Point) -> str:
    quote = f" “{_inline(point.quote)}”" if point.quote else ""
    claim = f" <i>({_inline(point.claim)})</i>" if point.claim else ""
    return f"{_MARKS[point.found]} <b>{point.status}{':' * bool(quote)}</b>{quote}{claim}"


def _inline(text: str) -> str:
    return f'<span dir="rtl">{for_html(text)}</span>' if text_direction(text) == "rtl" else for_html(text)


def _parts(parts: Sequence[Part]) -> str:
    return "".join(map(_part, parts))


def _part(part: Part) -> str:
    if part.kind is None:
        return f"<div><i>… {part.text} left out</i></div>"
    if part.kind == "paragraph":
        return f'<div dir="{part.direction}">{_marked(part)}</div>'
    if part.kind in ("code", "table"):
        return f"<pre>{_marked(part)}</pre>"
    name = f"<b>{for_html(part.name)}{'.' if part.kind == 'item' else ':'}</b> "
    children = part.children
    if not children:
        return f"<div>{name}<i>empty</i></div>"
    if children[0].kind == "paragraph" and children[0].direction == "ltr":
        return f'<div dir="ltr">{name}{_marked(children[0])}</div>{_parts(children[1:])}'
    if not any(child.name for child in children):
        return f"<div>{name}</div>{_parts(children)}"
    return f"<div>{name}</div>{_list(children)}"


def _list(parts: Sequence[Part]) -> str:
    """Items keep their own numbers, whichever are left out."""
    if any(part.kind == "item" for part in parts) and all(part.kind in ("item", None) for part in parts):
        items = (
            f'<li value="{part.name}">{_parts(part.children)}</li>' if part.kind else _part(part) for part in parts
        )
        return f"<ol>{''.join(items)}</ol>"
    return "<ul>" + "".join(f"<li>{_part(part)}</li>" for part in parts) + "</ul>"


def _marked(part: Part) -> str:
    escape = for_html if part.kind == "paragraph" else for_html_block
    return "".join(f"<ins><b>{escape(text)}</b></ins>" if quoted else escape(text) for text, quoted in part.pieces())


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
