"""YAML files read into models, with errors that give the line."""

import re
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from gate.config.yaml_data import Location, Written, parse_yaml
from gate.errors import InputError
from gate.files.decoding import decode
from gate.text import quoted, suggest


def as_written(value: object) -> object:
    """Where text is wanted, a value that YAML took for a number or a truth value is text again."""
    if isinstance(value, Written):
        return value.text
    return str(value).lower() if isinstance(value, bool) else value


Text = Annotated[str, BeforeValidator(as_written)]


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
    def _advice_on(cls, key: str) -> str:
        """What to do about a key that does not belong here."""
        return suggest(key, cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: object) -> object:
        for key, value in data.items() if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                text = f"unknown key {quoted(key)}. {cls._advice_on(key)}"
            elif isinstance(value, bool) and cls.model_fields[key].annotation in (int, float, float | None):
                # Read as 0, `min_kappa: false` would pass almost anything.
                text = f"{quoted(key)} cannot be {quoted(as_written(value))}. Give it a number, or remove it."
            else:
                continue
            raise PydanticCustomError("bad_key", "{text}", {"key": key, "text": text})
        return data


S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class YamlSource:
    """The path of a YAML file, and the line of each of its keys."""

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


def read_document(data: bytes, path: str, model: type[S]) -> tuple[S, YamlSource]:
    content, lines = parse_yaml(decode(data, path), path)
    if not isinstance(content, dict):
        keys = ", ".join(f"`{name}:`" for name, field in model.model_fields.items() if field.is_required())
        raise InputError(f"{path}, line 1: this file is empty or has no keys. It needs {keys}.")
    source = YamlSource(path, lines)
    try:
        return model.model_validate(content), source
    except ValidationError as error:
        raise _explain_invalid(error.errors()[0], source) from None


_WANTED = {
    "model_type": "it should hold `key: value` pairs, with a space after each colon",
    "dict_type": "it should hold `key: value` pairs, with a space after each colon",
    "tuple_type": "it should be a list, such as [a, b]",
    "string_type": "it should be one text. Put quotes around text that starts with a bracket or holds a colon",
    "float_parsing": "it should be a plain number, with a decimal point and no % sign",
    "string_pattern_mismatch": "it should be a short name, such as `azure`. Its URL goes in `AZURE_BASE_URL`",
}


def _explain_invalid(problem: ErrorDetails, source: YamlSource) -> InputError:
    location, kind, context = problem["loc"], problem["type"], problem.get("ctx", {})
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
