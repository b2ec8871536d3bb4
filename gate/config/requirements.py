"""The limits, probes and kinds of kappa that one judge is held to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gate.config.criterion import Criterion
from gate.config.fields import Weighting
from gate.config.policy import Policy, stricter
from gate.config.schema import Probe


@dataclass(frozen=True)
class Requirements:
    """All that decides whether a judge's metrics are good enough. `slices` are the columns for `min_slice_kappa`."""

    policy: Policy
    probes: Mapping[tuple[Probe, str], float]
    weightings: Mapping[str, frozenset[Weighting]]
    slices: tuple[str, ...] = ()
    needs_holdout: bool = False

    def weightings_of(self, criterion: Criterion) -> list[Weighting]:
        """The kinds of kappa that must pass, the criterion's own first. A change of kind must pass the old one too."""
        others = self.weightings[criterion.name] - {criterion.kappa} if criterion.scale.ordered else ()
        return [criterion.kappa, *others]

    def at_least(self, other: "Requirements") -> "Requirements":
        """These requirements, made as strict as `other` wherever it is stricter."""
        probes, added = dict(self.probes), [name for name in self.weightings if name not in other.weightings]
        for (probe, criterion), limit in other.probes.items():
            # A criterion that is gone may only have been renamed.
            for name in [criterion] if criterion in self.weightings else added:
                probes[probe, name] = min(limit, probes.get((probe, name), limit))
        weightings = {name: own | other.weightings.get(name, own) for name, own in self.weightings.items()}
        # Otherwise a change could escape `min_slice_kappa` by removing a column from `slices`.
        slices = self.slices + (() if other.policy.min_slice_kappa is None else other.slices)
        policy = stricter(self.policy, other.policy)
        return replace(self, policy=policy, probes=probes, weightings=weightings, slices=tuple(dict.fromkeys(slices)))
