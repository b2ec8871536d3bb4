"""Small projects, held in memory, for the readers' tests."""

import io
import zipfile

import openpyxl
import pytest

from gate.cases.case import Case
from gate.cases.loading import load_setup
from gate.config.project import open_project
from gate.errors import InputError
from gate.files.tree import CommitTree, Entry
from gate.judges.sources import source_for
from gate.judges.verdict import Query

RUBRIC = """\
criteria:
  ok:
    question: Is it right?
    levels:
      no: {means: Wrong., example: Spiders have six legs.}
      yes: {means: Right., example: Spiders have eight legs.}
"""
PROMPT = "Q: {{ question }}\nA: {{ answer }}\n"
CASES = "id,question,answer,ok\n1,Capital of Peru?,Lima,yes\n2,Capital of Chile?,Quito,no\n"
OWN = {
    "model": "m",
    "prompt": "prompt.md",
    "cases": "cases.csv",
    "generator": "human",
    "reply": "{ok: {field: ok, levels: [no, yes]}}",
}
WITH_RUBRIC = {"prompt": None, "reply": None, "rubric": "rubric.yml", "show": "[question, answer]"}


class MemoryTree(CommitTree):
    def __init__(self, files, modes=None):
        self.files = {path: data if isinstance(data, bytes) else data.encode() for path, data in files.items()}
        self.modes = modes or {}

    def entry(self, path):
        return Entry(self.modes.get(path, "100644"), path, len(self.files[path])) if path in self.files else None

    def paths(self):
        return self.files

    def blob(self, sha):
        return self.files[sha]


def config(**keys):
    """One judge, `j`. The keys of OWN are on lines 4 to 8, in that order, and others follow."""
    lines = [f"    {key}: {value}\n" for key, value in (OWN | keys).items() if value is not None]
    return "version: 1\njudges:\n  j:\n" + "".join(lines)


def project(files=None, **keys):
    usual = {"gate.yml": config(**keys), "prompt.md": PROMPT, "rubric.yml": RUBRIC, "cases.csv": CASES}
    return open_project(MemoryTree(usual | (files or {})), "gate.yml")


def setup(files=None, **keys):
    return load_setup(project(files, **keys), "j")


def setup_of(content, suffix="csv", **keys):
    return setup({f"cases.{suffix}": content}, cases=f"cases.{suffix}", **keys)


def read(setup, criterion="ok"):
    """Each labelled case as its id, its answer and its label."""
    levels = setup.judge.criteria[criterion].scale.levels
    return [
        (one.case.id, one.case.row["answer"], levels[one.label.level]) for one in setup.dataset.checked[criterion].cases
    ]


def error_of(reader, *arguments, **keys):
    with pytest.raises(InputError) as caught:
        reader(*arguments, **keys)
    return caught.value


def refusal(reader, *arguments, **keys):
    return str(error_of(reader, *arguments, **keys))


def fault(reader, *arguments, **keys):
    """The code of a refusal, and the place that it names."""
    error = error_of(reader, *arguments, **keys)
    return error.code, str(error).partition(": ")[0]


def workbook(rows, edit=None):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book)
    book.save(packed)
    return packed.getvalue()


def repack(data, name, change, method=zipfile.ZIP_DEFLATED):
    source, packed = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for part in source.namelist():
            archive.writestr(part, change(source.read(part)) if part == name else source.read(part))
    return packed.getvalue()


def calls(judge, row, probe=""):
    """The calls for the judge's first criterion."""
    return source_for(judge).calls(Query(next(iter(judge.criteria)), Case("", "", row), probe))


def messages(judge, row=None):
    """What the judge is sent for its first criterion, by role."""
    sent = calls(judge, row or dict.fromkeys(judge.shown, ""))[0].body()["messages"]
    return {message["role"]: message["content"] for message in sent}
