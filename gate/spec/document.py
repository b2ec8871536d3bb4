"""YAML files read into models, with errors that give the line."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from gate.errors import InputError
from gate.spec import limits
from gate.spec.text import decode, quoted, suggest

Location = tuple[str | int, ...]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?")


class Section(BaseModel):
    """A mapping in a YAML file. It refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                text = f"unknown key {quoted(key)}. {suggest(key, cls.model_fields)}"
                raise PydanticCustomError("unknown_key", "{text}", {"text": text, "key": key})
        return data


S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class Source:
    """Where each key of a YAML file stands."""

    path: str
    lines: dict[Location, int]

    def place(self, *location: str | int) -> str:
        known: Location = ()
        for step in location:
            if (*known, step) in self.lines:
                known = (*known, step)
        return f"{self.path}, line {self.lines.get(known, 1)}"

    def error(self, location: Location, message: str) -> InputError:
        return InputError(f"{self.place(*location)}: {message}")


def read_document(data: bytes, path: str, model: type[S]) -> tuple[S, Source]:
    try:
        root = yaml.compose(decode(data, path), _Loader)
        if not isinstance(root, yaml.MappingNode):
            keys = ", ".join(f"`{name}:`" for name, field in model.model_fields.items() if field.is_required())
            raise InputError(f"{path}, line 1: this file is empty or has no keys. It needs {keys}.")
        builder = _Builder()
        content = builder.build(root, ())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {_explain_syntax(error)}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise InputError(f"{path}: this is not YAML text. It holds a control character or a bad escape.") from None
    source = Source(path, builder.lines)
    try:
        return model.model_validate(content), source
    except ValidationError as error:
        raise _explain_invalid(error.errors()[0], source) from None


class _RefusedError(yaml.MarkedYAMLError):
    def __init__(self, problem: str, mark: Any) -> None:
        super().__init__(problem=problem, problem_mark=mark)


class _Loader(yaml.BaseLoader):
    """Stops at the limits while parsing, before a hostile file has cost anything."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    depth = 0
    values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        self.values += 1
        _check_limits(self.depth, self.values, 0, self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def fetch_flow_collection_start(self, token_class: Any) -> None:
        _check_limits(self.flow_level, 0, 0, self.get_mark())
        super().fetch_flow_collection_start(token_class)


def _check_limits(depth: int, values: int, characters: int, mark: Any) -> None:
    if depth > limits.NESTING:
        raise _RefusedError(f"this is nested deeper than the limit of {limits.NESTING} levels", mark)
    if values > limits.YAML_VALUES or characters > 4 * limits.YAML_FILE_BYTES:
        raise _RefusedError(
            f"with its aliases expanded, this file is over the limit of {limits.YAML_VALUES:,} values or 1 MB",
            mark,
        )


class _Builder:
    """Turns nodes into plain data. Keys are always text, and `yes` and `no` stay words."""

    def __init__(self) -> None:
        self.lines: dict[Location, int] = {}
        self._depth = self._values = self._characters = 0

    def build(self, node: yaml.Node, location: Location) -> Any:
        self._values += 1
        _check_limits(self._depth, self._values, self._characters, node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            return _scalar(self._text(node)) if node.style is None else self._text(node)
        self._depth += 1
        built = self._mapping(node, location) if isinstance(node, yaml.MappingNode) else self._list(node, location)
        self._depth -= 1
        return built

    def _text(self, node: yaml.ScalarNode) -> str:
        self._characters += len(node.value)
        # A JSON-style escape writes one character as two surrogates.
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _list(self, node: yaml.Node, location: Location) -> list[Any]:
        self.lines |= {(*location, index): item.start_mark.line + 1 for index, item in enumerate(node.value)}
        return [self.build(item, (*location, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: yaml.Node, location: Location) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise _RefusedError("a key must be plain text. Put quotes around text with braces", node.start_mark)
            key = self._text(key_node)
            if key in own:
                raise _RefusedError(f"the key {quoted(key)} stands twice. Remove one", key_node.start_mark)
            if key == "<<":
                merged = self.build(value_node, location)
                for part in merged if isinstance(merged, list) else [merged]:
                    if not isinstance(part, dict):
                        raise _RefusedError("`<<` takes a mapping or a list of them", key_node.start_mark)
                    inherited = part | inherited
            else:
                self.lines[*location, key] = key_node.start_mark.line + 1
                own[key] = self.build(value_node, (*location, key))
        return inherited | own


def _scalar(text: str) -> object:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if len(text) < 40 and _DECIMAL.fullmatch(text) else text


def _explain_syntax(error: yaml.MarkedYAMLError) -> str:
    if isinstance(error, _RefusedError):
        return f"{error.problem}."
    near = (error.problem_mark.get_snippet() if error.problem_mark else "") or ""
    buffer = str(getattr(error.problem_mark, "buffer", ""))
    if "\t" in near:
        advice = "Indent with spaces, not tabs."
    elif "```" in near:
        advice = "Remove the code fence."
    elif ":\xa0" in buffer:
        advice = "A no-break space follows a colon in this file; type an ordinary space."
    else:
        advice = "Check the indentation, and put quotes around text that holds a colon."
    return f"this is not valid YAML ({error.problem}). {advice}"


def _explain_invalid(problem: ErrorDetails, source: Source) -> InputError:
    location = problem["loc"]
    if problem["type"] == "unknown_key":
        return source.error((*location, problem["ctx"]["key"]), problem["msg"])
    key = next((step for step in reversed(location) if isinstance(step, str) and step != "[key]"), "")
    if problem["type"] == "missing":
        return source.error(location, f"the key {quoted(key)} is missing here. Add it.")
    if problem["type"] == "value_error":
        return source.error(location, f"{quoted(key)}: {problem['ctx']['error']}")
    if problem["input"] is None:
        return source.error(location, f"{quoted(key)} is empty. Give it a value, or remove it.")
    wanted = problem["msg"].replace("Input should", "it should")
    if problem["type"] in ("model_type", "dict_type"):
        wanted = "it should hold `key: value` pairs, with a space after each colon"
    elif problem["type"] == "tuple_type":
        wanted = "it should be a list, such as [a, b]"
    return source.error(location, f"{quoted(key)} cannot be {quoted(problem['input'])}: {wanted}.")
