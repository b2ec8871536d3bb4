"""A list of chat messages in a JSON or YAML file."""

import json
import re

from gate.config.yaml_data import parse_yaml
from gate.errors import InputError
from gate.text import quoted, suggest, whole_characters

_ROLES = ("system", "developer", "user", "assistant")


def parse_messages(text: str, path: str) -> list[tuple[str, str]]:
    """Each message's role and text."""
    messages = _parse_json(text, path) if path.lower().endswith(".json") else parse_yaml(text, path)[0]
    if not messages or not isinstance(messages, list):
        raise InputError(f"{path}: this file must hold one list of messages, each with a `role` and a `content`.")
    return [_message(message, f"{path}, message {number}") for number, message in enumerate(messages, 1)]


def is_message_list(text: str) -> bool:
    """Whether a prompt that is sent as one message looks like a list of them."""
    return text.lstrip().startswith(("[", "- role:")) and bool(re.search(r"role\W{1,4}(system|user)\b", text))


def _parse_json(text: str, path: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). Fix it.") from None


def _message(message: object, place: str) -> tuple[str, str]:
    if not isinstance(message, dict) or message.keys() != {"role", "content"}:
        raise InputError(f"{place}: a message has the keys `role` and `content`, and no others.")
    role, content = message["role"], message["content"]
    if role not in _ROLES:
        raise InputError(f"{place}: the role cannot be {quoted(role)}. {suggest(str(role), _ROLES)}")
    if not isinstance(content, str):
        raise InputError(
            f"{place}: `content` must be one text, so put quotes around it. For a list of parts, use a `python` judge."
        )
    return role, whole_characters(content)
