"""A kappa holds for one set of labels and one kind of output, in `score`, `release` and the Python API alike."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import gate
from gate.calibration.scope import _spread
from tests.support.judge_server import JudgeServer
from tests.support.products import SOUND, audit, outputs, product, released
from tests.support.projects import POINTWISE, cases, obedient

WORDY = " It is worth adding a good many words about that." * 3
BY_COLUMN = {"generator": {"column": "by"}}


def by(name, rows):
    return [row | {"id": f"{name}{row['id']}", "answer": row["answer"] + name[0], "by": name} for row in rows]


def scores(folder, *arguments):
    run = folder.run("score", "--calibration", folder.path / "report.json", *arguments, folder.path / "new.jsonl")
    return run, [json.loads(line) for line in run.out.splitlines()]


@pytest.fixture
def load(folder, monkeypatch):
    with JudgeServer(obedient) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        yield lambda: gate.load_judge(folder.path / "kappa-gate.yml", calibration=folder.path / "report.json")


def test_wordier_outputs_are_unmeasured_everywhere_until_an_audit_gives_their_rate(folder, load):
    wordy = outputs(words=WORDY, yes=16, no_yes=56, no=28)
    run, result = released(product(folder, wordy, min_pass_rate=0.5))
    assert (run.status, result["code"], result["rate"], result["corrected_rate"], result["kappa"]) == (
        (1, "unlike_labelled", None, None, None)
    )
    assert "kappa-gate label --audit new.jsonl`" in result["message"]
    run, lines = scores(folder)
    assert {(line["measured"], line["kappa"], line["reason_code"]) for line in lines} == {
        (False, None, "unlike_labelled")
    }
    assert "label --audit" in run.err
    judge = load()
    codes = [judge.score(case)["right"].reason_code for case in wordy[:31]]
    assert codes == [None] * 29 + ["unlike_labelled"] * 2

    audit(folder)
    run, result = released(folder)
    assert (run.status, result["method"], result["rate"]) == (0, "audit", pytest.approx(0.72))
    run, lines = scores(folder)
    assert "72.0% (" in run.err
    assert not any(line["measured"] for line in lines)


@pytest.mark.parametrize(("labelled", "count", "code"), [(29, 30, "unlike_labelled"), (30, 30, "ok"), (0, 29, "ok")])
def test_the_length_rule_takes_thirty_of_each(folder, labelled, count, code):
    rows = [row | {"answer": row["answer"] + WORDY * (index < labelled)} for index, row in enumerate(SOUND)]
    assert released(product(folder, outputs(words=WORDY, yes=count), rows=rows, min_pass_rate=0.5))[1]["code"] == code


def test_a_median_that_falls_between_short_and_long_answers_by_chance_is_in_scope(folder):
    rows = [row | {"answer": row["answer"] + WORDY * 4 * (index % 2)} for index, row in enumerate(SOUND)]
    new = [row | {"answer": row["answer"] + WORDY * [0, 1, 4][index % 3]} for index, row in enumerate(outputs(yes=30))]
    assert released(product(folder, new, rows=rows, min_pass_rate=0.5))[1]["code"] == "ok"
    assert released(folder.write("new.jsonl", outputs(words=WORDY, yes=30)))[1]["code"] == "unlike_labelled"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 400), min_size=100, max_size=130))
def test_the_stored_ranges_are_the_medians_that_thirty_answers_are_near(lengths):
    covered = _spread(lengths).covered
    for median in range(1, 820, 3):
        near = sum(median <= 2 * length and length <= 2 * median for length in lengths)
        assert any(low <= median <= high for low, high in covered) == (near >= 30)


@pytest.mark.parametrize(
    ("labelled", "new", "code"),
    [
        ("writer-1", "writer-2", "new_generator"),
        ("human", "writer-2", "new_generator"),
        ("gpt-4o", "ft:gpt-4o:shop::abc", "new_generator"),
        ("gpt-4o", "openai/GPT-4o-2024-08-06", None),
        (["writer-1", "writer-2"], "writer-2", None),
        ("unknown", "writer-2", None),
        ("writer-1", "unknown", None),
    ],
)
def test_a_generator_that_wrote_no_labelled_answer_is_new(folder, load, labelled, new, code):
    product(folder, outputs(yes=40), settings={"generator": labelled}, generator=new, min_pass_rate=0.5)
    assert released(folder)[1]["code"] == (code or "ok")
    assert scores(folder, "--generator", new)[1][0]["reason_code"] == scores(folder)[1][0]["reason_code"] == code
    assert load().score(outputs(yes=1)[0], generator=new)["right"].reason_code == code


def test_each_generator_has_its_own_kappa_or_none(folder):
    good, weak = cases(yes_yes=14, yes_no=1, no_no=15), cases(yes_yes=10, yes_no=5, no_no=10, no_yes=5)
    rows = by("good", good) + by("weak", weak) + by("few", cases(yes_yes=14, no_no=15))
    rows += by("big", cases(yes_yes=40, no_no=40))
    new = [row for name in ("good", "weak", "few", "big") for row in by(name, outputs(yes=1))]
    product(folder, new, rows=rows, settings=BY_COLUMN, min_pass_rate=0.1)
    assert released(folder)[1]["code"] == "new_generator"
    kappa = cohen_kappa_score([row["right"] for row in good], [row["answer"].split()[3] for row in good])
    assert [(line["kappa"], line["cases"], line["reason_code"]) for line in scores(folder)[1]] == [
        (pytest.approx(kappa), 30, None),
        (None, None, "new_generator"),
        (None, None, "new_generator"),
        (1, 80, None),
    ]
    folder.write("new.jsonl", by("good", outputs(yes=20)) + by("big", outputs(yes=20)))
    assert released(folder)[1]["kappa"] == pytest.approx(kappa)


def test_a_report_with_no_scope_still_vouches(folder):
    report = product(folder, outputs(words=WORDY, yes=30)).check().report
    del report["judges"]["main"]["criteria"]["right"]["scope"], report["judges"]["main"]["disputes_digest"]
    assert scores(folder.write("report.json", json.dumps(report)), "--generator", "other")[1][0]["measured"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda rows: [row | {"right": "no"} for row in rows[:40]] + rows[40:], "labels_changed"),
        (lambda rows: [*rows, {"answer": "One more.", "right": ["yes", "no"]}], "labels_changed"),
        (lambda rows: [*rows[::-1], {"answer": "Nobody has labelled this."}], None),
    ],
)
def test_a_report_vouches_only_for_its_own_labels(folder, load, edit, code):
    product(folder, outputs(yes=1)).check()
    folder.write("cases.jsonl", edit(SOUND))
    (line,) = scores(folder)[1]
    judge = load()
    assert line["reason_code"] == judge.score(outputs(yes=1)[0])["right"].reason_code == code
    assert not code or "kappa-gate check" in line["reason"]
    judge.calibrate()
    assert judge.score(outputs(yes=1)[0])["right"].reason_code != "labels_changed"


@pytest.mark.parametrize("blank", [None, "", " \n\u200b"])
def test_blank_answers_fail_and_the_judge_is_not_asked(folder, load, blank):
    lenient = [{"id": number, "question": f"Why {number}?", "answer": blank} for number in range(100)]
    product(folder, lenient, min_pass_rate=0.5).check()
    run, result = released(folder)
    assert (run.status, run.calls, result["code"], result["rate"]) == (1, 0, "too_low", 0)
    run, lines = scores(folder)
    assert (run.calls, {line["level"] for line in lines}) == (0, {"no"})
    assert load().score({"answer": blank})["right"].level == "no"


def test_a_blank_answer_is_no_pass_where_the_first_level_is_the_one_that_passes(folder):
    product(folder, [{"id": 1, "answer": None}], pass_levels=["no"], min_pass_rate=0.01)
    assert (released(folder)[1]["raw_rate"], scores(folder)[1][0]["level"]) == (0, "yes")


@pytest.mark.parametrize(("cut", "score"), [({"pass_at": 0.5}, 0), ({"pass_below": 0.5}, 1)])
def test_a_blank_answer_gets_the_worst_score_of_a_range(folder, cut, score):
    folder.set_up(SOUND, reply={"right": {"after": "Verdict:", "range": [0, 1], **cut}})
    line = json.loads(folder.write("new.jsonl", [{"answer": ""}]).run("score", folder.path / "new.jsonl").out)
    assert (line["score"], line["level"]) == (score, "fail")


def test_the_correction_never_credits_a_blank_answer(folder):
    strict = cases(yes_yes=38, yes_no=12, no_no=50)
    folder.write("prompt.md", "{{ question }}\n<answer>\n{{ answer }}\n</answer>")
    new = [
        row | {"question": row["id"], "answer": row["answer"] * (at >= 20)} for at, row in enumerate(outputs(yes=100))
    ]
    product(folder, new, rows=[row | {"question": "Well?"} for row in strict], settings=POINTWISE, min_pass_rate=0.85)
    run, result = released(folder)
    assert (run.status, result["blank"], result["rate"]) == (1, 20, pytest.approx(0.8))


def test_the_summary_of_score_gives_the_rate_that_release_does(folder):
    strict = cases(yes_yes=40, yes_no=10, no_no=50)
    result = released(product(folder, outputs(yes=75, no=25), rows=strict, min_pass_rate=0.5))[1]
    low, high = result["interval"]
    assert result["rate"] == pytest.approx(0.9375)
    assert f"93.8% ({low:.1%} to {high:.1%})" in scores(folder)[0].err


@pytest.mark.parametrize("blank", ["summary", "text"])
def test_a_blank_column_that_may_be_the_answer_is_refused_until_the_answer_is_named(folder, load, blank):
    def split(rows):
        return [{"summary": row["answer"], "text": f"Text {row['id']}"} | row for row in rows]

    new = [row | {blank: None} for row in split(outputs(yes=40))]
    folder.write("prompt.md", "<answer>\n{{ summary }}\n</answer>\n{{ text }}")
    product(folder, new, rows=split(SOUND), min_pass_rate=0.5).check()
    with pytest.raises(gate.GateError, match="`answer: "):
        load().score(new[0])
    assert folder.run("release").status == 2
    product(folder, new, rows=split(SOUND), settings={"answer": "summary"}, min_pass_rate=0.5)
    assert released(folder)[1]["raw_rate"] == (blank == "text")
