"""Prompts with placeholders. A placeholder is a column's name or a dotted path: nothing is evaluated."""

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass

from gate.errors import InputError
from gate.files import limits
from gate.text import normalise_column, quoted

_NAME = re.compile(r"\w[\w .-]*")
_DOUBLE = re.compile(r"\{\{([^{}]*)\}\}")
_STATEMENT = re.compile(r"\{%-?\s*(?:if|for|set|include|raw)\b|\{\{(?:[#/^]|[-~&>] ?| ?[$.])\w|\{\{\{ ?\w+ ?\}\}\}")
_SINGLE = re.compile(r"(?<!\{)\{(\w+|[^\W\d]\w*(?:\.-?\w+)+)\}(?!\})")


@dataclass(frozen=True)
class Template:
    """Fixed texts with a column between each two."""

    texts: tuple[str, ...]
    columns: tuple[str, ...] = ()

    def fill(self, row: Mapping[str, str]) -> str:
        parts = [self.texts[0]]
        for column, text in zip(self.columns, self.texts[1:], strict=True):
            parts += (row[column], text)
        return "".join(parts)


def parse_template(text: str, style: str, path: str) -> Template:
    template = _parse_single(text, path) if style == "single" else _parse_double(text, path)
    if len(template.columns) > limits.PLACEHOLDERS:
        raise InputError(f"{path}: this prompt is over the limit of {limits.PLACEHOLDERS} placeholders. Remove some.")
    return template


def double_placeholders(text: str) -> set[str]:
    return {normalise_column(inside) for inside in _DOUBLE.findall(text)}


def single_placeholders(text: str) -> set[str]:
    return {normalise_column(inside) for inside in _SINGLE.findall(text)}


def _not_plain(text: str, position: int, found: str, path: str) -> InputError:
    line = text.count("\n", 0, position) + 1
    return InputError(
        f"{path}, line {line}: {quoted(found)} is not a plain column name, and no expression is evaluated. "
        "Write a dotted path, such as `chunks.0`, or a name from `columns`, or put the finished text in a column.",
        code="not_a_placeholder",
    )


def _parse_double(text: str, path: str) -> Template:
    if statement := _STATEMENT.search(text):
        raise _not_plain(text, statement.start(), statement[0], path)
    texts, columns, end = [], [], 0
    for match in _DOUBLE.finditer(text):
        inside = match[1].strip()
        if _NAME.fullmatch(inside):
            texts.append(text[end : match.start()])
            columns.append(normalise_column(inside))
            end = match.end()
        elif re.match(r"\w[\w.]*\s*[^\w\s.:]", inside):
            raise _not_plain(text, match.start(), match[0], path)
    return Template((*texts, text[end:]), tuple(columns))


class _NotAColumnError(ValueError):
    pass


def _parse_single(text: str, path: str) -> Template:
    texts: list[list[str]] = [[]]
    columns = []
    try:
        for literal, name, format_spec, conversion in string.Formatter().parse(text):
            texts[-1].append(literal)
            if name is None:
                continue
            if format_spec or conversion or not _NAME.fullmatch(name):
                raise _NotAColumnError(f"{quoted('{' + name)} does not start a plain column name")
            columns.append(normalise_column(name))
            texts.append([])
    except ValueError as error:
        line = 1 + sum(piece.count("\n") for pieces in texts for piece in pieces)
        # The formatter keeps back the text before a brace that it cannot parse.
        where = f"line {line}" if isinstance(error, _NotAColumnError) else f"line {line} or below"
        raise InputError(
            f"{path}, {where}: {error}. With `placeholders: single`, write a literal brace twice, "
            "as `str.format` needs.",
            code="stray_brace",
        ) from None
    return Template(tuple(map("".join, texts)), tuple(columns))
