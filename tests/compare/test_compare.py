"""`kappa-gate compare`, through the command."""

import json
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.support.judge_server import error, prompt_of
from tests.support.projects import POINTWISE, PROMPT, RUBRIC, Folder, cases, criterion, field, replying, told

ROOT = Path(__file__).parents[2]
VERDICTS = ROOT.parent / "shared/data/llmbar/verdicts.csv"
ROWS = cases(yes_yes=16, no_no=16)
TOP = {"policy": {"min_cases": 30}}
MODELS = ("--model", "small", "--model", "large")
PRICES = ("--price", "small=1,2", "--price", "large=10,20")
RECORDED = {"cases": "cases.jsonl", "verdicts": {"right": "one"}, "reply": {"right": {"levels": ["no", "yes"]}}}


class Models:
    """`large` is always right. `small` gets every eighth case wrong, and `poor` every third. `gone` does not exist."""

    def __init__(self):
        self.asked = []

    def __call__(self, body):
        self.asked.append(body)
        if body["model"] == "gone":
            return error(404, "The model does not exist.", code="model_not_found")
        every = {"small": 8, "poor": 3}.get(body["model"])
        wrong = every and int(field(body).split()[1]) % every == 0
        return replying(body, {"yes": "no", "no": "yes"}[told(body)] if wrong else told(body))

    def cases_of(self, model):
        return {field(body) for body in self.asked if body["model"] == model}


def compare(folder, *arguments, answer=None):
    path = folder.path / "comparison.json"
    path.unlink(missing_ok=True)
    run = folder.run("compare", "--json", path, *arguments, answer=answer or Models())
    run.out = run.out.replace(f"{folder.path}/", "")
    run.report = json.loads(path.read_text("utf-8")) if path.exists() else None
    return run


def costs(run):
    return {each["name"]: each["cost_per_1000"] for each in run.report["ranking"]}


def two_recorded(folder, rows=ROWS, first=None, **second):
    rows = [{"one": row["right"], "two": "yes", "other": "no", **row} for row in rows]
    judges = {"one": RECORDED | (first or {}), "two": RECORDED | {"verdicts": {"right": "two"}} | second}
    folder.write("cases.jsonl", rows).write("copy.jsonl", rows)
    return folder.write("kappa-gate.yml", {"version": 1, "judges": judges, **TOP})


@pytest.mark.skipif(not VERDICTS.is_file(), reason="the public data is not in ../shared/data")
def test_recorded_judges_have_the_figures_of_check(folder, snapshot):
    example = shutil.copytree(ROOT / "examples/llmbar", folder.path / "llmbar")
    shutil.copyfile(VERDICTS, example / "verdicts.csv")
    config = ("--config", example / "candidates.yml")
    run, checked = compare(folder, *config), folder.check(*config)
    assert (run.status, run.report["best"], run.report["cheapest_passing"]) == (0, "metrics-reference", None)
    assert run.report["candidates"] == checked.report["judges"]
    assert 0.644 < run.report["expected_kappa"] < run.report["ranking"][0]["kappa"]
    assert run.out == snapshot


@pytest.fixture(scope="module")
def three_models(tmp_path_factory):
    """A folder with the stored replies of one comparison, that run, and what it asked."""
    folder, models = Folder(tmp_path_factory.mktemp("models")).set_up(ROWS, top=TOP), Models()
    return folder, compare(folder, *MODELS, "--model", "poor", *PRICES, answer=models), models


@pytest.fixture
def stored(folder, three_models):
    shutil.copytree(three_models[0].path / "cache", folder.path / "cache")
    return folder.set_up(ROWS, top=TOP)


def test_no_call_is_made_twice_and_stored_replies_keep_their_cost(three_models, stored, snapshot):
    folder, (_, run, models) = stored, three_models
    assert list(Counter(map(json.dumps, models.asked)).values()) == [1] * 96
    assert (run.status, run.report["best"], run.report["cheapest_passing"]) == (0, "large", "small")
    sent = [len(str(body["messages"])) // 4 for body in models.asked if body["model"] == "small"]
    assert costs(run)["small"] == pytest.approx((sum(sent) / 32 * 1 + 3.5 * 2) / 1000)
    assert run.out == snapshot

    again = compare(folder, *MODELS, "--model", "poor", *PRICES, "--offline")
    assert (again.calls, again.report["ranking"]) == (0, run.report["ranking"])
    checked = folder.set_up(top=TOP, model="large").check()
    assert (checked.status, checked.calls) == (0, 0)


def test_variants_do_not_share_the_configs_prices(folder):
    folder.set_up(ROWS, top=TOP, model="large", prices={"input": 10, "output": 20})
    run = compare(folder, *MODELS)
    assert costs(run)["large"] > 0
    assert (costs(run)["small"], run.report["candidates"]["small"]["cost"]) == (None, None)


def test_only_the_winner_sees_the_held_out_cases(folder, snapshot):
    folder.set_up(cases(yes_yes=36, no_no=36), top=TOP, holdout=0.5, group="answer")
    price, models = compare(folder, *MODELS, *PRICES, "--dry-run"), Models()
    run = compare(folder, *MODELS, *PRICES, "--html", folder.path / "page.html", answer=models)
    held_out = models.cases_of("large") - models.cases_of("small")
    assert len(held_out) == run.report["held_out"]["criteria"]["right"]["cases"] == 72 - len(models.cases_of("small"))
    assert run.report["candidates"]["large"]["criteria"]["right"]["cases"] == 72 - len(held_out)
    assert (price.calls, run.calls) == (0, 144 - len(held_out))
    assert f"up to {run.calls} calls" in price.out
    assert (run.report["candidates"]["small"]["verdict"], run.report["cheapest_passing"]) == ("pass", "large")
    assert not re.search(
        r"Answer \d|\bc\d+\b", run.out + json.dumps(run.report) + (folder.path / "page.html").read_text()
    )
    assert price.out + run.out == snapshot
    assert folder.set_up(top=TOP, holdout=0.5, model="large").check().calls == 0

    typo = compare(folder, "--model", "small", "--model", "gone")
    assert (typo.status, typo.report["held_out"], typo.report["cheapest_passing"]) == (3, None, None)

    def overfitted(body):
        return replying(body, "no") if field(body) in held_out else models(body)

    failed = compare(folder, *MODELS, *PRICES, "--fresh", answer=overfitted)
    assert (failed.status, failed.report["best"], failed.report["cheapest_passing"]) == (1, "large", None)


def test_a_candidates_error_keeps_the_others_results(stored):
    folder = stored
    judge = {**POINTWISE, "cases": "cases.jsonl", "generator": "human"}
    judges = {name: judge | {"model": name} for name in ("gone", "large", "small")}
    judges["large"]["endpoint"] = "not-set-up"
    run = compare(folder.set_up(ROWS, top={**TOP, "judges": judges}))
    verdicts = {name: each["verdict"] for name, each in run.report["candidates"].items()}
    assert verdicts == {"small": "pass", "gone": "error", "large": "error"}
    assert (run.status, run.report["best"], list(costs(run))) == (3, "small", ["small"])

    nobody = compare(folder, "--judge", "gone", "--judge", "large", "--html", folder.path / "page.html")
    assert (nobody.status, nobody.report["best"], nobody.report["expected_kappa"]) == (3, None, None)


@pytest.mark.parametrize(
    ("rows", "settings", "limit"), [(ROWS, {}, 63), (cases(yes_yes=36, no_no=36), {"holdout": 0.5}, 90)]
)
def test_the_variants_of_a_judge_share_its_max_calls(folder, rows, settings, limit):
    run = compare(folder.set_up(rows, top=TOP, policy={"max_calls": limit}, **settings), *MODELS)
    assert (run.status, run.calls) == (3, 0)
    assert "max_calls" in run.err


@pytest.mark.parametrize(("side", "holdout"), [("held-out", 0.5), ("development", 0.92)])
def test_a_holdout_that_check_would_fail_is_refused_before_any_call(folder, side, holdout):
    run = compare(folder.set_up(cases(yes_yes=300, no_no=300), holdout=holdout, policy={"min_cases": 500}), *MODELS)
    assert (run.status, run.calls) == (2, 0)
    assert f"too few {side}" in run.err


def test_an_example_in_one_prompt_ranks_no_candidate(folder, monkeypatch):
    rows = [row | {"answer": row["answer"] + " It is long enough to be told from a coincidence."} for row in ROWS]
    folder.set_up(rows, top=TOP).write("example.md", f"For example: {rows[0]['answer']}\n{PROMPT}")
    monkeypatch.chdir(folder.path.parent)
    prompts, models = [f"{folder.path.name}/{name}" for name in ("prompt.md", "example.md")], Models()
    run = compare(folder, "--prompt", prompts[0], "--prompt", prompts[1], answer=models)
    assert sum("For example" in prompt_of(body) for body in models.asked) == 31
    ranked = [(each["settings"], each["criteria"]["right"]["cases"]) for each in run.report["ranking"]]
    assert ranked == [({}, 31), ({"prompt": "example.md"}, 31)]
    assert run.report["candidates"][prompts[0]]["criteria"]["right"]["cases"] == 32


def test_a_rubric_pays_for_each_criterion(folder):
    folder.set_up([row | {"also": row["right"]} for row in ROWS], RUBRIC, TOP)
    folder.write("rubric.yml", {"criteria": {"right": criterion(), "also": criterion("Is it also so?")}})
    run = compare(folder, *MODELS, *PRICES)
    assert costs(run)["large"] == pytest.approx(run.report["candidates"]["large"]["cost"] / 32 * 1000)


def test_the_lowest_criterion_ranks_a_code_judge_against_a_recorded_one(folder, monkeypatch):
    monkeypatch.setenv("KAPPA_GATE_PYTHON", sys.executable)
    flip = {"yes": "no", "no": "yes"}
    rows = [
        row | {"also": row["right"], "one": flip[row["right"]] if index % 8 == 0 else row["right"]}
        for index, row in enumerate(ROWS)
    ]
    code = "def grade(answer):\n    _, n, _, says, _ = answer.split()\n"
    folder.write("judge.py", code + "    return {'right': says, 'also': 'no' if int(n) < 6 else says}\n")
    reply = {name: {"levels": ["no", "yes"]} for name in ("right", "also")}
    fields = {name: scale | {"field": name} for name, scale in reply.items()}
    judges = {
        "code": {"python": "judge.py:grade", "show": ["answer"], "cases": "cases.jsonl", "reply": fields},
        "recorded": RECORDED | {"verdicts": {"right": "one", "also": "one"}, "reply": reply},
    }
    best, other = compare(folder.set_up(rows, top={**TOP, "judges": judges})).report["ranking"]
    reference = cohen_kappa_score([row["right"] for row in rows], [row["one"] for row in rows])
    assert (best["name"], best["kappa"], other["kappa"]) == ("recorded", pytest.approx(reference), 0.625)
    assert [each["difference"] for each in other["criteria"].values()] == [0.25, -0.125]


def eight_of_kappa_half(folder, **others):
    """Eight recorded judges that are each right on a case with a chance of 75%. `others` have their own chances."""
    chance, flip = random.Random(0), {"yes": "no", "no": "yes"}
    rows, chances = cases(yes_yes=50, no_no=50), {f"judge{n}": 0.75 for n in range(8)} | others
    for name, right in chances.items():
        for row in rows:
            row[name] = row["right"] if chance.random() < right else flip[row["right"]]
    judges = {name: RECORDED | {"verdicts": {"right": name}} for name in chances}
    return folder.write("cases.jsonl", rows).write("kappa-gate.yml", {"version": 1, "judges": judges})


def test_the_luckiest_of_eight_poor_judges_does_not_pass(folder):
    run = compare(eight_of_kappa_half(folder))
    assert run.report["expected_kappa"] < 0.6 <= run.report["ranking"][0]["kappa"]
    assert (run.status, run.report["verdict"], run.report["cheapest_passing"]) == (1, "fail", None)
    assert "expected_kappa" in run.out


def test_the_runner_up_does_not_pass_in_the_place_of_a_lucky_winner(folder):
    flip = {"yes": "no", "no": "yes"}
    rows = [
        row | {name: flip[row["right"]] if n % 5 == at else row["right"] for at, name in enumerate(["one", "two"])}
        for n, row in enumerate(cases(yes_yes=50, no_no=50))
    ]
    run = compare(two_recorded(folder, rows))
    assert ([each["kappa"] for each in run.report["ranking"]], run.status) == ([0.6, 0.6], 1)


def test_a_sound_judge_passes_and_vouches_for_no_lucky_one(folder):
    run = compare(eight_of_kappa_half(folder, sound=0.95))
    assert run.report["ranking"][1]["kappa"] >= 0.6
    passing = [name for name, each in run.report["candidates"].items() if each["verdict"] == "pass"]
    assert (run.status, passing, run.report["cheapest_passing"]) == (0, ["sound"], "sound")


def test_a_clear_lead_on_a_criterion_that_does_not_rank_may_still_be_chance(folder):
    def wrong(row, index, every, at):
        return {"yes": "no", "no": "yes"}[row["right"]] if index % every == at else row["right"]

    rows = [
        row | {"also": row["right"], "one": wrong(row, n, 5, 0), "two": wrong(row, n, 5, 1), "x": wrong(row, n, 7, 0)}
        for n, row in enumerate(cases(yes_yes=50, no_no=50))
    ]
    reply = {"reply": {name: {"levels": ["no", "yes"]} for name in ("right", "also")}}
    first = reply | {"verdicts": {"right": "one", "also": "copy"}}
    rows = [row | {"copy": row["right"]} for row in rows]
    run = compare(two_recorded(folder, rows, first, **reply, verdicts={"right": "two", "also": "x"}))
    assert run.report["ranking"][1]["criteria"]["also"]["difference_interval"][1] < 0
    assert "may be chance" in run.out


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"cases": "copy.jsonl"}, (), "same cases"),
        ({"labels": {"right": "other"}}, (), "different labels"),
        ({"labels": {"right": "other"}, "reply": {"right": {"range": [0, 1], "pass_at": 0.5}}}, (), "different labels"),
        ({"reply": {"right": {"levels": ["no", "partly", "yes"]}}}, (), "differently"),
        ({"verdicts": {"other": "two"}, "reply": {"other": {"levels": ["no", "yes"]}}}, (), "only one of them"),
        ({"holdout": 0.5}, (), "hold out"),
        ({"holdout": 0.5, "first": {"holdout": 0.2}}, (), "hold out"),
        ({"holdout": 0.5, "first": {"holdout": 0.5}}, (), "development cases"),
        ({"holdout": 0.1, "first": {"holdout": 0.1}, "rows": cases(yes_yes=30, no_no=30)}, (), "held-out cases"),
        ({"rows": ROWS[:29]}, (), "fewer than 30"),
        ({"rows": cases(yes_yes=36, no_no=4)}, (), "same label"),
        ({}, ("--judge", "one", "--judge", "one"), "only candidate"),
        ({}, MODELS, "--judge"),
        ({}, ("--judge", "one", *MODELS), "no effect"),
        ({}, ("--price", "one=1,2"), "no candidate"),
        *(({}, ("--price", text), "input and output") for text in ("1,2", "m=1", "m=0,15,0,6", "m=-1,2", "m=nan,2")),
    ],
)
def test_refusals(folder, settings, arguments, cause):
    run = compare(two_recorded(folder, **settings), *arguments)
    assert (run.status, run.report) == (2, None)
    assert cause in run.err


HIGH, LOW = {"range": [0, 1], "pass_at": 0.5}, {"range": [0, 1], "pass_below": 0.5}
YES_FAILS = {"yes": "fail", "no": "pass"}


def yes_no_and_score(folder, cut, labels=("no", "yes"), levels=("no", "yes"), spelled=None, **score):
    """Both judges say whether it is so. `one` misses every 5th case, and the score every 10th and one unreadable."""
    rows = [
        {"id": n, "right": labels[n % 2]}
        | {"one": ["no", "yes"][(n + (n % 5 == 0)) % 2], "two": [0.1, 0.9][(n + (n % 10 == 3)) % 2] if n else "?"}
        for n in range(60)
    ]
    first = {"reply": {"right": {"levels": list(levels)}}, "label_values": spelled or {}}
    return two_recorded(folder, rows, first, reply={"right": cut}, **score)


@pytest.mark.parametrize(
    "settings",
    [
        {"cut": HIGH},
        {"cut": HIGH, "labels": ("fail", "pass")},
        {"cut": HIGH, "labels": (0, 1)},
        {"cut": LOW, "label_values": YES_FAILS},
        {"cut": LOW, "label_values": YES_FAILS, "levels": ("yes", "no")},
        {"cut": LOW, "labels": ("pass", "fail"), "spelled": {"pass": "no", "fail": "yes"}},
        {"cut": LOW, "labels": (0, 1)},
        {"cut": HIGH, "levels": ("yes", "no")},
        {
            "cut": LOW,
            "labels": ("clean", "toxic"),
            "spelled": {"clean": "no", "toxic": "yes"},
            "label_values": {"clean": "pass", "toxic": "fail"},
        },
    ],
)
def test_a_yes_no_judge_ranks_beside_a_score_with_the_kappas_of_check(folder, settings):
    truth = [n % 2 for n in range(60)]
    score = cohen_kappa_score(truth, [2, *((n + (n % 10 == 3)) % 2 for n in range(1, 60))])
    checked = yes_no_and_score(folder, **settings).check().report["judges"]
    assert [checked[name]["criteria"]["right"]["kappa"] for name in ("two", "one")] == pytest.approx([score, 0.6])
    for order in (("one", "two"), ("two", "one")):
        best, other = compare(folder, "--judge", order[0], "--judge", order[1]).report["ranking"]
        assert (best["name"], best["kappa"], other["kappa"]) == ("two", pytest.approx(score), pytest.approx(0.6))


def test_three_levels_are_refused_beside_a_score(folder):
    yes_no_and_score(folder, HIGH, levels=("no", "partly", "yes"))
    for order in (("one", "two"), ("two", "one")):
        run = compare(folder, "--judge", order[0], "--judge", order[1])
        assert (run.status, run.report, "differently" in run.err) == (2, None, True)


def test_an_output_may_not_overwrite_a_candidates_prompt(folder):
    prompts = [folder.set_up(ROWS).write("new.md", "So? " + PROMPT).path / name for name in ("prompt.md", "new.md")]
    run = compare(folder, "--prompt", prompts[0], "--prompt", prompts[1], "--html", prompts[1])
    assert (run.status, run.calls) == (2, 0)
