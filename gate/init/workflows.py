"""The workflows that run the gate, and the ruleset that requires its status."""

import re
from pathlib import Path, PurePosixPath

from gate.config.project import DEFAULT_CONFIG
from gate.config.writing import as_yaml
from gate.init.environment import Environment
from gate.init.rendering import render


def github_files(
    config: str = DEFAULT_CONFIG,
    *,
    name: str = "",
    sharded: bool = False,
    release: bool = False,
    code: Environment | None = None,
) -> dict[str, str]:
    """Each file's text by its path. All paths, `config` included, are from the repository's root.

    `name` sets a second config's files and status apart from the first one's. `code` is for a config with a code judge.
    """
    suffix = f"-{name}" if name else ""
    gate = "code_gate.yml" if code else "sharded.yml" if sharded else "gate.yml"
    templates = {"": gate, "-forks": "forks.yml", "-weekly": "weekly.yml"}
    if release:
        templates["-release"] = "release.yml"
    paths = {f".github/workflows/kappa-gate{suffix}{part}.yml": template for part, template in templates.items()}
    values = {
        "config": None if config == DEFAULT_CONFIG else config,
        "suffix": suffix,
        "code": code,
        "title": suffix.replace("-", " ", 1),
    }
    return {
        path: render(template, **values) for path, template in (paths | {ruleset_path(name): "ruleset.json"}).items()
    }


def ruleset_path(name: str = "") -> str:
    return f".github/kappa-gate{f'-{name}' if name else ''}-ruleset.json"


def workflow_name(root: Path, config: str) -> str:
    """The `name` for this config's files: empty, unless the usual workflow runs another config."""
    usual = root / ".github/workflows/kappa-gate.yml"
    if not usual.is_file():
        return ""
    named = re.findall(r"(?m)^\s*config:\s*(.*?)\s*(?:#.*)?$", usual.read_text("utf-8", errors="replace"))
    if {config, as_yaml(config), f'"{config}"'} & set(named or [DEFAULT_CONFIG]):
        return ""
    stem = str(PurePosixPath(config).with_suffix("")).lower().replace("kappa-gate", "")
    return "-".join(re.findall("[a-z0-9]+", stem)) or "root"
