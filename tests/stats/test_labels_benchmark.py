"""Short runs of benchmarks/labels.py. The bounds allow for the noise of so few trials."""

from benchmarks import labels


def test_a_draw_by_verdict_is_unbiased_and_narrower_than_a_random_one():
    found = labels.by_verdict(*labels.JUDGES["lenient"], trials=150)
    assert abs(found["Bias"]) < 0.03 < 0.1 < found["Bias if unweighted"]
    assert found["Covers"] >= 0.92
    assert found["Width ÷ random"] <= 0.85


def test_the_interval_of_twenty_groups_covers_where_that_of_their_cases_does_not():
    found = labels.grouped(20, 10, 0.5, trials=100)
    assert found["Covers"] >= 0.9 > found["Covers without `group`"]


def test_a_review_by_someone_who_guesses_does_not_raise_kappa():
    assert abs(labels.review(0.5, "", trials=30)) < 0.02
