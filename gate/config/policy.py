"""The limits that a judge must meet, how two sets of them compare, and those that a broken config still has."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from gate.config.yaml import Section, parse_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, decode, require

Percent = Annotated[float, Field(ge=0, le=100)]

# With no `max_kappa_drop`, a fall in kappa fails if it is over this, and its 95% interval is wholly below zero.
CLEAR_FALL = 0.05
# Kappa runs from -1 to 1, so this `max_kappa_drop` allows any fall.
ANY_FALL = 2


def _not_a_fraction(percent: float) -> float:
    # Read as 0.9%, a limit meant as 90% would pass almost anything.
    if 0 < percent <= 1:
        raise ValueError(f"this is a percentage, so write {percent * 100:g} for {percent * 100:g}%.")
    return percent


class Policy(Section):
    """The limits that a judge must meet on each criterion."""

    min_cases: int = Field(100, ge=1, description="Fewest distinct labelled cases.")
    min_kappa: float = Field(0.6, ge=-1, le=1, description="Lowest Cohen's kappa with the human labels.")
    kappa_bound: Literal["point", "lower"] = Field(
        "point", description="`lower` holds the 95% interval's lower end to `min_kappa`."
    )
    max_kappa_drop: float | None = Field(
        None,
        ge=0,
        le=ANY_FALL,
        description="Largest fall in kappa from the base; 2 allows any. Unset, a fall over 0.05 fails if beyond noise.",
    )
    min_recall: Annotated[Percent, AfterValidator(_not_a_fraction)] | None = Field(
        None, description="Lowest percentage of each level's labelled cases that the judge must get right."
    )
    min_slice_kappa: float | None = Field(
        None, ge=-1, le=1, description="Lowest kappa on any slice of 30 cases or more. Needs `slices`."
    )
    max_order_bias: Percent = Field(10, description="Highest percentage of pairs whose verdict flips with the order.")
    min_quotes_found: Annotated[Percent, AfterValidator(_not_a_fraction)] = Field(
        90, description="Lowest percentage of verdicts whose quotes all occur in the case."
    )
    max_unreadable: Percent = Field(5, description="Highest percentage of cases without a readable verdict.")
    max_calls: int = Field(100_000, ge=0, description="Most model calls that one run may make for a judge.")
    ratchet: bool = Field(
        False, description="While the base's judge fails, let through a change that makes no check worse."
    )

    def overridden_by(self, other: "Policy") -> "Policy":
        """Returns these limits, with those that `other` sets in their place."""
        return self.model_copy(update=other.model_dump(exclude_unset=True))


def stricter(first: Policy, second: Policy) -> Policy:
    """Returns, for each limit, the one that is harder to meet. One that is set wins over one that is not."""
    harder = {key: value for key, value in second if _strictness(key, value) > _strictness(key, getattr(first, key))}
    return first.model_copy(update=harder)


def loosened(before: Policy, after: Policy) -> dict[str, Any]:
    """Returns the earlier value of each limit under which `after` could pass a judge that `before` fails."""
    earlier = {key: value for key, value in stricter(after, before) if value != getattr(after, key)}
    if before.max_kappa_drop is None and (after.max_kappa_drop or 0) > CLEAR_FALL:
        earlier["max_kappa_drop"] = None
    return earlier


def salvage_policy(tree: Tree, path: str, judge: str, fixed: Policy) -> Policy:
    """Returns the limits that can still be read for a judge in a config that does not load.

    A limit that is named but cannot be read may be the fault itself, so it is taken as `fixed` has it.
    """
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


def _strictness(key: str, value: Any) -> float:
    """Returns a number that is higher the harder a limit's value is to meet."""
    if key == "kappa_bound":
        return float(value == "lower")
    if key == "ratchet":
        return float(not value)
    if value is None:
        return float("-inf")
    return float(value if key.startswith("min_") else -value)


def _section(content: Any, *keys: str) -> dict[str, Any]:
    """Returns the mapping that the keys lead to, or an empty one."""
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content if isinstance(content, dict) else {}
