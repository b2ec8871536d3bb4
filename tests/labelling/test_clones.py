"""Two clones label at once, and git merges their work."""

import subprocess
from contextlib import chdir
from pathlib import Path

import pytest

from tests.labelling.sessions import answer_sheet, checked, numbered, pooled, stored

pytestmark = pytest.mark.usefixtures("git_user")


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def commit():
    git("add", ".")
    git("commit", "-m", "Label")


@pytest.fixture
def cases(make_project):
    make_project("cases.jsonl", numbered(4))
    Path("outputs.jsonl").write_text(numbered(40))
    Path(".gitignore").write_text("/sheet.csv\n/clone/\n")
    git("init")


def merge(ours, theirs):
    """Does each piece of work in a clone of its own, and merges them here."""
    commit()
    base = git("rev-parse", "HEAD").strip()
    git("clone", ".", "clone")
    ours()
    commit()
    with chdir("clone"):
        theirs()
        commit()
    git("pull", "--no-rebase", "--no-edit", "clone")
    assert {Path(name).parts[0] for name in git("diff", "--name-only", base).split()} == {"cases.labels"}


@pytest.mark.usefixtures("cases")
def test_two_annotators_draw_samples_and_label():
    def work(annotator, size):
        return lambda: answer_sheet("yes", "--sample", "outputs.jsonl", "--size", size, annotator=annotator)

    merge(work("ann", 6), work("bob", 10))
    votes = sorted(len(each.tally.votes) for each in pooled().values())
    assert (list(stored("votes")), votes) == (["ann", "bob"], [1] * 4 + [2] * 6)


@pytest.mark.usefixtures("cases")
@pytest.mark.parametrize("has_begun", [False, True])
def test_one_annotator_labels_in_both_and_the_later_vote_counts(has_begun):
    def work(**given):
        return lambda: answer_sheet(lambda row: given.get(row["answer"], ""))

    if has_begun:
        work(a3="no")()
    merge(work(a0="yes", a1="yes"), work(a1="no", a2="no", a3="no"))
    assert checked() == {"a0": "yes", "a1": "no", "a2": "no", "a3": "no"}
    assert not any(each.tally.split for each in pooled().values())
