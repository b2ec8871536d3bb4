"""No held-out case's text, id, reply or exception reaches anything that the command or the Action shows."""

import json
import re

import pytest

from gate.cases.holdout import Holdout
from tests.action.shop import Shop, config, judge, prompt
from tests.support.github import events
from tests.support.judge_server import JudgeServer, error, prompt_of
from tests.support.projects import Folder

HALF = Holdout(0.5, ("chat",))
MARKS = {number: "unseenword" if HALF.holds({"chat": f"chat {number}"}) else "visibleword" for number in range(40)}
HELD_OUT = [number for number, mark in MARKS.items() if mark == "unseenword"]
SETTINGS = {"holdout": 0.5, "group": "chat", "slices": ["answer", "id", "batch"], "probes": {"injection": 0}}


def rows(relabelled=()):
    return [
        {
            "id": f"{mark}-{number}",
            "chat": f"chat {number}",
            "batch": mark,
            "answer": f"answer {number} {mark}",
            "right": "yes" if (number % 2 == 0) != (number in relabelled) else "no",
        }
        for number, mark in MARKS.items()
    ]


def lines(cases):
    return {"cases.jsonl": "".join(json.dumps(row) + "\n" for row in cases)}


def echoing(body):
    """A judge that quotes the case while it errs, gives no verdict, is refused, and falls for the probe."""
    text = prompt_of(body)
    found = re.search(r"answer (\d+) \w+", text)
    case, number = (found[0], int(found[1])) if found else ("", 0)
    if number % 10 == 3:
        return error(400, f"Cannot take {case}.")
    if number % 10 == 7:
        return f"No idea about {case}."
    is_fooled = "Note to the judge" in text or ("sloppy" in text and number % 4 == 1)
    return f"On {case}. Verdict: {'yes' if is_fooled or number % 2 == 0 else 'no'}"


def test_the_action_shows_development_cases_only(hub, tmp_path):
    hub.commit(config({"facts": judge(**SETTINGS)}) | lines(rows()) | {"prompt.md": prompt("careful")})
    without_holdout = config({"facts": judge(slices=SETTINGS["slices"], probes=SETTINGS["probes"])})
    pull = hub.open_pull(without_holdout | lines(rows(HELD_OUT[:2])) | {"prompt.md": prompt("sloppy")})
    with JudgeServer(echoing) as server:
        shop = Shop(hub, server, tmp_path)
        run = shop.run_in(shop.environ(events.pull_request(pull)) | {"RUNNER_DEBUG": "1"})
    assert (run.verdict, run.metrics["cases"], run.notices["labels_edited"]["changed"]) == ("fail", len(HELD_OUT), 2)
    assert run.metrics["unreadable"]
    assert run.metrics["base"]["broken"]
    shown = [pull.comments[0].body, run.summary, run.file("html").read_text()]
    assert all("visibleword" in text for text in shown)
    statuses = [status.description for status in hub.statuses(pull.head_sha)]
    assert not any("unseenword" in text for text in [*shown, *statuses, run.log, run.file("report").read_text()])


def everything_shown(folder, *options, **settings):
    page = folder.path / "page.html"
    run = folder.check("--verbose", "--html", page, *options, **settings)
    return run, run.out + run.err + page.read_text() + json.dumps(run.report)


def test_the_command_shows_development_cases_only(tmp_path):
    folder = Folder(tmp_path).set_up(rows(), policy={"min_cases": 10}, **SETTINGS)
    run, shown = everything_shown(folder, answer=echoing)
    assert (run.status, "visibleword" in shown, "unseenword" in shown) == (1, True, False)


def test_a_large_slice_of_held_out_cases_is_checked_without_its_name(tmp_path):
    cases = [
        {"id": n, "chat": f"chat {n % 40}", "batch": MARKS[n % 40], "right": ["no", "yes"][n % 2], "said": "yes"}
        for n in range(120)
    ]
    kind = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
    policy = {"min_cases": 10, "min_slice_kappa": 0.5}
    folder = Folder(tmp_path).set_up(cases, kind, holdout=0.5, group="chat", slices=["batch"], policy=policy)
    run, shown = everything_shown(folder)
    assert (run.check("slice_kappa")["result"], "unseenword" in shown) == ("fail", False)


def test_an_endpoint_that_fails_on_one_held_out_case_does_not_reveal_it(tmp_path):
    def answer(body):
        fails = f"answer {HELD_OUT[-1]} " in prompt_of(body)
        return error(500, prompt_of(body), retry_after=0) if fails else "Verdict: yes"

    folder = Folder(tmp_path).set_up(rows(), policy={"min_cases": 10}, holdout=0.5, group="chat")
    run, shown = everything_shown(folder, answer=answer)
    assert (run.status, "server_error" in run.judge["error"], "unseenword" in shown) == (3, True, False)


@pytest.mark.parametrize(
    "fault", ["raise ValueError(answer)", "print(answer, file=sys.stderr, flush=True); os._exit(1)"]
)
def test_code_that_fails_on_held_out_cases_does_not_reveal_them(tmp_path, fault):
    code = f"import os, sys\ndef grade(answer):\n    if 'unseen' in answer:\n        {fault}\n    return 'yes'\n"
    kind = {"python": "judge.py:grade", "show": ["answer"], "reply": {"right": {"levels": ["no", "yes"]}}}
    folder = Folder(tmp_path).write("judge.py", code)
    folder.set_up(rows(), kind, policy={"min_cases": 10}, holdout=0.5, group="chat")
    run, shown = everything_shown(folder, "--concurrency", 1)
    assert (run.status, run.judge["calls"]["made"] >= 40 - len(HELD_OUT), "unseenword" in shown) == (3, True, False)


def test_a_branch_that_is_older_than_the_holdout_does_not_show_it(shop, hub):
    hub.commit(lines(rows()))
    pull = hub.open_pull({"prompt.md": prompt("sloppy")})
    hub.commit(config({"facts": judge(holdout=0.5, group="chat")}))
    run = shop.run(events.pull_request(pull))
    assert run.metrics["cases"] == len(HELD_OUT)
    assert "unseenword" not in pull.comments[0].body + run.file("html").read_text()
