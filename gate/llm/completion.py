"""Reads the reply out of a chat completion, wherever in the message a server puts it."""

import json
from collections.abc import Callable
from typing import Any

from gate.llm.reply import Ending, Reply
from gate.text import whole_characters

_ENDINGS: dict[str, Ending] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
    "refusal": "refusal",
}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


def read_completion(document: dict[str, Any], redact: Callable[[str], str]) -> Reply | None:
    """None if the document is not a finished chat completion."""
    choice = first_object(document.get("choices"))
    message, finish = first_object(choice.get("message")), str(choice.get("finish_reason")).lower()
    ending = _ENDINGS.get(finish.partition(":")[0], "stop")
    if (not message and ending == "stop") or finish in _BROKEN_OFF or choice.get("error"):
        return None
    text, ending = _read_message(message, ending)
    usage = first_object(document.get("usage"))
    tokens = token_count(usage.get("prompt_tokens")), token_count(usage.get("completion_tokens"))
    return Reply(redact(text), ending, redact(_string(document.get("model"))), *tokens)


def first_object(value: object) -> dict[str, Any]:
    """An object, or the first of a list of them: Gemini wraps its errors in a list."""
    if isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, dict) else {}


def token_count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 <= value < 1e12 else 0


def _read_message(message: dict[str, Any], ending: Ending) -> tuple[str, Ending]:
    if refusal := _string(message.get("refusal")):
        return refusal, "refusal"
    # Text beside a tool call only introduces it.
    if arguments := _tool_arguments(message):
        return "\n".join(arguments), "several_tool_calls" if len(arguments) > 1 else ending
    text = _text(message.get("content"))
    reasoning = _string(message.get("reasoning_content")) or _string(message.get("reasoning"))
    if ending == "stop" and not text.strip() and reasoning.strip():
        return reasoning, "reasoning_only"
    return text, ending


def _tool_arguments(message: dict[str, Any]) -> list[str]:
    """The arguments of each distinct tool call."""
    calls = message.get("tool_calls")
    functions = [first_object(call).get("function") for call in calls] if isinstance(calls, list) else []
    distinct = {
        (str(function.get("name")), _string_or_json(function.get("arguments")).strip() or "{}"): None
        for function in map(first_object, functions or [message.get("function_call")])
        if function.get("name") or function.get("arguments")
    }
    return [arguments for _, arguments in distinct]


def _text(content: object) -> str:
    """Content is a string, a list of typed parts, one such part, or the JSON answer itself."""
    if isinstance(content, dict) and content.get("type") == "text" and "text" in content:
        content = [content]
    if isinstance(content, list):
        return "".join(_string(part.get("text")) for part in map(first_object, content) if part.get("type") == "text")
    return _string_or_json(content)


def _string_or_json(value: object) -> str:
    return _string(value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False))


def _string(value: object) -> str:
    return whole_characters(value) if isinstance(value, str) else ""
