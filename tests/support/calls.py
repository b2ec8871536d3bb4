"""Small judges and their calls, for tests of the transport."""

import asyncio

from gate.judging.asking import Asking, ask
from gate.judging.request import calls_for
from gate.judging.store import Store
from gate.spec.judge import Judge, Question
from gate.spec.template import Template


def make_calls(count=1, *, endpoint="openai", params=None, response_format=None):
    """Calls whose prompts are `case 0`, `case 1` and so on."""
    question = Question(None, Template(("case ", ""), ("n",)), response_format, ())
    judge = Judge("tone", "gpt-test", endpoint, params or {}, (question,), ("n",), "n", None)
    return [calls_for(judge, question, {"n": str(number)})[0] for number in range(count)]


def replies_to(calls, environ, store=None, **options):
    """The replies, in the order of the calls."""
    replies = {}
    asking = Asking(store or Store(None), environ, **options)
    asyncio.run(ask(calls, asking, lambda call, reply: replies.update({call.key: reply})))
    return [replies[call.key] for call in calls]
