"""The votes in a labels folder: a file for each annotator, which is only ever appended to. Users store these files."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from sys import intern
from typing import Literal, NamedTuple, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from gate.cases.case import Case, digest
from gate.cases.columns import NamedTable, prefixes, with_columns
from gate.config.judge import Judge
from gate.config.project import AS_STORED
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, open_text, require
from gate.files.writing import write_whole
from gate.text import normalise_text, quoted

Kind = Literal["vote", "review", "ruling"]
# The columns that a person saw, and the digests of their text.
Seen = tuple[tuple[str, ...], str]
_Record = TypeVar("_Record", bound="Record")

_DIGEST_LENGTH = 16
# With this, git joins two clones' additions to one file, and reports no conflict.
_ATTRIBUTES = b"votes/*.jsonl merge=union\n"


class Record(BaseModel):
    """A line of a file in the labels folder."""

    model_config = ConfigDict(defer_build=True, extra="forbid")

    format: Literal[1]


class _VoteRecord(Record):
    """Each line of `votes/NAME.jsonl` is one answer by that annotator."""

    kind: Kind  #: A `review` is a second look, and a `ruling` settles the case.
    criterion: str
    value: str | None  #: The label. Null takes back this person's last one.
    saw: dict[str, str]  #: A digest of each column that the person saw, as the cases file names it.
    compare: tuple[str, str] | None = None  #: For a pair, the columns that `a` and `b` mean.
    time: AwareDatetime  #: The latest vote counts, whatever the order of the lines.


class Vote(NamedTuple):
    """A `_VoteRecord` with its annotator. `columns` and `digests` hold its `saw`, in less memory."""

    time: datetime
    annotator: str
    kind: Kind
    criterion: str
    value: str | None
    columns: tuple[str, ...]
    digests: str
    compare: tuple[str, str] | None = None


def person(name: str) -> str:
    """Returns the form in which annotators' names are compared, which is also the name of their file of votes."""
    # All ASCII punctuation goes, but for the `.` and `@` of an email address.
    return re.sub(r"[\s!-\-/:-?\[-`{-~]+", "-", normalise_text(name)).strip("-.")


def digests_of(texts: Iterable[str]) -> str:
    return " ".join(digest([text])[:_DIGEST_LENGTH] for text in texts)


def read_votes(tree: Tree, paths: Iterable[str]) -> list[Vote]:
    """Returns the votes in these files, the oldest first. A merge may have left the lines in another order."""
    votes = []
    shared = cache(lambda columns: columns)  # One tuple serves all the votes, to save memory.
    for path in paths:
        annotator = person(posixpath.basename(path).removesuffix(".jsonl"))
        for _, each in read_records(tree, path, _VoteRecord):
            votes.append(
                Vote(
                    each.time,
                    annotator,
                    each.kind,
                    intern(each.criterion),
                    each.value and intern(each.value),
                    shared(tuple(each.saw)),
                    intern(" ".join(each.saw.values())),
                    shared(each.compare),
                )
            )
            if len(votes) > limits.VOTES:
                raise InputError(
                    f"{path}: with this file, the labels folder is over the limit of {limits.VOTES:,} votes. "
                    "Divide the cases, with their votes, among several cases files.",
                    code="over_limit",
                )
    return sorted(votes, key=lambda vote: vote.time)


def read_records(tree: Tree, path: str, model: type[_Record]) -> Iterator[tuple[int, _Record]]:
    """Yields each line of a file in the labels folder, with its number."""
    with open_text(require(tree, path, limits.DATA_FILE_BYTES), path) as lines:
        for number, line in enumerate(lines, 1):
            text = line.strip()
            try:
                yield number, model.model_validate_json(text)
            except ValidationError as error:
                first = error.errors()[0]
                # A full disk can cut a vote short. Such a vote was never called saved.
                is_cut_short = model is _VoteRecord and text.startswith("{") and "EOF while parsing" in first["msg"]
                if is_cut_short or not text:
                    continue
                where = f" at {quoted(first['loc'][0])}" if first["loc"] else ""
                raise InputError(
                    f"{path}, line {number}: this line cannot be read ({first['msg']}{where}). If a later release "
                    "wrote it, upgrade Kappa Gate. Otherwise, restore the line from git or remove it.",
                    code="bad_record",
                ) from None


def append_votes(folder: Path, annotator: str, votes: Sequence[Vote]) -> None:
    """Adds votes to the annotator's file, and returns only once they are on the disk."""
    path = votes_file(folder, annotator)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        attributes = folder / ".gitattributes"
        if not attributes.exists():
            write_whole(attributes, _ATTRIBUTES)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            opening = b"" if file.read(1) in (b"", b"\n") else b"\n"  # Half a line must not spoil the next.
            file.write(opening + "".join(map(_line, votes)).encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(
            f"{path}: this file cannot be written ({error.strerror}). The votes that were saved before are safe.",
            code="cannot_save",
        ) from None


def check_writable(folder: Path, annotator: str) -> None:
    """Refuses now, and not after the first answer, if votes could not be saved."""
    path = votes_file(folder, annotator).absolute()
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: this is read-only, so no vote could be saved.", code="cannot_save")


def votes_file(folder: Path, annotator: str) -> Path:
    return folder / "votes" / f"{annotator}.jsonl"


def _line(vote: Vote) -> str:
    saw = dict(zip(vote.columns, vote.digests.split(), strict=True))
    record: dict[str, object] = {"format": 1, "kind": vote.kind, "criterion": vote.criterion, "value": vote.value}
    record["saw"] = saw
    if vote.compare:
        record["compare"] = vote.compare
    record["time"] = vote.time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return json.dumps(record) + "\n"


def votes_by_case(
    votes: Sequence[Vote],
    criteria: Mapping[str, Collection[str]],
    named: NamedTable,
    cases: Sequence[Case],
    judge: Judge,
) -> tuple[dict[str, dict[str, list[Vote]]], dict[str, set[Seen]]]:
    """Returns, by criterion, the votes on each case's key, and the texts with votes that fit no one case.

    `criteria` has the names that each criterion's votes may bear. `cases` has one for each row of the table.
    """
    keys_by_text: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for columns in {vote.columns for vote in votes}:
        sources = [source_now(column, named) for column in columns]
        keys = _keys_by_text(named, sources, cases)
        # If no row has these columns, the votes are reported as having no case, whichever judge they were for.
        if not keys or _is_about(judge, named, sources):
            keys_by_text[columns] = keys
    found: dict[str, dict[str, list[Vote]]] = {}
    without_case = {}
    normalised = cache(normalise_text)
    for criterion, names in criteria.items():
        found[criterion], lost = {}, set()
        for vote in votes:
            if normalised(vote.criterion) not in names or vote.columns not in keys_by_text:
                continue
            matches = keys_by_text[vote.columns].get(vote.digests, ())
            if len(matches) == 1:
                found[criterion].setdefault(matches[0], []).append(vote)
            else:  # If the judge now sees a column that tells several cases apart, the vote is on none of them.
                lost.add((vote.columns, vote.digests))
        without_case[criterion] = lost
    return found, without_case


def source_now(column: str, named: NamedTable) -> str:
    """Returns where the file has a column that a person saw. If it was renamed since, `columns` says where."""
    is_in_file = any(start in named.stored.columns for start in prefixes(column))
    return column if is_in_file else named.layout.source(column)


def _is_about(judge: Judge, named: NamedTable, seen: Collection[str]) -> bool:
    """Tells whether a person who saw these columns judged what the judge does, and not another answer in the row."""
    shown = {named.layout.source(column) for column in judge.shown}
    judged = {named.layout.source(column) for column in judge.judged_columns}
    return judged <= set(seen) or set(seen) <= shown


def _keys_by_text(named: NamedTable, sources: Sequence[str], cases: Sequence[Case]) -> dict[str, list[str]]:
    keys: defaultdict[str, list[str]] = defaultdict(list)
    for row, case in zip(with_columns(named.stored, sources, AS_STORED).table.rows, cases, strict=True):
        if all(source in row.cells for source in sources):
            own = keys[digests_of(row.cells[source] for source in sources)]
            if case.key not in own:
                own.append(case.key)
    return keys
