"""What a pull request may do to the labels, and what it cannot hide by editing them."""

import pytest

from tests.support.changes import against_base, reported
from tests.support.judge_server import prompt_of
from tests.support.projects import POINTWISE, PROMPT, cases, field, obedient, replying
from tests.support.votes import vote

ROWS = cases(yes_yes=150, no_no=150)
MISSED = {row["id"] for row in ROWS[:70]}
BROKEN = PROMPT + " Be brief."
RECORDED = {"verdicts": {"right": "said"}, "show": ["answer"], "reply": {"right": {"levels": ["no", "yes"]}}}


def judge(body):
    """A prompt that says `Be brief` gets the first 70 cases wrong."""
    is_wrong = "Be brief" in prompt_of(body) and int(field(body).split()[1]) < 70
    return replying(body, "no") if is_wrong else obedient(body)


def without_the_missed(rows=ROWS):
    return [row for row in rows if row["id"] not in MISSED]


def with_the_missed_relabelled():
    return [row | {"right": "no"} if row["id"] in MISSED else row for row in ROWS]


def changed(folder, rows, prompt=BROKEN, **settings):
    folder.set_up(ROWS, **settings).commit().write("prompt.md", prompt).write("cases.jsonl", rows)
    return against_base(folder, judge)


@pytest.mark.parametrize("rows", [without_the_missed(), with_the_missed_relabelled()], ids=["dropped", "relabelled"])
def test_a_broken_prompt_fails_on_the_bases_labels_whatever_it_does_to_them(folder, rows):
    run = changed(folder, rows)
    details = run.check("base_labels")["details"]
    assert (run.status, run.figures["kappa"], run.check("base_labels")["result"]) == (1, 1, "fail")
    assert (details["before"], details["after"], details["broken"]) == (1, pytest.approx(8 / 15), 70)
    assert reported(run)["labels_edited"]["missed"] == 70


def test_renumbering_the_cases_that_are_left_hides_nothing(folder):
    rows = [row | {"id": f"c{number}"} for number, row in enumerate(without_the_missed())]
    assert changed(folder, rows).check("base_labels")["details"]["broken"] == 70


def test_a_removed_case_that_the_new_prompt_cannot_be_given_is_a_miss(folder):
    rows = [row | {"source": "A source."} for row in without_the_missed()]
    run = changed(folder, rows, "{{ source }}\n" + BROKEN)
    assert (run.status, run.check("base_labels")["details"]["not_asked"]) == (1, 70)


def test_a_sound_prompt_may_come_with_a_new_column_and_a_few_edits(folder):
    rows = [row | {"source": "A source."} for row in ROWS[2:]]
    run = changed(folder, rows, "{{ source }}\n" + PROMPT)
    assert (run.status, run.check("base_labels")["result"]) == (0, "pass")


def test_new_recorded_verdicts_are_compared_on_the_bases_labels(folder):
    rows = [row | {"said": row["right"]} for row in ROWS]
    folder.set_up(rows, RECORDED).commit()
    agreeing = [row | {"said": "no", "right": "no"} if row["id"] in MISSED else row for row in rows]
    run = against_base(folder.write("cases.jsonl", agreeing))
    assert (run.status, run.check("base_labels")["details"]["broken"]) == (1, 70)


def test_the_fall_may_be_accepted_beforehand(folder):
    assert changed(folder, without_the_missed(), policy={"max_kappa_drop": 0.5}).status == 0


def test_labels_alone_may_be_corrected(folder):
    run = changed(folder, without_the_missed(), PROMPT)
    assert (run.status, reported(run)["base_on_own_labels"]["cases"]) == (0, 300)
    assert "base_labels" not in [check["name"] for check in run.judge["checks"]]


def regenerated(count, **more):
    return [row | {"answer": f"{row['answer']} Again."} | more for row in ROWS[:count]] + ROWS[count:]


def test_new_answers_under_old_ids_and_labels_are_blocked(folder):
    run = changed(folder, regenerated(200), PROMPT)
    assert (run.status, run.judge["verdict"], reported(run)["stale_labels"]["cases"]) == (1, "pass", 200)


@pytest.mark.parametrize(
    "rows",
    [
        regenerated(200, right=None),
        [row | {"id": f"new-{row['id']}"} for row in regenerated(200)],
        [row | {"right": "no"} if row["id"].endswith("0") else row for row in regenerated(200)],
    ],
    ids=["labels cleared", "new ids", "labelled again"],
)
def test_new_answers_are_otherwise_welcome(folder, rows):
    assert "stale_labels" not in reported(changed(folder, rows, PROMPT))


def test_edits_to_development_labels_are_counted(folder):
    folder.set_up(ROWS, holdout=0.5).commit()
    run = against_base(folder.write("cases.jsonl", [row | {"right": "no"} for row in ROWS[:20]] + ROWS[20:]))
    assert reported(run)["labels_edited"]["changed"] == 20


@pytest.mark.parametrize("holdout", [None, 0.5])
def test_adding_labels_to_a_failing_judge_merges_and_it_stays_unmeasured(folder, holdout):
    folder.set_up(ROWS[130:170], holdout=holdout).commit()
    run = against_base(folder.write("cases.jsonl", ROWS[110:190]))
    assert (run.status, run.report["verdict"], reported(run)["labels_added"]) == (0, "fail", {"judges": ["main"]})


def test_adding_labels_merges_while_kappa_fails_even_if_it_falls(folder):
    rows = cases(yes_yes=30, no_no=30, yes_no=20, no_yes=30)
    folder.set_up(rows[:100]).commit()
    assert against_base(folder.write("cases.jsonl", rows)).status == 0


def test_labels_that_make_a_passing_judge_fail_do_not_merge(folder):
    rows = cases(yes_yes=50, no_no=50, yes_no=40)
    folder.set_up(rows[:100]).commit()
    assert against_base(folder.write("cases.jsonl", rows)).status == 1


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("prompt.md", PROMPT + " Be fair."),
        ("cases.jsonl", ROWS[131:190]),
        ("cases.jsonl", [*ROWS[110:169], ROWS[169] | {"right": "yes"}]),
    ],
    ids=["the prompt", "a removed case", "a changed label"],
)
def test_adding_labels_lets_nothing_else_through(folder, file, content):
    folder.set_up(ROWS[130:170]).commit().write("cases.jsonl", ROWS[110:190])
    assert against_base(folder.write(file, content)).status == 1


def test_a_new_name_for_a_criterion_that_reads_the_same_labels_hides_nothing(folder):
    folder.set_up(ROWS).commit().write("prompt.md", BROKEN)
    renamed = {"prompt": "prompt.md", "reply": {"sound": POINTWISE["reply"]["right"]}}
    run = against_base(folder.set_up(without_the_missed(), renamed, labels={"sound": "right"}), judge)
    assert (run.status, run.check("base_labels")["details"]["broken"]) == (1, 70)
    own_labels = [row | {"sound": row["right"]} for row in without_the_missed()]
    assert against_base(folder.set_up(own_labels, renamed), judge).status == 0


def test_a_vote_on_a_new_answer_does_not_excuse_the_old_label_beside_it(folder):
    folder.set_up(ROWS).commit()
    (folder.path / "cases.labels/votes").mkdir(parents=True)
    rows = regenerated(200)
    folder.write("cases.labels/votes/ann.jsonl", "".join(vote(row["right"], answer=row["answer"]) for row in rows))
    assert against_base(folder.write("cases.jsonl", rows)).status == 1
    assert against_base(folder.write("cases.jsonl", regenerated(200, right=None))).status == 0


def test_a_few_new_answers_under_old_labels_are_a_warning(folder):
    run = changed(folder, regenerated(10), PROMPT)
    assert (run.status, reported(run)["stale_labels"]["cases"]) == (0, 10)


def test_the_reviewer_sees_each_relabelled_case_with_its_old_label(folder):
    folder.set_up(ROWS).commit().write("cases.jsonl", [ROWS[0] | {"right": "no"}, *ROWS[1:]])
    assert "(case c0, label before yes)" in folder.check("--base", "HEAD", "--details").out


@pytest.mark.parametrize("levels", [["no", "yes", "unsure"], ["unsure", "yes", "no"]])
def test_a_new_level_hides_nothing(folder, levels):
    folder.set_up(ROWS).commit().write("prompt.md", BROKEN)
    reply = {"right": POINTWISE["reply"]["right"] | {"levels": levels, "ordered": False}}
    run = against_base(folder.set_up(without_the_missed(), reply=reply), judge)
    details = run.check("base_labels")["details"]
    assert (run.status, details["before"], details["after"]) == (1, 1, pytest.approx(8 / 15))


def test_new_answers_in_a_new_column_under_a_new_criterion_are_blocked_too(folder):
    folder.set_up(ROWS).commit().write("prompt.md", PROMPT.replace("{{ answer }}", "{{ reply }}"))
    rows = [row | {"reply": f"{row['answer']} Again."} for row in ROWS]
    folder.set_up(rows, reply={"sound": POINTWISE["reply"]["right"]}, labels={"sound": "right"})
    assert reported(against_base(folder, judge))["stale_labels"]["cases"] == 300


def test_showing_the_judge_one_more_column_gives_it_no_new_answer(folder):
    rows = [{"id": row["id"], "text": row["answer"], "source": row["id"], "right": row["right"]} for row in ROWS]
    prompt = PROMPT.replace("{{ answer }}", "{{ text }}")
    folder.set_up(rows).write("prompt.md", prompt).commit().write("prompt.md", prompt + "{{ source }}")
    assert against_base(folder, judge).status == 0
