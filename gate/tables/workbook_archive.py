"""The limits on a workbook, applied to its zip archive before any XML is parsed."""

import copy
import io
import re
import zipfile
from collections import Counter

from gate.errors import InputError
from gate.files import limits
from gate.tables.table import HEADER_WITHIN, field_too_long, over_limit

_CHUNK = limits.FIELD_CHARACTERS // 2
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<|\xff\xfe|\xfe\xff|\0<")
_ROOT = re.compile(rb"<(\w+:)?(\w+)[\s>]")
_UNREAD_ROOTS = (b"calcChain", b"pivotCacheRecords", b"comments", b"chartSpace", b"wsDr", b"xml", b"svg")
_TAGS_IN_A_CELL = 8


def check_archive(data: bytes, path: str) -> None:
    if data.count(b"PK\x01\x02") > limits.WORKBOOK_PARTS:
        raise _too_much_else(path, limits.WORKBOOK_PARTS, "parts")
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > limits.DATA_FILE_BYTES:
        raise over_limit(path, limits.DATA_FILE_BYTES, "bytes when unpacked")
    total: Counter[str] = Counter()
    for part in archive.infolist():
        counts = _count(archive, part)
        total += counts
        if counts["rows"] > limits.ROWS + HEADER_WITHIN:
            raise over_limit(path, limits.ROWS, "rows")
        if total["cells"] > limits.CELLS or total["tags"] > _TAGS_IN_A_CELL * limits.CELLS:
            raise over_limit(path, limits.CELLS, "cells")
        if counts["long texts"]:
            raise field_too_long(path)
        if total["settings"] > limits.WORKBOOK_SETTINGS:
            raise _too_much_else(path, limits.WORKBOOK_SETTINGS, "styles and settings")


def _too_much_else(path: str, limit: int, noun: str) -> InputError:
    return InputError(f"{path}: this workbook is over the limit of {limit:,} {noun}. Copy the cases to a new one.")


def _count(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Counter[str]:
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not packed as spreadsheets pack it")
    # Reading one byte past the stated size finds a part that is larger than it says.
    longer = copy.copy(part)
    longer.file_size += 1
    counts: Counter[str] = Counter()
    with archive.open(longer) as stream:
        chunk = stream.read(_CHUNK)
        is_xml, root, size, text = _XML.match(chunk), _ROOT.search(chunk[:2000]), 0, 0
        prefix, kind = (root[1] or b"", root[2]) if root else (b"", b"")
        if is_xml and b"<!ENTITY" in chunk:
            raise ValueError("it declares XML entities, which no spreadsheet does")
        while chunk:
            size += len(chunk)
            if kind == b"worksheet":
                counts["rows"] += chunk.count(b"</%brow>" % prefix)
                counts["cells"] += chunk.count(b"</%bc>" % prefix)
            if kind in (b"worksheet", b"sst"):
                head, tag, _ = chunk.partition(b"<")
                counts["long texts"] += text + len(head) > limits.FIELD_CHARACTERS
                text = len(chunk) - chunk.rfind(b"<") if tag else text + len(chunk)
            if is_xml and kind not in _UNREAD_ROOTS:
                counts["tags" if kind in (b"worksheet", b"sst") else "settings"] += chunk.count(b"<")
            chunk = stream.read(_CHUNK)
    if size > part.file_size:
        raise ValueError("a part is larger than it says")
    return counts
