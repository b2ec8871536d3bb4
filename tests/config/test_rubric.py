import pytest

from gate.config.rubric import is_blended, joins_two_things, levels_without_example
from tests.support.configs import RUBRIC, WITH_RUBRIC, project, refusal


def judge(rubric=RUBRIC, **keys):
    return project({"rubric.yml": rubric}, **WITH_RUBRIC | keys).judge("j")


@pytest.mark.parametrize("name", ["quality", "Overall", "answer_quality", "overallScore"])
def test_a_blended_criterion_is_a_fault(name):
    assert is_blended(name)


@pytest.mark.parametrize("name", ["groundedness", "citation_quality", "brand_voice", "format", "正確さ"])
def test_a_single_criterion_is_no_fault(name):
    assert not is_blended(name)
    assert not joins_two_things(name)


@pytest.mark.parametrize("level", ["Wrong.", "{means: Wrong.}", "{means: Wrong., example: ' '}"])
def test_a_level_without_an_example_is_a_fault(level):
    rubric = judge(RUBRIC.replace("{means: Wrong., example: Spiders have six legs.}", level)).criteria["ok"].rubric
    assert levels_without_example(rubric) == ["no"]


def test_an_edit_to_one_criterion_changes_only_its_own_request():
    two = RUBRIC + RUBRIC.replace("criteria:\n  ok", "  kind").replace("Is it right?", "Is it kind?")
    before, after = judge(two), judge(two.replace("Is it kind?", "Is it polite?"))
    assert [
        prompt.messages == after.method.prompts[name].messages for name, prompt in before.method.prompts.items()
    ] == [
        True,
        False,
    ]
    assert before.fingerprint != after.fingerprint


def test_in_a_pair_quotes_may_come_from_either_answer():
    rubric = RUBRIC.replace("    levels:", "    quote_from: answer\n    levels:")
    criterion = judge(rubric, compare="[answer, rival]").criteria["ok"]
    assert (criterion.reading.quote_from, criterion.reading.allowed) == (("answer", "rival"), ("a", "b", "tie"))


@pytest.mark.parametrize(
    ("old", "new", "line", "named"),
    [
        ("question:", "qestion:", 3, ["qestion", "question"]),
        ("Wrong.,", "Wrong, or absent,", 5, ["or absent"]),
        ("      yes:", "      no:", 6, ["no"]),
        ("      yes:", "      No:", 4, []),
        ("      yes:", "      #", 4, ["levels"]),
        ("    levels:", "    quote_from: [source]\n    levels:", 4, ["source"]),
        ("Is it right?", "Question: is it right?", 3, []),
    ],
)
def test_a_bad_rubric_is_refused_with_its_line(old, new, line, named):
    message = refusal(judge, RUBRIC.replace(old, new))
    assert message.startswith(f"rubric.yml, line {line}: ")
    assert [name for name in named if f"`{name}`" not in message] == []
