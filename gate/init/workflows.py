"""The workflows that run the gate, how they install a team's packages, and the ruleset that requires the status.

`render` fills in any file of `templates/`, which has the first config and rubric too.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from gate.config.project import DEFAULT_CONFIG
from gate.config.yaml import as_yaml

# After a change here, run `make generate`.
REPOSITORY = "OWNER/kappa-gate"

# The first file that exists decides. Each has its command, and whether that makes a `.venv`.
_INSTALLERS = {
    "uv.lock": ("pipx run uv sync --locked", True),
    "poetry.lock": ("POETRY_VIRTUALENVS_IN_PROJECT=true pipx run poetry install", True),
    "requirements.txt": ("python3 -m pip install -r requirements.txt", False),
    "pyproject.toml": ("python3 -m pip install --editable .", False),
}
_PACKAGE_TABLE = re.compile(rb"\[(project|build-system)[.\]]")


@dataclass(frozen=True)
class Installation:
    """The set-up of the job that runs code judges. Paths are from the repository's root, and empty where unknown."""

    packages_file: str = ""
    install: str = ""
    folder: str = ""
    interpreter: str = ""
    version_file: str = ""


def github_files(
    config: str = DEFAULT_CONFIG,
    *,
    name: str = "",
    sharded: bool = False,
    release: bool = False,
    code: Installation | None = None,
) -> dict[str, str]:
    """Returns each file's text by its path. All paths, `config` included, are from the repository's root.

    `name` sets a second config's files and status apart from the first one's. `code` is for a config with a code judge.
    """
    suffix = f"-{name}" if name else ""
    if code:
        gate = "code_gate.yml"
    elif sharded:
        gate = "sharded.yml"
    else:
        gate = "gate.yml"
    templates = {"": gate, "-forks": "forks.yml", "-weekly": "weekly.yml"}
    if release:
        templates["-release"] = "release.yml"
    paths = {f".github/workflows/kappa-gate{suffix}{part}.yml": template for part, template in templates.items()}
    paths[ruleset_path(name)] = "ruleset.json"
    values = {
        "config": None if config == DEFAULT_CONFIG else config,
        "suffix": suffix,
        "code": code,
        "release": release,
        "title": suffix.replace("-", " ", 1),
    }
    return {path: render(template, **values) for path, template in paths.items()}


def ruleset_path(name: str = "") -> str:
    suffix = f"-{name}" if name else ""
    return f".github/kappa-gate{suffix}-ruleset.json"


def workflow_name(root: Path, config: str) -> str:
    """Returns the `name` for this config's files: empty, unless the usual workflow runs another config."""
    usual = root / ".github/workflows/kappa-gate.yml"
    if not usual.is_file():
        return ""
    named = re.findall(r"(?m)^\s*config:\s*(.*?)\s*(?:#.*)?$", usual.read_text("utf-8", errors="replace"))
    if {config, as_yaml(config), f'"{config}"'} & set(named or [DEFAULT_CONFIG]):
        return ""
    stem = str(PurePosixPath(config).with_suffix("")).lower().replace("kappa-gate", "")
    return "-".join(re.findall("[a-z0-9]+", stem)) or "root"


def find_installation(root: Path, start: Path) -> Installation:
    """Finds the files that name a team's packages and Python version: the nearest to `start`, upwards to `root`."""
    folders = [each.relative_to(root) for each in (start, *start.parents) if each.is_relative_to(root)]
    version_files = (folder / ".python-version" for folder in folders)
    version_file = next((file.as_posix() for file in version_files if (root / file).is_file()), "")
    for folder in folders:
        for name, (install, makes_venv) in _INSTALLERS.items():
            if _names_packages(root / folder / name):
                return Installation(
                    (folder / name).as_posix(),
                    install,
                    folder.as_posix() if folder.parts else "",
                    (folder / ".venv/bin/python").as_posix() if makes_venv else "",
                    version_file,
                )
    return Installation(version_file=version_file)


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


def _names_packages(file: Path) -> bool:
    """Whether the file exists and says what to install."""
    if not file.is_file():
        return False
    # Many a pyproject.toml holds only the settings of tools, and pip fails on it.
    return file.name != "pyproject.toml" or bool(_PACKAGE_TABLE.search(file.read_bytes()))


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
    environment.filters["yaml"] = as_yaml
    environment.globals["repository"] = REPOSITORY
    return environment
