import pytest

from gate.errors import InputError
from tests.judges.replies import STARS, UNIT, YES_NO, judge_with

TOXICITY = {"range": [0, 1], "pass_below": 0.3}


def scale_of(reply):
    return judge_with(reply).criteria["right"].scale


@pytest.mark.parametrize(
    ("text", "level"),
    [("0", "pass"), ("0.29", "pass"), ("0.3", "fail"), ("1", "fail"), ("pass", "pass"), ("true", None)],
)
def test_pass_below_passes_only_what_is_under_the_cut(text, level):
    scale = scale_of(TOXICITY)
    mark = scale.mark(text)
    assert (mark and scale.levels[mark.level]) == level


def test_the_best_score_is_at_the_passing_end():
    assert [scale_of(reply).best_score for reply in (TOXICITY, UNIT, STARS)] == ["0", "1", "5"]


def test_categories_have_no_order():
    scales = map(scale_of, (STARS, YES_NO, STARS | {"ordered": False}))
    assert [(scale.ranked, scale.ordered) for scale in scales] == [(True, True), (True, False), (False, False)]


@pytest.mark.parametrize(
    ("reply", "key"),
    [
        (TOXICITY | {"pass_at": 0.5}, "pass_below"),
        (TOXICITY | {"pass_below": 0}, "pass_below"),
        (YES_NO | {"pass_below": 0.5}, "pass_below"),
        (UNIT | {"ordered": False}, "ordered"),
        (STARS | {"ordered": False, "kappa": "quadratic"}, "kappa"),
        (YES_NO | {"after": "Verdict:", "field": "ok"}, "after"),
        (YES_NO | {"between": ["[["]}, "between"),
        (YES_NO | {"between": "[["}, "between"),
        (YES_NO | {"between": ["[[", " "]}, "between"),
        (YES_NO | {"after": " "}, "after"),
    ],
)
def test_settings_that_do_not_fit_are_refused_by_name(reply, key):
    with pytest.raises(InputError, match=rf"kappa-gate.yml, line \d+: .*`{key}"):
        judge_with(reply)


def test_each_setting_changes_the_fingerprint():
    replies = [STARS, STARS | {"ordered": False}, STARS | {"after": "a"}, STARS | {"after": "b"}]
    replies += [STARS | {"between": ["a", "b"]}, TOXICITY, TOXICITY | {"pass_below": 0.5}, UNIT]
    assert len({judge_with(reply).fingerprint for reply in replies}) == len(replies)
