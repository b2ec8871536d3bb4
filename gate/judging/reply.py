"""What an endpoint answered to one call."""

from dataclasses import dataclass
from typing import Literal

Ending = Literal["stop", "length", "refusal", "content_filter", "context_length"]


@dataclass(frozen=True, slots=True)
class Reply:
    """`model` is the name that the endpoint reported, or empty."""

    text: str
    ending: Ending = "stop"
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
