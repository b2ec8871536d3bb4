import pytest

from tests.importers.exports import (
    annotation,
    choice,
    levels_checked,
    printed_lines,
    result,
    skipped_lines,
    task,
    write_config,
    written,
)

ANN, BO = {"id": 1, "email": "Ann@example.com"}, {"id": 2, "email": "bo@example.com", "first_name": ""}


def test_the_printed_lines_give_check_the_majority(run_import, snapshot):
    tasks = [
        task(1, annotation(ANN, choice("Yes")), annotation(BO, choice("No")), annotation(3, choice("No"))),
        task(2, annotation(1, choice("Yes"))),
        task(3, annotation(ANN, choice("Yes")), annotation(BO, choice("No"))),
    ]
    output = run_import(tasks).stdout
    assert output == snapshot
    write_config("answer", "    generator: human", *printed_lines(output))
    assert levels_checked() == {"1": "no", "2": "yes", "3": "no / yes"}


def test_each_kind_of_label(run_import):
    results = [result("Stars", "rating", rating=4), result("n", "number", number=0)]
    output = run_import([task(1, annotation(1, *results, result("best", "pairwise", selected="right")))]).stdout
    assert written() == [{"id": "1", "answer": "answer 1", "best": "b", "n": "0", "stars": "4"}]
    assert "`compare`" in output


@pytest.mark.parametrize(
    "second",
    [
        pytest.param(task(2), id="no annotation"),
        pytest.param(task(2, annotation(1, choice("No"), was_cancelled=True)), id="cancelled"),
        pytest.param(task(2, annotation(1, choice("No"), reviews=[{"accepted": False}])), id="rejected"),
        pytest.param(task(2, predictions=[{"result": [choice("No")]}]), id="prediction"),
        pytest.param(task(2, drafts=[annotation(1, choice("No"))]), id="draft"),
        pytest.param(task(2, annotation(1, choice("No", "Yes"))), id="two choices"),
        pytest.param(task(2, annotation(1, choice())), id="no choice"),
        pytest.param(task(2, annotation(1, result("grounded", "rating", rating=0))), id="no stars"),
        pytest.param(task(2, annotation(1, result("grounded", "choices", choices=["No"], start=0, end=4))), id="span"),
        pytest.param(task(2, annotation(1, result("why", "textarea", text=["No"]))), id="text area"),
    ],
)
def test_what_is_no_persons_label_is_skipped_and_named(run_import, second, snapshot):
    assert skipped_lines(run_import([task(1, annotation(1, choice("Yes"))), second]).stdout, "task 2") == snapshot
    assert written() == [{"id": "1", "answer": "answer 1", "grounded": "Yes"}]


def test_one_person_has_one_vote(run_import, snapshot):
    later = annotation(1, choice("No"), updated_at="2026-03-02T10:00:00Z", parent_prediction=9)
    output = run_import([task(1, later, annotation(1, choice("Yes"), updated_at="2026-03-01T10:00:00Z"))]).stdout
    assert written()[0]["grounded"] == "No"
    assert output == snapshot


def test_people_with_like_addresses_stay_apart(run_import):
    run_import([task(1, annotation("ann@a.test", choice("Yes")), annotation({"email": "ann@b.test"}, choice("No")))])
    assert list(written()[0].items())[2:] == [("grounded_by_ann@a.test", "Yes"), ("grounded_by_ann@b.test", "No")]


def test_data_never_passes_for_a_label_or_an_id(run_import):
    data = {"id": 9, "Grounded": "the judge's", "data_id": "x", "turns": [{"role": "user"}]}
    tasks = [task(1, annotation(1, choice("No")), data=data), task(1, annotation(1, choice("No")))]
    run_import(tasks, "--keep", "data_data_id,data_grounded,data_id,turns,answer")
    first, second = written()
    assert first == {
        "id": "1",
        "data_data_id": 9,
        "data_grounded": "the judge's",
        "data_id": "x",
        "turns": [{"role": "user"}],
        "answer": "",
        "grounded": "No",
    }
    assert second["id"] == "item-2"
