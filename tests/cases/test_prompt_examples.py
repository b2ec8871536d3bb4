import json
import textwrap

import pytest

from tests.support.configs import CASES, PROMPT, RUBRIC, WITH_RUBRIC, read, setup

LONG = "Lima has been the capital of Peru since it’s founding."


@pytest.mark.parametrize(
    ("example", "answer", "left_out"),
    [
        ("Lima it is.", "LIMA  it is.", True),
        ("Q. Capital of Peru? A. Lima", "Lima", True),
        (LONG.replace("’", "'") + " This one is right" + ", and plainly so" * 9, LONG, True),
        ("A wrong answer would be Lima, were the question on Chile.", "Lima", False),
        ("Lima it is.", "Lima it is. Or else Cusco.", False),
    ],
)
def test_a_rubrics_example_is_left_out_of_the_cases(example, answer, left_out):
    files = {
        "rubric.yml": RUBRIC.replace("Spiders have eight legs.", f'"{example}"'),
        "cases.csv": CASES.replace("Lima", answer),
    }
    labels = setup(files, **WITH_RUBRIC).dataset.checked["ok"]
    assert (len(labels.cases), labels.left_out) == ((1, {"in_prompt": 1}) if left_out else (2, {}))


def test_a_case_that_ones_own_prompt_works_through_is_left_out():
    files = {"prompt.md": f"Q: Capital of Peru?\nA: {LONG}\nyes\n{PROMPT}", "cases.csv": CASES.replace("Lima", LONG)}
    assert read(setup(files)) == [("2", "Quito", "no")]


SOURCE = "The order log, which runs to many lines and which nobody would paste into a prompt. " * 3
PASTED = {"question": "Where is the café?", "answer": 'It is "just" past the bridge,\non the left of the old mill.'}
OTHER = {"question": "When does it open?", "answer": "At nine."}


def kept(examples, *cases):
    """The indexes of the cases that count, with these examples above the prompt."""
    lines = [json.dumps({"id": index, "source": "", "ok": "yes", **case}) for index, case in enumerate(cases)]
    files = {"cases.jsonl": "\n".join(lines), "prompt.md": f"{examples}\n{{{{ source }}}}\n{PROMPT}"}
    found = setup(files, cases="cases.jsonl")
    assert found.dataset.checked["ok"].left_out.get("in_prompt", 0) + len(read(found)) == len(cases)
    return [int(name) for name, _, _ in read(found)]


@pytest.mark.parametrize(
    "paste",
    [
        json.dumps,
        lambda case: json.dumps(json.dumps(case)),
        repr,
        lambda case: textwrap.indent(textwrap.fill(" ".join(case.values()), 25), "> "),
        lambda case: "| **{question}** | _{answer}_ |".format(**case),
    ],
    ids=["JSON", "JSON in a string", "Python", "block quote", "table"],
)
@pytest.mark.parametrize("source", ["", SOURCE], ids=["whole", "without its source"])
def test_a_pasted_case_is_left_out_however_it_is_quoted(paste, source):
    assert kept(paste(PASTED), PASTED | {"source": source}, OTHER) == [1]


def test_a_short_case_is_left_out_only_where_its_columns_are_side_by_side():
    case = {"question": "Capital of Peru?", "answer": "Lima"}
    assert kept(json.dumps(case), case, case | {"answer": "Peru"}, case | {"answer": "Li"}) == [1, 2]
    assert kept("Capital of Peru? " + "Be fair. " * 10 + "Lima is a city.", case) == [0]


def test_a_short_answer_is_left_out_with_its_question_but_not_with_a_shared_source():
    case = {"source": SOURCE, "question": "Was the parcel sent before the end of the month?", "answer": "Yes"}
    other = case | {"question": "Was it paid for?"}
    assert kept(f"{case['question']} Yes", case, other) == [1]
    assert kept(f"{SOURCE} Reply yes or no.", case, other) == [0, 1]


def test_a_standard_refusal_that_the_prompt_quotes_leaves_out_only_the_case_that_was_pasted():
    answer = "I am sorry, but I cannot help with that request."
    cases = [{"question": f"Question number {number}", "answer": answer} for number in range(6)]
    assert kept(f"Fail the answer '{answer}', as in: Question number 2", *cases) == [0, 1, 3, 4, 5]


def test_a_case_in_a_script_without_spaces_is_found():
    case = {"question": "中国的首都是哪里", "answer": "中国的首都是北京。位于华北平原的北部"}
    assert kept(f"例如{case['question']}回答{case['answer']}是对的", case, OTHER) == [1]
