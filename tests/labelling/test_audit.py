"""`label --audit`, and what `release` makes of it."""

import json
import shutil
from collections import Counter

import pytest

from gate.stats.rates import Stratum, audited_rate
from tests.support.products import (
    ENTRY,
    SOUND,
    audit,
    export_audit,
    import_audit,
    notices,
    output,
    outputs,
    product,
    released,
    truthfully,
)
from tests.support.projects import RUBRIC, Folder, criterion

# The judge passes 70%, and people 66%.
MIXED = outputs(yes=120, yes_no=20, no=48, no_yes=12)


def against_old(folder):
    return "--baseline", folder.path / "old.jsonl"


def draw_file(folder):
    (path,) = folder.path.glob("cases.labels/audits/*/draw-100.json")
    return path


def test_a_complete_audit_replaces_the_corrected_rate_and_shows_the_disagreements(folder):
    before = product(folder, MIXED, min_pass_rate=0.5).check().judge["labels_digest"]
    rows = audit(folder)
    drawn = Counter((row["answer"].split()[3], truthfully(row)) for row in rows)
    passes, fails = (drawn[said, "yes"] + drawn[said, "no"] for said in ("yes,", "no,"))
    assert (passes, fails) == (60, 40)  # As the square roots of 140 and 60.
    expected = audited_rate([Stratum(140, drawn["yes,", "yes"], 60), Stratum(60, drawn["no,", "yes"], 40)], 200)

    run, result = released(folder, "--details")
    assert (result["method"], result["rate"], *result["interval"]) == ("audit", *map(pytest.approx, expected))
    (used,) = result["audits"]
    assert (used["only_judge_passed"], used["only_people_passed"]) == (drawn["yes,", "no"], drawn["no,", "yes"])
    assert "Labelled no, judged yes" in run.out
    assert (run.calls, run.judge["labels_digest"]) == (0, before)


def test_an_audit_can_hold_what_the_judge_would_release(folder):
    assert released(product(folder, outputs(yes=100, yes_no=100), min_pass_rate=0.8))[0].status == 0
    audit(folder)
    assert released(folder)[1]["code"] == "too_low"


def test_an_incomplete_audit_is_named_and_not_used_and_people_can_share_it(folder):
    rows = export_audit(product(folder, MIXED, min_pass_rate=0.5))
    assert "%" not in import_audit(folder, rows[:99]).out
    run, result = released(folder)
    assert (result["method"], notices(run)["audit_incomplete"]["details"]["left"]) == ("corrected", 1)
    assert export_audit(folder) == rows[99:]
    import_audit(folder, rows[99:], annotator="bob")
    assert (released(folder)[1]["method"], export_audit(folder)) == ("audit", [])


def test_an_audit_of_other_outputs_is_named_and_not_used_but_its_sheet_is_not_lost(folder):
    rows = export_audit(product(folder, MIXED, min_pass_rate=0.5))
    import_audit(folder.write("new.jsonl", [*MIXED[:-1], output(199, "yes")]), rows)
    run, result = released(folder)
    assert result["method"] == "corrected"
    assert draw_file(folder).parent.name in notices(run)["other_audits"]["message"]
    renamed = [row | {"id": f"x{row['id']}"} for row in MIXED[::-1]]
    assert released(folder.write("new.jsonl", renamed))[1]["method"] == "audit"


def test_the_draw_depends_on_the_outputs_alone_and_can_only_grow(folder, tmp_path_factory):
    rows = export_audit(product(folder, MIXED, min_pass_rate=0.5))
    assert export_audit(product(Folder(tmp_path_factory.mktemp("clone")), MIXED[::-1])) == rows
    assert export_audit(folder, "--size", 50) == rows
    import_audit(folder, rows)
    more = export_audit(folder, "--size", 130)
    run, result = released(folder)
    assert (len(more), result["audits"][0]["labelled"], "audit_incomplete" in notices(run)) == (30, 100, True)
    import_audit(folder, more)
    assert released(folder)[1]["audits"][0]["labelled"] == 130


def test_an_audit_outlives_a_change_to_the_judge_but_does_not_stand_in_for_its_calibration(folder):
    audit(product(folder, MIXED, min_pass_rate=0.5))
    rate = released(folder)[1]["rate"]
    assert released(folder.write("prompt.md", "Well?\n<answer>\n{{ answer }}\n</answer>"))[1]["rate"] == rate
    assert released(folder.write("cases.jsonl", SOUND[::2]))[1]["code"] == "judge_unmeasured"


def test_taking_outputs_out_of_a_draw_is_refused(folder):
    audit(product(folder, MIXED, min_pass_rate=0.5))
    draw = json.loads(draw_file(folder).read_text())
    draw["groups"][0]["drawn"].pop()
    draw_file(folder).write_text(json.dumps(draw))
    assert folder.run("release").status == 2


def test_an_output_that_people_dispute_counts_by_its_votes(folder):
    audit(product(folder, outputs(yes=50), min_pass_rate=0.5))
    rows = export_audit(folder, "--annotator", "bob")
    import_audit(folder, rows[:10], lambda _: "no", "bob")
    assert released(folder)[1]["rate"] == pytest.approx(0.9)


def test_copies_and_blanks_never_raise_an_audited_rate(folder):
    copies = [output(0, "yes") | {"id": f"copy{number}"} for number in range(500)]
    rows = audit(product(folder, [*outputs(yes=20, no=29), *copies, {"id": "b", "answer": ""}], min_pass_rate=0.5))
    assert (len(rows), released(folder)[1]["rate"]) == (49, pytest.approx(0.4))


def test_a_repeated_failure_that_the_judge_passes_is_drawn_and_lowers_the_rate(folder):
    copies = [output(999, "yes", "no") | {"id": f"copy{number}"} for number in range(400)]
    audit(product(folder, outputs(yes=400) + copies, min_pass_rate=0.9))
    assert released(folder)[1]["rate"] == pytest.approx(0.5)


def test_an_audit_is_not_used_under_the_name_of_other_outputs(folder):
    audit(product(folder, MIXED, min_pass_rate=0.5))
    done = draw_file(folder).parent
    export_audit(folder.write("new.jsonl", outputs(yes_no=200)))
    (other,) = (each for each in done.parent.iterdir() if each != done)
    shutil.rmtree(other)
    done.rename(other)
    assert released(folder)[1]["method"] == "corrected"


def test_only_the_criteria_under_release_are_asked_about(folder):
    folder.write("rubric.yml", {"criteria": {"right": criterion(), "kind": criterion("Is it kind?")}})
    rows = [row | {"kind": row["right"]} for row in SOUND]
    product(folder, MIXED, rows=rows, settings={"kind": RUBRIC}, min_pass_rate=0.5)
    assert list(audit(folder)[0]) == ["key", "answer", "right"]
    both = [ENTRY | {"min_pass_rate": 0.5, "criterion": name} for name in ("right", "kind")]
    run = folder.set_up(kind=RUBRIC, top={"release": both}).run("release")
    assert [each["method"] for each in run.report["release"]] == ["audit", "corrected"]


@pytest.mark.parametrize("options", [["--size", 49], ["--review"], ["--baseline", "{}/new.jsonl"], ["--base", "HEAD"]])
def test_an_audit_that_cannot_be_drawn_is_refused_and_nothing_is_written(folder, options):
    options = [str(each).format(folder.path) for each in options]
    run = product(folder, MIXED).run("label", "--audit", folder.path / "new.jsonl", *options, "--export", "s.csv")
    assert (run.status, (folder.path / "cases.labels").exists()) == (2, False)


# Audits of a change


def test_people_find_a_fall_that_left_every_verdict_as_it_was(folder):
    old = outputs(yes=300)
    new = outputs(version="2", yes_no=60, yes=60) + old[120:]
    run, result = released(product(folder, new, old))
    assert (run.status, result["change"]["value"]) == (0, 0)
    rows = audit(folder, *against_old(folder))
    numbers = Counter(int(row["answer"].split()[1]) for row in rows)
    assert (set(numbers.values()), len(numbers), max(numbers) < 120) == ({2}, 50, True)
    assert 10 < sum("Out2" in row["answer"] for row in rows[:50]) < 40  # The two versions are mixed.
    run, result = released(folder)
    worse = sum(number < 60 for number in numbers)
    assert (run.status, result["change"]["by"], result["change"]["worse"]) == (1, "people", worse)
    assert result["change"]["value"] == pytest.approx(-0.4 * worse / 50)
    assert "answer, before" in run.out


def test_an_audit_that_a_later_edit_has_outdated_is_a_warning_in_its_own_change(folder):
    new = outputs(version="2", yes_no=100)
    audit(product(folder, outputs(yes=100)).commit().write("new.jsonl", new), "--base", "HEAD")
    assert released(folder, "--base", "HEAD")[0].status == 1
    run, _ = released(folder.write("new.jsonl", [output(0, "yes"), *new[1:]]), "--base", "HEAD")
    assert notices(run)["outdated_audits"]["result"] == "warn"
    assert notices(released(folder.commit().write("new.jsonl", new), "--base", "HEAD")[0]).keys() == {"other_audits"}


@pytest.mark.parametrize(("truth", "status"), [("yes", 0), ("no", 1)])
def test_an_audit_lifts_the_judges_block_only_if_it_disagrees(folder, truth, status):
    new = outputs(version="2", **{f"no_{truth}": 10}, yes=390)
    assert released(product(folder, new, outputs(yes=400)))[0].status == 1
    audit(folder, *against_old(folder))
    run, result = released(folder)
    assert (run.status, result["change"]["by"], result["change"]["interval"][1] > 0) == (status, "people", True)


def test_people_label_the_old_output_of_an_input_that_was_dropped(folder):
    old = outputs(yes=100)
    rows = audit(product(folder, old[30:], old), *against_old(folder))
    run, result = released(folder)
    assert (len(rows), run.status, result["change"]["value"]) == (30, 1, pytest.approx(-0.3))


@pytest.mark.parametrize(("reworded", "drawn"), [(50, 0), (10, 40)])
def test_outputs_that_differ_only_in_letter_case_are_drawn_where_there_is_room(folder, reworded, drawn):
    old = outputs(yes=reworded + 40)
    new = outputs(version="2", yes=reworded) + [row | {"answer": "o" + row["answer"][1:]} for row in old[reworded:]]
    rows = export_audit(product(folder, new, old), *against_old(folder))
    assert sum(row["answer"].startswith("out") for row in rows) == drawn
