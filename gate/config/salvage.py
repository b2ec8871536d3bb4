"""The limits that can still be read in a config that does not load."""

from contextlib import suppress
from typing import Any

from gate.config.policy import Policy
from gate.config.yaml_data import parse_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import decode
from gate.files.tree import Tree, require


def salvage_policy(tree: Tree, path: str, judge: str, fixed: Policy) -> Policy:
    """A limit that is named but cannot be read may be the fault itself, so it is taken as `fixed` has it."""
    try:
        text = decode(require(tree, path, limits.YAML_FILE_BYTES), path)
    except InputError:
        return fixed
    policy = Policy().model_copy(update={key: value for key, value in fixed if key in text})
    with suppress(InputError):
        content = parse_yaml(text, path)[0]
        for key, value in (_section(content, "policy") | _section(content, "judges", judge, "policy")).items():
            with suppress(ValueError):
                policy = policy.overridden_by(Policy.model_validate({key: value}))
    return policy


def _section(content: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content if isinstance(content, dict) else {}
