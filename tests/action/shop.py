"""A small repository with a judge, and a way to run the Action on it."""

import io
import json
import re
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import yaml

from gate.action.main import run_action
from tests.support.github import read_outputs, runner_environment
from tests.support.judge_server import KEY, prompt_of

CASES = 20
CONFIG = "kappa-gate.yml"


def prompt(manner):
    return f"Be {manner}. Is this answer right?\n{{{{ answer }}}}\n"


# With `sloppy` the judge says yes to 6 of the 10 wrong answers, which makes kappa 0.4. `hasty` makes it 0.8.
CAREFUL, THOROUGH, SLOPPY, HASTY = ({"prompt.md": prompt(way)} for way in ("careful", "thorough", "sloppy", "hasty"))
UNRELATED = {"README.md": "# Shop\n\nOpen daily.\n"}


def judge_answer(body):
    text = prompt_of(body)
    if text.endswith("Example.\n"):  # The dummy case that follows a refusal.
        return "Verdict: no"
    return mistakes(6 if "sloppy" in text else 2 if "hasty" in text else 0)(body)


def mistakes(count):
    """A judge that says yes to this many of the 10 wrong answers. Each costs 0.1 of kappa."""

    def answer(body):
        number = int(re.search(r"answer (\d+)", prompt_of(body))[1])
        return "Verdict: yes" if number % 2 == 0 or number < 2 * count else "Verdict: no"

    return answer


def cases(label=lambda number: number % 2 == 0, numbers=range(CASES), text="", name="case"):
    rows = ({"id": f"{name}-{n}", "answer": f"answer {n}{text}", "right": "yes" if label(n) else "no"} for n in numbers)
    return "".join(json.dumps(row) + "\n" for row in rows)


def judge(**settings):
    reply = {"right": {"pattern": r"Verdict: (\w+)", "levels": ["no", "yes"]}}
    return {
        "model": "judge-1",
        "prompt": "prompt.md",
        "cases": "cases.jsonl",
        "generator": "human",
        "reply": reply,
    } | settings


def config(judges=None, policy=None, **settings):
    document = {"version": 1, "policy": {"min_cases": 10, **(policy or {})}, "judges": judges or {"facts": judge()}}
    return {CONFIG: yaml.safe_dump(document | settings)}


def recorded(wrong, count=CASES, policy=None):
    """A judge of recorded verdicts that says yes to this many wrong answers."""
    rows = (json.loads(line) for line in cases(numbers=range(count)).splitlines())
    said = (row | {"said": "yes" if n < 2 * wrong else row["right"]} for n, row in enumerate(rows))
    entry = {"cases": "cases.jsonl", "verdicts": {"right": "said"}, "reply": {"right": {"levels": ["no", "yes"]}}}
    return config({"facts": entry}, policy) | {"cases.jsonl": "".join(json.dumps(row) + "\n" for row in said)}


FILES = config() | CAREFUL | {"cases.jsonl": cases()}


def in_folder(folder, files=FILES):
    return {f"{folder}/{path}": content for path, content in files.items()}


def moved_to(folder, files=FILES):
    return dict.fromkeys(files) | in_folder(folder, files)


@dataclass
class Run:
    exit_status: int
    log: str
    environ: dict
    counted_calls: int | None
    requests: list
    waits: list

    @property
    def calls(self):
        assert self.counted_calls is not None, "stored replies hide calls, so use the `empty_store` fixture"
        return self.counted_calls

    @property
    def outputs(self):
        return read_outputs(self.environ["GITHUB_OUTPUT"])

    @property
    def verdict(self):
        return self.outputs["verdict"]

    @property
    def summary(self):
        return Path(self.environ["GITHUB_STEP_SUMMARY"]).read_text()

    def file(self, output):
        return Path(self.environ["GITHUB_WORKSPACE"], self.outputs[output])

    @property
    def report(self):
        return json.loads(self.file("report").read_text())

    @property
    def notices(self):
        """The details of the report's notices, by their code."""
        return {notice["code"]: notice["details"] for notice in self.report["notices"]}

    @property
    def metrics(self):
        return self.report["judges"]["facts"]["criteria"]["right"]


class Shop:
    def __init__(self, hub, server, folder):
        self.hub, self.server, self.folder = hub, server, folder
        self.stored = None

    def environ(self, event, token=None, checkout=None, **inputs):
        """`checkout` is a commit to put in the workspace."""
        inputs = {name.replace("_", "-"): str(value) for name, value in inputs.items()}
        secrets = {"api-key": inputs.pop("api-key", KEY)}
        environ = runner_environment(
            self.hub, event, self.folder, token, {"base-url": self.server.url} | inputs, secrets
        )
        if self.stored:
            shutil.copytree(self.stored, Path(environ["RUNNER_TEMP"], "kappa-gate-cache"))
        if checkout:
            self.hub.checkout(checkout, Path(environ["GITHUB_WORKSPACE"]))
        return environ

    def run(self, event, **settings):
        return self.run_in(self.environ(event, **settings))

    def run_in(self, environ):
        calls, requests, waits = len(self.server.requests), len(self.hub.requests), []
        with redirect_stdout(io.StringIO()) as log, redirect_stderr(log):
            status = run_action(environ, sleep=waits.append)
        made = None if self.stored else len(self.server.requests) - calls
        return Run(status, log.getvalue(), environ, made, self.hub.requests[requests:], waits)

    def states(self, commit, context="kappa-gate"):
        return [status.state for status in self.hub.statuses(commit) if status.context == context]
