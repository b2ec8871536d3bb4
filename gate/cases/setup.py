"""A judge with its labelled cases, loaded for a calibration."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from gate.cases.case import generator_names
from gate.cases.holdout import Holdout
from gate.cases.labels import Labelled, Labels
from gate.cases.reader import CasesReader, CasesRequest
from gate.cases.recorded import check_recorded_verdicts, check_same_verdict
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.requirements import Requirements
from gate.config.schema import Prices


@dataclass(frozen=True)
class CalibrationSetup:
    """A judge with its labelled cases and its requirements: all that one calibration needs.

    With a `holdout`, `labels` has the held-out cases and `development` the others. Without, `labels` has them all.
    """

    judge: Judge
    labels: Mapping[str, Labels]
    generators: frozenset[str]
    requirements: Requirements
    slices: tuple[str, ...]
    provenance: str
    prices: Prices | None
    development: Mapping[str, Labels] = field(default_factory=dict)
    holdout: Holdout | None = None

    def under(self, requirements: Requirements | None) -> "CalibrationSetup":
        """This setup, held to these requirements too."""
        return replace(self, requirements=self.requirements.at_least(requirements)) if requirements else self

    def on_development(self) -> "CalibrationSetup":
        """This setup with only the cases that may be shown and learnt from, and so with no holdout."""
        return replace(self, labels=self.development, development={}, holdout=None) if self.holdout else self

    def on_held_out(self) -> "CalibrationSetup":
        """This setup without its development cases. A run on it makes no call for them, and shows no case."""
        return replace(self, development={})

    def all_cases(self, criterion: str) -> list[Labelled]:
        """The criterion's labelled cases on both sides of the holdout."""
        return [each for side in (self.labels, self.development) if side for each in side[criterion].cases]


def load_setups(project: Project, names: Iterable[str]) -> tuple[CalibrationSetup, ...]:
    """Judges share the reading of a file, and their cases and labels where those are equal."""
    return _load(project, [CasesRequest.of(project, name) for name in names])


def load_setup(
    project: Project, name: str, *, holdout: Holdout | None = None, also: Mapping[str, str] | None = None
) -> CalibrationSetup:
    """Both options serve a comparison with a base judge.

    `holdout` takes the place of the config's own. `also` maps further names to their columns or paths in the file,
    for each case's row to hold where it can.
    """
    request = CasesRequest.of(project, name).with_names(also or {})
    return _load(project, [replace(request, holdout=holdout) if holdout else request])[0]


def _load(project: Project, requests: list[CasesRequest]) -> tuple[CalibrationSetup, ...]:
    reader = CasesReader(project, requests)
    return tuple(_setup(project, reader, request) for request in requests)


def _setup(project: Project, reader: CasesReader, request: CasesRequest) -> CalibrationSetup:
    judge = request.judge
    entry, requirements = project.entry(judge.name), project.requirements(judge)
    named = reader.table(request)
    named.require(request.needed)
    project.refuse_exposed_labels(judge, request.sources, named.overlap)
    generators = generator_names(entry.generator, reader.cases(request))
    check_recorded_verdicts(named.table, judge)
    labels, development = reader.labels(request)
    for criterion, side in (*labels.items(), *development.items()):
        for each in (each for each in side.cases if each.repeats):
            rows = {case.id: case.row for case in (each.case, *each.repeats)}
            check_same_verdict(request.path, judge, criterion, rows)
    return CalibrationSetup(
        judge,
        labels,
        generators,
        requirements,
        request.slices,
        entry.provenance,
        entry.prices,
        development,
        request.holdout,
    )
