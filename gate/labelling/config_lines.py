"""Lines for the user to paste into the config file."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

_PLAIN = re.compile(r"(?!(true|false|null)$)[A-Za-z_][\w./-]*", re.IGNORECASE)


def scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def flow_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def labels_lines(columns: Mapping[str, Sequence[str]]) -> list[str]:
    return ["labels:", *(f"  {scalar(criterion)}: {flow_list(group)}" for criterion, group in columns.items())]


def under_judge(lines: Iterable[str]) -> str:
    """The lines, indented as a judge's keys are."""
    return "\n".join(f"    {line}" for line in lines)
