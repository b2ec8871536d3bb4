"""Fills the templates in this package."""

import json
import re

from jinja2 import Environment, PackageLoader, StrictUndefined

# After a change here, run `make generate`.
REPOSITORY = "OWNER/kappa-gate"

_PLAIN = re.compile(r"(?!(?i:null|true|false)$)([A-Za-z_][A-Za-z0-9_./-]*|0|[1-9][0-9]{0,8})")


def as_yaml(value: object) -> str:
    """A value on one line, quoted wherever YAML could read it as anything else."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(item)}" for key, item in value.items()) + "}"
    text = str(value)
    if isinstance(value, int | float) or _PLAIN.fullmatch(text):
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def render(template: str, **values: object) -> str:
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
    return environment.get_template(f"{template}.jinja").render(values)
