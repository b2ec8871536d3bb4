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

    @property
    def is_withheld(self) -> bool:
        """Whether the endpoint, and not the model, is the likely reason that there is no verdict."""
        return self.ending in ("content_filter", "context_length") or (self.ending == "stop" and not self.text.strip())
