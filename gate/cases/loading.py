"""Loads a judge's cases and labels from its files and its labels folder. Judges share what they have in common."""

import posixpath
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from gate.cases.case import (
    Case,
    cases_showing,
    digest,
    generator_columns,
    generator_names,
    judge_columns,
    refuse_attachments,
    refuse_unnamed_repeats,
)
from gate.cases.columns import NamedTable, prefixes, stored_columns, with_columns
from gate.cases.copies import CopyKeys, comparable_text, copy_keys
from gate.cases.dataset import CalibrationSetup, Dataset
from gate.cases.holdout import Holdout, held_out_keys, holdout_of, holdouts_on, keys_held_by_others
from gate.cases.label_columns import (
    LabelColumn,
    join_labels,
    read_ballots,
    vote_columns,
)
from gate.cases.labels import Labelled, Labels, Pool, count_cases, pool_votes, read_vote
from gate.cases.prompt_examples import cases_in_prompts
from gate.cases.samples import Sampled, read_samples
from gate.cases.votes import Seen, Vote, digests_of, read_votes, votes_by_case
from gate.config.chat_judge import ChatMethod
from gate.config.judge import Judge
from gate.config.project import AS_STORED, LabelSource, Layout, Project
from gate.config.yaml import as_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import require
from gate.tables import Table, read_table
from gate.text import listed, normalise_column, quoted

# The checked, development and hidden cases of a `Dataset`, each by criterion.
_Sides = tuple[Mapping[str, Labels], Mapping[str, Labels], Mapping[str, Sequence[Labelled]]]


@dataclass(frozen=True)
class CasesFile:
    """All the rows of a cases file and its samples, labelled or not. `cases` has one for each row of `named`.

    By criterion, `columns` has the labels in the team's own files, and `votes` each case's votes in the labels folder.
    `without_case` has the texts with votes that fit no one case.
    """

    named: NamedTable
    cases: Sequence[Case]
    copies: Mapping[str, CopyKeys]
    columns: Mapping[str, Sequence[LabelColumn]]
    votes: Mapping[str, Mapping[str, Sequence[Vote]]]
    pools: Mapping[str, Sequence[Pool]]
    without_case: Mapping[str, Collection[Seen]]


@dataclass(frozen=True)
class _Request:
    """What one judge needs of its files. `needed` maps each column of the cases to what it is needed for.

    `hidden` are all the holdouts on the file, whose cases this judge may not show.
    """

    judge: Judge
    path: str
    layout: Layout
    needed: Mapping[str, str]
    slices: tuple[str, ...]
    group: tuple[str, ...]
    sources: Mapping[str, tuple[LabelSource, ...]]
    voting: tuple[str, ...]
    holdout: Holdout | None
    hidden: frozenset[Holdout]
    needs_labels: bool = True

    @property
    def file(self) -> tuple[str, str | None]:
        """The cases file, and the array in it that holds the cases."""
        return self.path, self.layout.rows

    @property
    def names(self) -> list[str]:
        """All that it reads of the cases file."""
        labels = [source.column for each in self.sources.values() for source in each if not source.path]
        return [*self.needed, *labels, *(self.voting if labels else ())]


@dataclass(frozen=True)
class _SharedTable:
    """A table of cases, and what judges have made of it so far, each under the settings that decide it."""

    named: NamedTable
    samples: Sequence[Sampled]
    cases: dict[Hashable, list[Case]] = field(default_factory=dict)
    copies: dict[Hashable, dict[str, CopyKeys]] = field(default_factory=dict)
    labels: dict[Hashable, _Sides] = field(default_factory=dict)


def load_setups(project: Project, names: Iterable[str]) -> tuple[CalibrationSetup, ...]:
    """Loads judges with their cases. They share the reading of a file, and their cases and labels where equal."""
    requests = [_request(project, name) for name in names]
    loader = _Loader(project, requests)
    return tuple(loader.setup(request) for request in requests)


def load_setup(
    project: Project,
    name: str,
    *,
    holdout: Holdout | None = None,
    hidden: Collection[Holdout] = (),
    also: Mapping[str, str] | None = None,
    needs_labels: bool = True,
) -> CalibrationSetup:
    """Loads one judge with its cases. The options serve a comparison with a base judge.

    `holdout` takes the place of the config's own, and the cases that `hidden` holds out are not shown either.
    `also` maps further names to their columns or paths in the file, for each case's row to hold where it can.
    """
    request = _request(project, name)
    layout = request.layout
    if also:
        # A name that the judge itself uses keeps its meaning.
        used = {"id", *dict(layout.renames), *stored_columns(request.names, AS_STORED)}
        more = [(column, source) for column, source in also.items() if column not in used]
        layout = replace(layout, renames=(*layout.renames, *more))
    hidden = request.hidden.union(hidden)
    request = replace(
        request, layout=layout, holdout=holdout or request.holdout, hidden=hidden, needs_labels=needs_labels
    )
    return _Loader(project, [request]).setup(request)


def load_cases_file(project: Project, name: str) -> CasesFile:
    """Loads all of a judge's cases for labelling, which needs neither labels nor a holdout."""
    request = replace(_request(project, name), needs_labels=False)
    loader = _Loader(project, [request])
    shared = loader.table(request)
    return loader.cases_file(request, shared, loader.cases(request, shared))


def case_columns(project: Project, judge: Judge) -> dict[str, str]:
    """Returns all that is read of a judge's cases but their labels, each with what it is needed for."""
    entry = project.entry(judge.name)
    needed = judge_columns(judge) | generator_columns(entry.generator)
    needed |= dict.fromkeys(map(normalise_column, entry.slices or ()), "which `slices` names")
    needed |= dict.fromkeys(project.group(judge.name), "which `group` names")
    if project.layout(judge.name).source("id") != "id":
        needed["id"] = "which names each case"
    return needed


def _request(project: Project, name: str) -> _Request:
    """Builds a judge, and works out from its config which columns its cases need."""
    entry = project.entry(name)
    judge = project.judge(name)
    layout = project.layout(name)
    sources = project.label_sources(judge)
    project.check_label_values(judge)
    path = project.path(entry.cases)
    return _Request(
        judge=judge,
        path=path,
        layout=layout,
        needed=case_columns(project, judge),
        slices=tuple(map(normalise_column, entry.slices or ())),
        group=project.group(name),
        sources=sources,
        voting=tuple(vote_columns(entry.votes)),
        holdout=holdout_of(project, name),
        hidden=frozenset(holdouts_on(project, path)),
    )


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
        self._read_samples = cache(partial(read_samples, project.tree))
        self._read_votes = cache(partial(read_votes, project.tree))

    def setup(self, request: _Request) -> CalibrationSetup:
        """Reads one judge's table, then its cases, then their labels, and refuses what is wrong at each step."""
        judge = request.judge
        entry = self._project.entry(judge.name)
        requirements = self._project.requirements(judge)
        shared = self.table(request)
        cases = self.cases(request, shared)
        checked, development, hidden = self._sides(request, shared, cases)
        generators = generator_names(entry.generator, cases)
        command = self._project.command("label", judge.name)
        dataset = Dataset(
            checked,
            development,
            request.holdout,
            generators,
            request.slices,
            entry.provenance,
            command,
            entry.generator,
            hidden,
        )
        return CalibrationSetup(judge, dataset, requirements, entry.prices)

    def table(self, request: _Request) -> _SharedTable:
        """Returns a judge's table, which has the columns of every judge with the same file and layout."""
        neighbours = [other for other in self._requests if other.file == request.file]
        if request.file not in self._one_reading:
            self._one_reading[request.file] = len(neighbours) > 1 and self._one_reading_serves(neighbours)
        wanted = _wanted(neighbours if self._one_reading[request.file] else [request])
        all_samples = self._samples(request)
        samples = [each for each in all_samples if not _missing_columns(each, request)]
        key = (request.path, wanted, request.layout, tuple((each.row.file, each.row.number) for each in samples))
        if key not in self._tables:
            may_be_empty = bool(all_samples) or not request.needs_labels
            stored = self._read(*request.file, wanted, request.judge.name, "cases", may_be_empty=may_be_empty)
            names = [name for other in neighbours if other.layout == request.layout for name in other.names]
            self._tables[key] = _SharedTable(
                with_columns(_with_samples(stored, samples), names, request.layout), samples
            )
        return self._tables[key]

    def cases(self, request: _Request, shared: _SharedTable) -> list[Case]:
        """Returns a case for each row of the table."""
        judge, table = request.judge, shared.named.table
        if table.rows or request.needs_labels:
            shared.named.require(request.needed)
        self._project.refuse_exposed_labels(judge, request.sources, shared.named.overlap)
        used = stored_columns(request.names, request.layout).union(request.names).difference(request.group)
        refuse_unnamed_repeats(table, judge, used, has_votes=bool(request.voting))
        key = (frozenset(judge.shown), request.group)
        if key not in shared.cases:
            cases = cases_showing(table, judge.shown, rows_are_votes=True)
            for index, each in enumerate(shared.samples, len(cases) - len(shared.samples)):
                cases[index] = replace(cases[index], drawn=each.drawn)
            shared.cases[key] = _in_groups(cases, table, request.group)
        if isinstance(judge.method, ChatMethod):
            refuse_attachments(table, judge.shown)
        return shared.cases[key]

    def cases_file(self, request: _Request, shared: _SharedTable, cases: Sequence[Case]) -> CasesFile:
        """Reads the votes on the cases, from the team's files and from the labels folder."""
        judge, named = request.judge, shared.named
        entry = self._project.entry(judge.name)
        in_folder = self._read_votes(tuple(self._project.labels_folder_files(judge.name, "votes")))
        # With `labels: {new: old}`, a criterion that was renamed keeps its votes.
        names = {name: {normalise_column(name), own[0].column} for name, own in request.sources.items()}
        votes, without_case = votes_by_case(in_folder, names, named, cases, judge)
        has_votes = any(votes.values()) or any(without_case.values())
        columns = {name: self._label_columns(request, name, named, cases, has_votes=has_votes) for name in votes}
        tables = [column.table for own in columns.values() for column in own]
        if tables and not any(set(request.voting) <= set(table.columns) for table in tables):
            place = self._project.source.place("judges", judge.name, "votes")
            raise InputError(f"{place}: no file of labels has {listed(request.voting)}.", code="missing_column")
        ballots = read_ballots(judge, cases, named.table, columns, entry.label_values, entry.votes)
        copies = self._copies(judge, shared, cases)
        pools = {}
        for name, criterion in judge.criteria.items():
            read = partial(read_vote, project=self._project, judge=judge, criterion=name, named=named)
            pools[name] = pool_votes(zip(cases, ballots[name], strict=True), votes[name], read, criterion.scale, copies)
        return CasesFile(named, cases, copies, columns, votes, pools, without_case)

    def _sides(self, request: _Request, shared: _SharedTable, cases: Sequence[Case]) -> _Sides:
        """Returns a judge's labels on each side of its holdout, without the cases that are in its prompt."""
        judge, holdout = request.judge, request.holdout
        spellings = self._project.entry(judge.name).label_values
        examples = frozenset(cases_in_prompts(cases, judge))
        criteria = tuple(
            (name, each.scale, each.reading.no_level, request.sources[name]) for name, each in judge.criteria.items()
        )
        view = (judge.shown, judge.compare, judge.answer, request.group, request.voting)
        key = (view, criteria, tuple(spellings.items()), examples, holdout, request.hidden)
        if key in shared.labels:
            return shared.labels[key]

        copies = self._copies(judge, shared, cases)
        own = held_out_keys(holdout, shared.named, cases, copies, judge) if holdout else set()
        unseen = own | keys_held_by_others(request.hidden - {holdout}, shared.named, cases, copies)
        cases = [replace(case, held_out=True) if case.key in unseen else case for case in cases]
        file = self.cases_file(request, shared, cases)
        self._refuse_unusable_samples(request, file)
        checked, development, hidden = {}, {}, {}
        for name, pools in file.pools.items():
            if request.needs_labels and not any(pool.labelled for pool in pools):
                self._refuse_stray_votes(request, name)
            annotators = [column.source.annotator for column in file.columns[name]]
            count = partial(count_cases, copies=copies, examples=examples, listed=annotators)
            checked[name] = count([pool for pool in pools if pool.case.key in own] if holdout else pools)
            if lost := file.without_case[name]:
                checked[name] = replace(checked[name], left_out={**checked[name].left_out, "without_case": len(lost)})
            if holdout or unseen:
                development[name] = count([pool for pool in pools if not pool.case.held_out])
            if holdout:
                hidden[name] = count([pool for pool in pools if pool.case.held_out and pool.case.key not in own]).cases
        shared.labels[key] = (checked, development or checked, hidden)
        return shared.labels[key]

    def _refuse_unusable_samples(self, request: _Request, file: CasesFile) -> None:
        """Refuses to go on without a sampled case that has votes for this judge, but lacks a column that it needs."""
        lost = {seen for own in file.without_case.values() for seen in own}
        seen_columns = {columns for columns, _ in lost}
        for sample in self._samples(request):
            cells = sample.row.cells
            seen = ((columns, digests_of(cells.get(name, "") for name in columns)) for columns in seen_columns)
            if not lost.isdisjoint(seen) and (missing := _missing_columns(sample, request)):
                raise InputError(
                    f"{file.named.table.place(sample.row)}: this case has votes, but was drawn without "
                    f"{listed(missing)}. Run `kappa-gate label --sample` on its outputs again, which adds that to "
                    "every such case. If they lack it too, add it to the `case` on this line, even if empty.",
                    code="missing_value",
                )

    def _samples(self, request: _Request) -> list[Sampled]:
        return self._read_samples(tuple(self._project.labels_folder_files(request.judge.name, "samples")))

    def _refuse_stray_votes(self, request: _Request, criterion: str) -> None:
        """Refuses a criterion that has no label, if a rename seems to have parted it from its votes."""
        project, name = self._project, request.judge.name
        folder = project.path(project.entry(name).cases.labels_folder)
        parent, own = posixpath.split(folder)
        beside = project.tree.names_in(parent or ".")
        stems = Counter(posixpath.splitext(each)[0] for each in beside)
        orphans = [each for each in beside if each.endswith(".labels") and stems[each.removesuffix(".labels")] == 1]
        votes = self._read_votes(tuple(project.labels_folder_files(name, "votes")))
        others = sorted({vote.criterion for vote in votes} - request.judge.criteria.keys())
        if others and len(project.judges_reading(request.path)) == 1:
            advice = f"The votes in {folder} are on {listed(others)}. If that is its old name, add "
            advice += f"`labels: {as_yaml({criterion: others[0]})}` to the judge."
        elif orphans and own not in beside:
            advice = f"{listed(orphans)} has no cases file. If it holds this file's votes, rename it to {quoted(own)}."
        else:
            return
        raise InputError(
            f"{quoted(criterion)} has no label. {advice} Otherwise, run `kappa-gate label`.", code="stray_votes"
        )

    def _copies(self, judge: Judge, shared: _SharedTable, cases: Sequence[Case]) -> Mapping[str, CopyKeys]:
        view = (judge.shown, judge.compare)
        if view not in shared.copies:
            shared.copies[view] = copy_keys(cases, judge)
        return shared.copies[view]

    def _label_columns(
        self, request: _Request, criterion: str, named: NamedTable, cases: Sequence[Case], *, has_votes: bool
    ) -> list[LabelColumn]:
        """Returns each annotator's labels for a criterion, from the cases or from a file of their own."""
        sources, table = request.sources[criterion], named.table
        voting = self._project.entry(request.judge.name).votes
        columns = []
        for source in sources:
            if source.path:
                wanted = frozenset(stored_columns((source.id, source.column), AS_STORED))
                labels = self._read(source.path, source.rows, wanted, request.judge.name, "labels", criterion)
                columns.append(join_labels(cases, table, labels, source, voting, one_annotator=len(sources) > 1))
            elif source.column in table.columns:
                # Whatever an output holds under this name, no person put it there.
                columns.append(LabelColumn(source, table, [() if row.file else (row,) for row in table.rows]))
            elif len(sources) > 1 or (request.needs_labels and not has_votes):
                if not has_votes:
                    self._refuse_stray_votes(request, criterion)
                purpose = f"which should hold labels for {quoted(criterion)} until `kappa-gate label` has saved some"
                named.require({source.column: f"{purpose} (see `labels`)"})
        return columns

    def _one_reading_serves(self, requests: Sequence[_Request]) -> bool:
        """Whether one sheet and header row of their file has the columns of all these judges."""
        first = requests[0]
        try:
            table = self._read(first.path, first.layout.rows, _wanted(requests), first.judge.name, "cases")
        except InputError:
            return False  # If the error is not due to sharing, a judge's own reading raises it again.
        paths = {request.layout.source(name) for request in requests for name in request.names}
        return all(set(prefixes(path)).intersection(table.columns) for path in paths)

    def _read(
        self, path: str, rows: str | None, wanted: frozenset[str], *named_at: str, may_be_empty: bool = False
    ) -> Table:
        key = (path, rows, wanted)
        if key not in self._files:
            place = self._project.source.place("judges", *named_at)
            data = require(self._project.tree, path, limits.DATA_FILE_BYTES, place)
            if may_be_empty and (not data or data.isspace()):
                return Table(path, "line", (), [])
            self._files[key] = read_table(data, path, wanted, rows)
        return self._files[key]


def _wanted(requests: Iterable[_Request]) -> frozenset[str]:
    """Returns the columns to look for in a file, which pick its sheet and its header row."""
    return frozenset(column for request in requests for column in stored_columns(request.names, request.layout))


def _missing_columns(sample: Sampled, request: _Request) -> list[str]:
    """Returns what a judge needs and a sampled case lacks, as when it was drawn for a judge that reads less."""
    names = (*judge_columns(request.judge), *request.group)
    return [name for name in names if stored_columns([name], request.layout).isdisjoint(sample.row.cells)]


def _with_samples(stored: Table, samples: Sequence[Sampled]) -> Table:
    if not samples:
        return stored
    columns = dict.fromkeys([*stored.columns, *(column for each in samples for column in each.row.cells)])
    return replace(stored, columns=tuple(columns), rows=[*stored.rows, *(each.row for each in samples)])


def _in_groups(cases: list[Case], table: Table, columns: Sequence[str]) -> list[Case]:
    if not columns:
        return cases
    grouped = []
    for case, row in zip(cases, table.rows, strict=True):
        texts = [row.cells.get(column, "") for column in columns]
        if not any(map(str.strip, texts)):
            raise InputError(
                f"{table.place(row)}: {listed(columns)} is blank, and `group` says which cases belong together by it. "
                "Fill it in.",
                code="missing_value",
            )
        grouped.append(replace(case, group=digest(list(map(comparable_text, texts)))))
    return grouped
