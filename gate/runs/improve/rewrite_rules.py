"""What a rewrite must keep and must not contain. One that breaks a rule is dropped before any call."""

import re
import unicodedata
from collections.abc import Iterator

from gate.cases.case import content_columns
from gate.cases.prompt_examples import cases_in_prompts
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.errors import InputError
from gate.runs.improve.result import DropReason
from gate.runs.improve.task import Task
from gate.runs.improve.text_files import Texts
from gate.text import normalise_text

# All that Jinja, `str.format`, `string.Template` or `%` would act on. A rewrite can so add no expression to a template.
_PLACEHOLDER = re.compile(
    r"\{%.*?%\}|\{\{.*?\}\}|\$?\{[^{}]*\}|[{}]|\$[A-Za-z_]\w*|%(?:\(\w+\))?[sdr](?![A-Za-z])", re.DOTALL
)
_COPIED_LETTERS, _STEP = 40, 4


class RewriteRules:
    """The rules for one task. They know only its development cases."""

    def __init__(self, task: Task) -> None:
        self._target, self._original = task.target, task.target.file.texts
        self._cases = [each.case for each in task.development]
        judge, whole = task.setup.judge, "\n".join(self._original.values())
        self._case_letters = " ".join(
            _letters(case.row[name]) for case in self._cases for name in content_columns(judge)
        )
        self._original_letters, self._original_hidden = _letters(whole), _hidden(whole)
        # A rubric has no placeholder, and the form of its reply is not written in it.
        terms = () if task.target.is_rubric else (term for each in judge.criteria.values() for term in _terms(each))
        self.reply_terms = [term for term in dict.fromkeys(terms) if _has_term(whole, term)]
        self.placeholders = {name: self._placeholders(text) for name, text in self._original.items()}

    def judge_or_reason(self, texts: Texts) -> Judge | DropReason:
        """The judge with these texts, or why there may be none."""
        whole = "\n".join(texts.values())
        if not all(texts.values()) or _hidden(whole) - self._original_hidden:
            return "invalid"
        if any(self._placeholders(text) != self.placeholders[name] for name, text in texts.items()):
            return "placeholders"
        if not all(_has_term(whole, term) for term in self.reply_terms):
            return "reply_form"
        try:
            judge = self._target.judge(texts)
        except InputError:
            return "invalid"
        return "copies_case" if cases_in_prompts(self._cases, judge) or self._has_passage(whole) else judge

    def _placeholders(self, text: str) -> list[str]:
        return [] if self._target.is_rubric else sorted(_PLACEHOLDER.findall(text))

    def _has_passage(self, text: str) -> bool:
        """Whether about eight words in a row are new here, and occur in a case."""
        letters = _letters(text)
        passages = (letters[at : at + _COPIED_LETTERS] for at in range(0, len(letters) - _COPIED_LETTERS + 1, _STEP))
        return any(each not in self._original_letters and each in self._case_letters for each in passages)


def _hidden(text: str) -> set[str]:
    """The characters that a reader of the diff would not see."""
    return {each for each in set(text) - set("\n\t") if unicodedata.category(each) in ("Cc", "Cf", "Zl", "Zp")}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", normalise_text(text))


def _terms(criterion: Criterion) -> Iterator[str]:
    """The words and marks by which a reply is read."""
    reading = criterion.reading
    yield from (*reading.allowed, *reading.values, *(reading.between or ()))
    yield from filter(None, [reading.after])
    for setting in (reading.pattern, reading.field, reading.evidence):
        yield from re.findall(r"[^\W\d]\w{2,}", re.sub(r"\\.", " ", setting or ""))


def _has_term(text: str, term: str) -> bool:
    start, end = (r"\b" if each.isalnum() else "" for each in (term[:1], term[-1:]))
    return bool(re.search(start + re.escape(term) + end, text, re.IGNORECASE))
