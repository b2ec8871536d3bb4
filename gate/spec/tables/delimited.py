"""CSV and TSV files."""

import contextlib
import csv
import io
import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from gate.errors import InputError
from gate.spec import limits
from gate.spec.tables.table import HEADER_WITHIN, Table, best_header, field_too_long, table_from_grid
from gate.spec.text import not_utf8


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header_index: int = 0
    padded: bool = False
    quoted: bool = True


def read_delimited(data: bytes, path: str, wanted: Collection[str]) -> Table:
    layout = find_layout(data, path, wanted)
    try:
        return table_from_grid(path, read_grid(data, path, layout), layout.header_index)
    except _BadQuotingError:
        if layout.delimiter != "\t":
            raise
    # Programs often write TSV with no quoting at all, so that a quote mark is just text.
    return table_from_grid(path, read_grid(data, path, replace(layout, quoted=False)), layout.header_index)


def find_layout(data: bytes, path: str, wanted: Collection[str]) -> Layout:
    """The separator is the one under which some row near the top names the most wanted columns."""
    candidates = []
    for delimiter in "\t,;|" if path.lower().endswith(".tsv") else ",;\t|":
        top: list[list[str]] = []
        with contextlib.suppress(_BadQuotingError):
            top.extend(itertools.islice(read_grid(data, path, Layout(delimiter, padded=True)), HEADER_WITHIN))
        fit, index = best_header(top, wanted)
        candidates.append((fit, Layout(delimiter, index)))
    layout = max(candidates, key=lambda candidate: candidate[0])[1]
    header = next(itertools.islice(read_grid(data, path, layout), layout.header_index, None), [])
    return replace(layout, padded=len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]))


class _BadQuotingError(InputError):
    pass


def read_grid(data: bytes, path: str, layout: Layout) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.FIELD_CHARACTERS))
    reader = csv.reader(
        read_lines(data, path),
        delimiter=layout.delimiter,
        skipinitialspace=layout.padded,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            yield cells
            number += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise field_too_long(f"{path}, row {number}") from None
        raise _BadQuotingError(
            f"{path}, row {number}: a quoted cell is not closed properly. "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def read_lines(data: bytes, path: str) -> Iterator[str]:
    """The lines, decoded one at a time so that a large file is not held twice."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")
    try:
        for number, line in enumerate(iter(lambda: stream.readline(limits.RECORD_CHARACTERS + 1), ""), 1):
            if len(line) > limits.RECORD_CHARACTERS:
                raise InputError(
                    f"{path}, line {number}: this line is over the limit of {limits.RECORD_CHARACTERS:,} characters."
                )
            yield line
    except UnicodeDecodeError:
        raise not_utf8(path) from None
