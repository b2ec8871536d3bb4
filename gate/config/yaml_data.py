"""YAML text as plain data, with the line of each key. Keys are always text, and `yes` and `no` stay words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import yaml

from gate.errors import InputError
from gate.files import limits
from gate.text import quoted

Location = tuple[str | int, ...]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?|\+[0-9]+")
_TOO_DEEP = f"this is nested deeper than the limit of {limits.NESTING} levels. Flatten it"
_MOST_CHARACTERS = 4 * limits.YAML_FILE_BYTES


class Written(float):
    """A decimal that remembers its spelling, because as a name `1.10` is not `1.1`."""

    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        number = cls(text)
        number.text = text
        return number


def parse_yaml(text: str, path: str) -> tuple[Any, dict[Location, int]]:
    builder = _Builder(yaml.parse(text, yaml.CBaseLoader), path)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        # A key without its colon, or a quote left open, is noticed only lines after it starts.
        late = isinstance(error, yaml.scanner.ScannerError) and str(error.problem).startswith(
            ("could not", "found une")
        )
        mark = error.context_mark if late else error.problem_mark
        line = mark.line + 1 if mark else 1
        if "nesting" in str(error.problem):  # libyaml looks ahead, and may meet a limit of its own first.
            raise InputError(f"{path}, line {line}: {_TOO_DEEP}.") from None
        advice = _advice(text, line, str(error.problem))
        raise InputError(f"{path}, line {line}: this is not valid YAML ({error.problem}). {advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: YAML allows no control character. Remove it.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}, line {builder.line}: a tag here is not valid YAML. Remove it.") from None


def _advice(text: str, line: int, problem: str) -> str:
    near = "".join(text.split("\n")[line - 1 : line])
    if "\t" in near:
        return "Indent with spaces, not tabs."
    if "```" in near:
        return "Remove the code fence."
    if "escape" in problem or "hexdecimal" in problem:
        return "In double quotes a backslash starts an escape. Use single quotes, and type the character itself."
    if ":\xa0" in text or "\n\xa0" in text:
        return "This file has a no-break space after a colon or in an indent. Type an ordinary space."
    return "Check the indentation, close each quote and bracket, and put quotes around text that holds a colon."


@dataclass(frozen=True)
class _Anchored:
    """A value that aliases may repeat, and what each repeat adds to the file."""

    value: Any
    values: int
    characters: int
    depth: int


class _Builder:
    """Works from the parser's events, so that it stops at a limit before a hostile file has cost anything."""

    def __init__(self, events: Iterator[Any], path: str) -> None:
        self.lines: dict[Location, int] = {}
        self.line = 1
        self._events, self._path = events, path
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> Any:
        content = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                built = self._build(event, (), 0)
                if content is not None and built is not None:
                    raise self._refusal("a second document starts here. Remove the `---` above it", event)
                content = built if content is None else content
        return content

    def _refusal(self, problem: str, event: Any) -> InputError:
        return InputError(f"{self._path}, line {event.start_mark.line + 1}: {problem}.")

    def _spend(self, event: Any, values: int, characters: int, depth: int) -> None:
        self.line = event.start_mark.line + 1
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > limits.NESTING:
            raise self._refusal(_TOO_DEEP, event)
        if self._values > limits.YAML_VALUES or self._characters > _MOST_CHARACTERS:
            limit = f"{limits.YAML_VALUES:,} values or {_MOST_CHARACTERS:,} characters"
            raise self._refusal(f"with its aliases expanded, this file is over the limit of {limit}. Split it", event)

    def _build(self, event: Any, location: Location, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._repeat(event, depth)
        if event.tag and not (event.tag == "tag:yaml.org,2002:str" and isinstance(event, yaml.ScalarEvent)):
            raise self._refusal(f"the tag {quoted(event.tag)} has no meaning here. Remove it, or use quotes", event)
        values, characters, deepest, self._deepest = self._values, self._characters, self._deepest, depth
        self._spend(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            built = event.value if event.style or event.tag else _scalar(event.value)
        elif isinstance(event, yaml.MappingStartEvent):
            built = self._mapping(location, depth + 1)
        else:
            built = self._list(location, depth + 1)
        if event.anchor:
            cost = (self._values - values, self._characters - characters, self._deepest - depth)
            self._anchors[event.anchor] = _Anchored(built, *cost)
        self._deepest = max(self._deepest, deepest)
        return built

    def _repeat(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            problem = f"no value above has the anchor {quoted(event.anchor)}. Put quotes around text that starts with *"
            raise self._refusal(problem, event)
        self._spend(event, anchored.values, anchored.characters, depth + anchored.depth)
        return anchored.value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _list(self, location: Location, depth: int) -> list[Any]:
        items = []
        for index, event in enumerate(self._members()):
            self.lines[*location, index] = event.start_mark.line + 1
            items.append(self._build(event, (*location, index), depth))
        return items

    def _mapping(self, location: Location, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for event in self._members():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal("a key must be plain text. Put quotes around text with braces", event)
            key = event.value
            if key in own:
                raise self._refusal(f"the key {quoted(key)} appears twice. Remove one", event)
            self._spend(event, 0, len(key), depth)
            self.lines[*location, key] = self.line
            value = self._build(next(self._events), (*location, key), depth)
            if key != "<<" or event.style:
                own[key] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self._refusal("`<<` merges mappings. Give it one, or a list of them", event)
                inherited = part | inherited
        return inherited | own


def _scalar(text: str) -> object:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return Written.parse(text) if len(text) < 40 and _DECIMAL.fullmatch(text) else text
