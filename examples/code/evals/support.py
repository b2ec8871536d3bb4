"""How much of a sentence some sources support, by the words and numbers that they share."""

import re
from pathlib import Path

STOP_WORDS = set(Path(__file__).with_name("stop_words.txt").read_text("utf-8").split())


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.?!])\s+", text) if sentence]


def words(text: str) -> set[str]:
    """Numbers count whole, and words by their first five letters."""
    found = re.findall(r"\d+(?:[.:]\d+)?|[a-z]+", text.lower())
    return {word.rstrip("s")[:5] if word.isalpha() else word for word in found if word not in STOP_WORDS}


def share_supported(claim: str, sources: list[str]) -> float:
    """A number that no source has makes the whole claim unsupported."""
    claimed = words(claim)
    unsupported = claimed - words(" ".join(sources))
    if not claimed or any(word[:1].isdigit() for word in unsupported):
        return 0.0
    return round(1 - len(unsupported) / len(claimed), 2)
