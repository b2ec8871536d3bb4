"""Votes and samples of format 1 must be read, whole, by every later release. Never regenerate the sample.

The product wrote its folders. The cases, labels and verdicts in them are model-written, and the names are made up.
"""

import shutil
from pathlib import Path

import pytest

from gate.cases.loading import load_setup
from gate.config.project import open_local_project
from tests.support.projects import Folder

SAMPLE = Path(__file__).parent / "labels-folder-v1"
DIGESTS = {
    "main": "6a2312a070c4a85e3a0d079137dc234f1502a43797a547cee11595a32998224d",
    "pair": "1e8700c23cdc0af2f8ced3baa0338736f13a461b7a63dc168f1673006dc487e7",
    "score": "f262019b3ce232711e0946965b619c22c30759d8bc01df5ee21018d2ae28dbea",
}


def labels(judge):
    """Each case's label, or the votes on a disputed one, and its weight."""
    setup = load_setup(open_local_project(SAMPLE / "kappa-gate.yml"), judge)
    ((name, criterion),) = setup.judge.criteria.items()
    return {
        each.case.id: (*(mark.number or criterion.scale.levels[mark.level] for mark in each.marks), each.weight)
        for each in setup.dataset.cases(name)
    }


def test_every_kind_of_vote_and_of_draw_counts_as_it_did():
    common = pytest.approx(0.8 / (3 / 5))
    assert labels("main") == {
        "agreed": ("yes", 1),
        "changed": ("no", 1),
        "disputed": ("no", "yes", 1),
        "ruled": ("no", 1),
        "reviewed": ("no", 1),
        "in the file": ("no", 1),
        "m1": ("yes", 1),
        "t0": ("no", 0.5),
        "t1": ("yes", 0.5),
        **dict.fromkeys(["t3", "t7", "t8"], ("yes", common)),
    }, "the case `withdrawn` has no label"


def test_votes_on_pairs_and_scores_count_as_they_did():
    assert labels("pair") == {"p1": ("a", 1), "p2": ("b", 1), "p3": ("tie", 1), "p4": ("a", 1)}
    assert labels("score") == {"s1": (0.75, 1), "s2": ("fail", 1)}


def test_the_labels_keep_their_digests(tmp_path):
    report = Folder(shutil.copytree(SAMPLE, tmp_path / "sample")).check().report
    assert {name: judge["labels_digest"] for name, judge in report["judges"].items()} == DIGESTS
