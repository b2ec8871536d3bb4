"""The parts of a chat request: the model with its parameters, and the messages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gate.config.template import Template


@dataclass(frozen=True, eq=False)
class ChatModel:
    """A model at a named endpoint, and its request parameters. Errors name `judge` as the place to fix them."""

    judge: str
    name: str
    endpoint: str
    params: Mapping[str, Any]

    @cached_property
    def schema_order(self) -> list[list[str]]:
        """A model writes a schema's properties in their order, which digests of sorted keys would not see."""
        return list(_property_names(self.params))


@dataclass(frozen=True, eq=False)
class ChatPrompt:
    """The messages of a request, each a role with its template, and the form of reply that it asks for."""

    messages: tuple[tuple[str, Template], ...]
    response_format: Mapping[str, Any] | None = None

    @property
    def templates(self) -> list[Template]:
        return [template for _, template in self.messages]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for template in self.templates for column in template.columns))

    def facts(self) -> list[object]:
        """This prompt's part of the judge's fingerprint. The usual roles go unsaid, as in stored reports."""
        roles = [role for role, _ in self.messages]
        unusual_roles = [] if roles in (["user"], ["system", "user"]) else [roles]
        return [
            [(template.texts, template.columns) for template in self.templates],
            self.response_format,
            *unusual_roles,
        ]


def _property_names(value: object) -> Iterator[list[str]]:
    if isinstance(value, list):
        for item in value:
            yield from _property_names(item)
    elif isinstance(value, Mapping):
        if isinstance(value.get("properties"), Mapping):
            yield list(value["properties"])
        yield from _property_names([value[key] for key in sorted(value)])
