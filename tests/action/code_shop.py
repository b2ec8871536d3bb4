"""A small repository whose judge is code, and the workflows that `init` writes for it."""

import json

from gate.init.workflows import Installation, github_files
from tests.action.shop import CONFIG, cases
from tests.support.code_judges import AS_COMMAND, SERVE
from tests.support.github.workflow import Workflow
from tests.support.judge_server import KEY

# Outside the repository, `runs` has a line for each import, and `weather` is what varies between runs.
JUDGE = """\
import os
from helper import is_right
with open({runs!r}, "a") as file:
    file.write(" ".join(["import", *(name for name in os.environ if name.startswith("INPUT_"))]) + "\\n")
def grade(answer):
    number, weather = int(answer.split()[1]), open({weather!r}).read()
    if weather == "outage":
        raise ConnectionError("The model is down.")
    return None if weather == "caught" else is_right(number) or number < 2 * int(weather)
"""
AS_FUNCTION = {"python": "judge.py:grade", "command": None, "watch": None}


def helper(mistakes=0, remark=""):
    """Each mistake costs 0.1 of kappa."""
    return {"helper.py": f"def is_right(number):\n    return number % 2 == 0 or number < {2 * mistakes}\n# {remark}\n"}


def config(policy=None, judge=None, others=None, **settings):
    entry = AS_COMMAND | {"cases": "cases.jsonl", "show": ["answer"], "generator": "human"}
    entry |= {"reply": {"right": {"levels": ["no", "yes"]}}} | (judge or {})
    entry = {key: value for key, value in entry.items() if value is not None}
    document = {
        "version": 1,
        "policy": {"min_cases": 10, **(policy or {})},
        "judges": {"facts": entry, **(others or {})},
    }
    return {CONFIG: json.dumps(document | settings)}


class CodeShop:
    def __init__(self, hub, server, folder, kind=AS_FUNCTION):
        self.hub, self.folder, self.cache = hub, folder, folder / "cache"
        self.runs, self.weather = folder / "runs", folder / "weather"
        self.variables = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url}
        self.runs.touch()
        self.weather.write_text("0")
        code = JUDGE.format(runs=str(self.runs), weather=str(self.weather))
        hub.commit(config(judge=kind) | helper() | {"judge.py": code, "serve.py": SERVE, "cases.jsonl": cases()})

    @property
    def imports(self):
        return self.runs.read_text().count("import")

    def workflow(self, kind="", edit=lambda text: text):
        text = github_files(code=Installation(), release=True)[f".github/workflows/kappa-gate{kind}.yml"]
        return Workflow(self.hub, edit(text), self.folder, self.cache, self.variables)

    def run(self, event, kind=""):
        return self.workflow(kind).run(event)
