"""Disputed cases, draws by verdict and groups, in every figure that `check`, `compare` and `release` give."""

import json
import random

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, recall_score

from tests.support.changes import against_base
from tests.support.projects import cases

NO_YES = ["no", "yes"]


def recorded(levels=NO_YES, said="said", **reply):
    return {"verdicts": {"right": said}, "show": ["answer"], "reply": {"right": {"levels": levels, **reply}}}


def with_verdicts(**counts):
    return [row | {"said": row["answer"].split()[3]} for row in cases(**counts)]


def write_draw(folder, rows, shares):
    """Stores the rows as a draw by their `first` verdict, and their labels in a file of their own."""
    (folder.path / "cases.labels/samples").mkdir(parents=True, exist_ok=True)
    lines = [
        {"format": 1, "draw": "d", "verdict": row["first"], "share": shares[row["first"]], "case": row} for row in rows
    ]
    folder.write("cases.labels/samples/draw.jsonl", lines).write("cases.jsonl", "")
    return folder.write("labels.jsonl", [{"id": row["id"], "right": row["right"]} for row in rows])


def random_draw(seed, levels):
    """Returns rows with one or two votes each, the verdicts' shares, and scikit-learn's table of them."""
    chance = random.Random(seed)
    shares = dict(zip(levels, np.random.default_rng(seed).dirichlet([2] * len(levels)), strict=True))
    rows = []
    for number in range(120):
        first = levels[number % len(levels)]
        label, other, said, rival = (first if chance.random() < 0.7 else chance.choice(levels) for _ in range(4))
        # On ordered levels, only neighbours have no level between them to settle on.
        votes = [label, other] if abs(levels.index(label) - levels.index(other)) == 1 else [label]
        row = {"first": first, "said": said, "rival": rival, "right": votes, "topic": "ab"[number // 60]}
        rows.append({"id": f"c{number}", "answer": f"Answer {number}", **row})
    table = [
        row | {"label": vote, "weight": shares[row["first"]] * len(levels) / len(row["right"])}
        for row in rows
        for vote in row["right"]
    ]
    return rows, shares, table


def reference(score, table, verdict="said", **options):
    labels, verdicts, weights = ([row[key] for row in table] for key in ("label", verdict, "weight"))
    return pytest.approx(score(labels, verdicts, sample_weight=weights, **options), abs=1e-9)


IN_FILE = {"labels": {"right": {"file": "labels.jsonl"}}}


@pytest.mark.parametrize(
    ("seed", "levels"), [(0, NO_YES), (1, NO_YES), (2, ["1", "2", "3"]), (3, ["1", "2", "3", "4"])]
)
def test_weighted_figures_are_scikit_learns(folder, seed, levels):
    rows, shares, table = random_draw(seed, levels)
    write_draw(folder.set_up(None, recorded(levels, "rival"), slices=["topic"], **IN_FILE), rows, shares).commit()
    figures = against_base(folder.set_up(None, recorded(levels), slices=["topic"], **IN_FILE)).figures
    assert (figures["cases"], figures["disputed"]) == (120, len(table) - 120)
    assert figures["kappa"] == reference(cohen_kappa_score, table)
    assert figures["agreement"] == reference(accuracy_score, table)
    assert figures["base"]["kappa"] == reference(cohen_kappa_score, table, "rival")
    recalls = [figures["recall"][level]["value"] for level in levels]
    assert recalls == reference(recall_score, table, labels=levels, average=None)
    for each in figures["slices"]:
        assert each["kappa"] == reference(cohen_kappa_score, [row for row in table if row["topic"] == each["value"]])
    if len(levels) > 2:
        assert figures["kappa_quadratic"] == reference(cohen_kappa_score, table, weights="quadratic")


def test_compare_ranks_by_the_weighted_kappa(folder):
    rows, shares, table = random_draw(4, NO_YES)
    judges = {name: {"cases": "cases.jsonl", **recorded(said=name), **IN_FILE} for name in ("said", "rival")}
    write_draw(folder.write("kappa-gate.yml", {"version": 1, "judges": judges}), rows, shares)
    folder.run("compare", "--json", folder.path / "ranking.json")
    ranking = json.loads((folder.path / "ranking.json").read_text())["ranking"]
    assert {each["name"]: each["kappa"] for each in ranking} == {
        name: reference(cohen_kappa_score, table, name) for name in judges
    }


def rare_failures():
    """A draw of 30 fails and 90 passes from outputs of which the judge fails a tenth."""
    rows = with_verdicts(no_no=27, yes_no=3, no_yes=2, yes_yes=88)
    return [row | {"first": row["said"]} for row in rows], {"no": 0.1, "yes": 0.9}


def test_the_corrected_rate_of_the_outputs_that_were_drawn_from_is_the_weighted_human_rate(folder):
    threshold = {"judge": "main", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"]}
    folder.set_up(None, recorded(), {"release": [threshold | {"min_pass_rate": 0.5}]}, **IN_FILE)
    write_draw(folder, *rare_failures()).write("new.jsonl", with_verdicts(x_no=100, x_yes=900))
    (result,) = folder.run("release").report["release"]
    assert result["corrected_rate"] == pytest.approx(0.1 * 3 / 30 + 0.9 * 88 / 90)


def test_a_verdict_that_the_draw_took_more_of_is_not_counted_more_often(folder):
    rows = [row | {"first": row["said"]} for row in with_verdicts(no_no=40, yes_yes=50, yes_huh=10)]
    write_draw(folder.set_up(None, recorded(), **IN_FILE), rows, {"no": 0.39, "yes": 0.6, "huh": 0.01})
    check = folder.check().check("unreadable")
    assert (check["result"], check["details"]["value"], check["details"]["unreadable"]) == ("pass", 1, 10)


def test_a_draw_with_labels_for_one_verdict_only_does_not_count(folder):
    rows, shares = rare_failures()
    write_draw(folder.set_up(None, recorded(), **IN_FILE), rows, shares)
    folder.write("labels.jsonl", [{"id": row["id"], "right": row["right"]} for row in rows[:30]])
    assert folder.check().figures["left_out"] == {"unlabelled": 90, "incomplete_draw": 30}


@pytest.mark.parametrize("flags", [(), ("--fail-fast",)])
def test_two_annotators_who_split_on_half_the_cases_cannot_make_a_judge_perfect(folder, flags):
    rows = cases(yes_yes=100, no_no=100)
    for number, row in enumerate(rows):
        other = NO_YES[row["right"] == "no"]
        row |= {"ann": other if number % 4 == 0 else row["right"], "bo": other if number % 4 == 1 else row["right"]}
    run = folder.set_up(rows, labels={"right": ["ann", "bo"]}).check(*flags)
    assert (run.status, run.check("kappa")["result"]) == (1, "fail")
    if not flags:
        assert (run.figures["kappa"], run.figures["cases"], run.figures["disputed"]) == (0.5, 200, 100)
        assert "100 disputed" in run.check("cases")["value"]


def test_a_limit_that_thirds_meet_exactly_passes(folder):
    levels = ["a", "b", "c"]
    rows = [
        {"answer": f"Answer {n}", "said": levels[n % 3], "right": levels if n < 48 else levels[n % 3]}
        for n in range(120)
    ]
    run = folder.set_up(rows, recorded(levels, ordered=False)).check()
    assert (run.status, run.figures["kappa"]) == (0, 0.6)


@pytest.mark.parametrize(("noes", "result"), [(4, "fail"), (9, "fail"), (10, "pass")])
def test_a_tenth_of_min_cases_must_have_another_label_than_the_commonest(folder, noes, result):
    run = folder.set_up(with_verdicts(yes_yes=96, no_no=noes - 2, no_yes=2), recorded()).check()
    assert (run.check("kappa")["result"], run.check("cases")["result"]) == ("pass", result)
    assert ("--by-verdict" in run.check("cases")["advice"]) == (result == "fail")


def test_the_interval_of_grouped_cases_is_that_of_resampling_the_groups(folder):
    wrong_in_group = [0, 0, 0, 0, 1, 3, 12]
    rows = [
        {
            "answer": f"Turn {turn} of {chat}",
            "chat": chat,
            "right": NO_YES[turn % 2],
            "said": NO_YES[(turn + (turn < wrong)) % 2],
        }
        for chat, wrong in enumerate(wrong_in_group)
        for turn in range(30)
    ]
    alone = folder.set_up(rows, recorded()).check().figures
    grouped = folder.set_up(rows, recorded(), group="chat").check().figures
    # Each group's labels are even, so kappa is one minus twice the error rate.
    resampled = 1 - 2 * np.random.default_rng(0).choice(wrong_in_group, (20_000, 7)).mean(axis=1) / 30
    assert grouped["kappa_interval"][0] == pytest.approx(np.quantile(resampled, 0.025), abs=0.05)
    assert grouped["kappa_interval"][0] < alone["kappa_interval"][0] - 0.15
    assert (grouped["kappa"], grouped["groups"]) == (alone["kappa"], 7)
    assert grouped["recall"]["yes"]["interval"][0] < alone["recall"]["yes"]["interval"][0] - 0.05


def test_one_group_proves_nothing(folder):
    rows = [row | {"chat": "one"} for row in with_verdicts(yes_yes=50, no_no=50)]
    assert folder.set_up(rows, recorded(), group="chat").check().figures["kappa_interval"][0] < 0
