import pytest

from gate.cases.loading import load_setup, load_setups
from gate.config.project import open_project
from tests.support.configs import MemoryTree, workbook

CASES = "id,text,ok,other,v1,v2\n" + "".join(f"{n},T{n // 2},0.{n},0.{9 - n},0.1,0.9\n" for n in range(10))


class CountingTree(MemoryTree):
    reads = 0

    def blob(self, sha):
        self.reads += sha == "cases.csv"
        return super().blob(sha)


def judges(*settings, path="cases.csv", content=CASES):
    usual = {"cases": path, "verdicts": "{ok: v1}", "reply": "{ok: {range: [0, 1], pass_at: 0.5}}"}
    entries = (", ".join(f"{key}: {value}" for key, value in (usual | each).items()) for each in settings)
    text = "version: 1\njudges:\n" + "".join(f"  j{n}: {{{entry}}}\n" for n, entry in enumerate(entries))
    return open_project(CountingTree({"gate.yml": text, path: content}), "gate.yml")


def test_judges_on_one_file_share_its_reading_and_labels_but_only_within_a_call():
    project = judges({}, {"verdicts": "{ok: v2}"})
    first, second = load_setups(project, ["j0", "j1"])
    assert (project.tree.reads, first.dataset.checked is second.dataset.checked) == (1, True)
    load_setups(project, ["j0", "j1"])
    assert project.tree.reads == 2


@pytest.mark.parametrize(
    "setting",
    [
        {"labels": "{ok: other}"},
        {"columns": "{ok: other}"},
        {"label_values": "{0.1: 0.9}"},
        {"reply": "{ok: {range: [0, 1], pass_at: 0.2}}"},
        {"show": "text"},
        {"holdout": 0.5},
    ],
    ids=str,
)
def test_judges_that_differ_get_what_each_would_alone(setting):
    project = judges({}, setting)
    together = [each.dataset.checked for each in load_setups(project, ["j0", "j1"])]
    assert together == [load_setup(project, name).dataset.checked for name in ("j0", "j1")]
    assert together[0] != together[1]
    assert project.tree.reads == 1 + 2


def test_judges_may_use_different_sheets_of_one_workbook():
    def second_sheet(book):
        sheet = book.create_sheet()
        for row in (["other", "v2"], [1, 1], [0, 0]):
            sheet.append(row)

    content = workbook([["ok", "v1"], [1, 1]], second_sheet)
    project = judges({}, {"verdicts": "{ok: v2}", "labels": "{ok: other}"}, path="cases.xlsx", content=content)
    assert [len(each.dataset.checked["ok"].cases) for each in load_setups(project, ["j0", "j1"])] == [1, 2]
