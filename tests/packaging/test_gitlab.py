"""The GitLab job of docs/github.md. Its script runs in a shallow clone, as GitLab's runner makes one."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support.judge_server import JudgeServer, prompt_of
from tests.support.projects import PROMPT, Folder, cases, obedient

[TEXT] = re.findall(
    r"(?s)## On GitLab.*?```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/github.md").read_text("utf-8")
)
JOB = yaml.safe_load(TEXT)["kappa-gate"]
PATH = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def answer(body):
    return "Verdict: yes" if "Be kind." in prompt_of(body) else obedient(body)


class GitLab:
    """A project whose judge passes, and a runner with a cache."""

    def __init__(self, path):
        self.path = path
        (path / "origin").mkdir()
        self.project = Folder(path / "origin").set_up(cases(yes_yes=10, no_no=10), policy={"min_cases": 20}).commit()
        git(self.project.path, "branch", "--move", "--force", "main")

    def commit(self, name, content):
        return git(self.project.write(name, content).commit().path, "rev-parse", "HEAD")

    def open_request(self, branch, name, content):
        """Returns the pipeline's variables. A later commit puts the base beyond the depth of the clone."""
        git(self.project.path, "checkout", "-b", branch, "main")
        self.commit(name, content)
        return {
            "CI_COMMIT_SHA": self.commit("notes.md", branch),
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": git(self.project.path, "rev-parse", "main"),
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
        }

    def run(self, variables):
        """Returns the job's exit status, the calls that it made, and the figures in its artifact."""
        commit = variables["CI_COMMIT_SHA"]
        build = self.path / commit
        git(self.path, "init", build)
        git(build, "remote", "add", "origin", self.project.path.as_uri())
        git(self.project.path, "update-ref", "refs/pipelines/1", commit)
        git(build, "fetch", "--depth", "2", "origin", "+refs/pipelines/1:refs/pipelines/1")
        git(build, "checkout", commit)
        cache = self.path / "caches" / JOB["cache"]["key"]
        if cache.exists():
            shutil.copytree(cache, build, dirs_exist_ok=True)
        with JudgeServer(answer) as server:
            environ = {"PATH": PATH} | variables | server.environ
            status = subprocess.run(["sh", "-ec", "\n".join(JOB["script"])], cwd=build, env=environ).returncode
        for path in kept(JOB["cache"], status):
            shutil.copytree(build / path, cache / path, dirs_exist_ok=True)
        artifacts = {path: (build / path).read_bytes() for path in kept(JOB["artifacts"], status)}
        return status, len(server.requests), json.loads(artifacts["report.json"])["judges"]["main"]["criteria"]["right"]


def kept(section, status):
    return section["paths"] if status == 0 or section.get("when") == "always" else []


@pytest.fixture
def gitlab(tmp_path):
    return GitLab(tmp_path)


def test_the_job_meets_gitlabs_schema(tmp_path):
    file = tmp_path / ".gitlab-ci.yml"
    file.write_text(TEXT)
    subprocess.run([sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.gitlab-ci", file], check=True)


def test_a_broken_judge_is_blocked_and_then_an_unrelated_change_passes_from_the_cache(gitlab):
    status, calls, figures = gitlab.run(gitlab.open_request("kind", "prompt.md", f"Be kind. {PROMPT}"))
    assert (status, calls, figures["kappa"], figures["base"]["kappa"]) == (1, 40, 0, 1)
    status, calls, figures = gitlab.run(gitlab.open_request("unrelated", "README.md", "A shop."))
    assert (status, calls, figures["kappa"]) == (0, 0, 1)


def test_a_merged_results_pipeline_does_not_blame_a_request_for_what_its_target_did_since(gitlab):
    variables = gitlab.open_request("unrelated", "README.md", "A shop.")
    origin = gitlab.project.path
    git(origin, "checkout", "main")
    target = gitlab.commit("prompt.md", f"Take care. {PROMPT}")
    git(origin, "checkout", "--detach")
    git(origin, "merge", "--no-edit", "unrelated")
    merged = {"CI_COMMIT_SHA": git(origin, "rev-parse", "HEAD"), "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": target}
    status, calls, _ = gitlab.run(variables | merged)
    assert (status, calls) == (0, 20)
