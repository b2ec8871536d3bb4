"""Prompt judges as teams write them."""

import json

import pytest
import yaml

from tests.support.projects import POINTWISE, PROMPT, cases, obedient

TURNS = [
    {"role": "system", "content": 'Be "fair".\nReply {"why": {"a": 1}} or not.'},
    {"role": "user", "content": "Is 2 + 2 = 5?"},
    {"role": "assistant", "content": "Verdict: no"},
    {"role": "user", "content": PROMPT},
]
MESSAGES = {"messages": "turns.json", "reply": POINTWISE["reply"]}
ROWS, FEW = cases(yes_yes=2, no_no=2), {"min_cases": 4}


@pytest.mark.parametrize(("name", "dump"), [("turns.json", json.dumps), ("turns.yml", yaml.dump)])
@pytest.mark.parametrize("style", ["double", "single"])
def test_each_message_is_sent_with_its_role(folder, name, dump, style):
    sent = []
    text = dump(TURNS) if style == "double" else dump(TURNS).replace("{{ answer }}", "{answer}")
    folder.write(name, text).set_up(ROWS, MESSAGES, messages=name, placeholders=style, policy=FEW)
    assert folder.check(answer=lambda body: sent.append(body["messages"]) or obedient(body)).status == 0
    assert [*TURNS[:3], {"role": "user", "content": PROMPT.replace("{{ answer }}", ROWS[0]["answer"])}] in sent


def test_a_changed_role_is_a_changed_judge(folder):
    before = folder.write("turns.json", json.dumps(TURNS)).set_up(ROWS, MESSAGES).check()
    after = folder.write("turns.json", json.dumps(TURNS).replace("assistant", "user")).check()
    assert after.judge["fingerprint"] != before.judge["fingerprint"]
    assert after.calls == 4


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('[{"role": "user", "content": "{{ answer }}"},]', "turns.json"),
        ('{"messages": []}', "turns.json"),
        ('[{"role": "user", "content": "{{ answer }}"}, {"role": "human", "content": "Hi"}]', "message 2"),
        ('[{"role": "user", "content": [{"type": "text", "text": "{{ answer }}"}]}]', "message 1"),
        ('[{"role": "user", "content": "{{ answer }}", "name": "x"}]', "message 1"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(folder, text, place):
    run = folder.write("turns.json", text).set_up(ROWS, MESSAGES).check()
    assert (run.status, run.calls) == (2, 0)
    assert place in run.err


@pytest.mark.parametrize(
    ("settings", "codes"),
    [
        ({"params": {"n": 3, "logprobs": True}}, ["ignored_params"]),
        ({"params": {"n": 1, "logprobs": False}}, []),
        ({"prompt": "turns.json"}, ["message_list_as_prompt"]),
    ],
)
def test_a_setting_that_does_not_do_what_it_seems_to_gets_a_warning(folder, settings, codes):
    folder.write("turns.json", json.dumps(TURNS)).set_up(ROWS, **settings)
    notices = folder.check(answer=lambda _: "Verdict: yes").report["notices"]
    assert [(notice["result"], notice["code"]) for notice in notices] == [("warn", code) for code in codes]
    assert all(notice["message"] in folder.run("lint").out for notice in notices)
