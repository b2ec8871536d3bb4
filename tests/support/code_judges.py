"""Small projects on disk whose judge is code."""

import os
import sys
import textwrap

from tests.support.projects import Folder, cases

# Each line of `../runs` records one event. It is outside the project, so the judge may read and write it.
JUDGE = """\
from helper import said

def note(event):
    with open("../runs", "a") as file:
        file.write(event + "\\n")

note("import")

def grade(answer):
    note("call")
    return said(answer)
"""
HELPER = "def said(answer):\n    return answer.split()[3]\n"
# Serves `grade` as a `command`, which starts in a fifth of the time. For tests of what both kinds of code share.
SERVE = """\
import json, sys
from judge import grade
for asked in map(json.loads, sys.stdin):
    try:
        answer = {"result": grade(**asked["case"])}
    except Exception as error:
        answer = {"error": repr(error)}
    print(json.dumps({"id": asked["id"], **answer}), flush=True)
"""
AS_COMMAND = {"python": None, "command": [sys.executable, "-SB", "serve.py"], "watch": ["*.py"]}
KIND = {"python": "judge.py:grade", "show": ["answer"], "reply": {"right": {"levels": ["no", "yes"]}}}
ROWS = cases(yes_yes=10, no_no=10)
ENVIRON = {"KAPPA_GATE_PYTHON": sys.executable, "PATH": os.environ["PATH"]}


class CodeFolder(Folder):
    def __init__(self, path, kind=None):
        self.path, self._kind = path / "project", KIND | (kind or {})
        self.write("judge.py", JUDGE).write("helper.py", HELPER).write(".gitignore", "cache/\nreport.json\n")
        self.configure(ROWS)

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return super().write(name, content)

    def configure(self, rows=None, **settings):
        kind = {key: value for key, value in (self._kind | settings).items() if value is not None}
        return self.set_up(rows, kind, {"policy": {"min_cases": 10}})

    def function(self, code):
        """Adds to the usual judge, whose `grade` it may replace."""
        return self.write("judge.py", JUDGE + textwrap.dedent(code))

    def events(self, kind):
        runs = self.path.parent / "runs"
        return runs.read_text().split().count(kind) if runs.exists() else 0
