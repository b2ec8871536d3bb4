"""Cases that the judge has been shown the verdict for, as an example in its rubric or prompt."""

from collections.abc import Sequence

from gate.spec.cases import Case, content_columns
from gate.spec.judge import Judge
from gate.spec.text import loose

# Text this long does not occur in a prompt by chance.
_TELLING = 40


def cases_in_prompts(cases: Sequence[Case], judge: Judge) -> set[str]:
    """The keys of those cases."""
    examples = [
        _plain(anchor.example)
        for criterion in judge.criteria.values()
        if criterion.rubric
        for anchor in criterion.rubric.levels.values()
        if anchor.example
    ]
    templates = (part for question in judge.questions for part in (question.system, question.user) if part)
    prompts = _plain(" ".join(text for template in templates for text in template.texts))
    judged, columns, found = judge.compare or (judge.answer,), content_columns(judge), set()
    for case in cases:
        # The first few words rule out nearly every case, at a small part of the cost.
        if _plain(case.row[judged[0]][:60]).rpartition(" ")[0] not in prompts:
            continue
        answers = [_plain(case.row[column]) for column in judged]
        if any(answers) and all(answer in prompts for answer in answers):
            texts = [_plain(case.row[column]) for column in columns]
            whole = all(text in prompts for text in texts) and sum(map(len, texts)) >= _TELLING
            if whole or any(_is_example(answers, texts, example) for example in examples):
                found.add(case.key)
    return found


def _plain(text: str) -> str:
    return loose(text).replace("’", "'").replace("‘", "'").replace("“", '"').replace("”", '"')


def _is_example(answers: list[str], texts: list[str], example: str) -> bool:
    if not all(answer in example for answer in answers):
        return False
    return sum(map(len, answers)) >= _TELLING or 2 * sum(len(text) for text in texts if text in example) >= len(example)
