"""Prompt judges as teams write them."""

import json

import pytest
import yaml

from tests.support.projects import PAIRWISE, POINTWISE, PROMPT, RUBRIC, cases, obedient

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


IMAGE = "data:image/png;base64," + "iVBORw0KGgo" * 8
SINGLE = {"prompt": "single.md", "placeholders": "single"}
QUOTES_FROM = {"right": {"field": "ok", "levels": ["no", "yes"], "quote_from": ["answer"]}}


@pytest.mark.parametrize(
    ("kind", "settings", "text", "named"),
    [
        (POINTWISE, {"params": {"n": 3}}, "", "`python`"),
        (POINTWISE, {"params": {"logprobs": True}}, "", "`python`"),
        (RUBRIC, {"params": {"top_logprobs": 5}}, "", "`python`"),
        (POINTWISE, {"params": {"extra_body": {"top_k": 1}}}, "", "`params`"),
        (POINTWISE, {"params": {"extra_headers": {"a": "b"}}}, "", "`NAME_HEADERS`"),
        (POINTWISE, {"prompt": "own.txt"}, json.dumps(TURNS, indent=2), "`messages`"),
        (POINTWISE, {"prompt": "own.txt"}, json.dumps({"messages": TURNS}), "`messages`"),
        (POINTWISE, {"prompt": "own.txt", "placeholders": "single"}, json.dumps(TURNS), "`messages`"),
        (POINTWISE, {"prompt": "own.txt"}, "# The judge\n---\n" + yaml.dump(TURNS), "`messages`"),
        (POINTWISE, {"system": "own.txt"}, json.dumps(TURNS), "`messages`"),
        (POINTWISE, {"prompt": "own.txt"}, f"{PROMPT} Compare it with {IMAGE}", "`python`"),
        (POINTWISE, {"prompt": "own.txt"}, "data:image/png;base64,{{ answer }}", "`python`"),
        (POINTWISE, SINGLE | {"system": "own.txt"}, "Use {user.name}.", "`user.name`"),
        (POINTWISE, SINGLE | {"system": "own.txt"}, "Use {answer[0]}.", "own.txt, line 1"),
        (RUBRIC, {"system": "own.txt"}, "Use {answer.text} and {{ topic }}.", "`answer.text`, `topic`"),
        (RUBRIC, {"placeholders": "single"}, "", "`placeholders`"),
        (PAIRWISE, {"answer": "one"}, "", "`compare`"),
        (POINTWISE, {"reply": QUOTES_FROM}, "", "`evidence`"),
        (POINTWISE, {"policy": {"min_quotes_found": 95}}, "", "`evidence`"),
        (POINTWISE, {"policy": {"max_order_bias": 5}}, "", "`compare`"),
        (POINTWISE, {"policy": {"min_slice_kappa": 0.5}}, "", "`slices`"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_setting_that_would_be_ignored_is_refused_with_the_one_to_use(folder, kind, settings, text, named):
    run = folder.write("own.txt", text).write("single.md", "{answer}").set_up(ROWS, kind, **settings).check()
    assert (run.status, run.calls, folder.run("lint").status) == (2, 0, 2)
    assert named in run.err


@pytest.mark.parametrize(
    ("settings", "opening"),
    [
        ({"params": {"n": 1, "logprobs": False, "extra_body": {"google": {}}}}, ""),
        ({}, "[System]\nEach turn has a role: user or assistant.\n"),
        ({}, "Say no if it has a link such as data:image/png;base64,...\n"),
    ],
)
def test_a_setting_that_only_looks_ignored_is_measured(folder, settings, opening):
    run = folder.write("prompt.md", opening + PROMPT).set_up(ROWS, policy=FEW, **settings).check()
    assert (run.status, run.report["notices"]) == (0, [])


def test_a_dotted_placeholder_in_a_system_prompt_is_filled(folder):
    sent = []
    folder.write("system.md", "Judge for {user.name}.").write("single.md", PROMPT.replace("{{ answer }}", "{answer}"))
    folder.set_up([row | {"user": {"name": "Ann"}} for row in ROWS], system="system.md", policy=FEW, **SINGLE)
    run = folder.check(answer=lambda body: sent.append(body["messages"][0]["content"]) or obedient(body))
    assert (run.status, set(sent)) == (0, {"Judge for Ann."})


@pytest.mark.parametrize(
    ("cell", "status"),
    [
        (IMAGE, 2),
        ([IMAGE], 2),
        ([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": IMAGE}}]}], 2),
        (f'<img src="{IMAGE}">', 0),
        ([{"role": "user", "content": f'Fix <img src="{IMAGE}">'}], 0),
    ],
    ids=["alone", "list", "part", "html", "html in a chat"],
)
def test_an_image_in_a_case_is_not_sent_as_text(folder, cell, status):
    rows = [row | {"source": cell} for row in ROWS]
    run = folder.write("prompt.md", "{{ source }}\n" + PROMPT).set_up(rows, policy=FEW).check()
    assert (run.status, "`python`" in run.err) == (status, status == 2)
