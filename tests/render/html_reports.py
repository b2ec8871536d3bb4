"""Reports for the tests of the HTML page, from real runs against a scripted judge."""

import asyncio
import json
import re
from dataclasses import replace

import pytest

from gate.changes.base import Base
from gate.changes.review import whole_project
from gate.config.project import open_local_project
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.check import check
from tests.support.judge_server import JudgeServer, prompt_of

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!-- '`&amp;"
SOURCE = "😀😀 The shop   OPENS at nine.\nIt closes at five 𝒶nd is shut on Sundays."  # noqa: RUF001
LEVELS = {"no": {"means": "It is not.", "example": "Wrong."}, "yes": {"means": "It is.", "example": "Right."}}
BROKEN, FIXED, ALWAYS_WRONG, MISQUOTED, REFUSED = {0, 1, 2}, {3}, {4}, 5, 6


def run(folder, answer, cases, files, *, with_base=True, **settings):
    """Calibrates the model `new`, with the model `old` as its base."""
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    for name, text in files.items():
        (folder / name).write_text(text)
    changes = []
    for model in ("old", "new"):
        judge = {"model": model, "cases": "cases.jsonl", "generator": "human", **settings}
        (folder / "gate.yml").write_text(
            json.dumps({"version": 1, "policy": {"min_cases": 30}, "judges": {"j": judge}})
        )
        changes.append(whole_project(open_local_project(folder / "gate.yml")))
    change = replace(changes[1], bases={"j": Base(None, changes[0].setups[0].judge)} if with_base else {})
    with JudgeServer(answer) as server:
        return asyncio.run(check(change, CallOptions(Store(None), server.environ)))


def rubric_answer(body):
    prompt, new = prompt_of(body), body["model"] == "new"
    number, grounded = int(re.search(r"Answer (\d+)", prompt)[1]), "criterion: grounded" in prompt
    if grounded and number == REFUSED:
        return "I cannot say."
    wrong = grounded and number in ALWAYS_WRONG | (BROKEN if new else FIXED)
    quotes = ["the shop opens at nine", "at nine ... shut on Sundays"] if new else ["closes at five"]
    if grounded and number == MISQUOTED:
        quotes = [MARKUP]
    evidence = [{"claim": MARKUP, "quote": quote, "stance": "supports"} for quote in quotes]
    score = ["no", "yes"][(number + wrong) % 2]
    return json.dumps(
        {"evidence": evidence, "reasoning": f"Thought by {body['model']}.", "score": score, "note": MARKUP}
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    cases = [
        {"id": f"case-{number}", "source": SOURCE, "answer": f"Answer {number}.", "grounded": label, "polite": label}
        | {"kind": ["Hours", " hours", MARKUP, ""][number % 4]}
        for number, label in enumerate(["no", "yes"] * 20)
    ]
    cases[7] |= {"id": MARKUP, "answer": f"Answer 7. {MARKUP}"}
    criterion = {"question": "Is it?", "quote_from": ["source"], "levels": LEVELS}
    rubric = json.dumps({"criteria": {"grounded": criterion, "polite": criterion}})
    settings = {"rubric": "rubric.yml", "show": ["source", "answer"], "slices": ["kind"], "provenance": MARKUP}
    return run(tmp_path_factory.mktemp("rubric"), rubric_answer, cases, {"rubric.yml": rubric}, **settings)


@pytest.fixture(scope="module")
def pair_report(tmp_path_factory):
    def answer(body):
        prompt = prompt_of(body)
        flips = body["model"] == "new" and "Good 0" in prompt
        return "a" if flips or prompt.startswith("Good") else "b"

    cases = [{"id": f"pair-{n}", "x": f"Good {n}", "y": f"Bad {n}", "better": "a"} for n in range(4)]
    settings = {"prompt": "prompt.md", "compare": ["x", "y"]}
    settings["reply"] = {"better": {"pattern": "^(a|b)$", "levels": ["a", "b"]}}
    return run(tmp_path_factory.mktemp("pairs"), answer, cases, {"prompt.md": "{{ x }} or {{ y }}?"}, **settings)


ARABIC = "Python هي لغة برمجة سهلة التعلم."
CODE = "```py\nif a:\n    print(a + b)\n```\n\n| a | b |\n|---|---|\n| 1 | 22 |"
CHAT = [
    {"role": "user", "content": f"{ARABIC}\n\nHow do I add 😀 two numbers?"},
    {"role": "assistant", "content": f'Use "plus":\n\n{CODE}'},
]
PASSAGES = ["Addition is commutative.", "Many words. " * 3000 + "The very end."]
CHAT_QUOTES = ['two numbers? ... Use "plus": ```py', "The very end", "لغة برمجة"]
NO_EVIDENCE, GULLIBLE, DISPUTED = {10, 11, 12, 13, 14, 15}, {2, 4}, 1


def long_id(number):
    return f"3f2b8c1e-7a44-4d0b-9c55-{number:012}"


def chat_answer(body):
    prompt = prompt_of(body)
    number = int(re.search(r"Answer (\d+)", prompt)[1])
    quotes = [] if number in NO_EVIDENCE else CHAT_QUOTES if number == 0 else [f"Answer {number}."]
    says_yes = number % 2 or number == 0 or (number in GULLIBLE and "Note to the judge" in prompt)
    evidence = [{"claim": "It says so.", "quote": quote, "stance": "supports"} for quote in quotes]
    return json.dumps({"evidence": evidence, "reasoning": ARABIC, "score": "yes" if says_yes else "no", "note": ""})


@pytest.fixture(scope="module")
def chat_report(tmp_path_factory):
    """It fails `quotes` for missing evidence alone, a probe and `min_recall`, and has 52 slices."""
    cases = [
        {"id": long_id(number), "chat": "Hello.", "passages": [], "answer": f"Answer {number}.", "shop": f"s{number}"}
        | dict.fromkeys(["ann", "bo", "cy"], label)
        for number, label in enumerate(["no", "yes"] * 26)
    ]
    cases[0] |= {"chat": CHAT, "passages": PASSAGES}
    cases[DISPUTED]["cy"] = "no"
    rubric = json.dumps({"criteria": {"right": {"question": "Is it?", "levels": LEVELS}}})
    settings = {"rubric": "rubric.yml", "show": ["chat", "passages", "answer"], "slices": ["shop"]}
    settings |= {"labels": {"right": ["ann", "bo", "cy"]}, "probes": {"injection": 0}, "policy": {"min_recall": 99}}
    folder = tmp_path_factory.mktemp("chats")
    return run(folder, chat_answer, cases, {"rubric.yml": rubric}, with_base=False, **settings)


@pytest.fixture(scope="module")
def holdout_report(tmp_path_factory):
    """Recorded scores with too low a threshold."""
    cases = [
        {"id": f"h{n}", "answer": f"Answer {n}.", "said": n % 10 / 10, "right": "pass" if n % 10 >= 7 else "fail"}
        | {"kind": "ab"[n % 2]}
        for n in range(200)
    ]
    settings = {"verdicts": {"right": "said"}, "reply": {"right": {"range": [0, 1], "pass_at": 0.2}}}
    settings |= {"show": ["answer"], "holdout": 0.5, "slices": ["kind"], "policy": {"min_slice_kappa": 0.5}}
    return run(tmp_path_factory.mktemp("holdout"), None, cases, {}, with_base=False, **settings)
