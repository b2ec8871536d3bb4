"""The limits, probes and kinds of kappa that one judge is held to."""

from collections.abc import Mapping
from dataclasses import dataclass

from gate.config.fields import Weighting
from gate.config.policy import Policy, stricter
from gate.config.schema import Probe


@dataclass(frozen=True)
class Requirements:
    """All that decides whether a judge's figures are good enough."""

    policy: Policy
    probes: Mapping[tuple[Probe, str], float]
    weightings: Mapping[str, frozenset[Weighting]]

    def at_least(self, other: "Requirements") -> "Requirements":
        """These requirements, made as strict as `other` wherever it is stricter."""
        probes, added = dict(self.probes), [name for name in self.weightings if name not in other.weightings]
        for (probe, criterion), limit in other.probes.items():
            # A criterion that is gone may only have been renamed.
            for name in [criterion] if criterion in self.weightings else added:
                probes[probe, name] = min(limit, probes.get((probe, name), limit))
        weightings = {name: own | other.weightings.get(name, own) for name, own in self.weightings.items()}
        return Requirements(stricter(self.policy, other.policy), probes, weightings)
