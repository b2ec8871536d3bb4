"""A re-run adds evidence, and does not replace it."""

import re

import pytest

from tests.action.code_shop import CodeShop
from tests.action.shop import HASTY, THOROUGH, UNRELATED, cases, config, judge_answer, mistakes, prompt, recorded
from tests.support.github import ServerError, events
from tests.support.judge_server import prompt_of


@pytest.fixture
def run_with(shop, server, empty_store, base_replies):
    """Runs the gate, with a head judge that gets this kappa."""
    shop.stored = base_replies
    shop.hub.commit(config(policy={"max_kappa_drop": 2}))

    def run(pull, kappa, **inputs):
        noisy = mistakes(round(10 * (1 - kappa)))
        server.answer = lambda body: judge_answer(body) if "careful" in prompt_of(body) else noisy(body)
        return shop.run(events.pull_request(pull), **inputs)

    return run


def check(run, name="kappa"):
    return next(each for each in run.report["judges"]["facts"]["checks"] if each["name"] == name)


def rebase(hub, pull):
    pull.push(THOROUGH, parent=hub.commit({"NEWS.md": str(hub.next_id())}))


BETWEEN_RUNS = {
    "nothing": lambda hub, pull: None,
    "empty commit": lambda hub, pull: pull.push({}),
    "rebase": rebase,
    "white space": lambda hub, pull: pull.push(
        {"prompt.md": prompt("thorough" + " " * len(hub.git.history(pull.head_sha)) + "\n")}
    ),
    "deleted comment": lambda hub, pull: hub.comments.clear(),
}


@pytest.mark.parametrize("between", BETWEEN_RUNS)
def test_a_lucky_third_run_does_not_pass(hub, run_with, between):
    pull = hub.open_pull(THOROUGH)
    for kappa in (0.5, 0.4, 0.7):
        BETWEEN_RUNS[between](hub, pull)
        run = run_with(pull, kappa)
        assert (run.verdict, hub.status(pull.head_sha).state) == ("fail", "failure")
    assert (run.metrics["kappa"], check(run)["code"]) == (0.7, "mean_of_runs")
    assert check(run)["details"]["value"] == pytest.approx(1.6 / 3)


def test_a_mean_that_meets_the_limit_exactly_passes(hub, run_with):
    pull = hub.open_pull(THOROUGH)
    assert [run_with(pull, kappa).verdict for kappa in (0.7, 0.5)] == ["pass", "pass"]


def test_runs_on_stored_replies_count_once_and_equal_fresh_runs_each_count(hub, run_with, tmp_path):
    pull = hub.open_pull(THOROUGH)
    run_with(pull, 0.5), run_with(pull, 0.5)
    runs = [run_with(pull, 0.7, cache_dir=tmp_path / "cache") for _ in range(3)]
    assert [(run.verdict, check(run)["details"]["runs"]) for run in runs] == [("fail", 3)] * 3


def test_a_run_that_stops_early_counts(hub, run_with):
    pull = hub.open_pull(THOROUGH)
    assert run_with(pull, 0.1, fail_fast="true").report["judges"]["facts"]["partial"]
    assert run_with(pull, 0.7, fail_fast="true").verdict == "fail"


def test_the_mean_fall_is_held_to_max_kappa_drop(hub, run_with):
    hub.commit(config(policy={"max_kappa_drop": 0.1}))
    pull = hub.open_pull(THOROUGH)
    runs = [run_with(pull, kappa) for kappa in (0.7, 0.9)]
    assert [(check(run)["result"], check(run, "kappa_drop")["result"]) for run in runs] == [("pass", "fail")] * 2


@pytest.mark.parametrize(("kappas", "results"), [((0.3, 0.9), ["fail", "fail"]), ((1, 0.5), ["pass", "pass"])])
def test_by_default_the_mean_fall_must_not_be_clear(hub, run_with, kappas, results):
    hub.commit(config())
    pull = hub.open_pull(THOROUGH)
    assert [check(run_with(pull, kappa), "kappa_drop")["result"] for kappa in kappas] == results
    assert check(run_with(hub.open_pull(THOROUGH), kappas[1]), "kappa_drop")["result"] != results[1]


FUNCTION = "def is_right(number):\n    right = True\n    if number % 2:\n        right = False\n    return right\n"


@pytest.mark.parametrize(
    ("edited", "state"),
    [
        ("# Again.\n" + FUNCTION.replace("    ", "  ").replace("% 2", "%(2)"), "failure"),
        (FUNCTION.replace("% 2", "% 2 == 1"), "success"),
    ],
    ids=["comment and layout", "logic"],
)
def test_only_an_edit_to_what_code_does_starts_the_mean_anew(hub, server, tmp_path, edited, state):
    code = CodeShop(hub, server, tmp_path)
    code.run(events.push(hub))
    pull = hub.open_pull({"helper.py": FUNCTION})
    code.weather.write_text("9")
    code.run(events.pull_request(pull))
    code.weather.write_text("0")
    pull.push({"helper.py": edited})
    code.run(events.pull_request(pull))
    assert hub.status(pull.head_sha).state == state


def test_an_outage_of_empty_replies_is_not_held_against_the_judge(shop, hub, server, run_with):
    pull = hub.open_pull(THOROUGH)
    server.answer = lambda _: ""
    assert shop.run(events.pull_request(pull)).verdict != "pass"
    assert run_with(pull, 0.7).verdict == "pass"


def test_an_edited_judge_starts_anew_and_the_comment_lists_every_push(hub, run_with, tmp_path, snapshot):
    pull = hub.open_pull(THOROUGH)
    run_with(pull, 0.1)
    pull.push(HASTY)
    run_with(pull, 0.5)
    run_with(pull, 0.8, cache_dir=tmp_path / "cache")
    pull.push({})
    run = run_with(pull, 0.8, cache_dir=tmp_path / "cache")
    table = re.search(r"\| Push .*?\n\n", pull.comments[0].body, re.DOTALL)[0]
    assert (run.verdict, pull.head_sha[:7] in table) == ("pass", True)
    assert [check(run)["message"], re.sub("`[0-9a-f]{7}`", "SHA", table)] == snapshot


def test_there_is_no_pass_while_the_earlier_runs_cannot_be_read(hub, run_with):
    pull = hub.open_pull(THOROUGH)
    run_with(pull, 0.4)
    hub.inject(ServerError(), "GET", hub.git.history(pull.head_sha)[0], times=None)
    assert (run_with(pull, 0.7).verdict, hub.status(pull.head_sha).state) == ("error", "error")


def test_measurements_kept_by_an_earlier_release_still_count(hub, run_with):
    pull, root = hub.open_pull(THOROUGH), hub.git.history(hub.branches["main"])[0]
    run_with(pull, 0.4)
    [kept] = hub.statuses(root)
    series = kept.description.split()[4]
    line = f"v1 0a0a0a 1234567 0000000000 {series} 1111111111 fresh 1.000000000000 1.000000000000 2222222222 none"
    hub.add_status(root, "success", kept.context, line)
    hub.add_status(root, "success", kept.context, line.replace("0a0a0a", "0b0b0b"), creator="contributor")
    assert check(run_with(pull, 0.4))["details"]["value"] == pytest.approx(0.6)


def test_a_lucky_start_does_not_lift_the_mean_of_a_run_that_stopped_for_another_reason(shop, hub, server):
    hub.commit(config(policy={"min_recall": 95}) | {"cases.jsonl": cases(numbers=range(200))})
    pull = hub.open_pull(THOROUGH)
    server.answer = lambda body: mistakes(100 * int(int(re.search(r"answer (\d+)", prompt_of(body))[1]) % 8 == 1))(body)
    run = shop.run(events.pull_request(pull), fail_fast="true")
    assert (run.report["judges"]["facts"]["partial"], check(run, "recall")["result"]) == (True, "fail")
    assert not hub.statuses(hub.git.history(pull.head_sha)[0])


@pytest.mark.parametrize(("wrong", "verdicts"), [((0, 6), ["pass", "fail"]), ((8, 3), ["fail", "pass"])])
def test_each_push_of_recorded_verdicts_is_a_new_judge(shop, hub, wrong, verdicts):
    hub.commit(recorded(1))
    pull, found = hub.open_pull(UNRELATED), []
    for count in wrong:
        pull.push(recorded(count))
        found.append(shop.run(events.pull_request(pull)).verdict)
    assert found == verdicts


def test_the_measurements_of_other_pull_requests_cost_a_bounded_number_of_requests(hub, run_with):
    pull, root = hub.open_pull(THOROUGH), hub.git.history(hub.branches["main"])[0]
    for number in range(1500):
        hub.add_status(root, "success", f"kappa-gate/measurements/{1000 + number}", "")
    run_with(pull, 0.4)
    run = run_with(pull, 0.7)
    assert (run.verdict, sum(method == "GET" and root in path for method, path in run.requests)) == ("fail", 10)


def test_a_pull_request_with_a_thousand_measurements_is_not_stuck(hub, run_with):
    pull, root = hub.open_pull(THOROUGH), hub.git.history(hub.branches["main"])[0]
    run_with(pull, 0.7)
    [kept] = hub.statuses(root)
    for _ in range(999):
        hub.add_status(root, "success", kept.context, "")
    pull.push({})
    assert run_with(pull, 0.7).verdict == "pass"
