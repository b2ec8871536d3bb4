"""A judge's labelled cases, which of them are held out, and how they are loaded from its files."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.cases.case import (
    Case,
    cases_showing,
    content_columns,
    digest,
    generator_columns,
    generator_names,
    judge_columns,
    refuse_attachments,
)
from gate.cases.columns import NamedTable, prefixes, stored_columns, with_columns
from gate.cases.copies import CopyKeys, comparable_text, copy_keys
from gate.cases.labels import LabelColumn, Labelled, Labels, join_labels, read_votes, settle_cases
from gate.cases.prompt_examples import cases_in_prompts
from gate.config.chat_judge import ChatMethod
from gate.config.judge import Judge
from gate.config.project import AS_STORED, LabelSource, Layout, Project, Requirements
from gate.config.schema import Prices
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import require
from gate.tables import Table, read_table
from gate.text import normalise_column, quoted

# The labels that the checks apply to, and the development labels, each by criterion.
_Sides = tuple[Mapping[str, Labels], Mapping[str, Labels]]


@dataclass(frozen=True)
class Holdout:
    """The share of cases that is set aside, and how they are drawn: by a hash, so by no label and no order of rows.

    `hashed` holds the columns or paths, as the file names them, whose text decides a case's side.
    Two holdouts with the same `hashed` are the same draw: the larger share holds all the cases of the smaller.
    `shows_text` is false where those are a group or an id, which no case may leave blank.
    """

    share: float
    group: str | None
    hashed: tuple[str, ...]
    shows_text: bool

    @staticmethod
    def of(share: float, group: str | None, judge: Judge, layout: Layout) -> "Holdout":
        """Returns the holdout that is drawn by the group, or else by the shown text, or else by the id."""
        if judge.shown and not group:
            return Holdout(share, group, tuple(sorted(map(layout.source, content_columns(judge)))), shows_text=True)
        return Holdout(share, group, (layout.source(group or "id"),), shows_text=False)

    def holds(self, texts: Sequence[str]) -> bool:
        """Whether the case with these texts in `hashed` is held out. Their order makes no difference."""
        # Changing this hash would redraw every user's holdout.
        drawn = digest(["holdout", *sorted(map(comparable_text, texts))])
        return int(drawn[:8], 16) < self.share * 2**32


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
        """Returns all of a criterion's labelled cases, each once. The checked ones come first."""
        if self.holdout and self.development:
            return [*self.checked[criterion].cases, *self.development[criterion].cases]
        return self.checked[criterion].cases

    def only_development(self) -> "Dataset":
        """Returns the development cases as a dataset of their own, which has no holdout."""
        return replace(self, checked=self.development, holdout=None)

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


@dataclass(frozen=True)
class _Request:
    """What one judge needs of its files. `needed` maps each column of the cases to what it is needed for."""

    judge: Judge
    path: str
    layout: Layout
    needed: Mapping[str, str]
    slices: tuple[str, ...]
    sources: Mapping[str, tuple[LabelSource, ...]]
    holdout: Holdout | None

    @property
    def file(self) -> tuple[str, str | None]:
        """The cases file, and the array in it that holds the cases."""
        return self.path, self.layout.rows


@dataclass(frozen=True)
class _SharedTable:
    """A table of cases, and what judges have made of it so far, each under the settings that decide it."""

    named: NamedTable
    cases: dict[frozenset[str], list[Case]] = field(default_factory=dict)
    copies: dict[Hashable, dict[str, CopyKeys]] = field(default_factory=dict)
    labels: dict[Hashable, _Sides] = field(default_factory=dict)


def load_setups(project: Project, names: Iterable[str]) -> tuple[CalibrationSetup, ...]:
    """Loads judges with their cases. They share the reading of a file, and their cases and labels where equal."""
    requests = [_request(project, name) for name in names]
    loader = _Loader(project, requests)
    return tuple(loader.setup(request) for request in requests)


def load_setup(
    project: Project, name: str, *, holdout: Holdout | None = None, also: Mapping[str, str] | None = None
) -> CalibrationSetup:
    """Loads one judge with its cases. Both options serve a comparison with a base judge.

    `holdout` takes the place of the config's own. `also` maps further names to their columns or paths in the file,
    for each case's row to hold where it can.
    """
    request = _request(project, name)
    layout = request.layout
    if also:
        # A name that the judge itself uses keeps its meaning.
        used = {"id", *dict(layout.renames), *stored_columns(request.needed, AS_STORED)}
        more = [(column, source) for column, source in also.items() if column not in used]
        layout = replace(layout, renames=(*layout.renames, *more))
    request = replace(request, layout=layout, holdout=holdout or request.holdout)
    return _Loader(project, [request]).setup(request)


def _request(project: Project, name: str) -> _Request:
    """Builds a judge, and works out from its config which columns its cases need."""
    entry = project.entry(name)
    judge = project.judge(name)
    layout = project.layout(name)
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
    return _Request(judge, project.path(entry.cases), layout, needed, slices, sources, holdout)


class _Loader:
    """Loads the cases of several judges, and does once whatever they have in common.

    It keeps all that it has read, so it must not outlive one load.
    """

    def __init__(self, project: Project, requests: Sequence[_Request]) -> None:
        self._project = project
        self._requests = requests
        self._one_reading: dict[Hashable, bool] = {}
        self._files: dict[Hashable, Table] = {}
        self._tables: dict[Hashable, _SharedTable] = {}

    def setup(self, request: _Request) -> CalibrationSetup:
        """Reads one judge's table, then its cases, then their labels, and refuses what is wrong at each step."""
        judge = request.judge
        entry = self._project.entry(judge.name)
        requirements = self._project.requirements(judge)

        shared = self._table(request)
        shared.named.require(request.needed)
        self._project.refuse_exposed_labels(judge, request.sources, shared.named.overlap)

        shown = frozenset(judge.shown)
        if shown not in shared.cases:
            shared.cases[shown] = cases_showing(shared.named.table, judge.shown)
        cases = shared.cases[shown]
        if isinstance(judge.method, ChatMethod):
            refuse_attachments(shared.named.table, judge.shown)

        checked, development = self._labels(request, shared, cases)
        generators = generator_names(entry.generator, cases)
        dataset = Dataset(checked, development, request.holdout, generators, request.slices, entry.provenance)
        return CalibrationSetup(judge, dataset, requirements, entry.prices)

    def _table(self, request: _Request) -> _SharedTable:
        """Returns a judge's table, which has the columns of every judge with the same file and layout."""
        neighbours = [other for other in self._requests if other.file == request.file]
        if request.file not in self._one_reading:
            self._one_reading[request.file] = len(neighbours) > 1 and self._one_reading_serves(neighbours)
        wanted = _wanted(neighbours if self._one_reading[request.file] else [request])
        key = (request.path, wanted, request.layout)
        if key not in self._tables:
            stored = self._read(request.path, request.layout.rows, wanted, request.judge.name, "cases")
            names = [name for other in neighbours if other.layout == request.layout for name in other.needed]
            self._tables[key] = _SharedTable(with_columns(stored, names, request.layout))
        return self._tables[key]

    def _one_reading_serves(self, requests: Sequence[_Request]) -> bool:
        """Whether one sheet and header row of their file has the columns of all these judges."""
        first = requests[0]
        try:
            table = self._read(first.path, first.layout.rows, _wanted(requests), first.judge.name, "cases")
        except InputError:
            return False  # If the error is not due to sharing, a judge's own reading raises it again.
        paths = {request.layout.source(name) for request in requests for name in request.needed}
        return all(set(prefixes(path)).intersection(table.columns) for path in paths)

    def _read(self, path: str, rows: str | None, wanted: frozenset[str], *named_at: str) -> Table:
        key = (path, rows, wanted)
        if key not in self._files:
            place = self._project.source.place("judges", *named_at)
            data = require(self._project.tree, path, limits.DATA_FILE_BYTES, place)
            self._files[key] = read_table(data, path, wanted, rows)
        return self._files[key]

    def _labels(self, request: _Request, shared: _SharedTable, cases: Sequence[Case]) -> _Sides:
        """Returns a judge's labels on each side of its holdout, without the cases that are in its prompt."""
        judge = request.judge
        spellings = self._project.entry(judge.name).label_values
        examples = frozenset(cases_in_prompts(cases, judge))
        view = (judge.shown, judge.compare)
        criteria = tuple(
            (name, each.scale, each.reading.no_level, request.sources[name]) for name, each in judge.criteria.items()
        )
        key = (view, criteria, tuple(spellings.items()), examples, request.holdout)
        if key in shared.labels:
            return shared.labels[key]

        if view not in shared.copies:
            shared.copies[view] = copy_keys(cases, judge)
        copies = shared.copies[view]
        columns = {name: self._label_columns(request, name, shared.named.table) for name in judge.criteria}
        votes = read_votes(shared.named.table, judge, columns, spellings)
        if request.holdout:
            cases = _with_sides(request.holdout, shared.named.stored, cases, copies)

        def side(*, held_out: bool) -> dict[str, Labels]:
            labels = {}
            for name, criterion in judge.criteria.items():
                rows = ((case, own) for case, own in zip(cases, votes[name], strict=True) if case.held_out == held_out)
                annotators = tuple(column.annotator for column in columns[name])
                labels[name] = settle_cases(rows, criterion.scale, annotators, copies, examples)
            return labels

        development = side(held_out=False)
        checked = side(held_out=True) if request.holdout else development
        shared.labels[key] = (checked, development)
        return checked, development

    def _label_columns(self, request: _Request, criterion: str, cases: Table) -> list[LabelColumn]:
        """Returns each annotator's labels for a criterion, from the cases or from a file of their own."""
        columns = []
        for source in request.sources[criterion]:
            if source.path:
                wanted = frozenset(stored_columns((source.id, source.column), AS_STORED))
                labels = self._read(source.path, source.rows, wanted, request.judge.name, "labels", criterion)
                columns.append(join_labels(cases, labels, source))
            else:
                columns.append(LabelColumn(source.column, source.column, cases, cases.rows))
        return columns


def _wanted(requests: Iterable[_Request]) -> frozenset[str]:
    """Returns the columns to look for in a file, which pick its sheet and its header row."""
    return frozenset(column for request in requests for column in stored_columns(request.needed, request.layout))


def _with_sides(holdout: Holdout, stored: Table, cases: Sequence[Case], copies: Mapping[str, CopyKeys]) -> list[Case]:
    """Returns the cases, one for each row of `stored`, with `held_out` set on those that are."""
    named = with_columns(stored, holdout.hashed, AS_STORED)
    named.require(dict.fromkeys(holdout.hashed, "by which `holdout` divides the cases (see `group`)"))
    # Copies may be in different groups. Once one of them can be learnt from, none is unseen.
    seen = set()
    for row, case in zip(named.table.rows, cases, strict=True):
        texts = [row.cells.get(column, "") for column in holdout.hashed]
        if not holdout.shows_text and not texts[0].strip():
            raise InputError(
                f"{stored.place(row)}: {quoted(holdout.hashed[0])} is blank, and `holdout` divides the cases by it. "
                "Fill it in.",
                code="missing_value",
            )
        if not holdout.holds(texts):
            seen.add(copies[case.key].loose[0])
    return [case if copies[case.key].loose[0] in seen else replace(case, held_out=True) for case in cases]
