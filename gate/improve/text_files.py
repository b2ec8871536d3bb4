"""The texts in a file that may be rewritten. New text goes in as data, and every other byte stays.

Each kind of file has its `source`, without a byte order mark, and its `texts` by name, without the white space around
them. `rewritten` gives the source with other texts in their place.
"""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

import yaml

from gate.config.prompts import top_level_values
from gate.config.yaml import Location, parse_yaml
from gate.errors import InputError
from gate.text import quoted

Texts = Mapping[str, str]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


@dataclass(frozen=True)
class PlainFile:
    """A file that is one text."""

    source: str

    @property
    def texts(self) -> Texts:
        return {"prompt": re.sub(r"\r\n?", "\n", self.source).strip()}

    def rewritten(self, texts: Texts) -> str:
        return _in_place_of(self.source, _with_line_ends(texts["prompt"], self.source))


@dataclass(frozen=True)
class PythonConstant:
    """A string constant that `read_prompt` accepts, and the `value` that it reads."""

    source: str
    name: str
    value: str

    @property
    def texts(self) -> Texts:
        return {"prompt": self.value.strip()}

    def rewritten(self, texts: Texts) -> str:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(self.source)
        parts = list(ast.walk(top_level_values(module)[self.name]))
        node = next(each for each in parts if isinstance(each, ast.Constant))
        start = _offset(self.source, node.lineno, node.col_offset)
        end = _offset(self.source, node.end_lineno or 0, node.end_col_offset or 0)
        old = str(node.value)
        new = texts["prompt"]
        if any(isinstance(each, ast.Call) and each.args for each in parts):  # Only `dedent` takes an argument.
            margin = re.split(r"\S", old, maxsplit=1)[0].rpartition("\n")[2]
            new = textwrap.indent(new, margin).lstrip()
        literal = _python_literal(_in_place_of(old, new), self.source[start:end])
        return self.source[:start] + _with_line_ends(literal, self.source) + self.source[end:]


@dataclass(frozen=True)
class DataFile:
    """A YAML or JSON file, with the location of each text in it."""

    source: str
    path: str
    locations: Mapping[str, Location]

    @property
    def texts(self) -> Texts:
        data = self._parse(self.source)
        return {name: str(reduce(getitem, place, data)).strip() for name, place in self.locations.items()}

    def rewritten(self, texts: Texts) -> str:
        source = self.source
        present = self.texts
        for name, text in texts.items():
            if text != present[name]:
                source = self._with_text(source, name, text)
        return source

    def _with_text(self, source: str, name: str, text: str) -> str:
        """Replaces one text, in the first spelling with which the rest of the file reads as before."""
        location = self.locations[name]
        *parents, key = location
        wanted = self._parse(source)
        holder = reduce(getitem, parents, wanted)
        text = _in_place_of(str(holder[key]), text)
        holder[key] = text
        if node := _node_at(source, location):
            start = node.start_mark.index
            end = start + len(source[start : node.end_mark.index].rstrip())
            for spelling in _spellings(text, source[:start].rpartition("\n")[2], source[start:end]):
                edited = source[:start] + _with_line_ends(spelling, source) + source[end:]
                with suppress(InputError, ValueError):
                    if self._parse(edited) == wanted:
                        return edited
        raise InputError(
            f"{self.path}: {quoted(name)} cannot be rewritten without changing something else. "
            "If it is shared through a YAML anchor, write it out in full.",
            code="shared_text",
        )

    def _parse(self, source: str) -> Any:
        return json.loads(source) if self.path.lower().endswith(".json") else parse_yaml(source, self.path)[0]


TextFile = PlainFile | PythonConstant | DataFile


def _offset(source: str, line: int, column: int) -> int:
    """Turns a position from `ast`, whose columns count bytes, into an index of the source."""
    lines = _LINE.findall(source)
    return sum(map(len, lines[: line - 1])) + len(lines[line - 1].encode()[:column].decode())


def _python_literal(text: str, old_literal: str) -> str:
    """Writes the text as a Python string: in triple quotes if it has several lines, or the old one had them."""
    if "\n" not in text and not old_literal.endswith('"""'):
        return json.dumps(text, ensure_ascii=False)
    escaped = re.sub(r'\\|"(?=""|"*\Z)', r"\\\g<0>", text).replace("\r", r"\r").replace("\0", r"\0")
    opening = '"""\\\n' if re.match(r'"""\\[\r\n]', old_literal) else '"""'
    return opening + escaped + '"""'


def _node_at(source: str, location: Location) -> Any:
    """Returns the YAML node at this location, which knows its place in the source, or None."""
    # PyYAML's own parser counts characters, as a slice does, but refuses the tabs that JSON allows.
    with suppress(yaml.YAMLError, KeyError):
        node: Any = yaml.compose(source.replace("\t", " "), yaml.BaseLoader)
        for step in location:
            if isinstance(step, int):
                node = node.value[step]
            else:
                children = {key.value: child for key, child in node.value}
                node = children[step]
        return node
    return None


def _spellings(text: str, line_start: str, old: str) -> list[str]:
    """Returns the ways to write the text in YAML. The easiest to read in a diff comes first."""
    in_quotes = json.dumps(text, ensure_ascii=False)
    if "\n" not in text:
        is_plain = not old.startswith(('"', "'")) and " " in text
        return [text, in_quotes] if is_plain else [in_quotes]
    margin = " " * (len(line_start) - len(line_start.lstrip(" -")) + 2)
    header = "|\n" if text.endswith("\n") else "|-\n"
    return [header + textwrap.indent(text.rstrip("\n"), margin), in_quotes]


def _in_place_of(old: str, new: str) -> str:
    """Returns the new text, with the white space that the old one has around it."""
    return old[: len(old) - len(old.lstrip())] + new + old[len(old.rstrip()) :]


def _with_line_ends(text: str, source: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in source else text
