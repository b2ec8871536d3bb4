"""`label --sample`, at random and `--by-verdict`."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
import yaml
from sklearn.metrics import cohen_kappa_score

from gate.cases.loading import load_setup
from gate.files import limits
from gate.tables.writing import new_file
from tests.labelling.sessions import (
    RECORDED_CONFIG,
    answer_sheet,
    checked,
    column,
    exported,
    jsonl,
    label,
    numbered,
    pooled,
    project,
    refusal,
    refused,
    stored,
)
from tests.support import projects
from tests.support.judge_server import JudgeServer

pytestmark = pytest.mark.usefixtures("make_project")
AWKWARD = ['say "hi", then; go', "a\r\nb\tc", " é😀 ", "007", "=1+1", "bell\a", "_x000A_", "x\u2028y\x85z", "[1, 2]"]
SAMPLE = ("--sample", "outputs.jsonl")


def draw(content, *options, name="outputs.jsonl"):
    """Draws from these outputs, and returns the rows of the sheet of the drawn cases."""
    Path(name).write_text(content)
    return exported("--sample", name, *options)


def sampled():
    return [line["case"] for lines in stored("samples").values() for line in lines]


def outputs(answers, **more):
    return jsonl({"question": "q", "answer": answer, **more} for answer in answers)


@pytest.mark.parametrize("name", ["cases.csv", "cases.tsv", "cases.jsonl", "cases.json", "cases.xlsx"])
@pytest.mark.parametrize("old", [{}, {"old": "no"}], ids=["missing", "with a case"])
def test_a_sample_holds_any_text_and_leaves_the_teams_file_alone(make_project, name, old):
    row = {"question": "q", "answer": "old", "grounded": "no"}
    file = make_project(name, new_file(name, list(row), [row])) if old else make_project(f"new/{name}", None)
    before = old and file.read_bytes()
    Path("outputs.jsonl").write_text(outputs(AWKWARD))
    answer_sheet("yes", *SAMPLE)
    assert checked() == old | dict.fromkeys(AWKWARD, "yes")
    assert before == (old and file.read_bytes())


def test_the_seed_alone_decides_the_sample(make_project):
    def drawn(content, *options, name="outputs.jsonl"):
        shutil.rmtree("cases.labels", ignore_errors=True)
        return column(draw(content, "--size", 100, *options, name=name))

    make_project("cases.jsonl", "")
    first = drawn(numbered(1000))
    backwards = "question\tanswer\n" + "".join(f"q{n}\ta{n}\n" for n in reversed(range(1000)) for _ in range(1 + n % 2))
    assert drawn(backwards, name="outputs.tsv") == first
    assert 35 < sum(int(answer[1:]) < 500 for answer in first) < 65
    assert len(set(drawn(numbered(1000), "--seed", 1)) & set(first)) < 25


def test_drawing_again_adds_nothing_and_a_larger_size_adds_the_rest(make_project):
    make_project("cases.csv", None)
    for size, total in ((10, 10), (10, 10), (4, 10), (13, 13)):
        assert (len(draw(numbered(100), "--size", size)), len(sampled())) == (size, total)


@pytest.mark.parametrize(("settings", "size"), [([], 12), (["holdout: 0.5"], 24)])
def test_the_usual_size_gives_enough_cases_to_check(make_project, settings, size):
    make_project("cases.csv", None, "policy: {min_cases: 10}", *settings)
    assert len(draw(numbered(100))) == size


def test_drawn_cases_come_first_in_the_queue(make_project):
    make_project("cases.jsonl", outputs(f"old {n}" for n in range(20)))
    drawn = column(draw(numbered(50), "--size", 5))
    assert column(exported()[:5]) == drawn


def test_a_copy_of_a_case_is_not_added(make_project):
    make_project("cases.jsonl", outputs(["old"]))
    assert column(draw(outputs(["new", "OLD."]))) == column(sampled()) == ["new"]


@pytest.mark.parametrize("name", ["outputs.jsonl", "outputs.csv"])
def test_the_source_may_have_more_rows_than_a_cases_file(make_project, monkeypatch, name):
    monkeypatch.setattr(limits, "ROWS", 5_000)
    make_project("cases.csv", None)
    content = "question,answer\n" + "".join(f"q,a{n}\n" for n in range(5_100)) if "csv" in name else numbered(5_100)
    assert len(draw(content, "--size", 100, name=name)) == 100


def test_unused_columns_and_a_models_verdict_are_never_copied(make_project, snapshot):
    make_project("cases.jsonl", outputs(["old"], topic="law", grounded="no"), "slices: [topic]")
    content = numbered(2, grounded="yes", email="private", topic="tax") + outputs(["old"]) + '{"question": "q"}\n'
    Path("outputs.jsonl").write_text(content)
    assert label(*SAMPLE, "--export", "sheet.csv") == snapshot
    assert [(list(case), case["topic"]) for case in sampled()] == [(["id", "question", "answer", "topic"], "tax")] * 2
    assert checked() == {"old": "no"}


def test_outputs_that_share_an_id_stay_apart(make_project):
    make_project("cases.jsonl", outputs(["old"], id="7", grounded="no"))
    for answers in (["one", "two"], ["three"]):
        draw(outputs(answers, id="7"))
    answer_sheet("yes")
    ids = {answer: each.case.id for answer, each in pooled().items()}
    assert (len(set(ids.values())), ids["old"]) == (4, "7")
    assert column(exported("--case", ids["two"])) == ["two"]


@pytest.mark.parametrize("spelled", [lambda value: value, json.dumps], ids=["object", "JSON text"])
def test_only_the_used_parts_of_a_nested_output_are_copied(make_project, spelled):
    columns = "columns: {id: trace.id, question: input.messages.role=user.-1.content, answer: output.text}"
    make_project("cases.jsonl", None, columns)
    turns = [("system", "private"), ("user", "private"), ("user", "why"), ("tool", "private")]
    request = {"user": {"email": "private"}, "messages": [{"role": role, "content": text} for role, text in turns]}
    record = {"trace": {"id": "t1"}, "input": spelled(request), "output": {"Text": "so", "token": "private"}}
    for _ in range(2):
        draw(jsonl([record]))
    assert [sorted(case.values()) for case in sampled()] == [["so", "t1", "why"]]
    answer_sheet("yes")
    assert (checked(), checked(column="question"), pooled()["so"].case.id) == ({"so": "yes"}, {"why": "yes"}, "t1")


def test_a_second_judge_of_the_file_gets_its_columns_too_and_drops_no_labelled_case(make_project):
    make_project("cases.jsonl", None)
    config = yaml.safe_load(Path("kappa-gate.yml").read_text())
    config["judges"]["wide"] = config["judges"]["main"] | {"show": ["question", "answer", "source"]}
    Path("kappa-gate.yml").write_text(json.dumps(config))
    draw(outputs(["bare"]) + outputs(["cited"], source="book", email="private"), "--judge", "main")
    assert "private" not in str(sampled())
    rows = exported("--judge", "main", "--annotator", "ann")
    Path("sheet.csv").write_text(Path("sheet.csv").read_text("utf-8").replace('""\n', "yes\n"), "utf-8")
    label("--judge", "main", "--import", "sheet.csv")
    assert (column(rows), refusal(load_setup, project(), "wide").code) == (["bare", "cited"], "missing_value")
    draw(outputs(["bare"], source="web"), "--judge", "main")
    wide = load_setup(project(), "wide").dataset.cases("grounded")
    assert sorted(each.case.row["source"] for each in wide) == ["book", "web"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"question": "q", "reply": "r"}\n', "`question`, `reply`"),
        ("a.jsonl", numbered(1) + "{oops\n", "line 2"),
        ("a.csv", "question,answer\nq,a\nq,a,b\n", "row 3"),
        ("a.csv", "", "a.csv"),
        ("a.txt", "text", ".jsonl"),
    ],
)
def test_a_bad_source_is_explained(make_project, name, content, cause):
    make_project("cases.csv", None)
    Path(name).write_text(content)
    assert (cause in str(refused("--sample", name)), sampled()) == (True, [])


def write_recorded(levels="[no, yes]", **counts):
    """Writes a judge with recorded verdicts, and so many outputs with each."""
    Path("kappa-gate.yml").write_text(RECORDED_CONFIG.replace("[no, yes]", levels))
    rows = ({"answer": f"{said} number {n}", "said": said} for said, count in counts.items() for n in range(count))
    Path("outputs.jsonl").write_text(jsonl(rows))


def drawn_verdicts():
    return Counter((line["verdict"], line["share"]) for lines in stored("samples").values() for line in lines)


def test_each_verdict_gets_places_by_the_square_root_of_its_count():
    write_recorded("[bad, fair, good]", good=900, fair=400, bad=100, garbled=200)
    for size, expected in ((37, [15, 10, 5, 7]), (37, [15, 10, 5, 7]), (74, [30, 20, 10, 14]), (4, [30, 20, 10, 14])):
        exported(*SAMPLE, "--by-verdict", "--size", size)
        kinds = [("good", 9 / 16), ("fair", 4 / 16), ("bad", 1 / 16), ("unreadable", 2 / 16)]
        assert drawn_verdicts() == dict(zip(kinds, expected, strict=True))


def test_a_rare_verdict_gives_all_that_it_has_and_the_sheet_does_not_show_it():
    write_recorded(yes=97, no=3)
    rows = exported(*SAMPLE, "--by-verdict", "--size", 50)
    assert (drawn_verdicts(), list(rows[0])) == ({("yes", 0.97): 47, ("no", 0.03): 3}, ["key", "answer", "grounded"])


def test_a_draw_is_refused_once_a_verdicts_outputs_are_all_cases():
    write_recorded(yes=90, no=10)
    Path("cases.jsonl").write_text("".join(Path("outputs.jsonl").read_text().splitlines(keepends=True)[90:]))
    assert (refused(*SAMPLE, "--by-verdict").code, sampled()) == ("no_outputs", [])


def test_labels_of_one_verdict_alone_do_not_count():
    write_recorded(yes=90, no=10)
    answer_sheet(lambda row: "yes" * row["answer"].startswith("yes"), *SAMPLE, "--by-verdict", "--size", 20)
    assert load_setup(project(), "main").dataset.checked["grounded"].left_out["incomplete_draw"] == 15


def test_with_several_criteria_the_most_one_sided_decides():
    config = RECORDED_CONFIG.replace("{grounded: said}", "{grounded: said, even: half, same: all}")
    levels = "{levels: [no, yes]}"
    Path("kappa-gate.yml").write_text(config.replace(levels, f"{levels}, even: {levels}, same: {levels}"))
    rows = ({"answer": f"a{n}", "said": n >= 10, "half": n % 2 == 0, "all": True} for n in range(100))
    draw(jsonl(rows), "--by-verdict", "--size", 20)
    assert drawn_verdicts() == {("yes", 0.9): 15, ("no", 0.1): 5}


@pytest.mark.parametrize("kind", ["recorded", "called"])
def test_kappa_is_weighted_by_the_draw_even_half_labelled_or_after_the_judge_changes(folder, kind):
    def number(answer):
        return int(answer.split()[1])

    def said(answer):
        return answer.split()[3]

    def changed(answer):
        return "no" if number(answer) % 5 == 0 else truth[answer]

    def half(row):
        return truth[row["answer"]] if number(row["answer"]) % 2 else ""

    def expected(judge, answers):
        labelled = Counter(map(said, answers))
        weights = [{"yes": 0.9, "no": 0.1}[said(each)] / (labelled[said(each)] / len(answers)) for each in answers]
        labels, verdicts = [truth[each] for each in answers], list(map(judge, answers))
        weighted = cohen_kappa_score(labels, verdicts, sample_weight=weights)
        assert abs(weighted - cohen_kappa_score(labels, verdicts)) > 0.01, "the weights matter"
        return pytest.approx(weighted)

    rows = projects.cases(yes_yes=160, no_yes=20, no_no=14, yes_no=6)
    truth = {row["answer"]: row["right"] for row in rows}
    folder.write("outputs.jsonl", [row | {"said": said(row["answer"]), "new": changed(row["answer"])} for row in rows])
    recorded = {"reply": {"right": {"levels": ["no", "yes"]}}, "show": ["answer"], "verdicts": {"right": "said"}}
    folder.set_up(kind=projects.POINTWISE if kind == "called" else recorded, policy={"min_cases": 10})
    with JudgeServer(projects.obedient) as server:
        options = [*SAMPLE, "--by-verdict", "--size", 60, "--cache", "cache"]
        drawn = column(answer_sheet(half, *options, criterion="right", environ=server.environ))
    assert len(server.requests) == (200 if kind == "called" else 0)
    assert Counter(map(said, drawn)) == {"yes": 45, "no": 15}
    run = folder.check()
    assert (run.figures["kappa"], run.calls) == (expected(said, [each for each in drawn if number(each) % 2]), 0)

    answer_sheet(lambda row: truth[row["answer"]], criterion="right")
    assert folder.check().figures["kappa"] == expected(said, drawn)

    folder.set_up(model="judge-2", policy={"min_cases": 10})
    run = folder.check(answer=lambda body: projects.replying(body, changed(projects.field(body))))
    assert run.figures["kappa"] == expected(changed, drawn)


def test_a_draw_over_max_calls_makes_none(folder):
    folder.set_up(policy={"max_calls": 10}).write("outputs.jsonl", projects.cases(yes_yes=20))
    run = folder.run("label", *SAMPLE, "--by-verdict", "--export", "sheet.csv")
    assert (run.status, run.calls, sampled()) == (3, 0, [])


def test_pairs_are_drawn_by_their_one_verdict_from_both_orders(folder):
    def prefers_good(body):
        return f"Verdict: {'a' if 'good' in projects.field(body, 'one') else 'b'}"

    texts = [(f"The good {n}", f"The poor {n}")[:: 1 if n >= 4 else -1] for n in range(40)]
    folder.set_up(kind=projects.PAIRWISE).write("outputs.jsonl", [{"one": one, "two": two} for one, two in texts])
    run = folder.run("label", *SAMPLE, "--by-verdict", "--size", 12, "--export", "sheet.csv", answer=prefers_good)
    assert (run.calls, drawn_verdicts()) == (80, {("a", 0.9): 9, ("b", 0.1): 3})


def labelled_draw(*options):
    """Labels a draw from 200 outputs as the recorded judge does, which fails a tenth. Returns the outputs."""
    rows = [{"answer": f"a{n}", "chat": n // 2, "said": "yes" if n % 10 else "no"} for n in range(200)]
    Path("kappa-gate.yml").write_text(RECORDED_CONFIG)
    Path("outputs.jsonl").write_text(jsonl(rows))
    answer_sheet(lambda row: "no" if row["answer"].endswith("0") else "yes", *SAMPLE, "--size", 40, *options)
    return rows


def test_drawing_from_outputs_with_new_recorded_verdicts_updates_the_earlier_cases():
    Path("outputs.jsonl").write_text(jsonl(row | {"said": "yes"} for row in labelled_draw()))
    exported(*SAMPLE, "--size", 40)
    assert [each.case.row["said"] for each in pooled().values()] == ["yes"] * 40


@pytest.mark.parametrize("failed", [{"said": ""}, {"said": None}, {}], ids=["blank", "null", "absent"])
def test_an_output_on_which_the_new_judge_gave_no_verdict_does_not_keep_the_old_one(failed):
    rows = [{"answer": row["answer"]} | failed for row in labelled_draw()]
    Path("outputs.jsonl").write_text(jsonl([*rows, {"answer": "one more", "said": "no"}]))
    exported(*SAMPLE, "--size", 40)
    assert [each.case.row["said"] for each in pooled().values()] == [""] * 40


def test_outputs_that_record_no_verdicts_erase_none():
    rows = labelled_draw()
    before = sampled()
    Path("outputs.jsonl").write_text(jsonl({"answer": row["answer"]} for row in rows))
    assert refused(*SAMPLE, "--export", "second.csv").code == "no_outputs"
    assert sampled() == before


def test_a_column_that_labelled_samples_lack_is_refused_until_the_outputs_supply_it():
    labelled_draw()
    before = checked()
    Path("kappa-gate.yml").write_text(RECORDED_CONFIG + "    group: chat\n")
    Path("cases.jsonl").write_text(jsonl([{"answer": "old", "chat": "x", "said": "no", "grounded": "no"}]))
    assert refusal(checked).code == "missing_value"
    exported(*SAMPLE, "--size", 40)
    assert checked() == before | {"old": "no"}


@pytest.mark.parametrize("options", [["--seed", 1], ["--by-verdict"]])
def test_outputs_whose_rare_cases_are_taken_give_no_second_draw(options):
    rows = labelled_draw("--by-verdict")
    Path("outputs.jsonl").write_text(jsonl([*rows, {"answer": "one more", "said": "no"}]))
    assert refused(*SAMPLE, *options, "--export", "second.csv").code == "picked_over"
