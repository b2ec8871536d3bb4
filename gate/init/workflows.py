"""The workflows that call the reusable one, and the ruleset that requires its status.

`render` fills in any file of `templates/`, which has the first config and rubric too.
"""

import os
import re
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from gate.config.project import DEFAULT_CONFIG, is_config_match, listed_configs
from gate.config.yaml import as_yaml
from gate.files.tree import files_in
from gate.init.needs import PROVIDERS, Needs, is_install_line
from gate.text import listed

REPOSITORY = "OWNER/kappa-gate"
RULESET = ".github/kappa-gate-ruleset.json"
WORKFLOWS = {
    "gate": ".github/workflows/kappa-gate.yml",
    "forks": ".github/workflows/kappa-gate-forks.yml",
    "weekly": ".github/workflows/kappa-gate-weekly.yml",
    "release": ".github/workflows/kappa-gate-release.yml",
}
_NAMES = {
    "gate": "Kappa Gate",
    "forks": "Kappa Gate for forks",
    "weekly": "Kappa Gate weekly",
    "release": "Kappa Gate release",
}
_REUSABLE = "/.github/workflows/gate.yml@"


@dataclass(frozen=True)
class Call:
    """A job that calls the reusable workflow."""

    uses: str = f"{REPOSITORY}{_REUSABLE}v1"
    inputs: dict[str, str] = field(default_factory=lambda: {"config": ""})
    secrets: dict[str, str] = field(default_factory=dict)


@dataclass
class GitHubFiles:
    """The text of each file to add or to replace, by its path from the repository's root."""

    new: dict[str, str] = field(default_factory=dict)
    updated: dict[str, str] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def configs_in_workflows(root: Path) -> list[Path]:
    """Returns the configs that the gate's workflow runs, as far as they exist. They start at the working folder."""
    found = []
    for entry in _listed(_first_call(_workflows_in(root))):
        found += [path for path in (files_in(root) if "*" in entry else [entry]) if is_config_match(entry, path)]
    return [Path(os.path.relpath(root / path)) for path in found if (root / path).is_file()]


def github_files(root: Path, config: str, needs: Needs) -> GitHubFiles:
    """Plans the files that make GitHub run this config, beside any that it runs already. `needs` are those of all.

    A workflow is replaced only where nothing but its call differs from the template, so no edit is lost.
    """
    workflows = _workflows_in(root)
    release = needs.has_release or "release" in workflows
    first = _first_call(workflows)
    files = GitHubFiles()
    for kind, usual_path in WORKFLOWS.items():
        if kind in workflows:
            _update(files, *workflows[kind], kind, config, needs, release)
        elif release or kind != "release":
            files.new[usual_path] = _workflow(kind, _with_needs(first, config, needs, kind), release)
    _add_ruleset(files, root / RULESET, release)
    paths = [entry for entry in _listed(first) if "*" not in entry and entry != config]
    if gone := [path for path in paths if not (root / path).exists()]:
        files.notes.append(f"The workflows list {listed(gone)}, which is missing. Take it out of their `config`.")
    if _has_own_setup(first) and needs.setup:
        files.notes.append(f"The workflows' `setup` is your own. Check that it does this: {listed(needs.setup, 100)}.")
    return files


def _add_ruleset(files: GitHubFiles, path: Path, release: bool) -> None:
    """Adds the ruleset, or gives one that nobody has edited the release's status."""
    if not os.path.lexists(path):
        files.new[RULESET] = render("ruleset.json", release=release)
        return
    if release and path.is_file() and path.read_text("utf-8", "replace") == render("ruleset.json", release=False):
        files.updated[RULESET] = render("ruleset.json", release=True)
    else:
        files.kept.append(RULESET)
    if WORKFLOWS["release"] in files.new:
        files.notes.append(
            "A change that makes your product worse is blocked only once you require `kappa-gate/release`. "
            "If GitHub already has the ruleset, add that status to it under Settings, Rules."
        )


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


def _update(files: GitHubFiles, path: str, text: str, kind: str, config: str, needs: Needs, release: bool) -> None:
    """Adds a workflow that exists to the plan: as updated, or as kept, with a note on what it lacks."""
    call = _call_in(text)
    if call is None:
        files.kept.append(path)
        files.notes.append(
            f"{path} does not call the reusable workflow, and is left as it is. Check that it runs {config}, "
            "or delete it and run `init` again."
        )
        return
    present = _workflow(kind, call, "mode" in call.inputs)
    wanted = _workflow(kind, _with_needs(call, config, needs, kind), release)
    if wanted != present and text.split() == present.split():
        files.updated[path] = wanted
        return
    files.kept.append(path)
    if wanted != present:
        _, _, *changes = unified_diff(present.splitlines(), wanted.splitlines(), n=4, lineterm="")
        opening = f"{path} has edits of yours, and is left as it is. Change it like this:"
        files.notes.append("\n  ".join([opening, *changes]))


def _workflow(kind: str, call: Call, release: bool) -> str:
    if kind == "release":
        call = replace(call, inputs=call.inputs | {"mode": "release"})
    elif kind == "forks" and release:
        call = replace(call, inputs=call.inputs | {"mode": "${{ matrix.mode }}"})
    return render("workflow.yml", kind=kind, names=_NAMES, call=call, release=release)


def _with_needs(call: Call, config: str, needs: Needs, kind: str) -> Call:
    """Adds a config, and what its judges need. What a team has set stays as it is."""
    inputs, secrets = dict(call.inputs), dict(call.secrets)
    if not any(is_config_match(each, config) for each in _listed(call)):
        inputs["config"] = "\n".join([*_listed(call), config])
    if needs.setup and not _has_own_setup(call):
        inputs["setup"] = "\n".join(needs.setup)
    if needs.python_version:
        inputs.setdefault("python-version", needs.python_version)
    _add_variables(inputs, "variables", needs.variables, "vars")
    for name in needs.secrets:
        if name in PROVIDERS:
            secrets.setdefault(name, f"${{{{ secrets.{name} }}}}")
    _add_variables(secrets, "VARIABLES", [name for name in needs.secrets if name not in PROVIDERS], "secrets")
    if kind == "forks":  # It runs no code.
        inputs = {name: value for name, value in inputs.items() if name not in ("setup", "python-version")}
    return Call(call.uses, inputs, secrets)


def _add_variables(values: dict[str, str], key: str, names: list[str], context: str) -> None:
    for name in names:
        if f"{name}=" not in values.get(key, ""):
            values[key] = f"{values.get(key, '')}\n{name}=${{{{ {context}.{name} }}}}".strip()


def _workflows_in(root: Path) -> dict[str, tuple[str, str]]:
    """Returns the path and text of each kind of workflow that exists. One that has moved is known by its `name`."""
    found = {}
    for file in sorted((root / ".github/workflows").glob("*.y*ml")):
        path = file.relative_to(root).as_posix()
        text = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
        for kind, usual_path in WORKFLOWS.items():
            has_name = f"name: {_NAMES[kind]}" in map(str.rstrip, text.splitlines())
            if path == usual_path or (has_name and kind not in found):
                found[kind] = path, text
    return found


def _first_call(workflows: dict[str, tuple[str, str]]) -> Call:
    """Returns the gate's call, which its companions must agree with. The Action in a step gives only its config."""
    if "gate" not in workflows:
        return Call()
    _, text = workflows["gate"]
    inputs = [_texts(step.get("with")) for job in _jobs_in(text) for step in job.get("steps", ())]
    config = next((each["config"] for each in inputs if "config" in each), DEFAULT_CONFIG)
    return _call_in(text) or Call(inputs={"config": config})


def _listed(call: Call) -> tuple[str, ...]:
    config = call.inputs.get("config", DEFAULT_CONFIG)
    return listed_configs(config) if config else ()


def _has_own_setup(call: Call) -> bool:
    return not all(map(is_install_line, call.inputs.get("setup", "").splitlines()))


def _jobs_in(text: str) -> list[dict[str, Any]]:
    """Returns a workflow's jobs, or none if it cannot be read."""
    try:
        return [dict(job) for job in yaml.load(text, yaml.BaseLoader)["jobs"].values()]
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError):
        return []


def _call_in(text: str) -> Call | None:
    """Returns a workflow's call of the reusable one, if it has one."""
    for job in _jobs_in(text):
        if _REUSABLE in job.get("uses", ""):
            uses = job["uses"]
            if with_comment := re.search(rf"{re.escape(uses)} +#.*", text):  # A pinned commit has its version there.
                uses = with_comment[0]
            return Call(uses, _texts(job.get("with")), _texts(job.get("secrets")))
    return None


def _texts(section: object) -> dict[str, str]:
    """Returns a mapping's values as text. `secrets: inherit` has none."""
    return {name: str(value).strip() for name, value in section.items()} if isinstance(section, dict) else {}


def _scalar(value: str) -> str:
    """Writes a value as a person would: plain where YAML reads it back as that text, and as a block if it has lines."""
    if "\n" in value:
        return f"|\n{value}"
    is_typed = value in ("true", "false") or value.isdecimal()
    is_plain = re.fullmatch(r"[A-Za-z$(][ -~]*", value) and ": " not in value and " #" not in value
    return value if is_typed or is_plain else as_yaml(value)


@cache
def _environment() -> Environment:
    # Jinja's own braces would collide with the `${{ }}` of workflows.
    environment = Environment(
        loader=PackageLoader(__package__),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"yaml": as_yaml, "scalar": _scalar}
    environment.globals["repository"] = REPOSITORY
    return environment
