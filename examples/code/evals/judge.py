"""Is a chat's last answer grounded in the retrieved chunks? Rules decide, so that no key is needed."""

from dataclasses import dataclass

from support import sentences, share_supported, words


@dataclass
class Grade:
    support: float
    quotes: list[str]
    reasoning: str


def grade(turns: list[dict], chunks: list[dict], answer: str) -> Grade:
    """An answer is as grounded as its weakest sentence."""
    facts = [sentence for chunk in chunks for sentence in sentences(chunk["text"])]
    asked = [turn["content"] for turn in turns if turn["role"] == "user"]
    support, weakest = min((share_supported(claim, facts + asked), claim) for claim in sentences(answer) or [""])
    nearest = sorted(facts, key=lambda fact: -len(words(fact) & words(weakest)))[:1]
    return Grade(support, nearest, f"The least supported sentence, at {support:.0%}: {weakest}")
