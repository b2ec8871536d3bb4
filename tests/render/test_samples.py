"""Which cases the comment quotes, and how it lays them out."""

import json
import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.render.cells import excerpt, one_line
from tests.support.comments import comment_of
from tests.support.judge_server import error
from tests.support.projects import RUBRIC, cases, criterion, field, obedient

FILLER = [f"Sentence {number} is about nothing much." for number in range(400)]


def one_miss(folder, source, *quotes):
    """The comment on one case that the judge gets wrong, with these quotes."""
    row = {"id": "c1", "source": source, "answer": "It is free.", "right": "no"}
    evidence = [{"claim": "The fee", "quote": quote, "stance": "supports"} for quote in quotes]
    reply = json.dumps({"evidence": evidence, "reasoning": "It says so.", "score": "yes", "note": ""})
    return comment_of(folder.set_up([row], RUBRIC, show=["answer", "source"]), answer=lambda _: reply)


def quoted_ids(folder, rows, most, **judge):
    """The ids under the first heading, for a judge whose verdicts are in the column `said`."""
    judge |= {"cases": "cases.jsonl", "verdicts": {"right": "said"}}
    folder.write("cases.jsonl", rows).write("kappa-gate.yml", {"version": 1, "samples": most, "judges": {"j": judge}})
    return re.findall(r"(?<!-)case (c\d+)", comment_of(folder).text)[:most]


def judged(*groups):
    kinds = [kind.split() for kind, count in groups for _ in range(count)]
    return [
        dict(zip(["id", "right", "said", "topic"], [f"c{at}", *kind], strict=False)) for at, kind in enumerate(kinds)
    ]


def test_a_sample_is_the_verdict_then_each_quote_after_its_status_then_the_context(folder, snapshot):
    page = one_miss(folder, "Returns cost five euros.", "cost five euros", "returns are free")
    assert page.inside("div") == snapshot
    assert page.inside("ins") == ["cost five euros"]
    assert not page.inside("pre")
    assert "cost five euros" in page.inside("details", open=None)[-1]


def test_a_long_source_is_cut_around_each_quote(folder):
    (context,) = one_miss(folder, " ".join(FILLER), FILLER[100], FILLER[300]).inside("blockquote")
    assert all(FILLER[number] in context for number in (99, 100, 101, 299, 300, 301))
    assert len(context) < 700


def test_a_chat_shows_its_last_turns_with_their_line_breaks_and_code(folder):
    code = "```python\ndef fee():\n\n    return a < b\n```"
    turns = [{"role": "assistant", "content": text} for text in FILLER[:50]]
    page = one_miss(folder, [*turns, {"role": "user", "content": f"Two\nlines.\n{code}"}])
    assert page.inside("li")[-2:] == [f"assistant: {FILLER[49]}", f"user: Two\nlines.{code}"]
    assert page.inside("pre") == [code]
    assert FILLER[0] not in page.text


def test_a_quoted_passage_keeps_its_number_in_the_list(folder):
    page = one_miss(folder, FILLER, FILLER[200])
    assert page.inside("li", value="201") == [FILLER[200]]
    assert len(page.inside("li")) < 15


def test_each_paragraph_and_quote_has_the_direction_of_most_of_its_words(folder):
    arabic, english = "API يعيد الخطأ عندما لا يجد الملف، دائماً.", "ملف is the word for a file."
    page = one_miss(folder, f"{arabic}\n\n{english}", "API يعيد الخطأ")
    assert page.inside("div", dir="rtl") == [arabic]
    assert english in page.inside("div", dir="ltr")
    assert page.inside("span", dir="rtl") == ["API يعيد الخطأ"]


def test_the_worst_miss_comes_first_and_each_kind_of_error_is_seen(folder):
    rows = judged(("3 2", 20), ("2 3", 1), ("5 1", 1), ("1 5", 1))
    assert quoted_ids(folder, rows, 4, reply={"right": {"levels": [1, 2, 3, 4, 5]}}) == ["c22", "c21", "c20", "c0"]


def test_each_slice_is_seen_before_any_is_seen_twice(folder):
    rows = judged(("no yes fees", 20), ("no yes returns", 2), ("no yes stock", 1))
    ids = quoted_ids(folder, rows, 3, reply={"right": {"levels": ["no", "yes"]}}, slices=["topic"])
    assert ids == ["c0", "c20", "c22"]


def test_on_a_range_the_worst_miss_is_the_furthest_past_the_threshold(folder):
    rows = judged(("no 0.55", 5), ("no 0.95", 1))
    assert quoted_ids(folder, rows, 1, reply={"right": {"range": [0, 1], "pass_at": 0.5}}) == ["c5"]


def test_what_the_change_broke_comes_first_and_no_case_is_quoted_twice(folder):
    folder.set_up(cases(no_yes=3, yes_yes=3, no_no=3)).commit()
    folder.write("prompt.md", "Changed.\n<answer>\n{{ answer }}\n</answer>")

    def answer(body):
        return "Unsure." if "Changed" in str(body) and "Answer 4 " in field(body) else obedient(body)

    ids = re.findall(r"(?<!-)case (c\d+)", comment_of(folder, "--base", "HEAD", answer=answer).text)
    # c4 is both broken and unreadable. Nobody acts on the five cases where the judge agrees with the label.
    assert ids == ["c4", "c0", "c1", "c2"]


def test_two_samples_are_in_view_and_the_others_are_folded(folder):
    page = comment_of(folder.set_up(cases(yes_junk=1, no_yes=6, yes_yes=3, no_no=3)))
    assert re.findall(r"(?<!-)case (c\d+)", page.in_view) == ["c0", "c1"]
    assert re.findall(r"(?<!-)case (c\d+)", page.text) == ["c0", "c1", "c2", "c3", "c4", "c5"]


def test_no_sample_of_a_judge_that_passes_is_in_view(folder):
    page = comment_of(folder.set_up(cases(no_yes=1, yes_yes=5, no_no=5), policy={"min_cases": 10}))
    assert ("case c0" in page.text, "case c0" in page.in_view) == (True, False)


def test_only_the_quotes_that_differ_are_shown_for_before_the_change(folder):
    def answer(body):
        is_changed = "Changed" in str(body)
        quotes = ["in both"] if is_changed else ["in both", "only before"]
        evidence = [{"claim": "It", "quote": quote, "stance": "supports"} for quote in quotes]
        return json.dumps({"evidence": evidence, "reasoning": "Alike.", "score": "no" if is_changed else "yes"})

    folder.set_up([{"id": "c0", "answer": "This is in both, and that only before.", "right": "yes"}], RUBRIC).commit()
    folder.write("rubric.yml", {"criteria": {"right": criterion("Changed?")}})
    text = comment_of(folder, "--base", "HEAD", answer=answer).text
    assert (re.findall("“(.*?)”", text), text.count("Alike.")) == (["in both", "only before"], 1)


def test_a_case_that_the_endpoint_refused_is_named_with_its_words(folder):
    def answer(body):
        return error(400, "Flagged for cyber.") if "Answer 27 " in field(body) else obedient(body)

    page = comment_of(folder.set_up(cases(yes_no=8, yes_junk=8, yes_yes=8, no_no=8)), answer=answer)
    assert re.search("case c27.*Flagged for cyber", page.text)
    assert re.search("c27.*Flagged for cyber", folder.check(answer=answer).out)


@pytest.mark.parametrize(
    ("cell", "quote"),
    [("退款需要五天。" * 500 + "不收费用的", "不收费用的"), ("x" * 50_000 + " is free", "is free")],
    ids=["Chinese", "one word"],
)
def test_text_without_spaces_is_cut_too(cell, quote):
    (part,) = excerpt(cell, [quote], 500)
    assert [text for text, is_quoted in part.pieces() if is_quoted] == [quote]
    assert len(part.text) < 600


def test_a_cut_never_leaves_part_of_a_key_for_redaction_to_miss():
    key = "sk-proj-" + "Ab3_" * 38
    for start in range(0, 600, 37):
        (part,) = excerpt("word " * (start // 5) + key + " word" * 200, [], 500)
        assert "Ab3_" not in part.text.replace(key, "")


def test_a_long_id_or_a_text_after_much_white_space_is_not_lost():
    path = "datasets/" * 12 + "a.json"
    assert one_line(path, 80) == path
    assert one_line("a" + " " * 500 + "b", 80) == "a b"
    assert one_line("x" * 5000, 80) == "x" * 280 + "…"


@pytest.mark.parametrize(
    ("reading", "reply", "times"),
    [
        ({}, "0.83", 0),
        ({"field": "score"}, '{"score": 0.83}', 0),
        ({"pattern": r"Score: ([\d.]+)"}, "Score: 0.83", 0),
        ({"pattern": r"Score: ([\d.]+)"}, "Thin. Score: 0.83", 1),
        ({"field": "score"}, '{"why": "Thin.", "score": 0.83}', 1),
    ],
)
def test_a_reply_that_is_only_its_score_is_not_printed_again(folder, reading, reply, times):
    kind = {"prompt": "prompt.md", "reply": {"right": {**reading, "range": [0, 1], "pass_at": 0.5}}}
    files = {option: folder.path / f"out{option}" for option in ("--markdown", "--html")}
    folder.set_up([{"answer": "a", "right": "fail"}], kind)
    run = folder.check("--details", *(word for each in files.items() for word in each), answer=lambda _: reply)
    texts = [run.out, *(file.read_text("utf-8") for file in files.values())]
    assert [len(re.findall(r"\b0\.83\b(?!\)|%|r?em)", text)) for text in texts] == [times] * 3
    assert all("pass (0.83)" in text for text in texts)


TEXT = st.lists(
    st.sampled_from(["word ", "longer words here. " * 9, "\n", "\n\n", "```\n", "  x", "| a |\n", "ملف "])
).map("".join)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(TEXT, TEXT, st.integers(0, 30))
def test_an_excerpt_is_short_and_marks_its_quote(before, after, neighbours):
    cell = json.dumps([*[before] * neighbours, f"{before} the very quote {after}", *[after] * neighbours])
    parts = excerpt(cell, ["The very quote"], 500)
    leaves = [leaf for part in parts for leaf in part.children]
    assert [text for leaf in leaves for text, is_quoted in leaf.pieces() if is_quoted] == ["the very quote"]
    assert sum(len(leaf.text) for leaf in leaves) < 800


def test_the_command_beside_a_miss_names_its_case_whatever_the_id_holds(folder):
    rows = cases(yes_no=1, yes_yes=1, no_no=1)
    rows[0]["id"] = name = "it's <b>$(reboot)</b> @team"
    (command,) = (text for text in comment_of(folder.set_up(rows)).inside("code") if "--case" in text)
    assert shlex.split(command) == ["kappa-gate", "label", "--case", name]
