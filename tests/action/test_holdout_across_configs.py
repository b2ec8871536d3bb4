"""A case that one of a run's configs holds out is shown under none of the others."""

import json

import pytest

from gate.cases.holdout import Holdout
from tests.action.shop import CONFIG, config, in_folder
from tests.support.github import Symlink, events

GLOB = f"**/{CONFIG}"
BAR = {"judge": "tone", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"], "min_pass_rate": 0.7}
BY_CHAT, BY_ID = Holdout(0.5, ("chat",)), Holdout(0.5, ("id",))
HELD_BY_ID = sum(BY_ID.holds({"id": str(number)}) for number in range(40))


def cases(chat="chat"):
    lines = []
    for number in range(40):
        mark = "unseenword" if BY_CHAT.holds({"chat": f"chat {number}"}) else "visibleword"
        label = "yes" if number % 2 else "no"
        row = {"id": number, "chat": f"{chat} {number}", "answer": f"answer {number} {mark}", "right": label}
        lines.append(json.dumps(row | {"said": "yes", "said_before": label}) + "\n")
    return "".join(lines)


def judge(cases="cases.jsonl", verdicts="said", **settings):
    reply = {"right": {"levels": ["no", "yes"]}}
    return {"cases": cases, "show": ["answer"], "verdicts": {"right": verdicts}, "reply": reply} | settings


def first(**settings):
    return config({"facts": judge(**settings)})


def second(cases="../cases.jsonl", release=(), **settings):
    return in_folder("b", config({"tone": judge(cases, **settings)}, release=list(release)))


CASES = cases()
HOLDS = first(holdout=0.5, group="chat")


@pytest.fixture
def shop(bare_shop, hub):
    hub.commit(HOLDS | {"cases.jsonl": CASES})
    return bare_shop


def shown(run, pull=None):
    """Returns the sides of the holdout that the run quotes anywhere."""
    texts = [run.log, run.summary, run.file("html").read_text(), run.file("report").read_text()]
    if pull:
        texts.append(pull.comments[0].body)
    return [mark for mark in ("visibleword", "unseenword") if mark in "".join(texts)]


def counted(run):
    return run.report["judges"]["b:tone"]["criteria"]["right"]["cases"]


@pytest.mark.parametrize(
    "files",
    [
        second(),
        second("./../b/../cases.jsonl") | first(),
        second("link.jsonl") | first() | {"b/link.jsonl": Symlink("../cases.jsonl"), "cases.jsonl": CASES + "\n"},
        second("moved.jsonl") | {CONFIG: None, "cases.jsonl": None, "b/moved.jsonl": CASES},
    ],
    ids=["kept", "holdout removed", "symlink", "config removed and cases moved"],
)
def test_another_config_counts_all_the_cases_and_shows_none_that_is_held_out(shop, hub, files):
    if CONFIG in files:  # A config that appears as another disappears would be taken for a move.
        hub.commit(second("other.jsonl"))
    pull = hub.open_pull(files)
    run = shop.run(events.pull_request(pull), config=GLOB)
    assert (counted(run), shown(run, pull)) == (40, ["visibleword"])


def test_a_holdout_that_only_the_target_has_applies(shop, hub):
    hub.commit(first())
    pull = hub.open_pull(second())
    hub.commit(HOLDS)
    assert shown(shop.run(events.pull_request(pull), config=GLOB), pull) == ["visibleword"]


@pytest.mark.parametrize(("mode", "is_push"), [("check", True), ("release", True), ("release", False)])
def test_it_applies_to_a_push_and_to_a_release(shop, hub, mode, is_push):
    files = second(release=[BAR]) | {"b/new.jsonl": CASES}
    if is_push:
        hub.commit(files)
        event = events.push(hub)
    else:
        event = events.pull_request(hub.open_pull(files))
    run = shop.run(event, config=GLOB, mode=mode)
    assert (counted(run), shown(run)) == (40, ["visibleword"])


def test_a_judge_keeps_its_own_holdout_and_hidden_cases_are_not_taken_for_removed_labels(shop, hub):
    hub.commit(second(verdicts="said_before", holdout=0.5))
    pull = hub.open_pull(second(holdout=0.5))
    run = shop.run(events.pull_request(pull), config=GLOB)
    assert (counted(run), shown(run, pull), run.notices) == (HELD_BY_ID, ["visibleword"], {})


def test_a_first_holdout_does_not_count_a_case_that_only_another_config_holds_out(shop, hub):
    hub.commit(second())
    # In new groups, some of the cases are hidden at the base and no longer at the head.
    pull = hub.open_pull(second(holdout=0.5) | {"cases.jsonl": cases("new chat")})
    run = shop.run(events.pull_request(pull), config=GLOB)
    assert counted(run) == HELD_BY_ID


def test_a_large_holdout_neither_fails_another_config_nor_seems_to_remove_labels(shop, hub):
    hub.commit(first(verdicts="said_before") | second(verdicts="said_before", holdout=0.5))
    large = first(verdicts="said_before", holdout=0.9, group="chat")
    run = shop.run(events.pull_request(hub.open_pull(large)), config=GLOB)
    assert list(run.notices) == ["holdout_added"]
    hub.commit(first(verdicts="said_before", holdout=0.999, group="chat"))
    tone = shop.run(events.push(hub), config=GLOB).report["judges"]["b:tone"]
    assert (tone["verdict"], tone["criteria"]["right"]["cases"]) == ("pass", HELD_BY_ID)


def test_a_judge_with_no_holdout_is_not_said_to_lose_one(shop, hub):
    hub.commit(second(verdicts="said_before"))
    pull = hub.open_pull(second() | {"cases.jsonl": cases("new chat")})
    run = shop.run(events.pull_request(pull), config=GLOB)
    redrawn = [each["details"]["judge"] for each in run.report["notices"] if each["code"] == "holdout_changed"]
    assert (len(redrawn), "tone" in redrawn[0], shown(run, pull)) == (1, False, ["visibleword"])


def test_a_broken_judge_or_config_neither_blocks_the_others_nor_lifts_a_holdout(shop, hub):
    broken = judge(holdout=0.5, columns={"Text": "answer", "text": "answer"})
    hub.commit(config({"broken": broken, "facts": judge(holdout=0.5, group="chat")}))
    pull = hub.open_pull(second())
    hub.commit({CONFIG: "judges: ["})
    run = shop.run(events.pull_request(pull), config=GLOB)
    assert (counted(run), shown(run, pull)) == (40, ["visibleword"])


def test_a_row_that_another_configs_holdout_cannot_read_is_hidden_and_blocks_nothing(shop, hub):
    rows = [json.loads(line) for line in CASES.splitlines()]
    for row in rows:
        row["about"] = json.dumps({"chat": row["chat"]})
    cut_short = next(row for row in rows if BY_CHAT.holds(row))
    cut_short["about"] = cut_short["about"][:-2]
    cut_short["right"] = "no"
    files = {"cases.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}
    hub.commit(first(holdout=0.5, group="about.chat") | files)
    pull = hub.open_pull(second())
    run = shop.run(events.pull_request(pull), config=GLOB)
    assert (counted(run), shown(run, pull)) == (40, ["visibleword"])


def test_new_groups_do_not_let_a_judge_with_its_own_holdout_show_another_configs(shop, hub):
    hub.commit(second(verdicts="said_before", holdout=0.5))
    pull = hub.open_pull(second(holdout=0.5) | {"cases.jsonl": cases("new chat")})
    run = shop.run(events.pull_request(pull), config=GLOB)
    assert (counted(run), shown(run, pull)) == (HELD_BY_ID, ["visibleword"])
