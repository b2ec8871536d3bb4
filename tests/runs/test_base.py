"""`check --base`: the comparison, and the rules that a change is held to."""

import pytest

from gate.runs.change import review_change
from gate.spec.git_tree import GitTree
from gate.spec.tree import FolderTree
from tests.support.judge_server import error, prompt_of
from tests.support.projects import PROMPT, RUBRIC, cases, criterion, field, obedient, replying

FEW = {"min_cases": 20}
ROWS = cases(yes_yes=20, no_no=20)


def sloppy(body):
    """A prompt that says `Be brief` gets the first seven cases wrong."""
    wrong = "Be brief" in prompt_of(body) and int(field(body).split()[1]) < 7
    return replying(body, "no") if wrong else obedient(body)


def worsened(folder, **policy):
    return folder.set_up(ROWS, policy=FEW | policy).commit().write("prompt.md", PROMPT + " Be brief.")


def against_base(folder, answer=sloppy):
    return folder.check("--base", "HEAD", answer=answer)


def review(folder):
    return review_change("kappa-gate.yml", head=FolderTree(folder.path), base=GitTree(folder.path, "HEAD"))


def said(change, result="warn"):
    return " ".join(notice.message for notice in change.notices if notice.result == result)


def test_a_clear_drop_warns_and_shows_before_and_after(folder):
    folder.set_up(ROWS, policy=FEW).check()
    run = against_base(worsened(folder))
    assert (run.status, run.calls, run.check("kappa_drop")["result"]) == (0, 40, "warn")
    assert [run.figures["base"][key] for key in ("kappa", "broken", "fixed")] == [1, 7, 0]
    assert "but this change made it worse" in run.out
    assert "Before: yes." in run.out


@pytest.mark.parametrize(("most", "status"), [(0.35, 0), (0.349, 1)])
def test_max_kappa_drop_is_exact_and_the_change_cannot_remove_it(folder, most, status):
    run = against_base(worsened(folder, max_kappa_drop=most).set_up(policy=FEW))
    assert run.status == status
    assert "applies after the merge" in run.out


@pytest.mark.parametrize("name", ["main", "renamed"])
def test_the_stricter_limit_applies_under_any_name(folder, name):
    run = against_base(worsened(folder, min_kappa=0.9).set_up(name=name, policy={**FEW, "min_kappa": 0.1}))
    assert (run.status, run.figures["min_kappa"]) == (1, 0.9)


def test_a_base_that_cannot_be_loaded_never_blocks(folder):
    folder.set_up(ROWS, policy={**FEW, "max_kappa_drop": 0}).write("prompt.md", "No placeholder.").commit()
    run = against_base(folder.write("prompt.md", PROMPT))
    assert (run.status, run.check("kappa_drop")["result"]) == (0, "warn")


@pytest.mark.parametrize("status", [404, 500])
def test_a_base_model_that_cannot_be_called_never_blocks(folder, status):
    policy = {**FEW, "max_kappa_drop": 0}
    folder.set_up(ROWS, model="retired", policy=policy).commit().set_up(policy=policy)
    run = against_base(
        folder, lambda body: error(status, retry_after=0) if body["model"] == "retired" else obedient(body)
    )
    assert (run.status, run.figures["base"]) == (0, None)
    assert "could not be asked" in run.check("kappa_drop")["message"]


def test_an_outage_does_not_waive_max_kappa_drop(folder):
    def answer(body):
        return sloppy(body) if "Be brief" in prompt_of(body) else error(503, retry_after=0)

    assert against_base(worsened(folder, max_kappa_drop=0.1), answer).status == 3


@pytest.mark.parametrize(("policy", "status", "calls"), [({}, 0, 40), ({"max_kappa_drop": 0.1}, 3, 0)])
def test_the_budget_drops_the_base_only_where_it_decides_nothing(folder, policy, status, calls):
    run = against_base(worsened(folder, max_calls=50, **policy))
    assert (run.status, run.calls) == (status, calls)


def test_label_edits_are_counted_with_those_that_the_judge_had_wrong(folder):
    rows = cases(yes_no=3, yes_yes=20, no_no=20)
    folder.set_up(rows, policy=FEW).commit().check()
    edited = [{**rows[0], "right": "no"}, {**rows[1], "right": None}, *rows[4:]]
    run = against_base(folder.write("cases.jsonl", [{**row, "id": None} for row in reversed(edited)]))
    assert run.calls == 0
    assert "1 label changed and 3 removed. The judge had 3 of those 4 wrong" in run.out


def test_dropping_the_cases_that_the_new_prompt_misses_is_shown(folder):
    run = against_base(worsened(folder).write("cases.jsonl", ROWS[8:]))
    assert "0 labels changed and 8 removed. The judge had 7 of those 8 wrong" in run.out


def test_a_base_whose_request_is_refused_never_blocks(folder):
    folder.set_up(ROWS, params={"bad": 1}, policy={**FEW, "max_kappa_drop": 0}).commit().set_up(policy=FEW)
    assert against_base(folder, lambda body: error(400) if "bad" in body else obedient(body)).status == 0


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


def test_an_unknown_ref_is_bad_input(folder):
    run = folder.set_up(ROWS).commit().check("--base", "nowhere")
    assert (run.status, run.calls) == (2, 0)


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
    assert bool(review(edit(folder)).exams) is recalibrated


def test_removing_a_judge_warns_and_fails_if_its_prompt_changes_too(folder):
    folder.set_up(ROWS).commit().write("kappa-gate.yml", {"version": 1, "judges": {}})
    assert "removes the judge `main`" in said(review(folder))
    assert "also edits `prompt.md`" in said(review(folder.write("prompt.md", PROMPT + "!")), "fail")
    (folder.path / "prompt.md").unlink()
    (folder.path / "kappa-gate.yml").unlink()
    assert not said(review(folder), "fail")
    assert "removes `kappa-gate.yml`" in said(review(folder))


def test_pointing_a_judge_at_a_copy_of_an_edited_prompt_is_shown(folder):
    worsened(folder).write("copy.md", PROMPT).set_up(prompt="copy.md", policy=FEW)
    assert "`prompt.md`, which `main` no longer reads" in said(review(folder))


def test_removing_a_criterion_is_shown(folder):
    folder.write("rubric.yml", {"criteria": {"right": criterion(), "kind": criterion("Is it kind?")}})
    folder.set_up([{**row, "kind": "yes"} for row in ROWS], RUBRIC).commit()
    assert "removes `kind`" in said(review(folder.write("rubric.yml", {"criteria": {"right": criterion()}})))


def test_a_branch_older_than_the_judge_cannot_edit_its_prompt_unmeasured(folder):
    base = GitTree(folder.commit().path, "HEAD")
    tip = GitTree(folder.set_up(ROWS).commit().path, "HEAD")
    (folder.path / "kappa-gate.yml").unlink()
    (folder.path / "cases.jsonl").unlink()

    def stale():
        return review_change("kappa-gate.yml", head=FolderTree(folder.path), base=base, tip=tip)

    assert not stale().notices
    folder.write("prompt.md", PROMPT + "!")
    assert "Update the branch" in said(stale(), "fail")
