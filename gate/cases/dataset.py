"""A judge's labelled cases, and how they are loaded from the files that its config names."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeVar, cast

from gate.cases.case import (
    Case,
    CopyKeys,
    cases_showing,
    check_recorded_verdicts,
    check_same_verdict,
    copy_keys,
    generator_columns,
    generator_names,
    judge_columns,
)
from gate.cases.columns import NamedTable, load_table, prefixes, stored_columns, with_columns
from gate.cases.holdout import Holdout, held_out
from gate.cases.labels import LabelColumn, Labelled, Labels, case_votes, join_labels, settle_cases
from gate.cases.prompt_examples import cases_in_prompts
from gate.config.judge import Judge
from gate.config.project import AS_STORED, LabelSource, Layout, Project, Requirements
from gate.config.schema import Prices
from gate.errors import InputError
from gate.tables import Table
from gate.text import normalise_column, quoted

_T = TypeVar("_T")
_Split = tuple[Mapping[str, Labels], Mapping[str, Labels]]


@dataclass(frozen=True)
class CasesRequest:
    """What one judge needs of its files. `needed` maps each column of the cases to what it is needed for."""

    judge: Judge
    path: str
    layout: Layout
    needed: Mapping[str, str]
    slices: tuple[str, ...]
    sources: Mapping[str, tuple[LabelSource, ...]]
    holdout: Holdout | None

    @staticmethod
    def of(project: Project, name: str) -> "CasesRequest":
        entry, judge, layout = project.entry(name), project.judge(name), project.layout(name)
        sources = project.label_sources(judge)
        project.check_label_values(judge)
        if entry.group and not entry.holdout:
            raise project.source.error(("judges", name, "group"), "`group` has no effect without `holdout`. Remove it.")
        group = normalise_column(entry.group) if entry.group else None
        slices = tuple(map(normalise_column, entry.slices or ()))
        needed = judge_columns(judge) | generator_columns(entry.generator)
        needed |= dict.fromkeys(slices, "which `slices` names")
        if group:
            needed[group] = "which `group` names"
        if layout.source("id") != "id":
            needed["id"] = "which names each case"
        for criterion, each in sources.items():
            purpose = f"which should hold labels for {quoted(criterion)} (see `labels`); `kappa-gate label` adds it"
            needed |= {source.column: purpose for source in each if not source.path}
        holdout = Holdout.of(entry.holdout, group, judge, layout) if entry.holdout else None
        return CasesRequest(judge, project.path(entry.cases), layout, needed, slices, sources, holdout)

    def with_names(self, sources: Mapping[str, str]) -> "CasesRequest":
        """This request with more renames. A name that the judge itself uses keeps its meaning."""
        used = {"id", *dict(self.layout.renames), *(column for name in self.needed for column in prefixes(name))}
        more = ((name, source) for name, source in sources.items() if name not in used)
        return replace(self, layout=replace(self.layout, renames=(*self.layout.renames, *more)))


class CasesReader:
    """Serves one load of these requests. It keeps what it has read, so it must not outlive that load."""

    def __init__(self, project: Project, requests: Sequence[CasesRequest]) -> None:
        self._project, self._requests = project, requests
        self._results: dict[Hashable, Any] = {}

    def table(self, request: CasesRequest) -> NamedTable:
        stored, layout = self._stored(request), request.layout
        names = [name for other in self._neighbours(request) if other.layout == layout for name in other.needed]
        return self._once(("table", id(stored), layout), lambda: with_columns(stored, names, layout))

    def cases(self, request: CasesRequest) -> Sequence[Case]:
        table, shown = self.table(request).table, request.judge.shown
        return self._once(("cases", id(table), frozenset(shown)), lambda: cases_showing(table, shown))

    def labels(self, request: CasesRequest) -> _Split:
        """The labels that the checks apply to, and the development labels, each by criterion."""
        judge, cases = request.judge, self.cases(request)
        examples = frozenset(cases_in_prompts(cases, judge))
        criteria = tuple((name, each.scale, request.sources[name]) for name, each in judge.criteria.items())
        spellings = tuple(self._project.entry(judge.name).label_values.items())
        key = ("labels", id(cases), judge.shown, judge.compare, criteria, spellings, examples, request.holdout)
        return self._once(key, lambda: self._read_labels(request, examples))

    def _once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        if key not in self._results:
            self._results[key] = make()
        return cast(_T, self._results[key])

    def _neighbours(self, request: CasesRequest) -> list[CasesRequest]:
        return [each for each in self._requests if (each.path, each.layout.rows) == (request.path, request.layout.rows)]

    def _stored(self, request: CasesRequest) -> Table:
        """The columns that are looked for pick a sheet and a header row, so one reading may not serve every judge."""
        key = ("stored", request.path, request.layout.rows)
        shared = self._once(key, lambda: self._read_for_all(self._neighbours(request)))
        return shared or self._read_cases_file([request])

    def _read_for_all(self, requests: Sequence[CasesRequest]) -> Table | None:
        with suppress(InputError):  # If the error is not due to sharing, a judge's own reading raises it again.
            table = self._read_cases_file(requests) if len(requests) > 1 else None
            paths = {each.layout.source(name) for each in requests for name in each.needed}
            if table and all(set(prefixes(path)).intersection(table.columns) for path in paths):
                return table
        return None

    def _read_cases_file(self, requests: Sequence[CasesRequest]) -> Table:
        wanted = frozenset(column for each in requests for column in stored_columns(each.needed, each.layout))
        first = requests[0]
        return self._read(first.path, wanted, first.layout.rows, first.judge.name, "cases")

    def _read(self, path: str, wanted: frozenset[str], rows: str | None, *named_at: str) -> Table:
        tree, place = self._project.tree, self._project.source.place("judges", *named_at)
        return self._once(("file", path, wanted, rows), lambda: load_table(tree, path, wanted, rows, place))

    def _column(self, request: CasesRequest, criterion: str, source: LabelSource) -> LabelColumn:
        cases = self.table(request).table
        if not source.path:
            return LabelColumn.of_cases(cases, source.column)
        wanted = frozenset(stored_columns((source.id, source.column), AS_STORED))
        labels = self._read(source.path, wanted, source.rows, request.judge.name, "labels", criterion)
        return join_labels(cases, labels, source)

    def _copy_keys(self, request: CasesRequest) -> Mapping[str, CopyKeys]:
        judge, cases = request.judge, self.cases(request)
        return self._once(("copies", id(cases), judge.shown, judge.compare), lambda: copy_keys(cases, judge))

    def _read_labels(self, request: CasesRequest, examples: frozenset[str]) -> _Split:
        judge, named, cases, copies = request.judge, self.table(request), self.cases(request), self._copy_keys(request)
        columns = {name: [self._column(request, name, each) for each in all_] for name, all_ in request.sources.items()}
        votes = case_votes(named.table, judge, columns, self._project.entry(judge.name).label_values)

        def labels_of(cases: Sequence[Case], chosen: Sequence[bool]) -> dict[str, Labels]:
            labels = {}
            for name, criterion in judge.criteria.items():
                rows = compress(zip(cases, votes[name], strict=True), chosen)
                annotators = tuple(column.annotator for column in columns[name])
                labels[name] = settle_cases(rows, criterion.scale, annotators, copies, examples)
            return labels

        if not request.holdout:
            labels = labels_of(cases, [True] * len(cases))
            return labels, labels
        held = held_out(request.holdout, named.stored, [copies[case.key].loose[0] for case in cases])
        cases = [replace(case, held_out=True) if is_held else case for case, is_held in zip(cases, held, strict=True)]
        return labels_of(cases, held), labels_of(cases, [not is_held for is_held in held])


@dataclass(frozen=True)
class Dataset:
    """A judge's labelled cases, by criterion. `generators` are the models that wrote their answers.

    The checks apply to the `checked` cases. The `development` cases may be shown and learnt from.
    Without a `holdout`, both are all the cases, so most code need not ask whether there is one.
    """

    checked: Mapping[str, Labels]
    development: Mapping[str, Labels]
    holdout: Holdout | None = None
    generators: frozenset[str] = frozenset()
    slices: tuple[str, ...] = ()
    provenance: str = ""

    def cases(self, criterion: str) -> Sequence[Labelled]:
        """All of a criterion's labelled cases, each once. The checked ones come first."""
        if self.holdout and self.development:
            return [*self.checked[criterion].cases, *self.development[criterion].cases]
        return self.checked[criterion].cases

    def only_development(self) -> "Dataset":
        """The development cases as a dataset of their own, which has no holdout."""
        return replace(self, checked=self.development, holdout=None)

    def only_checked(self) -> "Dataset":
        """The dataset without the development cases that a holdout adds. A run on it makes no call for them."""
        return replace(self, development={}) if self.holdout else self


@dataclass(frozen=True)
class CalibrationSetup:
    """A judge with its labelled cases and its requirements: all that one calibration needs."""

    judge: Judge
    dataset: Dataset
    requirements: Requirements
    prices: Prices | None = None

    def under(self, requirements: Requirements | None) -> "CalibrationSetup":
        """This setup, held to these requirements too."""
        if requirements is None:
            return self
        return replace(self, requirements=self.requirements.at_least(requirements))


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
    checked, development = reader.labels(request)
    dataset = Dataset(checked, development, request.holdout, generators, request.slices, entry.provenance)
    for criterion in judge.criteria:
        for each in dataset.cases(criterion):
            if each.repeats:
                rows = {case.id: case.row for case in (each.case, *each.repeats)}
                check_same_verdict(request.path, judge, criterion, rows)
    return CalibrationSetup(judge, dataset, requirements, entry.prices)
