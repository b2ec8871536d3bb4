"""Finds the cases that are pasted into a judge's rubric, prompt or code, so that it has been told their verdicts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from gate.cases.case import Case, content_columns
from gate.config.judge import Judge
from gate.text import normalise_text

# This many characters do not occur in a prompt by chance, nor do the fewer where a case's columns are side by side.
_DISTINCTIVE = 40
_DISTINCTIVE_TOGETHER = 16
_GAP_BETWEEN_COLUMNS = 30
# Text that more cases than this share, such as a standard refusal, does not point to any of them.
_MOST_SHARING = 3

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
# Chinese and Japanese have no spaces, so each character is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


def cases_in_prompts(cases: Sequence[Case], judge: Judge) -> set[str]:
    """Returns the keys of the cases that are in the judge's fixed text.

    Only words are compared, so quoting, markup and JSON escapes hide nothing.
    """
    prompt = _Prompt(" ".join(judge.method.prompt_texts))
    if not prompt.words or not judge.judged_columns:
        return set()
    judged = judge.judged_columns
    columns = content_columns(judge)
    examples = _rubric_examples(judge)
    keys = set()
    in_part: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for case in cases:
        if not all(prompt.has(case.row[column]) for column in judged):
            continue
        answers = [_words(case.row[column]) for column in judged]
        if not any(answers):
            continue
        found = [_words(case.row[column]) for column in columns if prompt.has(case.row[column])]
        missing = [len(case.row[column]) for column in columns if not prompt.has(case.row[column])]
        whole = not missing and (_length(found) >= _DISTINCTIVE or prompt.has_together(found))
        if whole or any(_is_example(answers, found, example) for example in examples):
            keys.add(case.key)
        elif missing and _is_case_without_source(answers, found, missing):
            in_part[tuple(found)].add(case.key)
    for sharing in in_part.values():
        if len(sharing) <= _MOST_SHARING:
            keys |= sharing
    return keys


class _Prompt:
    """All of a judge's fixed text, as words."""

    def __init__(self, text: str) -> None:
        self.words = _words(text)
        self._vocabulary = set(self.words.split())
        self._pairs = set(pairwise(self.words.split()))
        self._found: dict[str, bool] = {}

    def has(self, text: str) -> bool:
        """Whether the text's words are in the prompt, in a row."""
        # The first few words rule out nearly every text, however long it and the prompt are.
        if not self._may_have(_words(text[:40].rpartition(" ")[0])):
            return False
        if text not in self._found:
            words = _words(text)
            self._found[text] = self._may_have(words) and words in self.words
        return self._found[text]

    def has_together(self, texts: Sequence[str]) -> bool:
        """Whether these columns' words are side by side in the prompt, and long enough not to be there by chance."""
        texts = sorted(filter(None, texts), key=len)
        if len(texts) < 2 or _length(texts) < _DISTINCTIVE_TOGETHER:
            return False
        *others, longest = texts
        reach = sum(len(text) + _GAP_BETWEEN_COLUMNS for text in others)
        for match in re.finditer(re.escape(longest), self.words):
            start, end = match.span()
            around = f"{self.words[max(0, start - reach) : start + 1]}|{self.words[end - 1 : end + reach]}"
            if all(text in around for text in others):
                return True
        return False

    def _may_have(self, text: str) -> bool:
        words = text.split()
        return self._vocabulary.issuperset(words) and self._pairs.issuperset(pairwise(words))


def _rubric_examples(judge: Judge) -> list[str]:
    """Returns the words of each level's example."""
    examples = []
    for criterion in judge.criteria.values():
        if criterion.rubric:
            examples += [_words(level.example) for level in criterion.rubric.levels.values() if level.example]
    return examples


def _words(text: str) -> str:
    """Returns the words of a text, with a space on both sides of each, so that no part of a word can match."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    words = _WORD.findall(normalise_text(text))
    return f" {' '.join(words)} " if words else ""


def _length(texts: Sequence[str]) -> int:
    return sum(len(text.strip()) for text in texts)


def _is_example(answers: list[str], found: list[str], example: str) -> bool:
    """Whether a rubric's example has a distinctive answer, or is mostly made of the case."""
    if not all(answer in example for answer in answers):
        return False
    inside = [text for text in found if text in example]
    return _length(answers) >= _DISTINCTIVE or 2 * _length(inside) >= _length([example])


def _is_case_without_source(answers: list[str], found: list[str], missing: list[int]) -> bool:
    """Whether the prompt has enough of a case, though it lacks columns of the `missing` lengths.

    A short answer could be in the prompt by chance, so it counts only where just the longest columns are missing.
    """
    return _length(answers) >= _DISTINCTIVE or (_length(found) >= _DISTINCTIVE and min(missing) > _length(found))
