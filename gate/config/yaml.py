"""Reads YAML files into models, with errors that give the line, and writes text for a config.

Keys are always text, and `yes` and `no` stay words. The types of value that several keys share are here too.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import decode
from gate.text import listed, quoted, suggest

# What `init` writes where it cannot know a value. A judge that still has one is refused.
GAP = "FILL_IN"

Location = tuple[str | int, ...]
Weighting = Literal["unweighted", "quadratic"]
_S = TypeVar("_S", bound="Section")

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?|\+[0-9]+")
_PLAIN = re.compile(r"(?!(?i:null|true|false)$)([A-Za-z_$][A-Za-z0-9_./-]*|0|[1-9][0-9]{0,8})")
_TOO_DEEP = f"this is nested deeper than the limit of {limits.NESTING} levels. Flatten it"
_WANTED = {
    "model_type": "it should hold `key: value` pairs, with a space after each colon",
    "dict_type": "it should hold `key: value` pairs, with a space after each colon",
    "tuple_type": "it should be a list, such as [a, b]",
    "string_type": "it should be one text. Put quotes around text that starts with a bracket or holds a colon",
    "float_parsing": "it should be a plain number, with a decimal point and no % sign",
    "string_pattern_mismatch": "it should be a short name, such as `azure`. Its URL goes in `AZURE_BASE_URL`",
}


class Written(float):
    """A decimal that remembers its spelling, because as a name `1.10` is not `1.1`."""

    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        number = cls(text)
        number.text = text
        return number


def as_written(value: object) -> object:
    """Turns a value that YAML took for a number or a truth value back into its text."""
    if isinstance(value, Written):
        return value.text
    return str(value).lower() if isinstance(value, bool) else value


def as_list(value: object) -> object:
    """Lets one value stand for a list of it."""
    return [value] if isinstance(value, str | int | float) else value


def as_names(value: object) -> object:
    """Lets one name stand for a list of it, and refuses a list without its brackets."""
    if isinstance(value, str) and "," in value:
        raise ValueError(f"put [ ] around a list, as in {quoted(f'[{value}]')}.")
    return as_list(value)


_Word = str | float | bool
Text = Annotated[str, BeforeValidator(as_written)]
Name = Annotated[
    str,
    Field(min_length=1, max_length=limits.NAME_CHARACTERS),
    BeforeValidator(as_written, json_schema_input_type=_Word),
]
Names = Annotated[
    tuple[Name, ...],
    Field(min_length=1, max_length=limits.COLUMNS),
    BeforeValidator(as_names, json_schema_input_type=_Word | list[_Word]),
]
FilePath = Annotated[str, Field(min_length=1, max_length=limits.PATH_CHARACTERS)]
ModelName = Annotated[str, Field(min_length=1, max_length=300), BeforeValidator(as_written)]


class Section(BaseModel):
    """A mapping in a YAML file. It refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def fields_by_key(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    def by_key(self) -> dict[str, Any]:
        """Returns every setting by its key in the file."""
        return dict(zip(self.fields_by_key(), (getattr(self, name) for name in type(self).model_fields), strict=True))

    def is_set(self, key: str) -> bool:
        return any(key == (type(self).model_fields[name].alias or name) for name in self.model_fields_set)

    @classmethod
    def _advice_on(cls, key: str) -> str:
        """Returns what to do about a key that does not belong here."""
        return suggest(key, cls.fields_by_key())

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        fields = cls.fields_by_key()
        for key, value in data.items():
            if key not in fields:
                text = f"unknown key {quoted(key)}. {cls._advice_on(key)}"
            elif isinstance(value, bool) and fields[key].annotation in (int, float, float | None):
                # Read as 0, `min_kappa: false` would pass almost anything.
                text = f"{quoted(key)} cannot be {quoted(as_written(value))}. Give it a number, or remove it."
            else:
                continue
            raise PydanticCustomError("bad_key", "{text}", {"key": key, "text": text})
        return data


@dataclass(frozen=True)
class YamlSource:
    """The path of a YAML file, and the line of each of its keys. Locations start at the keys in `start`."""

    path: str
    lines: dict[Location, int]
    start: Location = ()

    def under(self, *keys: str | int) -> "YamlSource":
        """Returns the source of the part of the file that these keys lead to."""
        return YamlSource(self.path, self.lines, (*self.start, *keys))

    def place(self, *location: str | int) -> str:
        """Returns the file and line of a location, or of the nearest one above it that the file has."""
        known: Location = ()
        for step in (*self.start, *location):
            if (*known, step) in self.lines:
                known = (*known, step)
        return f"{self.path}, line {self.lines.get(known, 1)}"

    def error(self, location: Location, message: str) -> InputError:
        return InputError(f"{self.place(*location)}: {message}")

    def gap_error(self, *gaps: Location) -> InputError:
        """Returns the error for these gaps, each named by its last two keys."""
        names = [" > ".join([step for step in gap if isinstance(step, str)][-2:]) for gap in gaps]
        message = f"{self.place(*gaps[0])}: write a value in place of `{GAP}` at {listed(names)}."
        return InputError(message, code="unfilled_gap")


def read_document(data: bytes, path: str, model: type[_S]) -> tuple[_S, YamlSource]:
    """Reads a YAML file into a model, and returns it with the lines of its keys."""
    content, lines = parse_yaml(decode(data, path), path)
    if not isinstance(content, dict):
        keys = ", ".join(f"`{name}:`" for name, field in model.model_fields.items() if field.is_required())
        raise InputError(f"{path}, line 1: this file is empty or has no keys. It needs {keys}.")
    source = YamlSource(path, lines)
    try:
        return model.model_validate(content), source
    except ValidationError as error:
        raise _explain_invalid(error.errors()[0], source) from None


def parse_yaml(text: str, path: str) -> tuple[Any, dict[Location, int]]:
    """Returns YAML text as plain data, with the line of each key."""
    loader = _Loader(text, path)
    try:
        return loader.content(), loader.lines
    except RecursionError:
        raise InputError(f"{path}, line {loader.line}: {_TOO_DEEP}.", code="too_deep") from None
    except yaml.MarkedYAMLError as error:
        raise _explain_syntax(error, text, path) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(
            f"{path}, line {line}: YAML allows no control character. Remove it.", code="bad_yaml"
        ) from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path}, line {loader.line}: a tag here is not valid YAML. Remove it.", code="bad_yaml"
        ) from None


def as_yaml(value: object) -> str:
    """Writes a value on one line, quoted wherever YAML could read it as anything else."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(item)}" for key, item in value.items()) + "}"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, int | float) or _PLAIN.fullmatch(text):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text)


def gaps_in(value: object, location: Location = ()) -> Iterator[Location]:
    """Yields the location of each gap in a value."""
    if isinstance(value, Section):
        value = value.by_key()
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from gaps_in(item, (*location, key))
    elif value == GAP:
        yield location


def labels_lines(columns: Mapping[str, Sequence[object]]) -> list[str]:
    """Writes a judge's `labels` key, from each criterion's columns."""
    return ["labels:", *(f"  {as_yaml(criterion)}: {as_yaml(group)}" for criterion, group in columns.items())]


def under_judge(lines: Iterable[str]) -> str:
    """Joins the lines, indented as a judge's keys are."""
    return "\n".join(f"    {line}" for line in lines)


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
        """Infers no tag, so that a node has one only if the file gives it."""
        return ""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        self.line = event.start_mark.line + 1
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be set again, and PyYAML does not.
        return super().compose_node(parent, index)

    def content(self) -> Any:
        """Returns the file's one document that is not empty, or None."""
        content = None
        while self.check_node():
            node = self.get_node()
            value = self._value(node, ())
            if value is None:
                continue
            if content is not None:
                raise self._refusal("a second document starts here. Remove the `---` above it", node)
            content = value
        return content

    def _value(self, node: Any, location: Location) -> Any:
        """Turns a node into plain data. Each use of an alias is expanded, and counts towards the limits."""
        self._values += 1
        if isinstance(node, yaml.ScalarNode):
            self._characters += len(node.value)
        if len(location) > limits.NESTING:
            raise self._refusal(_TOO_DEEP, node, "too_deep")
        if self._values > limits.YAML_VALUES or self._characters > limits.YAML_CHARACTERS:
            limit = f"{limits.YAML_VALUES:,} values or {limits.YAML_CHARACTERS:,} characters"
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
            parts = value if isinstance(value, list) else [value]
            for part in parts:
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


def _explain_syntax(error: yaml.MarkedYAMLError, text: str, path: str) -> InputError:
    problem = str(error.problem)
    mark = error.problem_mark
    # A key without its colon, or a quote left open, is noticed only lines after it starts.
    if isinstance(error, yaml.scanner.ScannerError) and problem.startswith(("could not", "found une")):
        mark = error.context_mark
    line = mark.line + 1 if mark else 1
    if "nesting" in problem:  # libyaml looks ahead, and may meet a limit of its own first.
        return InputError(f"{path}, line {line}: {_TOO_DEEP}.", code="too_deep")
    advice = _syntax_advice(text, line, problem)
    return InputError(f"{path}, line {line}: this is not valid YAML ({problem}). {advice}", code="bad_yaml")


def _syntax_advice(text: str, line: int, problem: str) -> str:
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


def _explain_invalid(problem: ErrorDetails, source: YamlSource) -> InputError:
    """Words what pydantic found wrong, with its line and its fix."""
    location = problem["loc"]
    kind = problem["type"]
    context = problem.get("ctx", {})
    if problem["input"] == GAP:
        return source.gap_error(location)
    if kind == "bad_key":
        return source.error((*location, context["key"]), context["text"])
    # Where a key itself is at fault, the mapping that holds it is the one to name.
    owner = location[:-2] if location[-1:] == ("[key]",) else location
    key = quoted(next((step for step in reversed(owner) if isinstance(step, str)), ""))
    if owner != location:
        key = f"a name in {key}"
    if kind == "missing" and isinstance(location[-1], int):
        return source.error(location, f"{key} needs two values. Write them as [first, second].")
    if kind == "missing":
        return source.error(location, f"the key {key} is missing here. Add it.")
    if kind == "value_error":
        return source.error(location, f"{key}: {context['error']}")
    if problem["input"] is None:
        return source.error(location, f"{key} is empty. Give it a value, or remove it.")
    if kind.endswith(("too_long", "too_short")):
        noun = "characters" if isinstance(problem["input"], str) else "entries"
        bound = f"at most {context['max_length']:,}" if "max_length" in context else f"at least {context['min_length']}"
        return source.error(location, f"{key} has the wrong number of {noun}. Give it {bound}.")
    if kind == "literal_error":
        advice = suggest(str(problem["input"]), re.findall("'(.*?)'", context["expected"]))
        return source.error(location, f"{key} cannot be {quoted(problem['input'])}. {advice}")
    wanted = _WANTED.get(kind, problem["msg"].replace("Input should", "it should"))
    return source.error(location, f"{key} cannot be {quoted(problem['input'])}: {wanted}.")
