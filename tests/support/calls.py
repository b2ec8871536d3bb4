"""Small judges and their calls, for tests of the transport."""

import asyncio

from gate.config.prompts import ChatModel, ChatPrompt, Template
from gate.llm.calls import CallOptions, make_chat_calls
from gate.llm.request import chat_call
from gate.llm.store import Store, with_origin


class Sleeps:
    """A `sleep` for `CallOptions` that adds up the seconds and returns at once."""

    def __init__(self):
        self.seconds = 0

    async def __call__(self, seconds):
        self.seconds += seconds
        await asyncio.sleep(0)


def make_calls(count=1, *, endpoint="openai", params=None, response_format=None):
    """Calls whose prompts are `case 0`, `case 1` and so on."""
    prompt = ChatPrompt((("user", Template(("case ", ""), ("n",))),), response_format)
    model = ChatModel("tone", "gpt-test", endpoint, params or {})
    return [chat_call(model, prompt, {"n": str(number)}) for number in range(count)]


def stored_reply(store, call):
    """The call's reply, from any URL that has given one."""
    return next(filter(None, (store.get(with_origin(call.key, origin)) for origin in store.origins())), None)


def replies_to(calls, environ, store=None, **options):
    """The replies, in the order of the calls."""
    replies = {}
    options = CallOptions(store or Store(None), environ, **{"sleep": Sleeps()} | options)
    asyncio.run(make_chat_calls(calls, options, lambda call, reply: replies.update({call.key: reply})))
    return [replies[call.key] for call in calls]
