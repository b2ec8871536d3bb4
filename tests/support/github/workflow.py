"""Runs a workflow file's jobs and steps against the stand-in, with the part of GitHub's rules that ours use."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import yaml

from gate.action.main import run_action
from gate.action.run_code import run_code
from gate.init.workflows import REPOSITORY

from .repository import DEPENDABOT
from .runner import read_outputs, runner_environment

ROOT = Path(__file__).parents[3]
_TOKEN = re.compile(r"'[^']*'|[A-Za-z_][\w.-]*\(?|&&|\|\||!=|!")


@cache
def _parse(text):
    return yaml.load(text, yaml.BaseLoader)


def evaluate(expression, contexts, *, is_ok=True):
    def look_up(path):
        value = contexts
        for name in path.split("."):
            value = value.get(name, "") if isinstance(value, dict) else ""
        return value

    def as_python(match):
        if match[0][0].isalpha() and not match[0].endswith("("):
            return f"look_up({match[0]!r})"
        return {"&&": "and", "||": "or", "!": "not "}.get(match[0], match[0])

    functions = {"always": lambda: True, "cancelled": lambda: False, "toJSON": json.dumps, "look_up": look_up}
    has_status_test = re.search(r"(always|cancelled)\(", expression)
    return (is_ok or bool(has_status_test)) and eval(_TOKEN.sub(as_python, expression.strip(" ${}")), functions)


def fill(values, contexts):
    return {
        name: re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], contexts)), text)
        for name, text in values.items()
    }


class Workflow:
    """One workflow file. `cache` is the folder that stands for GitHub's cache, and may be shared.

    With `shell`, the composite action's scripts really run. Otherwise its entry point is called in this process.
    """

    def __init__(self, hub, text, folder, cache, variables=None, *, shell=False):
        self.hub, self.folder, self.cache, self.shell = hub, folder, cache, shell
        self.jobs = _parse(text)["jobs"]
        self.variables, self.dependabot_secrets = variables or {}, {}
        self.artifact = folder / f"artifact-{hub.next_id()}"
        self.needs, self.steps_run, self.log, self.outputs, self.workspace = {}, {}, "", {}, None

    def run(self, event, only=None):
        """`only` re-runs one job, on the outputs and artifact that the others left."""
        for name in [only] if only else self.jobs:
            self.needs[name] = self._job(name, event)
        return self

    @property
    def report(self):
        return json.loads((self.workspace / self.outputs["report"]).read_text())

    def _job(self, name, event):
        job, self.steps_run[name] = self.jobs[name], []
        granted = {scope: job["permissions"].get(scope.replace("_", "-")) for scope in ("pull_requests", "statuses")}
        # Unlike a fork's, Dependabot's token is what `permissions` asks for, and it has secrets of its own.
        by_dependabot = not event.trusted and event.actor == DEPENDABOT
        token = self.hub.add_token(**granted) if event.trusted or by_dependabot else None
        outsiders_secrets = self.dependabot_secrets if by_dependabot else {}
        environ = runner_environment(self.hub, event, self.folder, token) | {"PATH": os.environ["PATH"]}
        environ |= {"KAPPA_GATE_PYTHON": sys.executable}
        self.workspace = Path(environ["GITHUB_WORKSPACE"])
        contexts = {
            "github": {"event": event.payload, "event_name": event.name, "token": environ["INPUT_GITHUB-TOKEN"]},
            "runner": {"temp": environ["RUNNER_TEMP"]},
            "secrets": self.variables if event.trusted else outsiders_secrets,
            "vars": self.variables,
            "needs": self.needs,
            "steps": {},
        }
        is_ok = "needs" not in job or self.needs[job["needs"]]["result"] == "success"
        if not evaluate(job.get("if", "1"), contexts, is_ok=is_ok):
            return {"result": "skipped", "outputs": {}}
        is_ok = self._steps(job["steps"], environ, contexts, self.steps_run[name])
        return {"result": "success" if is_ok else "failure", "outputs": fill(job.get("outputs", {}), contexts)}

    def _steps(self, steps, environ, contexts, names):
        is_ok = True
        for step in steps:
            if evaluate(step.get("if", "1"), contexts, is_ok=is_ok):
                names.append(step.get("name"))
                Path(environ["GITHUB_OUTPUT"]).write_text("")
                status = self._step(step, environ | fill(step.get("env", {}), contexts), contexts)
                contexts["steps"][step.get("id")] = {"outputs": read_outputs(environ["GITHUB_OUTPUT"])}
                self.outputs = contexts["steps"].get("gate", {}).get("outputs", {})
                is_ok = is_ok and (not status or "continue-on-error" in step)
        return is_ok

    def _step(self, step, environ, contexts):
        given = fill(step.get("with", {}), contexts)
        inputs = {f"INPUT_{name.upper()}": value for name, value in given.items()}
        match step.get("uses", "").partition("@")[0].removeprefix(REPOSITORY) if "uses" in step else "script":
            case "script":
                return self._script(
                    environ, **fill({"text": step["run"], "folder": step.get("working-directory", "")}, contexts)
                )
            case "/run-code" if self.shell:
                return self._composite(given, environ, contexts)
            case "" | "/run-code" as action:
                with redirect_stdout(io.StringIO()) as log:
                    status = (run_code if action else run_action)(environ | inputs, sleep=lambda _: None)
                self.log += log.getvalue()
                return status
            case "actions/checkout":
                commit = given.get("ref") or environ["GITHUB_SHA"]
                self.hub.checkout(commit, self.workspace)
                for folder in ("objects", "refs"):
                    (self.workspace / ".git" / folder).mkdir(parents=True)
                (self.workspace / ".git/HEAD").write_text(f"{commit}\n")
            case "actions/setup-python":
                Path(environ["GITHUB_OUTPUT"]).write_text(f"python-path={sys.executable}\n")
            case action:
                return self._copy(action, given)
        return 0

    def _copy(self, action, given):
        if given.get("name") == "kappa-gate-report":
            return 0
        path = Path(given["path"])
        source, target = {
            "actions/cache/restore": (self.cache, path),
            "actions/cache/save": (path, self.cache),
            "actions/download-artifact": (self.artifact, path),
            "actions/upload-artifact": (path, self.artifact),
        }[action]
        if not source.exists():
            return action == "actions/download-artifact"
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)
        return 0

    def _script(self, environ, text, folder):
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", text]
        # The machine's own variables say where its package index and caches are.
        environ = dict(os.environ) | {name: value for name, value in environ.items() if name != "HOME"}
        done = subprocess.run(command, cwd=self.workspace / folder, env=environ, capture_output=True, text=True)
        self.log += done.stdout + done.stderr
        return done.returncode

    def _composite(self, given, environ, contexts):
        action = _parse((ROOT / "run-code/action.yml").read_text())
        defaults = fill({name: each.get("default", "") for name, each in action["inputs"].items()}, contexts)
        own = contexts | {"inputs": defaults | given, "steps": {}}
        environ = environ | {"GITHUB_ACTION_PATH": str(ROOT / "run-code"), "INPUT_GITHUB-TOKEN": ""}
        is_ok = self._steps(action["runs"]["steps"], environ, own, [])
        outputs = fill({name: each["value"] for name, each in action["outputs"].items()}, own)
        Path(environ["GITHUB_OUTPUT"]).write_text(
            "".join(f"{name}<<END\n{text}\nEND\n" for name, text in outputs.items())
        )
        return not is_ok
