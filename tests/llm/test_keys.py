"""A call's key is the digest of its whole request, however that is put together."""

import hashlib
import json

from hypothesis import given
from hypothesis import strategies as st

from gate.config.prompts import ChatModel, ChatPrompt, Template
from gate.llm.request import chat_call

TEXT = st.text(st.characters() | st.sampled_from('"\\\n0\ud83d\ude00'), max_size=8)


@given(texts=st.tuples(TEXT, TEXT, TEXT, TEXT), first=TEXT, second=TEXT, draw=st.integers(0, 2))
def test_a_key_is_the_digest_of_the_request(texts, first, second, draw):
    messages = (("system", Template(texts[:1])), ("user", Template(texts, ("b", "a", "b"))))
    model = ChatModel("tone", "gpt-test", "openai", {"stop": texts[0], "logit_bias": {10: 1, 9: 1}})
    call = chat_call(model, ChatPrompt(messages, {"type": "json_object"}), {"a": first, "b": second}, draw)
    request = json.dumps(["openai", draw, call.body()], sort_keys=True)
    assert call.key == hashlib.sha256(request.encode()).hexdigest()[:40]


def test_parameters_that_are_equal_but_sent_differently_have_different_keys():
    prompt = ChatPrompt((("user", Template(("Hello.",))),))
    models = [ChatModel("tone", "gpt-test", "openai", {"temperature": value}) for value in (0, 0.0, False)]
    assert len({chat_call(model, prompt, {}).key for model in models}) == 3
