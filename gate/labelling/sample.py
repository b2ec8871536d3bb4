"""`label --sample`: draws cases from a file of outputs, at random or by the judge's verdict, into the labels folder."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from math import sqrt
from pathlib import Path
from typing import NamedTuple, TypeVar

from gate.calibration.results import UNREADABLE
from gate.cases.case import Case, Drawn, digest, judge_columns, key_of
from gate.cases.columns import prefixes, stored_columns, with_columns
from gate.cases.copies import likeness
from gate.cases.loading import case_columns
from gate.cases.outputs import with_output_columns
from gate.cases.samples import MOST_UNLABELLED_SHARE, Sampled, read_samples, sample_line
from gate.cases.votes import person
from gate.config.judge import Judge
from gate.config.project import AS_STORED, Project
from gate.errors import InputError
from gate.files import limits
from gate.judges.ask import ask, queries
from gate.labelling.assignment import Assignment, judges_beside, save_file
from gate.llm.calls import CallOptions
from gate.runs.cost import check_budget
from gate.tables import Row, Table, iter_rows
from gate.tables.writing import new_file
from gate.text import counted, listed, quoted

_ROWS_AT_ONCE = 5_000
# A judge that is called scores this many outputs, or more for a large draw. Each share is then good to 2 points.
_SCORED = 2_000
_SCORED_PER_DRAWN = 5
_MOST_TAKEN_SHARE = 0.02

_Item = TypeVar("_Item")
# An output's cells as its file has them, and as the config names them.
_Cells = tuple[Mapping[str, str], Mapping[str, str]]


class _Output(NamedTuple):
    """One output: a digest that its copies share, its cells as its file has them, and the case that it would be."""

    likeness: str
    stored: Mapping[str, str]
    case: Case


class Sample(NamedTuple):
    """The keys of the cases that were drawn, and what to tell the user."""

    keys: frozenset[str]
    summary: str


def usual_size(project: Project, name: str) -> int:
    """Returns a size that gives `min_cases`, among the held-out cases if there are any, and a fifth more for skips."""
    return int(project.policy(name).min_cases * 6 / 5 / (project.entry(name).holdout or 1))


def make_cases_file(project: Project, name: str, source: Path) -> None:
    """Makes a cases file with no rows if there is none, so that a missing one can always be taken for a mistake."""
    if not source.exists():
        raise InputError(f"{source}: there is no such file. Check --sample.")
    cases = project.entry(name).cases
    path = project.path(cases)
    if project.tree.version(path) is None:
        save_file(Path(path), b"" if cases.rows else new_file(path, ["id"], []))


def update_samples(assignment: Assignment, source: Path) -> int:
    """Gives the cases of earlier draws the columns and recorded verdicts that they have in these outputs now.

    Returns how many changed.
    """
    project, judge = assignment.project, assignment.judge
    path_of = project.layout(judge.name).source
    samples = read_samples(project.tree, project.labels_folder_files(judge.name, "samples"))
    outputs, columns = _outputs_of(samples, assignment, source)
    # Where the new run gave no verdict, the old one must not stand in for it.
    no_verdicts = {path_of(name): "" for name in judge.verdict_columns if name in columns}
    others, updated = judges_beside(project, judge), {}
    for index, (stored, named) in outputs.items():
        cells = samples[index].row.cells
        found = _cells_to_keep(assignment, others, stored, Case(cells.get(path_of("id"), ""), "", named))
        filled = {path: cell for path, cell in found.items() if cell}
        updated[index] = _without_parts({**cells, **no_verdicts, **filled})
    changed = [index for index, cells in updated.items() if cells != samples[index].row.cells]
    for file in {samples[index].row.file for index in changed}:
        own = (index for index, each in enumerate(samples) if each.row.file == file)
        lines = (sample_line(updated.get(index, samples[index].row.cells), samples[index].drawn) for index in own)
        save_file(Path(file), "".join(lines).encode())
    return len(changed)


def draw_at_random(assignment: Assignment, source: Path, size: int, seed: int) -> Sample:
    """Adds a random sample. Drawing again adds nothing, and a larger size only adds to a smaller one."""
    drawn, counts = _lowest_ranks(assignment, source, size, str(seed))
    present = {likeness(case, assignment.judge)[0] for case in assignment.file.cases}
    how = Drawn(digest([each.likeness for each in drawn]))
    _refuse_picked_over(assignment, source, drawn, how.draw)
    new = [(each, how) for each in drawn if each.likeness not in present]
    return _save(assignment, source, drawn, new, counts)


async def draw_by_verdict(assignment: Assignment, source: Path, size: int, seed: int, options: CallOptions) -> Sample:
    """Adds a sample from each of the judge's verdicts, in proportion to the square root of its count."""
    judge, policy = assignment.judge, assignment.project.policy(assignment.judge.name)
    most = limits.ROWS if judge.verdict_columns else max(_SCORED, _SCORED_PER_DRAWN * size)
    scored, counts = _lowest_ranks(assignment, source, most, judge.fingerprint)
    cases = [each.case for each in scored]
    asking = ask(judge, queries(dict.fromkeys(judge.criteria, cases)), options, max_unreadable=policy.max_unreadable)
    check_budget(judge.name, len(asking.missing), policy.max_calls)
    results = await asking.fetch()
    by_criterion = {
        name: [
            criterion.scale.levels[each.verdict.mark.level] if each.verdict.mark else UNREADABLE
            for each in results.of(name)
        ]
        for name, criterion in judge.criteria.items()
    }
    # A draw serves every criterion. It helps most where the verdicts are most one-sided, without being all alike.
    varied = [name for name, own in by_criterion.items() if len(set(own)) > 1] or list(by_criterion)
    criterion = max(varied, key=lambda name: max(Counter(by_criterion[name]).values()))
    verdicts = {each.likeness: verdict for each, verdict in zip(scored, by_criterion[criterion], strict=True)}
    draw = digest([criterion, *itertools.chain(*sorted(verdicts.items()))])
    totals = Counter(verdicts.values())
    _refuse_picked_over(assignment, source, scored, draw)

    # A case that was got in another way stays out, or that sample would lose its rarer cases to this one.
    present = {likeness(case, judge)[0]: case.drawn and case.drawn.draw for case in assignment.file.cases}
    available = defaultdict(list)
    for each in sorted(scored, key=lambda each: digest([str(seed), each.likeness])):
        if present.get(each.likeness, draw) == draw:
            available[verdicts[each.likeness]].append(each)
    used_up = [verdict for verdict in totals if verdict not in available]
    if sum(totals[verdict] for verdict in used_up) > MOST_UNLABELLED_SHARE * len(scored):
        raise InputError(
            f"{source}: every output that the judge calls {listed(used_up)} is already a case, so a draw from the "
            "rest would be one-sided. Draw from other outputs.",
            code="no_outputs",
        )
    drawn = allocated(available, totals, size)
    new = [
        (each, Drawn(draw, verdicts[each.likeness], totals[verdicts[each.likeness]] / len(scored)))
        for each in drawn
        if each.likeness not in present
    ]
    sample = _save(assignment, source, drawn, new, counts)
    taken = Counter(verdicts[each.likeness] for each in drawn)
    parts = ", ".join(f"{taken[verdict]:,} of {total:,} {quoted(verdict)}" for verdict, total in totals.most_common())
    return sample._replace(summary=f"{sample.summary} By the verdict on {quoted(criterion)}: {parts}.")


def allocated(available: Mapping[str, Sequence[_Item]], totals: Mapping[str, int], size: int) -> list[_Item]:
    """Takes outputs of each verdict by the square root of its total. A larger size only adds to a smaller one."""
    claims = [
        (place > 0, (place + 0.5) / sqrt(totals[verdict]), verdict, place)  # Each verdict first gets one place.
        for verdict, outputs in available.items()
        for place in range(min(len(outputs), size))
    ]
    return [available[verdict][place] for _, _, verdict, place in sorted(claims)[:size]]


def _outputs_of(samples: Sequence[Sampled], assignment: Assignment, source: Path) -> tuple[dict[int, _Cells], set[str]]:
    """Returns the output of each sampled case, by the case's index, and the columns that any output fills in.

    An output is the same case if it has the same text, and the same id if it has one.
    """
    path_of = assignment.project.layout(assignment.judge.name).source
    # By the columns that a sample has, then by its text in them.
    waiting: defaultdict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = defaultdict(dict)
    for index, (row, _) in enumerate(samples):
        if names := tuple(name for name in assignment.visible if path_of(name) in row.cells):
            waiting[names].setdefault(tuple(row.cells[path_of(name)] for name in names), []).append(index)
    if not waiting:
        return {}, set()
    outputs: dict[int, _Cells] = {}
    columns: set[str] = set()
    for stored, named in _read_outputs(assignment, source):
        columns.update(name for name, cell in named.items() if cell)
        for names, by_text in waiting.items():
            for index in by_text.get(tuple(named.get(name, "") for name in names), ()):
                if named.get("id", "").strip() in ("", samples[index].row.cells.get(path_of("id"))):
                    outputs.setdefault(index, (stored, named))
    return outputs, columns


def _lowest_ranks(assignment: Assignment, source: Path, size: int, seed: str) -> tuple[list[_Output], Counter[str]]:
    """Returns the distinct outputs with the lowest seeded digests, so the file's order makes no difference.

    It also counts the `outputs`, and those of them that are `incomplete`.
    """
    judge = assignment.judge
    group = assignment.project.group(judge.name)
    needed = [*judge_columns(judge), *group]
    counts: Counter[str] = Counter()
    columns: dict[str, str] = {}
    ranks: list[int] = []
    kept: dict[int, _Output] = {}
    for stored, named in _read_outputs(assignment, source):
        counts["outputs"] += 1
        if not kept:
            columns |= stored
        is_blank = _is_blank(named, judge.shown) or (group and _is_blank(named, group))
        if is_blank or not all(name in named for name in needed):
            counts["incomplete"] += 1
            continue
        key = key_of(named, judge)
        case = Case(named.get("id", "").strip() or f"sample-{key[:12]}", key, named)
        alike = likeness(case, judge)[0]
        rank = int(digest([seed, alike]), 16)
        if rank not in kept:
            kept[rank] = _Output(alike, stored, case)
            heapq.heappush(ranks, rank)
            if len(ranks) > size:
                del kept[heapq.heappop(ranks)]
    if not kept:
        raise InputError(
            f"{source}: no output here has all of {listed(needed)}, which the judge needs. "
            f"Its columns are {listed(columns) or 'none'}.",
            code="no_outputs",
        )
    return [kept[rank] for rank in sorted(kept, reverse=True)], counts


def _is_blank(cells: Mapping[str, str], names: Sequence[str]) -> bool:
    return not any(cells.get(name, "").strip() for name in names)


def _refuse_picked_over(assignment: Assignment, source: Path, outputs: Sequence[_Output], draw: str) -> None:
    """Refuses outputs from which another draw by verdict has taken the rare cases, since the rest would flatter."""
    by_verdict = (case for case in assignment.file.cases if case.drawn and case.drawn.verdict is not None)
    taken = {case.key for case in by_verdict if case.drawn and case.drawn.draw != draw}
    if sum(each.case.key in taken for each in outputs) > _MOST_TAKEN_SHARE * len(outputs):
        raise InputError(
            f"{source}: an earlier draw by verdict has taken many of the rare cases here, so a new draw would be "
            "one-sided. Draw from other outputs or, with the same judge, add to that draw with --by-verdict and a "
            "larger --size.",
            code="picked_over",
        )


def _read_outputs(assignment: Assignment, source: Path) -> Iterator[_Cells]:
    """Yields each output's cells, and reads the file a part at a time, so that any size will do."""
    path, project, judge = source.as_posix(), assignment.project, assignment.judge
    names, layout = case_columns(project, judge), project.layout(judge.name)
    try:
        data = source.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: this file cannot be read ({error.strerror}). Check --sample.") from None
    rows = iter_rows(data, path, {*names, *stored_columns(names, layout)})
    while part := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        columns = tuple(dict.fromkeys(column for row in part for column in row.cells))
        named = with_output_columns(Table(path, "row", columns, part), names, layout).table
        yield from ((stored.cells, row.cells) for stored, row in zip(part, named.rows, strict=True))


def _save(
    assignment: Assignment,
    source: Path,
    drawn: Sequence[_Output],
    new: Sequence[tuple[_Output, Drawn]],
    counts: Mapping[str, int],
) -> Sample:
    summary = f"Drew {len(drawn):,} of {counted(counts['outputs'], 'output')}"
    if new:
        others = judges_beside(assignment.project, assignment.judge)
        rows = [_cells_to_keep(assignment, others, each.stored, each.case) for each, _ in new]
        content = "".join(sorted(sample_line(cells, how) for cells, (_, how) in zip(rows, new, strict=True)))
        # Named by its content, so that two clones never write different files under one name.
        path = assignment.folder / "samples" / f"{person(source.stem)[:40] or 'sample'}-{digest([content])[:8]}.jsonl"
        save_file(path, content.encode())
        summary += f" and added {len(new):,} in {path}"
    summary += "."
    if len(new) < len(drawn):
        summary += f" The cases already had {len(drawn) - len(new):,} of them."
    if counts["incomplete"]:
        summary += f" Skipped {counted(counts['incomplete'], 'output')} lacking a column that the judge needs."
    if new:
        copied = {start for cells in rows for path in cells for start in prefixes(path)}
        copied |= set(case_columns(assignment.project, assignment.judge))
        if left := dict.fromkeys(column for each, _ in new for column in each.stored if column not in copied):
            summary += f" Did not copy {listed(left)}, which the config does not use."
    return Sample(frozenset(each.case.key for each in drawn), summary)


def _cells_to_keep(
    assignment: Assignment, others: Sequence[Judge], stored: Mapping[str, str], case: Case
) -> dict[str, str]:
    """Returns what the judges of the cases file read of an output, by path. The rest may be personal data."""
    project, judge = assignment.project, assignment.judge
    source = project.layout(judge.name).source
    cells = {source("id"): case.id}
    cells |= {source(name): case.row.get(name, "") for name in case_columns(project, judge) if name != "id"}
    table = Table("", "row", tuple(stored), [Row(1, stored)])
    for other in others:
        paths = [project.layout(other.name).source(name) for name in case_columns(project, other)]
        with suppress(InputError):  # That judge cannot read these outputs.
            found = with_columns(table, paths, AS_STORED).table.rows[0].cells
            cells = cells | {path: found[path] for path in paths if path in found and path not in cells}
    return _without_parts(cells)


def _without_parts(cells: Mapping[str, str]) -> dict[str, str]:
    """Leaves out each path into a value that is kept whole, since it would be found twice."""
    return {path: cell for path, cell in cells.items() if cells.keys().isdisjoint(prefixes(path)[:-1])}
