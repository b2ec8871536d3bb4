"""A judge with its labelled cases, loaded for a calibration."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from gate.cases.case import generator_columns, generator_names, judge_columns, load_table, read_cases
from gate.cases.labels import Labels, read_labels
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.requirements import Requirements
from gate.config.schema import Prices
from gate.text import normalise_column, quoted


@dataclass(frozen=True)
class CalibrationSetup:
    """A judge with its labelled cases and its requirements: all that one calibration needs."""

    judge: Judge
    labels: Mapping[str, Labels]
    generators: frozenset[str]
    requirements: Requirements
    slices: tuple[str, ...]
    provenance: str
    prices: Prices | None

    def under(self, requirements: Requirements | None) -> "CalibrationSetup":
        """This setup, held to these requirements too."""
        return replace(self, requirements=self.requirements.at_least(requirements)) if requirements else self


def load_setups(project: Project, names: Iterable[str]) -> tuple[CalibrationSetup, ...]:
    return tuple(load_setup(project, name) for name in names)


def load_setup(project: Project, name: str) -> CalibrationSetup:
    entry, judge = project.entry(name), project.judge(name)
    requirements, columns = project.requirements(judge), project.label_columns(judge)
    project.check_label_values(judge)
    slices = tuple(map(normalise_column, entry.slices or ()))
    needed = judge_columns(judge) | generator_columns(entry.generator)
    needed |= dict.fromkeys(slices, "which `slices` names")
    for criterion, group in columns.items():
        needed |= dict.fromkeys(
            group, f"which should hold labels for {quoted(criterion)} (see `labels`); `kappa-gate label` adds it"
        )
    table = load_table(project.tree, project.path(entry.cases), needed, project.source.place("judges", name, "cases"))
    cases = read_cases(table, judge)
    labels = read_labels(table, cases, judge, columns, entry.label_values)
    generators = generator_names(entry.generator, cases)
    return CalibrationSetup(judge, labels, generators, requirements, slices, entry.provenance, entry.prices)
