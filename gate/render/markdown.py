"""The pull request comment. Its first screen is the verdict, the table and the next step; the evidence follows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from tabulate import tabulate

from gate.calibration.numbers import format_number
from gate.calibration.report import Report
from gate.render.cells import Part, text_direction
from gate.render.escape import as_block, as_code, as_html_code, for_html, for_html_block, for_markdown
from gate.render.outline import KAPPA_MEANING, JudgeOutline, Outline, Step, outline_of
from gate.render.samples import Point, Reading, Sample, Section, release_sections, sections
from gate.render.tables import Cell
from gate.runs.reruns import Measurement, counted_in, short_digest
from gate.text import quoted, shorten

_ICONS = {"pass": "✅", "warn": "⚠️", "fail": "❌", "skip": "➖", "error": "🚧"}  # noqa: RUF001
_FOUND_ICONS = {True: _ICONS["pass"], False: _ICONS["fail"], None: _ICONS["skip"]}
_MOST_COLUMNS = 4
_MOST_STEPS = 8
_MOST_OPEN_FINDINGS = 4
_MOST_OPEN_SAMPLES = 2
_MOST_MEASUREMENTS = 30
_LONGEST_MESSAGE = 700
_LONGEST_BLOCK = 4000
_LINE_START = re.compile(r"(?<=\n)(?!\n)")
_SPACE_BY_A_DIGIT = re.compile(r"(?<=[\d%]) | (?=[-+]?\d)")


def render_markdown(report: Report, *, samples: int, most_characters: int = 65_000) -> str:
    """Returns the comment. If too long, it loses its samples, then its folds, then all but a row for each judge."""
    outline = outline_of(report)
    first_screen = _joined(_first_screen(outline), most_characters)
    if first_screen is None:
        return _row_for_each_judge(outline, most_characters)
    top = [first_screen.rstrip()]
    for count in dict.fromkeys([samples, samples // 2, min(samples // 2, 5), min(samples, 1), 0]):
        footer = _footer(outline, shortened=count != samples)
        if text := _joined(chain(top, _folds(outline, count), [footer]), most_characters):
            return text
    without_folds = _joined([*top, _footer(outline, shortened=True)], most_characters)
    return without_folds or _row_for_each_judge(outline, most_characters)


def measurements_table(report: Report, measurements: Sequence[Measurement]) -> str:
    """Returns a fold that lists the runs of each criterion that a pull request measured more than once, or nothing."""
    rows: list[str] = []
    for name, judge in report.judges.items():
        for criterion in judge.criteria:
            rows += _measurement_rows(name, criterion, measurements)
    if not rows:
        return ""
    title = f"Measurements on this pull request: {len(rows):,}"
    if len(rows) > _MOST_MEASUREMENTS:
        title += f", of which the last {_MOST_MEASUREMENTS} are listed"
    lines = ["| Push | Judge | κ | Replies | Counted |", "|---|---|---|---|---|", *rows[-_MOST_MEASUREMENTS:]]
    return "\n" + _fold(title, ["\n".join(lines)], shown=True) + "\n"


def _joined(blocks: Iterable[str], most_characters: int) -> str | None:
    """Joins whole blocks. Returns None as soon as they are too long, so that the rest are not made."""
    kept = []
    size = 0
    for block in blocks:
        kept.append(block)
        # GitHub may count a character outside the Basic Multilingual Plane as two.
        size += len(block.encode("utf-16-le")) // 2 + 2
        if size > most_characters:
            return None
    return "\n\n".join(kept) + "\n"


# The parts of the comment, from the top


def _heading(outline: Outline) -> str:
    return f"### {_ICONS[outline.tone]} {outline.title}\n\n{_line(outline.reason)}"


def _first_screen(outline: Outline) -> Iterator[str]:
    yield _heading(outline)
    if outline.rest_of_error:
        yield _code_block(outline.rest_of_error)
    if outline.meaning:
        yield _line(outline.meaning)
    for table in outline.release:
        title, *headers = map(for_markdown, table.headers)
        yield _table(
            [f"{_ICONS[table.threshold.result]} {title}", *headers], [list(map(_figure, row)) for row in table.rows]
        )
    if outline.assumption:
        yield f"<sub>{outline.assumption}</sub>"
    measured = [judge for judge in _failures_first(outline) if judge.rows and not _is_background(judge, outline)]
    for judge in measured:
        yield from _check_tables(judge)
        if judge.partial:
            yield judge.partial
    if any(cell.result == "warn" for judge in measured for row in judge.rows for cell in row.cells.values()):
        yield f"<sub>{KAPPA_MEANING} {_ICONS['warn']} does not block.</sub>"
    elif measured:
        yield f"<sub>{KAPPA_MEANING}</sub>"
    yield from _next_steps(outline)


def _is_background(judge: JudgeOutline, outline: Outline) -> bool:
    """Tells whether the comment is about a product, and this judge has nothing that needs the reader's attention."""
    return bool(outline.release) and not judge.urgent


def _check_tables(judge: JudgeOutline) -> Iterator[str]:
    criteria = list(judge.criteria)
    for start in range(0, len(criteria), _MOST_COLUMNS):
        columns = criteria[start : start + _MOST_COLUMNS]
        headers = ["Result"] if criteria == [judge.name] else [as_code(each) for each in columns]
        rows = []
        for row in judge.rows:
            if row.cells.keys() & columns:
                cells = [_cell(row.cells.get(each), narrow=len(columns) > 2) for each in columns]
                rows.append([row.title, *cells, _figure(row.limit)])
        yield _table([f"Judge {as_code(judge.name)}", *headers, "Limit"], rows)


def _cell(cell: Cell | None, *, narrow: bool) -> str:
    if cell is None:
        return _ICONS["skip"]
    icon = _ICONS[cell.result] if cell.result else ""
    text = "\xa0".join(filter(None, [icon, _figure(cell.figure)]))
    if not cell.note:
        return text
    return f"{text}<br><sub>{_figure(cell.note)}</sub>" if narrow else f"{text} {_figure(cell.note)}"


def _next_steps(outline: Outline) -> Iterator[str]:
    if not outline.steps:
        return
    first, *rest = outline.steps
    opening = f"{_ICONS['warn']} **Warning:**" if first.result == "warn" else "**Next:**"
    yield f"{opening} {_step(first)}"
    items = [f"{_ICONS[step.result]} {_step(step)}" for step in rest]
    if items:
        yield "**Also:**"
        yield _bullets(items[:_MOST_STEPS])
    if folded := items[_MOST_STEPS:]:
        yield _fold(f"{len(folded):,} more", [_bullets(folded)])


def _folds(outline: Outline, samples: int) -> Iterator[str]:
    """Yields the evidence. The most telling samples of the whole comment are in view, and the others are folded."""
    room = _MOST_OPEN_SAMPLES

    def quote(section: Section) -> str:
        nonlocal room
        in_view = min(room, len(section.samples)) if section.is_telling else 0
        room -= in_view
        return _quoted(section, in_view)

    for table in outline.release:
        quotes = list(map(quote, release_sections(table.threshold, samples)))
        if quotes and len(outline.release) > 1:
            yield for_markdown(table.title)
        yield from quotes
    for judge in _failures_first(outline):
        if not judge.criteria:
            continue
        if _is_background(judge, outline):
            yield _fold("The judge's calibration", [*_check_tables(judge), f"<sub>{KAPPA_MEANING}</sub>"])
            continue
        if len(outline.judges) > 1:
            yield f"**Judge** {as_code(judge.name)}"
        yield from map(quote, sections(judge.detail, samples, judge.urgent))
        if judge.remedies:
            yield _fold("What else would help", [_bullets(map(_step, judge.remedies))])
        if judge.findings:
            shown = len(judge.findings) <= _MOST_OPEN_FINDINGS and not judge.urgent
            yield _fold("What the figures say", [_bullets(map(_line, judge.findings))], shown=shown)
        if judge.setup_warnings:
            yield _fold("Warnings about the set-up", [_bullets(map(_line, judge.setup_warnings))])
        yield _fold("Confusion matrices and slices", _figures(judge))


def _quoted(section: Section, in_view: int) -> str:
    """Returns a section's fold. It is open if any of its samples are `in_view`, and the rest are a fold inside it."""
    if not in_view:
        return _fold(section.title, [_samples(section.samples)])
    blocks = [_samples(section.samples[:in_view])]
    if rest := section.samples[in_view:]:
        blocks.append(_fold(f"{len(rest):,} more of these", [_samples(rest)]))
    return _fold(section.title, blocks, shown=True)


def _figures(judge: JudgeOutline) -> Iterator[str]:
    for name, criterion in judge.criteria.items():
        yield for_markdown(f"{quoted(name)}: {criterion.agreement}")
        for grid in criterion.grids:
            yield _table(list(map(for_markdown, grid.headers)), [list(map(for_markdown, row)) for row in grid.rows])


def _footer(outline: Outline, *, shortened: bool) -> str:
    lines = [_line(note) for note in outline.notes]
    if shortened:
        lines.append("Some details were left out to fit a comment. The HTML report has them all.")
    lines += [for_markdown(f"{quoted(judge.name)}: {judge.spending} {judge.provenance}") for judge in outline.judges]
    lines.append(f"Kappa Gate, on commit {as_code(outline.commit)}." if outline.commit else "Kappa Gate.")
    return "<br>".join(f"<sub>{each}</sub>" for each in lines)


def _row_for_each_judge(outline: Outline, most_characters: int) -> str:
    """Returns the shortest comment: one row for each judge, for as many as fit."""
    ending = "There are too many checks for a comment. The JSON and HTML reports have them all."
    rows = []
    for judge in _failures_first(outline):
        failure = ""
        if judge.failures:
            failure = f"{quoted(judge.failures[0].criterion)}: {shorten(judge.failures[0].message, 200)}"
        rows.append([as_code(judge.name), _ICONS[judge.verdict], for_markdown(failure)])
    for count in range(len(rows), 0, -1):
        blocks = [_heading(outline), _table(["Judge", "Result", "First failure"], rows[:count]), ending]
        if text := _joined(blocks, most_characters):
            return text
    return f"{_heading(outline)}\n\n{ending}\n"


def _failures_first(outline: Outline) -> list[JudgeOutline]:
    return sorted(outline.judges, key=lambda judge: judge.verdict == "pass")


def _measurement_rows(judge: str, criterion: str, measurements: Sequence[Measurement]) -> Iterator[str]:
    own = [each for each in measurements if each.name == short_digest(judge, criterion)]
    if len(own) < 2:
        return
    series = own[-1].series
    counted = counted_in(series, measurements)
    for each in measurements:
        if each in counted:
            counts = "yes"
        elif each.series == series:
            counts = "no: a repeat"
        elif each in own:
            counts = "no: the judge or its labels have changed"
        else:
            continue
        names = f"{as_code(judge)}, {as_code(criterion)}"
        replies = "new" if each.is_fresh else "stored"
        yield f"| {as_code(each.commit)} | {names} | {format_number(each.kappa)} | {replies} | {counts} |"


# Markdown's elements


def _line(message: str) -> str:
    return for_markdown(shorten(message, _LONGEST_MESSAGE))


def _code_block(text: str) -> str:
    return as_block(shorten(text.strip("\n"), _LONGEST_BLOCK))


def _step(step: Step) -> str:
    """Returns a step's first line as text. Any others, such as a traceback, are code, as are the lines to paste."""
    first, _, rest = step.text.strip().partition("\n")
    return "\n\n".join([_line(first), *(_code_block(text) for text in (rest, step.config) if text)])


def _bullets(items: Iterable[str]) -> str:
    # Every line of an item is indented, even one of no-break spaces, or it would end the code block that it is in.
    return "\n".join("- " + _LINE_START.sub("  ", item) for item in items)


def _fold(title: str, blocks: Iterable[str], *, shown: bool = False) -> str:
    """Returns a `<details>` element. Nothing can be escaped in its title, which must hold nobody else's text."""
    opening = "<details open>" if shown else "<details>"
    return "\n\n".join([f"{opening}<summary>{title}</summary>", *blocks, "</details>"])


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True, stralign=None)


def _figure(text: str) -> str:
    """Escapes text so that a narrow column cannot part its numbers from their signs and intervals."""
    return _SPACE_BY_A_DIGIT.sub("\xa0", for_markdown(text))


# A quoted case. It is HTML, because Markdown can neither mark a quote in its context nor give a paragraph a direction.
# It is one line, because GitHub reads no Markdown in a block of HTML until a blank line ends it.


def _samples(samples: Sequence[Sample]) -> str:
    return "<p></p>" + "".join(map(_sample, samples))


def _sample(sample: Sample) -> str:
    place = ", ".join(f"{for_html(name)} {as_html_code(value)}" for name, value in sample.place)
    first, second = sample.words
    lines = [f"<b>{first} {as_html_code(sample.label)}, {second} {as_html_code(sample.verdict)}</b> · {place}"]
    lines += [line for reading in sample.readings for line in _reading(reading)]
    if sample.ruling:
        lines.append(f"<sub>Wrong label? Run {as_html_code(sample.ruling)}</sub>")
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
    status = f"{point.status}:" if point.quote else point.status
    quote = f" “{_inline(point.quote)}”" if point.quote else ""
    claim = f" <i>({_inline(point.claim)})</i>" if point.claim else ""
    return f"{_FOUND_ICONS[point.found]} <b>{status}</b>{quote}{claim}"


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
    """Returns the parts as a list. Items keep their own numbers, whichever are left out."""
    if any(part.kind == "item" for part in parts) and all(part.kind in ("item", None) for part in parts):
        items = (
            f'<li value="{part.name}">{_parts(part.children)}</li>' if part.kind else _part(part) for part in parts
        )
        return f"<ol>{''.join(items)}</ol>"
    return "<ul>" + "".join(f"<li>{_part(part)}</li>" for part in parts) + "</ul>"


def _marked(part: Part) -> str:
    escape = for_html if part.kind == "paragraph" else for_html_block
    return "".join(
        f"<ins><b>{escape(text)}</b></ins>" if is_quote else escape(text) for text, is_quote in part.pieces()
    )
