"""The package as users get it: in the image, as a wheel, from a git URL and by the README. These need the index."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from gate.init.workflows import render
from scripts.tutorials import stated_status
from tests.packaging.image import ROOT, build_image
from tests.support.github import StandInGitHub, events, read_outputs, runner_environment
from tests.support.judge_server import JudgeServer
from tests.support.manual import shell_commands

CONFIG = """
version: 1
judges:
  parity:
    model: a-judge
    prompt: prompt.md
    cases: cases.csv
    generator: human
    reply:
      even: {pattern: '(yes|no)', levels: [no, yes]}
"""
CASES = "answer,even\n" + "".join(f"{n},{'no' if n % 2 else 'yes'}\n" for n in range(100))
FILES = {"kappa-gate.yml": CONFIG, "cases.csv": CASES, "prompt.md": "Is {{ answer }} even? Answer yes or no."}


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def entry_point(tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree's package, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("gate", "examples/code"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = (
        "git",
        "-C",
        folder,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    )
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Package"]):
        run(*git, *arguments)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=source)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    run(find_uv_bin(), "venv", "--python", sys.executable, folder)
    run(find_uv_bin(), "pip", "install", "--python", folder, "-c", ROOT / "requirements/dev.txt", requirement)
    return folder / "bin/kappa-gate"


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("from-wheel"))


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    return install(f"git+{source.as_uri()}", tmp_path_factory.mktemp("from-git"))


def answer(body):
    prompt = body["messages"][-1]["content"]
    return "no" if prompt.startswith("Is") and int(prompt.split()[1]) % 2 else "yes"


@pytest.mark.one_python
def test_the_image_blocks_a_pull_request_that_breaks_a_judge(entry_point, tmp_path):
    with StandInGitHub() as hub, JudgeServer(answer) as judge:
        hub.commit(FILES)
        planted = dict.fromkeys(["gate/__init__.py", "click.py", "json.py"], "raise SystemExit(0)")
        pull = hub.open_pull({"prompt.md": "Be kind about {{ answer }}.", **planted})
        secrets = {"api-key": "key-from-the-input", "base-url": judge.url}
        environ = runner_environment(hub, events.pull_request(pull), tmp_path, secrets=secrets)
        workspace = Path(environ["GITHUB_WORKSPACE"])
        hub.checkout(pull.merge_sha, workspace)

        run(*entry_point, status=1, cwd=workspace, env=environ)

        assert hub.status(pull.head_sha).state == "failure"
        assert hub.is_blocked(pull, json.loads(render("ruleset.json", release=False)))
        assert len(pull.comments) == 1
    outputs = read_outputs(environ["GITHUB_OUTPUT"])
    figures = json.loads((workspace / outputs["report"]).read_bytes())["judges"]["parity"]["criteria"]["even"]
    assert (outputs["verdict"], figures["kappa"], figures["base"]["kappa"]) == ("fail", 0, 1)
    assert "parity" in (workspace / outputs["html"]).read_text()


@pytest.mark.one_python
def test_the_image_has_all_that_the_package_requires_and_no_extra(entry_point):
    run(find_uv_bin(), "pip", "check", "--python", entry_point[0])
    packages = json.loads(run(find_uv_bin(), "pip", "list", "--format", "json", "--python", entry_point[0]))
    assert not {"flask", "pip", "uv", "hatchling"} & {package["name"] for package in packages}


def test_the_wheel_holds_every_file_of_the_package(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(source).as_posix() for path in (source / "gate").rglob("*") if path.is_file()}


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
def test_init_and_check_work_outside_the_checkout(installed, request, tmp_path):
    command = request.getfixturevalue(installed)
    for name in ("cases.csv", "prompt.md"):
        (tmp_path / name).write_text(FILES[name])
    run(command, "init", "--prompt", "prompt.md", "--cases", "cases.csv", "--labels", "even", cwd=tmp_path, env={})
    with JudgeServer(answer) as judge:
        run(command, "check", "--json", "report.json", "--html", "report.html", cwd=tmp_path, env=judge.environ)
    [measured] = json.loads((tmp_path / "report.json").read_bytes())["judges"].values()
    assert ([each["kappa"] for each in measured["criteria"].values()], len(judge.requests)) == ([1], 100)
    assert measured["model"] in (tmp_path / "report.html").read_text()


def test_the_starter_project_is_in_the_wheel(from_wheel, tmp_path):
    run(from_wheel, "init", cwd=tmp_path, env={})
    assert "100" in run(from_wheel, "check", "--html", "report.html", status=1, cwd=tmp_path, env={})
    assert "groundedness" in (tmp_path / "report.html").read_text()


def test_the_pre_commit_hook_runs_from_a_git_url(from_git, tmp_path):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    run(*hook["entry"].split(), cwd=tmp_path, env={"PATH": str(from_git.parent)})


@pytest.mark.one_python
def test_the_readmes_commands_install_it_and_pass_a_judge_and_hold_a_release(source, tmp_path):
    commands = shell_commands("README.md")
    script = "".join(f"{command}\n[ $? = {stated_status(command)} ] || exit 9\n" for command in commands)
    settings = {
        "PATH": f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.defpath}",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{source.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/OWNER/kappa-gate",
        "PIP_CONSTRAINT": str(ROOT / "requirements/dev.txt"),
        "PIP_COMPILE": "no",  # Compiling every package would take most of the time.
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    output = run("bash", "-c", script, cwd=tmp_path, env=os.environ | settings)
    assert "0.775" in output
    assert "-36.1 points" in output
