"""The workflows that run the gate, and the ruleset that requires its status."""

from gate.config.project import DEFAULT_CONFIG
from gate.init.rendering import render

RULESET = ".github/kappa-gate-ruleset.json"


def github_files(config: str = DEFAULT_CONFIG, *, sharded: bool = False, release: bool = False) -> dict[str, str]:
    """Each file's text by its path. All paths, `config` included, are from the repository's root."""
    templates = {
        ".github/workflows/kappa-gate.yml": "sharded.yml" if sharded else "gate.yml",
        ".github/workflows/kappa-gate-forks.yml": "forks.yml",
        RULESET: "ruleset.json",
    }
    if release:
        templates[".github/workflows/kappa-gate-release.yml"] = "release.yml"
    named_config = None if config == DEFAULT_CONFIG else config
    return {path: render(template, config=named_config) for path, template in templates.items()}
