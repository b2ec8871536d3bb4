"""YAML text as plain data, with the line of each key. Keys are always text, and `yes` and `no` stay words."""

import re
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
    loader = _Loader(text, path)
    try:
        return loader.content(), loader.lines
    except RecursionError:
        raise InputError(f"{path}, line {loader.line}: {_TOO_DEEP}.", code="too_deep") from None
    except yaml.MarkedYAMLError as error:
        # A key without its colon, or a quote left open, is noticed only lines after it starts.
        late = isinstance(error, yaml.scanner.ScannerError) and str(error.problem).startswith(
            ("could not", "found une")
        )
        mark = error.context_mark if late else error.problem_mark
        line = mark.line + 1 if mark else 1
        if "nesting" in str(error.problem):  # libyaml looks ahead, and may meet a limit of its own first.
            raise InputError(f"{path}, line {line}: {_TOO_DEEP}.", code="too_deep") from None
        advice = _advice(text, line, str(error.problem))
        raise InputError(
            f"{path}, line {line}: this is not valid YAML ({error.problem}). {advice}", code="bad_yaml"
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(
            f"{path}, line {line}: YAML allows no control character. Remove it.", code="bad_yaml"
        ) from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path}, line {loader.line}: a tag here is not valid YAML. Remove it.", code="bad_yaml"
        ) from None


def _advice(text: str, line: int, problem: str) -> str:
    near = "".join(text.split("\n")[line - 1 : line])
    if "\t" in near:
        return "Indent with spaces, not tabs."
    if "```" in near:
        return "Remove the code fence."
    if "undefined alias" in problem:
        return "No value above has that anchor. Put quotes around text that starts with *."
    if "escape" in problem or "hexdecimal" in problem:
        return "In double quotes a backslash starts an escape. Use single quotes, and type the character itself."
    if ":\xa0" in text or "\n\xa0" in text:
        return "This file has a no-break space after a colon or in an indent. Type an ordinary space."
    return "Check the indentation, close each quote and bracket, and put quotes around text that holds a colon."


class _Loader(yaml.composer.Composer, yaml.CBaseLoader):
    """libyaml's parser under PyYAML's Python composer. The C composer can overflow the stack on deep nesting."""

    def __init__(self, text: str, path: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)
        self.lines: dict[Location, int] = {}
        self.line = 1
        self._path = path
        self._values = self._characters = 0

    def resolve(self, kind: object, value: object, implicit: object) -> str:
        """A node has a tag only if the file gives it one."""
        return ""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        self.line = event.start_mark.line + 1
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be set again, and PyYAML does not.
        return super().compose_node(parent, index)

    def content(self) -> Any:
        content = None
        while self.check_node():
            node = self.get_node()
            if (value := self._value(node, ())) is not None:
                if content is not None:
                    raise self._refusal("a second document starts here. Remove the `---` above it", node)
                content = value
        return content

    def _value(self, node: Any, location: Location) -> Any:
        """An alias is expanded each time that it is used, so the limits apply to the expanded file."""
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if len(location) > limits.NESTING:
            raise self._refusal(_TOO_DEEP, node, "too_deep")
        if self._values > limits.YAML_VALUES or self._characters > _MOST_CHARACTERS:
            limit = f"{limits.YAML_VALUES:,} values or {_MOST_CHARACTERS:,} characters"
            raise self._refusal(
                f"with its aliases expanded, this file is over the limit of {limit}. Split it", node, "over_limit"
            )
        if isinstance(node, yaml.ScalarNode) and node.tag in ("", "tag:yaml.org,2002:str"):
            return node.value if node.style or node.tag else _scalar(node.value)
        if node.tag:
            raise self._refusal(f"the tag {quoted(node.tag)} has no meaning here. Remove it, or use quotes", node)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        self.lines |= {(*location, index): item.start_mark.line + 1 for index, item in enumerate(node.value)}
        return [self._value(item, (*location, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, inner in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._refusal("a key must be plain text. Put quotes around text with braces", key)
            if key.value in own:
                raise self._refusal(f"the key {quoted(key.value)} appears twice. Remove one", key, "repeated_name")
            self._characters += len(key.value)
            self.lines[*location, key.value] = key.start_mark.line + 1
            value = self._value(inner, (*location, key.value))
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self._refusal("`<<` merges mappings. Give it one, or a list of them", key)
                inherited = part | inherited
        return inherited | own

    def _refusal(self, problem: str, node: Any, code: str = "bad_yaml") -> InputError:
        return InputError(f"{self._path}, line {node.start_mark.line + 1}: {problem}.", code=code)


def _scalar(text: str) -> object:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return Written.parse(text) if len(text) < 40 and _DECIMAL.fullmatch(text) else text
