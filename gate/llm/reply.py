"""What an endpoint answered to one call."""

from dataclasses import dataclass
from typing import Literal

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
