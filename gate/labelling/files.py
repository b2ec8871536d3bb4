"""The files that labelling writes: a table that others may be changing too, and the journal of saved labels."""

import contextlib
import json
import os
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree
from gate.files.writing import drafted, write_whole
from gate.tables import Table, apply_edit, new_file, read_table
from gate.tables.table import Edit

_LOCK_SECONDS = 30
_ATTEMPTS = 5

# A case's key, and a label column.
Place = tuple[str, str]


class TableFile:
    """A table on disk that is read again when it changes, and is saved in one step under a lock.

    A file that is absent, or has nothing in it, is a table with no rows. The first save makes it.
    """

    def __init__(self, tree: Tree, path: str, wanted: Collection[str], rows: str | None = None) -> None:
        self.path = path
        self.wanted = frozenset(wanted)
        self._tree = tree
        self._rows = rows
        self._file = Path(path).resolve()
        # Beside the file, since a rename is atomic only within one file system.
        self._scratch = self._file.parent / ".kappa-gate" / "label"
        self._last: tuple[bytes, Table] | None = None

    def scratch_file(self, suffix: str) -> Path:
        """Returns a path for a working file, in a folder that git ignores."""
        return self._scratch / f"{self._file.name}.{suffix}"

    def table(self) -> Table:
        """Returns the file as it is now. It is the same object for as long as the file is unchanged."""
        return self._read()[1]

    def try_edit(self, edit: Edit) -> None:
        """Does all of a save but the last step, so that what would stop one is known before any work is done."""
        with self._locked():
            data, table = self._read()
            new_data, _ = self._edited(data, table, edit)
            with self._drafted(new_data):
                pass

    def update(self, plan: Callable[[Table], Edit | None]) -> None:
        """Saves the edit that `plan` makes from the file as it is now."""
        with self._locked():
            for _ in range(_ATTEMPTS):
                data, table = self._read()
                edit = plan(table)
                if edit is None:
                    return
                new_data, new_table = self._edited(data, table, edit)
                with self._drafted(new_data) as draft:
                    # Editors take no lock, so one may have saved while this edit was made.
                    if self._read()[0] == data:
                        draft.replace(self._file)
                        self._last = new_data, new_table
                        return
        raise InputError(f"{self.path}: another program keeps changing this file. Stop it, and try again.")

    def _edited(self, data: bytes, table: Table, edit: Edit) -> tuple[bytes, Table]:
        if data.strip():
            return apply_edit(data, table, self.wanted, edit)
        created = new_file(self.path, edit)
        return created, read_table(created, self.path, self.wanted, self._rows)

    def _read(self) -> tuple[bytes, Table]:
        data = self._tree.read(self.path, limits.DATA_FILE_BYTES) or b""
        if not self._last or self._last[0] != data:
            if data.strip():
                table = read_table(data, self.path, self.wanted, self._rows)
            else:
                table = Table(self.path, "row", (), [])
            self._last = data, table
        return self._last

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            ignore = self._scratch / ".gitignore"
            if not ignore.exists():
                write_whole(ignore, b"*\n")
            with FileLock(self.scratch_file("lock"), timeout=_LOCK_SECONDS):
                yield
        except Timeout:
            raise InputError(f"{self.path}: another `kappa-gate label` is stuck saving this file. Stop it.") from None
        except OSError as error:
            raise InputError(
                f"{self.path}: this file cannot be saved ({error.strerror}). Close any program that has it open, "
                "and check that you may write to it and its folder.",
                code="cannot_save",
            ) from None

    def _drafted(self, data: bytes) -> contextlib.AbstractContextManager[Path]:
        if self._file.exists():
            self._require_replaceable()
        return drafted(self._file, data, self.scratch_file("new"))

    def _require_replaceable(self) -> None:
        old = self._file.stat()
        if not old.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(self._file, os.W_OK):
            raise InputError(
                f"{self.path}: this file is read-only, so no label could be saved. Make it writable.", code="read_only"
            )
        if old.st_nlink > 1:
            raise InputError(
                f"{self.path}: this file has a hard link, which saving would cut off. Use a copy or a symbolic link.",
                code="hard_link",
            )


@dataclass
class History:
    """What one cell should hold, and what it held before. A blank text is no label."""

    latest: str = ""
    earlier: set[str] = field(default_factory=set)


class Journal:
    """The labels saved on this machine, as a JSON Lines file that only grows. Several processes may append to it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[Place, History]:
        """Returns each cell's history, in the order in which the cells were first labelled."""
        if not self._path.exists():
            return {}
        histories: dict[Place, History] = {}
        for line in self._path.read_bytes().splitlines():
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
