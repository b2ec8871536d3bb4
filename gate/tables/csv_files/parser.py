"""The standard library's CSV parser, with room for long cells."""

import importlib.util
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gate.files import limits


def _private_parser() -> Any:
    """`csv.field_size_limit` holds for the whole process. A second instance of `_csv` has a limit of its own."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.DATA_FILE_BYTES)
    return module


_csv = _private_parser()
QuotingError: type[Exception] = _csv.Error


@dataclass(frozen=True)
class Dialect:
    """How a file is written. `padded` means that a space follows each separator."""

    delimiter: str
    header_index: int = 0
    padded: bool = False
    quoted: bool = True

    def reader(self, lines: Iterable[str]) -> Any:
        quoting = _csv.QUOTE_MINIMAL if self.quoted else _csv.QUOTE_NONE
        return _csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, quoting=quoting, strict=True)
