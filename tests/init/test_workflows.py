"""The workflows that `init` writes and adds to, and what actionlint and zizmor cannot know about them."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from gate.cli import main
from gate.init.needs import PROVIDERS
from gate.init.workflows import RULESET, WORKFLOWS
from tests.support.github.workflow import REUSABLE, ROOT, parse, released

JUDGE = {"cases": "cases.jsonl", "reply": {"ok": {"levels": ["no", "yes"]}}}
PROMPT = JUDGE | {"model": "judge-1", "prompt": "prompt.md"}
FUNCTION = JUDGE | {"python": "evals/judge.py:grade", "show": ["answer"]}
COMMAND = JUDGE | {"command": ["npx", "tsx", "evals/judge.ts"], "watch": ["evals/judge.ts"], "show": ["answer"]}
BAR = {"judge": "one", "criterion": "ok", "outputs": "new.csv", "pass_levels": ["yes"], "min_pass_rate": 0.8}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def init(judge=PROMPT, folder=".", code="", **settings):
    files = {"kappa-gate.yml": json.dumps({"version": 1, "judges": {"one": judge}} | settings)}
    files |= {"prompt.md": "{{ answer }}", "evals/judge.py": f"{code}\ndef grade(answer): ...", "evals/judge.ts": code}
    write({f"{folder}/{name}": text for name, text in files.items()})
    result = CliRunner().invoke(main, ["init", "--config", f"{folder}/kappa-gate.yml"])
    assert result.exit_code == 0, result.output
    return result.output


def texts():
    return {kind: Path(path).read_text() for kind, path in WORKFLOWS.items() if Path(path).exists()}


def call(kind="gate"):
    return parse(texts()[kind])["jobs"]["gate"]


def test_a_team_owns_few_lines():
    write({"uv.lock": ""})
    init(FUNCTION, code="import openai", release=[BAR])
    lines = {kind: text.count("\n") for kind, text in texts().items()}
    assert (len(lines), lines["gate"] <= 30, sum(lines.values()) < 80) == (4, True, True)


def test_the_triggers_cannot_leave_the_status_unset():
    init(release=[BAR])
    workflows = {kind: parse(text) for kind, text in texts().items()}
    for kind in ("gate", "release"):
        assert (set(workflows[kind]["on"]["pull_request"]), "merge_group" in workflows[kind]["on"]) == ({"types"}, True)
    assert workflows["forks"]["on"]["workflow_run"]["workflows"] == [
        workflows[kind]["name"] for kind in ("gate", "release")
    ]
    # GitHub disables a whole workflow that has a schedule, in an idle repository.
    assert [kind for kind, workflow in workflows.items() if "schedule" in workflow["on"]] == ["weekly"]
    [rule] = json.loads(Path(RULESET).read_text())["rules"]
    status = parse((ROOT / "action.yml").read_text())["inputs"]["status-context"]["default"]
    assert {check["context"] for check in rule["parameters"]["required_status_checks"]} == {status, f"{status}/release"}


def test_the_reusable_workflow_passes_on_each_key_that_init_names():
    workflow = parse(REUSABLE.read_text())
    passed = workflow["jobs"]["calibrate"]["steps"][0]["env"]["SECRET"].splitlines()[:-1]
    assert list(workflow["on"]["workflow_call"]["secrets"]) == [*PROVIDERS, "VARIABLES"]
    assert passed == [f"{name}=${{{{ secrets.{name} }}}}" for name in PROVIDERS]


@pytest.mark.parametrize(
    ("judge", "code", "keys"),
    [
        (FUNCTION, "import anthropic", ["ANTHROPIC_API_KEY"]),
        (FUNCTION, "from google import genai", ["GEMINI_API_KEY"]),
        (FUNCTION, "from langchain_groq import ChatGroq\nimport app.billing", ["GROQ_API_KEY"]),
        (FUNCTION, "import os, requests\nKEY = os.environ['ACME_API_KEY']", ["ACME_API_KEY"]),
        (FUNCTION, "import app.model", ["OPENAI_API_KEY"]),
        (FUNCTION, "", []),
        (FUNCTION, "MODEL = 'openrouter/anthropic/claude'", ["OPENROUTER_API_KEY"]),
        (FUNCTION | {"arguments": {"client": {"$call": "Client", "key": {"$env": "ACME_AUTH"}}}}, "", ["ACME_AUTH"]),
        (COMMAND, "const key = process.env.ACME_API_KEY", ["ACME_API_KEY"]),
        (PROMPT | {"endpoint": "my-host"}, "", ["MY_HOST_API_KEY"]),
    ],
)
def test_the_judges_own_keys_are_passed_and_no_others(judge, code, keys):
    write({"app/billing.py": "import os\nos.getenv('STRIPE_API_KEY')", "app/model.py": "from openai import OpenAI"})
    output = init(judge, code=code)
    for kind in texts():
        secrets = call(kind).get("secrets", {})
        others = [line.partition("=")[0] for line in secrets.get("VARIABLES", "").splitlines()]
        assert [name for name in secrets if name != "VARIABLES"] + others == keys
    assert all(f"gh secret set {key}" in output for key in keys)
    assert ("STRIPE_API_KEY" in output) == ("billing" in code), "a key that is not passed is still pointed out"
    if "endpoint" in judge:
        assert call()["with"]["variables"] == "MY_HOST_BASE_URL=${{ vars.MY_HOST_BASE_URL }}"


@pytest.mark.parametrize(
    ("judge", "files", "setup"),
    [
        (FUNCTION, {"uv.lock": "", "requirements.txt": ""}, "uv sync --locked"),
        (FUNCTION, {"uv.lock": "", "evals/poetry.lock": ""}, "test ! -d evals || (cd evals && POETRY"),
        (FUNCTION, {"uv.lock": "", ".gitignore": "uv.lock", "pyproject.toml": "[project]"}, "--editable ."),
        (FUNCTION, {"pyproject.toml": "[tool.ruff]", "package.json": "{}"}, None),
        (COMMAND, {"package.json": "{}", "package-lock.json": "{}", "uv.lock": ""}, "npm ci"),
        (PROMPT, {"uv.lock": ""}, None),
    ],
)
def test_packages_come_from_the_nearest_file_that_git_does_not_ignore(judge, files, setup):
    write(files)
    init(judge)
    written = call()["with"].get("setup")
    assert written is None if setup is None else setup in written and "\n" not in written
    assert "setup" not in call("forks")["with"]


@pytest.mark.parametrize(("ignored", "version"), [("", "3.10"), (".python-version", None)])
def test_a_python_version_is_taken_only_from_a_file_that_the_runner_will_have(ignored, version):
    write({"evals/.python-version": "3.10\n", ".gitignore": ignored})
    init(FUNCTION)
    assert yaml.safe_load(texts()["gate"])["jobs"]["gate"]["with"].get("python-version") == version


def test_a_second_config_joins_every_workflow_with_what_it_needs():
    write({"a/uv.lock": "", "b c/requirements.txt": ""})
    init(FUNCTION, "a", "import openai")
    write(
        {WORKFLOWS[kind]: text.replace("OWNER/", "acme/").replace("@v1", "@abc # v1") for kind, text in texts().items()}
    )
    output = init(FUNCTION, "b c", "import anthropic", release=[BAR])
    assert (output.count("Updated"), "rulesets" in output, len(list(Path(".github").rglob("*.*")))) == (4, False, 5)
    for kind in WORKFLOWS:
        assert call(kind)["uses"] == "acme/kappa-gate/.github/workflows/gate.yml@abc"
        assert call(kind)["with"]["config"].splitlines() == ["a/kappa-gate.yml", "b c/kappa-gate.yml"]
        assert list(call(kind)["secrets"]) == ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]
    assert all("@abc # v1\n" in text for text in texts().values())
    assert "`kappa-gate/release`" in output
    assert '"kappa-gate/release"' in Path(RULESET).read_text()
    assert [line.partition(" ||")[0] for line in call()["with"]["setup"].splitlines()] == [
        "test ! -d a",
        "test ! -d 'b c'",
    ]
    assert call("forks")["with"]["mode"] == "${{ matrix.mode }}"
    before = texts()
    assert ("Updated" in init(FUNCTION, "a", "import openai"), texts()) == (False, before)


def test_an_edited_ruleset_is_kept_when_a_release_is_added():
    init()
    edited = Path(RULESET).read_text().replace("15368", "1")
    write({RULESET: edited})
    assert ("`kappa-gate/release`" in init(release=[BAR]), Path(RULESET).read_text()) == (True, edited)


def test_a_glob_and_a_teams_own_set_up_are_kept():
    write({"uv.lock": ""})
    init(FUNCTION)
    edited = {
        kind: text.replace("config: kappa-gate.yml", "config: '**/kappa-gate.yml'") for kind, text in texts().items()
    }
    edited = {kind: text.replace("uv sync --locked", "make install") for kind, text in edited.items()}
    write({WORKFLOWS[kind]: text for kind, text in edited.items()})
    init(FUNCTION)
    write({"second/requirements.txt": ""})
    assert "cd second && python3 -m venv" in init(FUNCTION, "second")
    assert texts() == edited


def test_a_workflow_with_a_teams_edits_is_left_whole_and_told_its_lines():
    init()
    write({WORKFLOWS["gate"]: (edited := texts()["gate"].replace("[main, master]", "[trunk]"))})
    output = init(folder="second")
    assert (texts()["gate"], "+        second/kappa-gate.yml" in output) == (edited, True)


def test_a_workflow_of_the_first_release_is_left_whole_and_pointed_out():
    write({WORKFLOWS["gate"]: released()})
    output = init(folder="second")
    assert (texts()["gate"], "Check that it runs second/kappa-gate.yml" in output) == (released(), True)
    assert call("forks")["with"]["config"].splitlines() == ["kappa-gate.yml", "second/kappa-gate.yml"]


def test_a_missing_workflow_lists_the_configs_of_one_that_inherits_its_secrets():
    init(folder="a")
    init(folder="b")
    write({WORKFLOWS["gate"]: texts()["gate"].partition("    secrets:")[0] + "    secrets: inherit\n"})
    Path(WORKFLOWS["weekly"]).unlink()
    init(folder="a")
    assert call("weekly")["with"]["config"] == call()["with"]["config"].strip() + "\n"


def test_a_loop_of_symlinks_is_refused_on_every_python():
    Path("loop").symlink_to("loop")
    result = CliRunner().invoke(main, ["init", "--config", "loop/kappa-gate.yml"], catch_exceptions=False)
    assert (result.exit_code, Path(".github").exists()) == (2, False)


def test_the_set_up_follows_the_repository_and_plain_init_finds_a_monorepos_configs():
    write({"a/requirements.txt": ""})
    init(FUNCTION, "a")
    write({WORKFLOWS[kind]: text.replace("a/kappa-gate.yml", "'*/kappa-gate.yml'") for kind, text in texts().items()})
    write({"a/uv.lock": "", "b/package-lock.json": "{}"})
    init(COMMAND, "b")
    write({"a/kappa-gate.yml": json.dumps({"version": 1, "judges": {"one": FUNCTION}, "release": [BAR]})})
    assert CliRunner().invoke(main, ["init"]).exit_code == 0
    assert (Path("kappa-gate.yml").exists(), call("release")["with"]["config"]) == (False, "*/kappa-gate.yml")
    assert call()["with"]["setup"].splitlines() == [
        "test ! -d a || (cd a && uv sync --locked)",
        "test ! -d b || (cd b && npm ci)",
    ]


def test_a_workflow_that_has_moved_is_still_the_one():
    init()
    moved = Path(WORKFLOWS["gate"]).rename(".github/workflows/evals.yaml")
    moved.write_bytes(moved.read_bytes().replace(b"\n", b" \r\n").rstrip())
    init(folder="second")
    assert ("gate" in texts(), "second/kappa-gate.yml" in moved.read_text()) == (False, True)


def test_files_that_git_ignores_are_pointed_out():
    write({".gitignore": "*.json\n*.jsonl\n", "cases.jsonl": ""})
    [note] = (line for line in init().splitlines() if "ignores" in line)
    assert ("cases.jsonl" in note, RULESET in note) == (True, True)
