"""A first guess at a prompt's style of placeholder. For `str.format`, `{{score}}` is literal text."""

import re
from collections.abc import Collection

from gate.config.template import double_placeholders, single_placeholders
from gate.init.columns import is_answer, is_verdict


def names_by_style(prompt: str) -> dict[str, set[str]]:
    """The columns that each style would ask for. A name with a filter counts, so that the filter is refused."""
    double = (inside.partition("|")[0].strip() for inside in double_placeholders(prompt))
    return {
        "double": {name for name in double if re.fullmatch(r"\w[\w .-]*", name)},
        "single": single_placeholders(prompt),
    }


def guess_style(prompt: str, columns: Collection[str]) -> str:
    """The style that names more of the cases' `columns`, or else whose names sound more like parts of a case."""

    def fit(names: set[str]) -> tuple[int, ...]:
        inputs = [name for name in names if not is_verdict(name)]
        return len(names.intersection(columns)), any(map(is_answer, inputs)), len(inputs), len(names)

    names = names_by_style(prompt)
    return max(names, key=lambda style: fit(names[style]))
