"""A record of every label saved on this machine, by which a label that the file has lost is noticed."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate.errors import InputError

# A case's key, and a label column.
Place = tuple[str, str]


@dataclass
class History:
    """What one cell should hold, and what it held before. A blank text is no label."""

    latest: str = ""
    earlier: set[str] = field(default_factory=set)


class Journal:
    """A JSON Lines file that only grows. Several processes may append to it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[Place, History]:
        """Each cell's history, in the order in which the cells were first labelled."""
        histories: dict[Place, History] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            # A kill or a full disk can leave half a line.
            with contextlib.suppress(ValueError):
                key, column, was, label = json.loads(line)
                history = histories.setdefault((key, column), History())
                history.latest = label
                history.earlier.add(was)
        return histories

    def record(self, changes: Mapping[Place, tuple[str, str]]) -> None:
        """Appends each cell's text before and after a save."""
        # The line break comes first, so that half a line never spoils the next.
        lines = "".join("\n" + json.dumps([*place, *texts]) for place, texts in changes.items())
        try:
            with self._path.open("a", encoding="utf-8") as stream:
                stream.write(lines)
        except OSError as error:
            raise InputError(
                f"{self._path}: the label is saved, but this journal cannot be written ({error.strerror}). "
                "Check that you may write to it."
            ) from None
