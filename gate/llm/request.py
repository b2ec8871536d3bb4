"""One chat request and the key that it is stored under, with the reply or the failure that it brings."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from json.encoder import encode_basestring_ascii
from typing import Any, Literal

from gate.config.prompts import ChatModel, ChatPrompt, Template
from gate.errors import MeasureError, NoModelError, OutageError, RequestError

# Stored replies hold these names, so none may be renamed.
Ending = Literal[
    "stop",
    "length",
    "refusal",  # By the model.
    "content_filter",
    "context_length",
    "rejected",  # By the endpoint, with a 4xx, while it answered other calls.
    "reasoning_only",
    "several_tool_calls",
    "raised",  # By a code judge.
    "no_verdict",  # A code judge's result that was unreadable when it was stored.
]
RefusalCode = Literal["bad_key", "bad_url", "no_credit", "no_model", "over_token_limit", "bad_request"]
TemporaryCode = Literal[
    "rate_limit", "overload", "server_error", "timeout", "unreachable", "connection_lost", "not_a_completion"
]

_REFUSALS: dict[str, type[MeasureError]] = {
    "bad_key": MeasureError,
    "bad_url": MeasureError,
    "over_token_limit": MeasureError,
    "no_credit": OutageError,
    "no_model": NoModelError,
    "bad_request": RequestError,
}
_MAX_RETRY_AFTER = 120


@dataclass(frozen=True, slots=True)
class ChatCall:
    """One request to a model. Its body is built when it is sent, so that a large run does not hold every prompt."""

    key: str
    model: ChatModel
    prompt: ChatPrompt
    row: Mapping[str, str]

    def body(self) -> dict[str, Any]:
        return _body(self.model, self.prompt, self.row)

    def with_dummy_case(self) -> "ChatCall":
        """Returns a call with the same prompt and settings about a short, harmless case. Its reply is never stored."""
        return replace(self, key="control", row=dict.fromkeys(self.row, "Example."))

    def prompt_characters(self) -> int:
        body = self.body()
        return len(json.dumps([body["messages"], body.get("response_format")], ensure_ascii=False))


@dataclass(frozen=True, slots=True)
class Reply:
    """The answer to one call.

    `text` is the message, a tool call's arguments, or the words of the endpoint's error.
    `model` is the name that the endpoint reported, or empty.
    """

    text: str
    ending: Ending = "stop"
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def is_withheld(self) -> bool:
        """Whether the endpoint, and not the model, is the likely reason that there is no verdict."""
        if self.ending == "stop":
            return not self.text.strip()
        return self.ending in ("content_filter", "context_length", "rejected", "reasoning_only", "no_verdict")


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a request brought no reply.

    `message` says what to change. `status` is the HTTP status, or 0, and `detail` is that with the endpoint's words.
    Both texts may quote a case, so neither is logged. `retry_after` is the seconds that the endpoint asked for.
    """

    code: RefusalCode | TemporaryCode
    message: str
    retry_after: float | None = None
    status: int = 0
    detail: str = ""

    @property
    def is_temporary(self) -> bool:
        """Whether the same request may succeed later."""
        return self.code not in _REFUSALS

    @property
    def asks_too_long_a_wait(self) -> bool:
        return self.retry_after is not None and self.retry_after > _MAX_RETRY_AFTER

    def error(self, more: str, *, call_key: str | None = None) -> MeasureError:
        """Returns the error that ends a run, with `more` after the message."""
        kind = _REFUSALS.get(self.code, OutageError)
        return kind(f"{self.message} {more}".rstrip(), code=self.code, call_key=call_key)


def chat_call(model: ChatModel, prompt: ChatPrompt, row: Mapping[str, str], draw: int = 0) -> ChatCall:
    """Returns the call for one case. Another `draw` repeats it under another key."""
    template = _key_template(model, prompt, draw)
    request = template.fill({column: encode_basestring_ascii(row[column])[1:-1] for column in template.columns})
    return ChatCall(hashlib.sha256(request.encode()).hexdigest()[:40], model, prompt, row)


@lru_cache(256)
def _key_template(model: ChatModel, prompt: ChatPrompt, draw: int) -> Template:
    """Returns the JSON that is hashed for a call's key, with a gap for each cell. Users' stores depend on it.

    Most of a request is the same for every case, and encoding it each time would slow a run that makes no call.
    """
    gap = secrets.token_hex(16)
    body = _body(model, prompt, dict.fromkeys(prompt.columns, gap))
    request = json.dumps([model.endpoint, draw, body, *model.schema_order], sort_keys=True)
    columns = tuple(column for template in prompt.templates for column in template.columns)
    return Template(tuple(request.split(gap)), columns)


def _body(model: ChatModel, prompt: ChatPrompt, row: Mapping[str, str]) -> dict[str, Any]:
    messages = [{"role": role, "content": template.fill(row)} for role, template in prompt.messages]
    body = {"model": model.name, "messages": messages, **model.params}
    if prompt.response_format:
        body["response_format"] = prompt.response_format
    return body
