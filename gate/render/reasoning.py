"""What a reply says beyond its verdict."""

import re

from gate.config.criterion import Criterion
from gate.judges.text_forms import is_only_a_verdict
from gate.judges.verdict import ParsedReply

# A pattern may match a whole reply, reasons and all.
_LONGEST_VERDICT = 40
_ONE_FIELD = re.compile(r'\{\s*"[^"]*"\s*:[^,{\[]*\}')


def reasoning_of(reply: ParsedReply, criterion: Criterion) -> str:
    """Nothing where the reply is only its verdict, such as `0.8` or `{"score": 0.8}`, which is shown already."""
    text = reply.reasoning.strip()
    if reply.mark is None or len(text) > _LONGEST_VERDICT:
        return reply.reasoning
    is_bare = _ONE_FIELD.fullmatch(text) if criterion.reading.field else is_only_a_verdict(text, criterion)
    return "" if is_bare else reply.reasoning
