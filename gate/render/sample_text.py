"""A quoted case in the terminal."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from gate.render.excerpt import Part
from gate.render.samples import Reading, Sample


def sample_text(sample: Sample) -> str:
    place = ", ".join(f"{name} {value}" for name, value in sample.place)
    lines = [*(line for reading in sample.readings for line in _reading(reading)), *_parts(sample.context)]
    return "\n".join([f"Labelled {sample.label}, judged {sample.verdict} ({place})", *map(_indented, lines)])


def _reading(reading: Reading) -> Iterator[str]:
    if reading.title:
        yield f"{reading.title}: {reading.choice}. {reading.reasoning}".rstrip()
    for point in reading.points:
        quote, claim = point.quote and f' "{point.quote}"', point.claim and f" ({point.claim})"
        yield f"[{point.status}]{quote}{claim}"
    if reading.reasoning and not reading.title:
        yield f"Reasoning: {reading.reasoning}"
    if reading.note:
        yield f"Note: {reading.note}"
    if reading.traceback:
        yield reading.traceback


def _parts(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        inside = "\n".join(_parts(part.children))
        if part.kind is None:
            yield f"… {part.text} left out"
        elif part.text:
            yield part.text
        else:
            name = part.name + ("." if part.kind == "item" else ":")
            yield f"{name}\n{_indented(inside)}" if "\n" in inside else f"{name} {inside}"


def _indented(text: str) -> str:
    return indent(text, "  ")
