"""Cases that the judge has been shown the verdict for, as an example in its rubric or prompt."""

from collections.abc import Sequence

from gate.cases.case import Case, content_columns
from gate.config.judge import Judge
from gate.text import normalise_text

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
    prompts = _plain(" ".join(judge.method.prompt_texts))
    judged, columns, found = judge.judged_columns, content_columns(judge), set()
    for case in cases if prompts else ():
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
    return normalise_text(text).replace("’", "'").replace("‘", "'").replace("“", '"').replace("”", '"')


def _is_example(answers: list[str], texts: list[str], example: str) -> bool:
    if not all(answer in example for answer in answers):
        return False
    return sum(map(len, answers)) >= _TELLING or 2 * sum(len(text) for text in texts if text in example) >= len(example)
