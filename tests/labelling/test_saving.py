"""Nothing is lost to a kill, another process or an editor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gate
from gate.labelling.session import OutdatedError
from gate.tables.table import Edit
from tests.labelling.sessions import checked, give, key_of, numbered, open_session, refusal

CASES = "question,answer,grounded\nq,one,\nq,two,\n"
ENVIRON = os.environ | {"PYTHONPATH": str(Path(gate.__file__).parents[1])}

LABEL_ALL = """
import sys
from tests.labelling.sessions import open_session
session = open_session(sys.argv[1])
print(flush=True)
input()
while case := session.view().case:
    session.label(case.key, "grounded", "yes", "")
    print(flush=True)
"""


def labeller(name):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", LABEL_ALL, name], env=ENVIRON, bufsize=0, **pipes)


def test_two_processes_share_a_file_and_one_is_killed(make_project):
    file = make_project("cases.jsonl", numbered(30))
    with labeller("ann") as ann, labeller("bo") as bo:
        assert ann.stdout.readline() and bo.stdout.readline()
        ann.stdin.write(b"\n")
        bo.stdin.write(b"\n")
        saved = sum(bool(bo.stdout.readline()) for _ in range(12))
        bo.kill()
        saved += len(bo.stdout.readlines())
        assert ann.wait() == 0
    assert saved >= 12
    assert open_session("ann").view().left == 0
    assert 30 - open_session("bo").view().left in (saved, saved + 1)
    assert len(file.read_text().splitlines()) == 30


def test_a_label_follows_its_case_through_an_edit(make_project):
    file = make_project("cases.csv", CASES)
    session = open_session()
    key = key_of(session, "two")
    file.write_text("note;answer;question\nmine;two;q\n;new;q\n;one;q\n")
    session.label(key, "grounded", "no", "")
    assert file.read_text() == "note;answer;question;grounded\nmine;two;q;no\n;new;q;\n;one;q;\n"


def test_a_case_that_was_reworded_does_not_take_the_label(make_project):
    file = make_project("cases.csv", CASES)
    session = open_session()
    key = key_of(session, "two")
    file.write_text(CASES.replace("two", "three"))
    with pytest.raises(OutdatedError):
        session.label(key, "grounded", "no", "")
    assert checked() == {}


def test_an_editor_that_saves_during_a_save_keeps_its_edit(make_project):
    file = make_project("cases.csv", CASES)

    def plan(table):
        if len(table.rows) == 2:
            file.write_text(CASES + "q,three,no\n")
        return Edit(labels={2: {"grounded": "yes"}})

    open_session().assignment.cases_file.update(plan)
    assert checked() == {"one": "yes", "three": "no"}


def test_labels_under_an_editors_older_copy_are_restored_after_a_restart(make_project):
    file = make_project("cases.csv", CASES)
    give(open_session(), "one", "yes")
    give(open_session(), "two", "yes")
    file.write_text(CASES.replace("two,", "two,no") + "q,three,\n")
    session = open_session()
    assert session.view().lost.restorable == 1
    session.resolve_lost("restore")
    assert (session.view().lost.message, checked()) == ("", {"one": "yes", "two": "no"})


@pytest.mark.parametrize(
    ("correction", "choice", "expected"),
    [("no", "restore", {"one": "no"}), ("", "restore", {}), ("no", "dismiss", {"one": "yes"})],
)
def test_a_reverted_correction_or_undo_is_noticed(make_project, correction, choice, expected):
    file = make_project("cases.csv", CASES)
    key = give(open_session(), "one", "yes")
    older = file.read_text()
    open_session().label(key, "grounded", correction, "yes")
    file.write_text(older)
    assert open_session().view().lost.restorable == 1
    open_session().resolve_lost(choice)
    assert (open_session().view().lost.message, checked()) == ("", expected)


def test_a_label_whose_case_has_gone_is_reported_and_half_a_journal_line_is_harmless(make_project):
    file = make_project("cases.csv", CASES)
    give(open_session(), "one", "yes")
    with next(Path(".kappa-gate/label").glob("*.journal")).open("a") as journal:
        journal.write('\n["half')
    give(open_session(), "two", "no")
    file.write_text("question,answer,grounded\nq,one,\n")
    lost = open_session().view().lost
    assert (lost.restorable, lost.without_case) == (1, 1)


def test_only_labels_given_here_can_be_seen_again_in_a_shared_column(make_project):
    make_project("cases.csv", CASES)
    theirs = key_of(open_session(), "one")
    Path("cases.csv").write_text(CASES.replace("one,", "one,yes"))
    mine = give(open_session(), "two", "no")
    session = open_session()
    assert (session.view().previous, session.view(mine).previous) == (mine, None)
    assert (session.view(mine).case.given, session.view(theirs).case.given) == ({"grounded": "no"}, {})


def test_neither_a_label_nor_an_undo_replaces_one_given_elsewhere(make_project):
    make_project("cases.csv", CASES)
    first, second = open_session(), open_session()
    key = give(first, "two", "yes")
    second.label(key, "grounded", "yes", "")
    for value, was in (("no", ""), ("", "no")):
        with pytest.raises(OutdatedError):
            second.label(key, "grounded", value, was)
    assert checked() == {"two": "yes"}


def test_permissions_and_a_symbolic_link_are_kept(make_project):
    link, target = make_project("cases.csv", None), Path("real.csv")
    target.write_text(CASES)
    target.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(target, 1234, 4321)
    os.utime(target, (0, 0))
    link.symlink_to(target)
    before = target.stat()
    give(open_session(), "two", "yes")
    after = target.stat()
    assert link.is_symlink() and "two,yes" in target.read_text()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert after.st_mtime > 0, "git and editors go by the time of change"


def test_git_sees_no_file_of_ours(make_project):
    make_project("cases.csv", CASES)
    subprocess.run(["git", "init", "-q"], check=True)
    before = subprocess.check_output(["git", "status", "--short"])
    give(open_session(), "two", "yes")
    assert subprocess.check_output(["git", "status", "--short"]) == before


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda file: file.chmod(0o444), "read_only"),
        (lambda file: Path("twin.csv").hardlink_to(file), "hard_link"),
        (lambda file: Path(".kappa-gate").touch(), "cannot_save"),
        (lambda file: file.write_bytes(CASES.replace("one", "é").encode("cp1252")), "not_utf8"),
        (lambda file: file.write_text(CASES.replace("one,", "one,maybe")), "unknown_label"),
        (lambda file: file.write_text(CASES.replace("answer", "anwser")), "missing_column"),
        (lambda file: file.write_text("question,answer\n"), "no_cases"),
        (lambda file: file.unlink(), "no_cases"),
    ],
)
def test_a_file_that_cannot_be_labelled_is_refused_at_the_start(make_project, spoil, code):
    spoil(make_project("cases.csv", CASES))
    assert refusal(open_session).code == code


def test_a_column_of_ones_and_zeros_goes_on_in_them(make_project):
    file = make_project("cases.csv", "question,answer,grounded\nq,one,1\nq,two,0\nq,three,\n")
    give(open_session(), "three", "no")
    assert file.read_text().endswith("q,three,0\n")
