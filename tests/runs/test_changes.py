"""`release` compares a product's outputs with a baseline, or with those at the base."""

import hashlib

import pytest

from tests.support.products import ENTRY, SOUND, audit, notices, output, outputs, product, released
from tests.support.projects import RUBRIC

BEFORE = outputs(yes=186, no=14)
WORDY = " It is worth adding a good many words about that." * 3


def with_moves(worse=0, better=0):
    """`BEFORE`, with new outputs for only so many inputs."""
    new = list(BEFORE)
    for number in range(worse):
        new[number] = output(number, "no")
    for number in range(200 - better, 200):
        new[number] = output(number, "yes")
    return new


def at_base(folder, old=BEFORE, **entry):
    return product(folder, old, **entry).commit()


def test_a_fall_from_93_to_85_is_held_over_a_floor_of_70_with_the_outputs_that_got_worse(folder, snapshot):
    at_base(folder, min_pass_rate=0.7, settings={"kind": RUBRIC}).write("new.jsonl", with_moves(worse=16))
    run, result = released(folder, "--base", "HEAD", "--markdown", folder.path / "comment.md")
    change = result["change"]
    assert (run.status, result["code"], result["raw_rate"], result["kappa"]) == (1, "worse", 0.85, 0.92)
    assert (change["by"], change["value"], change["worse"], change["better"]) == ("judge", -0.08, 16, 0)
    assert change["interval"][0] < -0.08 < change["interval"][1] < 0
    assert (folder.path / "comment.md").read_text("utf-8") == snapshot


@pytest.mark.parametrize(
    ("moves", "entry", "status", "words"),
    [
        ({"better": 12}, {}, 0, "got better"),
        ({"worse": 5}, {}, 0, "no clear change"),
        ({"worse": 14, "better": 12}, {}, 0, "no clear change"),
        ({"worse": 6}, {}, 1, "got worse"),
        ({"worse": 16}, {"max_drop": 5}, 0, "got worse"),
        ({"worse": 16}, {"max_drop": 0.02}, 1, "got worse"),
    ],
)
def test_only_a_clear_fall_beyond_max_drop_blocks(folder, moves, entry, status, words):
    run, _ = released(product(folder, with_moves(**moves)[::-1], BEFORE, **entry))
    assert (run.status, words in run.out) == (status, True)


def test_long_answers_are_quoted_where_they_differ(folder):
    def long(rows):
        return [row | {"answer": WORDY * 10 + row["answer"]} for row in rows]

    run, _ = released(product(folder, long(outputs(no=9)), long(outputs(yes=9))))
    assert all(text in run.out for text in ("answer, before", "says yes", "answer, after", "says no"))


def test_an_output_that_did_not_change_costs_no_second_call(folder):
    assert released(product(folder, with_moves(worse=3), BEFORE))[0].calls == 100 + 200 + 3
    assert released(folder.write("new.jsonl", with_moves(worse=4)))[0].calls == 1


@pytest.mark.parametrize(("kept", "status", "value"), [(BEFORE[:186], 0, 0), (BEFORE[20:], 1, -0.1)])
def test_dropping_inputs_is_never_a_gain(folder, kept, status, value):
    run, result = released(product(folder, kept, BEFORE))
    assert (run.status, result["change"]["value"], result["inputs"]["dropped"]) == (status, value, 200 - len(kept))
    assert f"lack {200 - len(kept)} inputs" in result["message"]


def test_new_inputs_neither_make_a_gain_nor_thin_out_a_fall(folder):
    easy = [output(number, "yes") for number in range(200, 400)]
    result = released(product(folder, with_moves(worse=16) + easy, BEFORE))[1]
    assert (result["code"], result["change"]["value"], result["inputs"]["added"]) == ("worse", -0.08, 200)


def test_blank_and_unreadable_outputs_are_worse(folder):
    new = [{"id": f"i{number}", "answer": None if number % 2 else f"Out {number} says junk."} for number in range(8)]
    assert released(product(folder, new + BEFORE[8:], BEFORE))[1]["change"]["worse"] == 8


@pytest.mark.parametrize("order", [1, -1])
def test_many_unreadable_verdicts_neither_hide_a_fall_nor_make_one(folder, order):
    run, result = released(product(folder, *[with_moves(worse=30), outputs(junk=30) + BEFORE[30:]][::order]))
    assert (run.status, result["code"], result["change"]) == (1, "unreadable", None)


@pytest.mark.parametrize(
    "new",
    [
        [{"answer": row["answer"]} for row in BEFORE],
        [*BEFORE[:9], {"id": " ", "answer": "Any."}],
        [row | {"id": f"run-2-{row['id']}"} for row in BEFORE],
    ],
)
def test_outputs_that_cannot_be_paired_are_refused_before_any_call(folder, new):
    for run in (
        product(folder, new, BEFORE).run("release"),
        at_base(folder).write("new.jsonl", new).run("release", "--base", "HEAD"),
    ):
        assert (run.status, run.calls, "id" in run.err) == (2, 0, True)


@pytest.mark.parametrize("wordy_side", ["new.jsonl", "old.jsonl"])
def test_both_sides_must_be_in_scope_unless_people_compare_them(folder, wordy_side):
    product(folder, BEFORE, BEFORE).write(wordy_side, outputs(words=WORDY, yes=186, no=14))
    run, result = released(folder)
    assert (run.status, result["code"], result["change"]) == (1, "unlike_labelled", None)
    assert "--audit new.jsonl --baseline old.jsonl`" in result["advice"]
    audit(folder, "--baseline", folder.path / "old.jsonl")
    run, result = released(folder)
    assert (run.status, result["change"]["by"], result["change"]["value"]) == (0, "people", 0)


def test_recorded_verdicts_on_outputs_are_compared_and_audited(folder):
    def recorded(rows):
        return [row | {"said": row["answer"].split()[3].strip(",")} for row in rows]

    kind = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}, "show": ["answer"]}
    product(folder, recorded(with_moves(worse=16)), recorded(BEFORE), recorded(SOUND), {"kind": kind})
    run, result = released(folder)
    assert (run.status, run.calls, result["change"]["worse"]) == (1, 0, 16)
    assert set(audit(folder, "--baseline", folder.path / "old.jsonl")[0]) == {"key", "answer", "right"}
    assert released(folder)[1]["change"]["by"] == "people"


def test_an_output_that_is_a_held_out_case_is_not_quoted(folder):
    rows = [row | {"id": f"c{at}", "right": row["answer"].split()[-1][:-1]} for at, row in enumerate(with_moves(80))]
    settings = {"holdout": 0.5, "policy": {"min_cases": 50}}
    product(folder, [row | {"answer": row["answer"] + "\n"} for row in with_moves(worse=80)], BEFORE, rows, settings)
    run = folder.run("release", "--html", folder.path / "page.html")
    page = (folder.path / "page.html").read_text("utf-8")
    missing = [row for row in rows[:80] + rows[186:] if row["answer"] not in page]
    assert len(missing) == run.figures["confusion"][0][0] > 20


# Against a git ref


def test_a_change_to_neither_the_judge_nor_the_outputs_makes_no_call(folder):
    run = at_base(folder, min_pass_rate=0.7).write("README.md", "News.").run("release", "--base", "HEAD")
    assert (run.status, run.calls, run.report["release"]) == (0, 0, [])


def test_an_entry_with_nothing_to_hold_it_to_is_no_pass(folder):
    run = product(folder, BEFORE).run("release")
    assert (run.status, run.calls, "--base" in run.err) == (2, 0, True)


@pytest.mark.parametrize(
    "loosened",
    [
        [ENTRY | {"max_drop": 100}],
        [ENTRY | {"baseline": "same.jsonl"}],
        [ENTRY | {"pass_levels": ["no"]}],
        [ENTRY | {"outputs": "same.jsonl"}],
        [],
    ],
)
def test_a_change_cannot_escape_the_comparison_by_editing_its_entry(folder, loosened):
    at_base(folder).set_up(top={"release": loosened})
    folder.write("new.jsonl", with_moves(worse=16)).write("same.jsonl", with_moves(worse=16))
    run = folder.run("release", "--base", "HEAD")
    assert (run.status, "worse" in [each["code"] for each in run.report["release"]]) == (1, True)


def test_a_fall_is_accepted_by_merging_max_drop_first(folder):
    run = at_base(folder).set_up(top={"release": [ENTRY | {"max_drop": 10}]}).run("release", "--base", "HEAD")
    assert (run.status, run.calls, "threshold_loosened" in notices(run)) == (0, 0, True)
    assert folder.commit().write("new.jsonl", with_moves(worse=16)).run("release", "--base", "HEAD").status == 0


def test_a_change_cannot_replace_its_own_baseline(folder):
    product(folder, BEFORE, BEFORE).commit()
    folder.write("new.jsonl", with_moves(worse=16)).write("old.jsonl", with_moves(worse=16))
    run = folder.run("release", "--base", "HEAD")
    assert [each["code"] for each in run.report["release"]] == ["ok", "worse"]
    audit(folder, "--base", "HEAD", "--baseline", folder.path / "old.jsonl")
    assert folder.run("release", "--base", "HEAD").report["release"][1]["change"]["by"] == "people"


def test_generated_outputs_need_a_baseline_or_a_floor(folder):
    folder.write(".gitignore", "new.jsonl\ncache\nreport.json\n")
    run = at_base(folder).run("release", "--base", "HEAD")
    assert (run.status, "`baseline`" in run.err) == (2, True)
    run = at_base(folder, min_pass_rate=0.7).run("release", "--base", "HEAD")
    assert (run.status, notices(run)["outputs_not_in_git"]["result"]) == (0, "warn")

    run = product(folder, BEFORE, BEFORE).commit().run("release", "--base", "HEAD")
    assert (run.status, run.report["release"]) == (0, [])
    assert released(folder.write("new.jsonl", with_moves(worse=16)), "--base", "HEAD")[1]["code"] == "worse"


def test_the_first_outputs_and_those_that_gain_ids_may_merge(folder):
    folder.set_up(SOUND).commit()
    run = product(folder, [{"answer": row["answer"]} for row in BEFORE]).run("release", "--base", "HEAD")
    assert (run.status, "first_outputs" in notices(run)) == (0, True)
    run = folder.commit().write("new.jsonl", BEFORE).run("release", "--base", "HEAD")
    assert (run.status, "baseline_unusable" in notices(run)) == (0, True)


def test_a_new_column_for_the_judge_does_not_escape_the_comparison(folder):
    at_base(folder).write("prompt.md", "{{ topic }}\n<answer>\n{{ answer }}\n</answer>")
    folder.write("cases.jsonl", [row | {"topic": "Any"} for row in SOUND])
    folder.write("new.jsonl", [row | {"topic": "Any"} for row in with_moves(worse=16)])
    assert folder.run("release", "--base", "HEAD").status == 2


def test_the_base_outputs_keep_the_generator_that_the_base_named(folder):
    at_base(folder, generator="writer-2").set_up(top={"release": [ENTRY]}).write("new.jsonl", with_moves(worse=1))
    assert released(folder, "--base", "HEAD")[1]["code"] == "new_generator"


@pytest.mark.parametrize("entry", [{"max_drop": 1}, {"max_drop": -2}, {"baseline": "./new.jsonl"}])
def test_an_ambiguous_or_idle_setting_is_refused(folder, entry):
    assert product(folder, BEFORE, **entry).run("lint").status == 2


@pytest.mark.parametrize("entries", [[ENTRY | {"min_pass_rate": 0.5}], []])
def test_a_floor_that_the_base_misses_can_be_lowered_or_removed_in_a_change_of_its_own(folder, entries):
    run = at_base(folder, min_pass_rate=0.99).set_up(top={"release": entries}).run("release", "--base", "HEAD")
    assert (run.status, run.calls, "threshold_loosened" in notices(run)) == (0, 0, True)


def test_a_higher_floor_or_another_judge_is_measured_but_more_labels_are_not(folder):
    at_base(folder, min_pass_rate=0.7).write("cases.jsonl", [*SOUND, {"answer": "One more.", "right": "no"}])
    assert folder.run("release", "--base", "HEAD").report["release"] == []
    folder.set_up(top={"release": [ENTRY | {"min_pass_rate": 0.99}]})
    assert released(folder, "--base", "HEAD")[0].status == 1
    folder.set_up(top={"release": [ENTRY | {"min_pass_rate": 0.7}]}, params={"seed": 1})
    assert released(folder, "--base", "HEAD")[1]["code"] == "ok"


def test_dropping_the_inputs_that_failed_does_not_lift_the_rate_over_its_floor(folder):
    old = outputs(yes=70, no=30)
    run, result = released(at_base(folder, old, min_pass_rate=0.8).write("new.jsonl", old[:70]), "--base", "HEAD")
    assert (run.status, result["code"], result["raw_rate"]) == (1, "too_low", 0.7)


@pytest.mark.parametrize(("reworded", "value"), [(14, -0.04), (200, 0.03)])
def test_an_easier_question_under_an_old_id_is_no_gain(folder, reworded, value):
    """Where every `input` differs, that is the product's own doing."""
    new = with_moves(worse=8, better=14)
    new = [row | {"input": "Easy?" if at >= 200 - reworded else "Hard?"} for at, row in enumerate(new)]
    old = [row | {"input": "Hard?"} for row in BEFORE]
    assert released(product(folder, new, old))[1]["change"]["value"] == pytest.approx(value)


def test_other_questions_under_all_the_old_ids_are_refused(folder):
    new, old = ([row | {"question": text} for row in BEFORE] for text in ("Easy?", "Hard?"))
    assert product(folder, new, old).run("release").status == 2


@pytest.mark.parametrize("generator", ["unknown", "human"])
def test_a_change_cannot_stop_saying_who_wrote_its_outputs(folder, generator):
    at_base(folder, [row | {"by": "human"} for row in BEFORE], generator={"column": "by"})
    folder.write("new.jsonl", [row | {"by": "writer-2"} for row in with_moves(worse=1)])
    run = folder.set_up(top={"release": [ENTRY | {"generator": generator}]}).run("release", "--base", "HEAD")
    assert (run.status, run.report["release"][-1]["code"]) == (1, "new_generator")


def test_an_entry_for_generated_outputs_is_refused_in_the_change_that_adds_it(folder):
    folder.write(".gitignore", "new.jsonl\n").set_up(SOUND).commit()
    assert product(folder, BEFORE).run("release", "--base", "HEAD").status == 2


def test_unchanged_outputs_in_git_lfs_need_no_measuring(folder):
    content = (product(folder, BEFORE).path / "new.jsonl").read_text()
    digest = hashlib.sha256(content.encode()).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
    run = folder.write("new.jsonl", pointer).commit().write("new.jsonl", content).run("release", "--base", "HEAD")
    assert (run.status, run.calls) == (0, 0)


@pytest.mark.parametrize(("show", "better"), [(["answer"], 0), (None, 14)])
def test_recorded_verdicts_make_no_gain_on_text_that_has_not_changed(folder, show, better):
    kind = {"verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}, "show": show}
    old = [row | {"said": "yes" if at < 186 else "no"} for at, row in enumerate(BEFORE)]
    rows = [row | {"said": row["right"]} for row in SOUND]
    product(folder, [row | {"said": "yes"} for row in old], old, rows, {"kind": kind})
    assert released(folder)[1]["change"]["better"] == better
