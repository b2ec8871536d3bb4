"""Text for the config file, written by `init` or pasted by the user."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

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


def labels_lines(columns: Mapping[str, Sequence[str]]) -> list[str]:
    return ["labels:", *(f"  {as_yaml(criterion)}: {as_yaml(group)}" for criterion, group in columns.items())]


def under_judge(lines: Iterable[str]) -> str:
    """The lines, indented as a judge's keys are."""
    return "\n".join(f"    {line}" for line in lines)
