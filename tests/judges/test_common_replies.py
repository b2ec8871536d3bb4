"""Replies in the styles that chat models use, model-written. Each is read for both of two verdicts."""

import pytest

from tests.judges.replies import STARS, YES_NO, read

# `@` is the verdict, and `&` is one that the judge takes back.
WHY = "The answer gives the opening time, and the source agrees."
MARKED = [
    f"{WHY}\n\n**Score: @**",
    f"### Score: @\n{WHY}",
    f"- Reasoning: {WHY}\n- Score: @",
    "1. It is on topic.\n2. It is short.\n\nScore: @",
    "Die Antwort stimmt.\nScore: @",
    "回答与来源一致。Score: @",
    "Score: @ ✅",
    "Score: @<|im_end|>",
    "Score: &\n\nWait, I misread the source.\n\nCorrected Score: @",
    "Score: &\n\nWait, I misread the source.\n\n**Revised Score: @**",
]
AFTER_ONLY = [
    "Score: ✔️ @",
    "Score\uff1a@",
    r"Score: $\boxed{@}$",
    f"## Analysis\n{WHY}\n\n## Score\n@",
    "At first, Score: &\n\n**Final Score**\n\n@",
]
JSON = [
    'Here it is:\n```json\n{"reasoning": "回答正确", "score": "@"}\n```\nLet me know!',
    '{"score": "&"}\nWait, a correction:\n{"score": "@"}',
    '{"score": "@"}\nThe tool call {"city": "Lima"} was right.',
    '```json\n{"score": "@"}\n```\nThe code `f({a: 1})` is fine.',
    'The answer stops at `{"name": "Li`.\n\n```json\n{"score": "@"}\n```',
]
READABLE = [
    *(({}, text) for text in ("@ ✅", r"\boxed{@}", "@<|eot_id|>", f"@\n\n{WHY}", f"{WHY}\n\n**@**")),
    *(({"after": "Score:"}, text) for text in (*MARKED, *AFTER_ONLY)),
    *(({"pattern": r"Score: (\w+)"}, text) for text in MARKED),
    *(({"pattern": r"\b(\w+)\W*$"}, text) for text in ("(@)", r"So \boxed{@}")),
    *(({"field": "score"}, text) for text in JSON),
]
TWO_READINGS = [
    ({}, "&. Wait, I misread it. The answer is @."),
    ({}, "&\n\nCorrection: my verdict should be **@**"),
    ({"field": "score"}, 'A flawless one gets {"score": "&"}. This: {"rating": "@"}'),
    ({"field": "score"}, '{"score": "&"}\nI mean {"Score": "@"}\nIt calls {"city": "Lima"}.'),
]
VERDICTS = [(YES_NO, "no", "yes"), (STARS, "4", "2")]


def readings(form, text):
    return [read(form | scale, text.replace("@", own).replace("&", other)) for scale, own, other in VERDICTS]


@pytest.mark.parametrize(("form", "text"), READABLE, ids=ascii)
def test_a_common_reply_is_read(form, text):
    assert readings(form, text) == ["no", "4"]


@pytest.mark.parametrize(("form", "text"), TWO_READINGS, ids=ascii)
def test_a_verdict_that_is_taken_back_is_not_read(form, text):
    assert set(readings(form, text)) <= {"ambiguous", "missing_field"}


@pytest.mark.parametrize("text", ["4 stars", "4/5 stars", "4 points", "4 points out of 5", "4/5 ⭐"])
def test_a_score_may_name_its_unit(text):
    assert read(STARS, text) == "4"


def test_a_level_may_be_an_emoji():
    assert read({"levels": ["👎", "👍"]}, "**👍**.") == "👍"
