"""A judge's labelled cases, on each side of its holdout, and all else that a calibration needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.cases.holdout import Holdout
from gate.cases.labels import Labelled, Labels
from gate.config.judge import Judge
from gate.config.project import Requirements
from gate.config.schema import Generator, Prices


@dataclass(frozen=True)
class Dataset:
    """A judge's labelled cases, by criterion. `generators` are the models that wrote their answers.

    The checks apply to the `checked` cases. The `development` cases may be shown and learnt from.
    Without a `holdout`, both are all the cases, except that `development` lacks those that another judge holds out.
    With a `holdout`, the cases that only another judge holds out are on neither side, but `hidden`.
    `label_command` is the command that labels them, and `generator` the setting that says who wrote each answer.
    """

    checked: Mapping[str, Labels]
    development: Mapping[str, Labels]
    holdout: Holdout | None = None
    generators: frozenset[str] = frozenset()
    slices: tuple[str, ...] = ()
    provenance: str = ""
    label_command: str = "kappa-gate label"
    generator: Generator = field(default_factory=Generator)
    hidden: Mapping[str, Sequence[Labelled]] = field(default_factory=dict)

    def cases(self, criterion: str) -> Sequence[Labelled]:
        """Returns all of a criterion's labelled cases, each once. The checked ones come first."""
        if self.holdout and self.development:
            return [*self.checked[criterion].cases, *self.development[criterion].cases]
        return self.checked[criterion].cases

    def only_development(self) -> "Dataset":
        """Returns the development cases as a dataset of their own, which has no holdout."""
        return replace(self, checked=self.development, holdout=None) if self.holdout else self

    def only_checked(self) -> "Dataset":
        """Returns the dataset without the development cases that a holdout adds, so that no call is made for them."""
        return replace(self, development={}) if self.holdout else self


@dataclass(frozen=True)
class CalibrationSetup:
    """A judge with its labelled cases and its requirements: all that one calibration needs."""

    judge: Judge
    dataset: Dataset
    requirements: Requirements
    prices: Prices | None = None

    def under(self, requirements: Requirements | None) -> "CalibrationSetup":
        """Returns this setup, held to these requirements too."""
        if requirements is None:
            return self
        return replace(self, requirements=self.requirements.at_least(requirements))
