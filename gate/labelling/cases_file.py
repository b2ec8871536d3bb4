"""The cases file on disk, which other processes and editors may be changing too."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, require
from gate.tables import Table, read_table
from gate.tables.editing import Edit, apply_edit

_LOCK_SECONDS = 30
_ATTEMPTS = 5


class CasesFile:
    def __init__(self, tree: Tree, path: str, wanted: Collection[str]) -> None:
        self.path = path
        self._tree, self._wanted = tree, wanted
        self._file = Path(path).resolve()
        # Beside the file, since a rename is atomic only within one file system.
        self._scratch = self._file.parent / ".kappa-gate" / "label"
        self._last: tuple[bytes, Table] | None = None

    def exists(self) -> bool:
        """A file with nothing in it counts as absent."""
        return bool((self._tree.read(self.path, limits.DATA_FILE_BYTES) or b"").strip())

    def table(self) -> Table:
        """The file as it is now. It is the same object for as long as the file is unchanged."""
        return self._read()[1]

    def rehearse(self, edit: Edit) -> None:
        """Does all of a save but the last step, so that what would stop one is known before any work is done."""
        with self._locked():
            self._stage(apply_edit(*self._read(), self._wanted, edit)[0])

    def update(self, plan: Callable[[Table], Edit | None]) -> None:
        """Saves the edit that `plan` makes from the file as it is now."""
        with self._locked():
            for _ in range(_ATTEMPTS):
                data, table = self._read()
                if (edit := plan(table)) is None:
                    return
                edited = apply_edit(data, table, self._wanted, edit)
                staged = self._stage(edited[0])
                # Editors take no lock, so one may have saved while this edit was made.
                if self._file.read_bytes() == data:
                    staged.replace(self._file)
                    self._last = edited
                    return
        raise InputError(f"{self.path}: another program keeps changing this file. Stop it, and try again.")

    def create(self, data: bytes) -> None:
        with self._locked():
            if self.exists():
                raise InputError(f"{self.path}: another program has just made this file. Run the command again.")
            self._stage(data).replace(self._file)

    def _read(self) -> tuple[bytes, Table]:
        data = require(self._tree, self.path, limits.DATA_FILE_BYTES)
        if not self._last or self._last[0] != data:
            self._last = data, read_table(data, self.path, self._wanted)
        return self._last

    @property
    def _staged(self) -> Path:
        return self._scratch / f"{self._file.name}.new"

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._scratch.mkdir(parents=True, exist_ok=True)
            if not (ignore := self._scratch / ".gitignore").exists():
                ignore.write_text("*\n")
            with FileLock(self._scratch / f"{self._file.name}.lock", timeout=_LOCK_SECONDS):
                try:
                    yield
                finally:
                    self._staged.unlink(missing_ok=True)
        except Timeout:
            raise InputError(f"{self.path}: another `kappa-gate label` is stuck saving this file. Stop it.") from None
        except OSError as error:
            raise InputError(
                f"{self.path}: this file cannot be saved ({error.strerror}). Close any program that has it open, "
                "and check that you may write to it and its folder."
            ) from None

    def _stage(self, data: bytes) -> Path:
        self._staged.unlink(missing_ok=True)
        with self._staged.open("xb") as stream:
            if self._file.exists():
                self._copy_permissions()
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        return self._staged

    def _copy_permissions(self) -> None:
        old, new = self._file.stat(), self._staged.stat()
        if not old.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(self._file, os.W_OK):
            raise InputError(f"{self.path}: this file is read-only, so no label could be saved. Make it writable.")
        if old.st_nlink > 1:
            raise InputError(
                f"{self.path}: this file has a hard link, which saving would cut off. Use a copy or a symbolic link."
            )
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            # Only root may give a file away. For others the group, which is what shares it, is kept.
            os.chown(self._staged, old.st_uid if new.st_uid == 0 else -1, old.st_gid)
        shutil.copystat(self._file, self._staged)
