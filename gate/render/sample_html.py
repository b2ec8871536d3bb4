"""A quoted case in the comment.

It is HTML, because Markdown can neither mark a quote in its context nor give a paragraph a direction. It is one line,
because GitHub reads no Markdown in a block of HTML until a blank line ends it.
"""

from collections.abc import Iterator, Sequence

from gate.render.content import text_direction
from gate.render.escape import as_html_code, for_html, for_html_block
from gate.render.excerpt import Part
from gate.render.samples import Point, Reading, Sample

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
