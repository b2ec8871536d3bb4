"""One chat request, and the key that its reply is stored under."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gate.config.chat import ChatModel, ChatPrompt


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
        """The same prompt and settings about a short, harmless case. Its reply is never stored."""
        return replace(self, key="control", row=dict.fromkeys(self.row, "Example."))

    def prompt_characters(self) -> int:
        body = self.body()
        return len(json.dumps([body["messages"], body.get("response_format")], ensure_ascii=False))


def chat_call(model: ChatModel, prompt: ChatPrompt, row: Mapping[str, str], draw: int = 0) -> ChatCall:
    """The call for one case. Another `draw` repeats it under another key. Users' stores depend on the keys."""
    request = json.dumps([model.endpoint, draw, _body(model, prompt, row), *model.schema_order], sort_keys=True)
    return ChatCall(hashlib.sha256(request.encode()).hexdigest()[:40], model, prompt, row)


def _body(model: ChatModel, prompt: ChatPrompt, row: Mapping[str, str]) -> dict[str, Any]:
    messages = [{"role": role, "content": template.fill(row)} for role, template in prompt.messages]
    body = {"model": model.name, "messages": messages, **model.params}
    if prompt.response_format:
        body["response_format"] = prompt.response_format
    return body
