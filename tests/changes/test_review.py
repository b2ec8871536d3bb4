"""The rules that a change is held to, and what the reviewer is told about it."""

import pytest

from gate.changes.review import review_change
from gate.files.tree import FolderTree, GitTree
from tests.support.changes import FEW, ROWS, against_base, notices, reported, review, sloppy, worsened
from tests.support.judge_server import prompt_of
from tests.support.projects import POINTWISE, PROMPT, RUBRIC, cases, criterion, field, obedient, replying

EDITED_UNMEASURED = {"removed_judge_edited": {"judge": "main", "files": ["prompt.md"]}}


@pytest.mark.parametrize("name", ["main", "renamed"])
def test_the_stricter_limit_applies_under_any_name(folder, name):
    run = against_base(worsened(folder, min_kappa=0.9).set_up(name=name, policy={**FEW, "min_kappa": 0.1}))
    assert (run.status, run.figures["min_kappa"]) == (1, 0.9)


@pytest.mark.parametrize(("ratchet", "missed_now", "status"), [(True, 2, 0), (True, 7, 1), (False, 2, 1)])
def test_the_command_applies_the_ratchet_as_the_action_does(folder, ratchet, missed_now, status):
    def answer(body):
        missed = missed_now if "Be brief" in prompt_of(body) else 6
        return replying(body, "no") if int(field(body).split()[1]) < 2 * missed else obedient(body)

    run = against_base(worsened(folder, min_kappa=0.9, ratchet=ratchet), answer)
    assert run.figures["kappa"] == pytest.approx(1 - missed_now / 10)
    assert (run.status, run.report["verdict"], "ratchet_passed" in reported(run)) == (status, "fail", status == 0)


def test_the_ratchet_is_advised_for_a_better_judge_and_not_for_turning_it_on(folder):
    folder.set_up(cases(yes_no=10, yes_yes=10, no_no=20), policy=FEW).commit()
    assert "ratchet_off" not in reported(against_base(folder.set_up(policy=FEW | {"ratchet": True}), obedient))
    assert "ratchet_off" in reported(against_base(folder.write("prompt.md", PROMPT + " Be fair."), obedient))


def test_label_edits_are_counted_with_those_that_the_judge_had_wrong(folder):
    rows = cases(yes_no=3, yes_yes=20, no_no=20)
    folder.set_up(rows, policy=FEW).commit().check()
    edited = [{**rows[0], "right": "no"}, {**rows[1], "right": None}, *rows[4:]]
    run = against_base(folder.write("cases.jsonl", [{**row, "id": None} for row in reversed(edited)]))
    assert run.calls == 0
    assert reported(run)["labels_edited"] == {"judge": "main", "changed": 1, "removed": 3, "missed": 3}


def test_a_change_cannot_hide_self_judging_by_renaming_the_generator(folder):
    folder.set_up(ROWS, policy=FEW, generator="writer-1").commit()
    assert against_base(folder.set_up(policy=FEW, generator="human", model="writer-1")).status == 1


def test_a_first_config_is_held_to_the_defaults(folder):
    run = against_base(folder.commit().set_up(ROWS, policy=FEW))
    assert (run.status, run.check("cases")["result"]) == (1, "fail")


def test_a_new_judge_is_held_to_the_files_policy(folder):
    folder.set_up(ROWS, top={"policy": {"min_cases": 50}}).commit().write("other.jsonl", ROWS)
    assert against_base(folder.set_up(None, RUBRIC, name="new", cases="other.jsonl", policy=FEW)).status == 1


def test_a_removed_probe_still_applies(folder):
    folder.set_up(ROWS, policy=FEW, probes=["repeat"]).commit().set_up(policy=FEW)
    assert against_base(folder).check("probe_repeat")["result"] == "pass"


@pytest.mark.parametrize(
    ("edit", "recalibrated"),
    [
        (lambda folder: folder.write("README.md", "Hello."), False),
        (lambda folder: folder.write("app.py", "import os\nSYSTEM = 'Judge.'"), False),
        (lambda folder: folder.write("app.py", "SYSTEM = 'Judge well.'"), True),
        (lambda folder: folder.write("cases.jsonl", ROWS[::-1]), False),
        (lambda folder: folder.write("cases.jsonl", ROWS[1:]), True),
        (lambda folder: folder.set_up(system="app.py:SYSTEM", provenance="March."), False),
        (lambda folder: folder.set_up(system="app.py:SYSTEM", policy={"min_kappa": 0.5}), False),
        (lambda folder: folder.set_up(system="app.py:SYSTEM", policy={"min_kappa": 0.7}), True),
        (lambda folder: folder.set_up(system="app.py:SYSTEM", probes=["empty"]), True),
        (lambda folder: folder.set_up(system="app.py:SYSTEM", params={"seed": 1}), True),
        (lambda folder: folder.set_up(system="app.py:SYSTEM", generator="other"), True),
    ],
)
def test_only_what_could_change_the_result_is_recalibrated(folder, edit, recalibrated):
    folder.write("app.py", "SYSTEM = 'Judge.'").set_up(ROWS, system="app.py:SYSTEM").commit()
    assert bool(review(edit(folder)).setups) is recalibrated


def test_removing_a_judge_warns_and_fails_if_its_prompt_changes_too(folder):
    folder.set_up(ROWS).commit().write("kappa-gate.yml", {"version": 1, "judges": {}})
    assert notices(review(folder)) == {"judge_removed": {"judge": "main"}}
    assert notices(review(folder.write("prompt.md", PROMPT + "!")), "fail") == EDITED_UNMEASURED
    (folder.path / "prompt.md").unlink()
    (folder.path / "kappa-gate.yml").unlink()
    assert not notices(review(folder), "fail")
    assert notices(review(folder))["config_removed"] == {"path": "kappa-gate.yml"}


def test_pointing_a_judge_at_a_copy_of_an_edited_prompt_is_shown(folder):
    worsened(folder).write("copy.md", PROMPT).set_up(prompt="copy.md", policy=FEW)
    assert notices(review(folder))["unread_prompt_edited"] == {"judge": "main", "files": ["prompt.md"]}


def test_removing_a_criterion_is_shown(folder):
    folder.write("rubric.yml", {"criteria": {"right": criterion(), "kind": criterion("Is it kind?")}})
    folder.set_up([{**row, "kind": "yes"} for row in ROWS], RUBRIC).commit()
    change = review(folder.write("rubric.yml", {"criteria": {"right": criterion()}}))
    assert notices(change)["criteria_removed"]["criteria"] == ["kind"]


def test_a_branch_older_than_the_judge_cannot_edit_its_prompt_unmeasured(folder):
    base = GitTree(folder.commit().path, "HEAD")
    tip = GitTree(folder.set_up(ROWS).commit().path, "HEAD")
    (folder.path / "kappa-gate.yml").unlink()
    (folder.path / "cases.jsonl").unlink()

    def stale():
        return review_change("kappa-gate.yml", head=FolderTree(folder.path), base=base, tip=tip)

    assert not stale().notices
    folder.write("prompt.md", PROMPT + "!")
    assert notices(stale(), "fail") == {"behind_judge_files": {"judge": "main", "files": ["prompt.md"]}}


def test_a_renamed_criterion_keeps_its_probes(folder):
    folder.set_up(ROWS, policy=FEW, probes=["repeat"]).commit()
    renamed = {"reply": {"correct": POINTWISE["reply"]["right"]}, "labels": {"correct": "right"}}
    assert against_base(folder.set_up(policy=FEW, **renamed)).check("probe_repeat")["criterion"] == "correct"


def test_a_judge_that_is_renamed_and_moved_keeps_its_limits(folder):
    worsened(folder, min_kappa=0.9)
    for old, new in (("prompt.md", "moved.md"), ("cases.jsonl", "moved.jsonl")):
        (folder.path / old).rename(folder.path / new)
    run = against_base(folder.set_up(name="moved", prompt="moved.md", cases="moved.jsonl", policy=FEW))
    assert (run.status, run.figures["min_kappa"]) == (1, 0.9)
    assert reported(run)["judge_renamed"] == {"judge": "main", "names": ["moved"]}


def test_another_judge_on_the_same_cases_does_not_excuse_an_edit_to_a_removed_one(folder):
    worsened(folder).write("other.md", PROMPT).set_up(name="other", prompt="other.md", policy=FEW)
    assert notices(review(folder), "fail") == EDITED_UNMEASURED


def test_a_new_judge_is_told_why_its_own_limit_does_not_apply_yet(folder):
    change = review(folder.commit().set_up(ROWS, policy=FEW))
    details = notices(change)["limits_loosened"]
    assert (details["is_new"], details["limits"]) == (True, {"min_cases": [100, 20]})


@pytest.mark.parametrize(
    ("fault", "limit", "status"),
    [("sampels: 3\n", 0.6, 0), ("sampels: 3\n", 0.9, 1), ("]: not YAML\n", 0.9, 0)],
)
def test_a_broken_config_keeps_the_limits_that_can_be_read_and_adds_none(folder, fault, limit, status):
    config = folder.set_up(ROWS, policy=FEW | {"min_kappa": limit}).path / "kappa-gate.yml"
    folder.write(config.name, config.read_text() + fault).commit().write("prompt.md", PROMPT + " Be brief.")
    run = against_base(folder.set_up(policy=FEW))
    assert run.status == status
    assert "base_config_broken" in reported(run)


@pytest.mark.parametrize(
    ("broken", "status"),
    [({"polcy": FEW}, 0), (FEW, 0), ({"policy": FEW | {"min_kappa": 0.9, "max_unreadble": 3}}, 1)],
)
def test_a_mistyped_limit_neither_blocks_its_fix_nor_frees_the_others(folder, broken, status):
    folder.set_up(ROWS, **broken).commit().write("prompt.md", PROMPT + " Be brief.")
    assert against_base(folder.set_up(policy=FEW)).status == status


def test_where_the_labels_are_generated_the_bases_limits_and_generator_still_hold(folder):
    folder.set_up(generator="writer-1", policy={"min_kappa": 0.9}).commit().set_up(ROWS, policy={"min_kappa": 0.7})
    change = review(folder)
    assert change.setups[0].requirements.policy.min_kappa == 0.9
    assert notices(change)["limits_loosened"]["limits"] == {"min_kappa": [0.9, 0.7]}
    assert "writer-1" in review(folder.set_up(model="writer-1")).setups[0].dataset.generators


def test_a_judge_that_shares_only_a_module_with_a_removed_one_is_a_new_judge(folder):
    folder.write("app.py", "SYSTEM = 'a'").set_up(ROWS, system="app.py:SYSTEM").commit()
    folder.write("app.py", "TONE_SYSTEM = 'b'").write("tone.jsonl", ROWS[1:])
    change = review(folder.set_up(None, RUBRIC, name="tone", system="app.py:TONE_SYSTEM", cases="tone.jsonl"))
    assert (change.bases["tone"].judge, notices(change, "fail")) == (None, {})
    assert notices(change)["judge_removed"] == {"judge": "main"}


def graded(**settings):
    return {"right": {"pattern": r"Verdict: (\w+)", "levels": ["1", "2", "3", "4", "5"], **settings}}


def test_a_new_weighting_merges_alone_and_excuses_no_other_edit(folder):
    near_misses = cases(**{"1_2": 10, "2_2": 5, "3_4": 10, "4_4": 5, "5_5": 10})
    folder.set_up(near_misses, reply=graded(), policy=FEW).commit().set_up(reply=graded(kappa="quadratic"), policy=FEW)
    assert review(folder).setups[0].requirements.weightings == {"right": {"quadratic"}}
    folder.write("prompt.md", PROMPT + "!")
    assert (folder.check().status, against_base(folder, obedient).status) == (0, 1)


def test_a_model_may_become_the_judge_once_its_own_answers_are_gone(folder):
    rows = [{**row, "by": "big-2" if number < 5 else "human"} for number, row in enumerate(ROWS)]
    settings = {"policy": FEW, "generator": {"column": "by"}}
    folder.set_up(rows, **settings).commit()
    run = against_base(folder.set_up(rows[5:], model="big-2", **settings))
    assert run.status == 0
    assert reported(run)["generators_removed"]["generators"] == ["big-2"]


def test_no_longer_checking_quotes_is_shown(folder):
    folder.set_up(ROWS, RUBRIC).commit()
    assert notices(review(folder.set_up()))["quotes_unchecked"] == {"judge": "main"}


def behind(folder, on_target, on_branch):
    """The review of a branch that left its target before `on_target` was committed."""
    base, config = GitTree(folder.commit().path, "HEAD"), (folder.path / "kappa-gate.yml").read_text()
    tip = GitTree(on_target(folder).commit().path, "HEAD")
    on_branch(folder.write("kappa-gate.yml", config))
    return review_change("kappa-gate.yml", head=FolderTree(folder.path), base=base, tip=tip)


def test_a_new_judge_is_held_to_the_targets_present_policy(folder):
    folder.write("kappa-gate.yml", {"version": 1, "judges": {}})
    strict = {"version": 1, "policy": {"min_kappa": 0.9}, "judges": {}}
    change = behind(folder, lambda _: folder.write("kappa-gate.yml", strict), lambda _: folder.set_up(ROWS))
    assert change.setups[0].requirements.policy.min_kappa == 0.9


@pytest.mark.parametrize(("edit", "fails"), [("NEW = 'Be lax.'", True), ("NEW = 'Be fair.'\nRETRIES = 3", False)])
def test_only_an_edit_to_the_constant_that_the_target_now_reads_fails(folder, edit, fails):
    folder.write("app.py", "OLD = 'Judge.'\nNEW = 'Be fair.'").set_up(ROWS, system="app.py:OLD")
    change = behind(
        folder,
        lambda _: folder.set_up(system="app.py:NEW"),
        lambda _: folder.write("app.py", f"OLD = 'Judge.'\n{edit}"),
    )
    assert ("behind_judge_files" in notices(change, "fail")) is fails


def test_the_order_of_a_schemas_properties_is_part_of_the_judge(folder):
    def ordered(*names):
        return folder.set_up(ROWS, policy=FEW, params={"response_format": {"properties": dict.fromkeys(names, True)}})

    ordered("reasoning", "score").commit().check(answer=lambda _: "Verdict: yes")
    assert review(ordered("score", "reasoning")).setups
    assert folder.check("--offline").status == 3


def test_a_moved_config_keeps_its_base_and_its_limits(folder):
    worsened(folder, min_kappa=0.9).set_up(policy=FEW)
    (folder.path / "evals").mkdir()
    for name in ("kappa-gate.yml", "prompt.md", "cases.jsonl"):
        (folder.path / name).rename(folder.path / "evals" / name)
    run = folder.check("--base", "HEAD", "--config", str(folder.path / "evals/kappa-gate.yml"), answer=sloppy)
    assert (run.status, run.figures["min_kappa"], run.figures["base"]["kappa"]) == (1, 0.9, 1)


@pytest.mark.parametrize("name", ["main", "renamed"])
def test_a_judge_cannot_pass_by_becoming_a_copy_of_its_labels(folder, name):
    folder.set_up([{**row, "said": row["right"]} for row in ROWS], policy=FEW).commit()
    recorded = {"cases": "cases.jsonl", "verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
    folder.write("kappa-gate.yml", {"version": 1, "policy": FEW, "judges": {name: recorded}})
    assert notices(review(folder), "fail") == {"judge_now_recorded": {"judge": "main"}}
