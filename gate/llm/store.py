"""Replies that were paid for, kept in a folder that is always safe to delete.

Each run appends to its own `replies-v1-TIME-RANDOM.jsonl`, so runs can share a folder, and copying files merges stores.
A line holds a reply and a checksum. Its key is a digest of the request, then `@` and a digest of the URL. The request
itself is not stored, nor is a failed call. Of two replies with one key, the later is used.

An unreadable reply is kept, since asking until the judge makes sense would flatter it. One that the endpoint withheld
(filtered, too long or empty) is asked for again while the judge is over `max_unreadable`.
"""

import json
import logging
import re
import secrets
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from sys import intern
from typing import NamedTuple, cast

from gate.llm.request import Ending, Reply
from gate.text import counted

_log = logging.getLogger(__name__)

MOST_UNUSED_BYTES = 128_000_000
MOST_FILES = 1_000
_IN_USE_SECONDS = 600
_FILE_PATTERN = "replies-v1-*.jsonl"
# An editor may add a byte order mark.
_LINE = re.compile(rb'(?:\xef\xbb\xbf)?\{"check":"([0-9a-f]{8})",("key":"([ !#-~]+)","at":(\d{1,20}),.*)')


class Record(NamedTuple):
    """A reply, still as its line, since a run reads few of those in a large store. `at` is in microseconds."""

    key: str
    at: int
    line: bytes

    def reply(self) -> Reply:
        fields = json.loads(self.line)
        ending = cast(Ending, intern(fields["ending"]))
        return Reply(fields["text"], ending, intern(fields["model"]), *fields["tokens"])


class _Used(NamedTuple):
    """A reply that this run has read or stored. It takes the place of its line of `size` bytes, to save memory."""

    reply: Reply
    at: int
    size: int
    file: Path | None


class Store:
    """The cache of replies, by key. Trouble with its folder costs calls and is listed in `problems`; it never raises.

    Without a folder, replies are kept in memory. `fresh` ignores those stored before now.
    A file that `trusts` rejects is neither read nor removed. Threads may share a store.
    """

    def __init__(
        self, folder: Path | None, *, fresh: bool = False, trusts: Callable[[Path], bool] = lambda _: True
    ) -> None:
        self.problems: list[str] = []
        self.folder = folder
        self._trusts = trusts
        self._lock = threading.Lock()
        self._unread = not fresh
        # A key is in one of these two.
        self._records: dict[str, tuple[Record, Path]] = {}
        self._used: dict[str, _Used] = {}
        self._own_file: Path | None = None
        self._latest = 0
        self._origins: set[str] = set()

    def get(self, key: str) -> Reply | None:
        used = self._use(key)
        return used.reply if used else None

    def stored_at(self, key: str) -> int:
        """Returns when this key's reply was stored, as a number that only rises. It is 0 if there is none."""
        used = self._use(key)
        return used.at if used else 0

    def last_change(self) -> int:
        """Returns a number that rises whenever a reply is stored."""
        with self._lock:
            self._read_once()
            return self._latest

    @property
    def has_new_replies(self) -> bool:
        """Whether this run has written any reply to the folder."""
        return self._own_file is not None

    def origins(self) -> set[str]:
        """Returns every origin that a key in the store has."""
        with self._lock:
            self._read_once()
            return set(self._origins)

    def put(self, key: str, reply: Reply) -> None:
        self.put_all({key: reply})

    def put_all(self, replies: Mapping[str, Reply]) -> None:
        with self._lock:
            self._read_once()
            # A new reply must win even where an earlier run's clock was ahead of this one's.
            self._latest = max(time.time_ns() // 1000, self._latest + 1)
            records = [to_record(key, self._latest, reply) for key, reply in replies.items()]
            file = self._append(records) if records else None
            for record in records:
                self._records.pop(record.key, None)
                self._used[record.key] = _Used(replies[record.key], record.at, len(record.line), file)
            self._origins.update(key.partition("@")[2] for key in replies)

    def prune(self) -> None:
        """Removes the oldest files of a store that is over its bounds, keeping the replies that this run used."""
        with self._lock:
            try:
                self._remove(self._files_to_prune())
            except OSError as error:
                self._report(f"Old replies in {self.folder} could not be removed: {error.strerror}.")

    def _use(self, key: str) -> _Used | None:
        with self._lock:
            self._read_once()
            if key in self._records:
                record, file = self._records.pop(key)
                try:
                    self._used[key] = _Used(record.reply(), record.at, len(record.line), file)
                except (ValueError, LookupError, TypeError, RecursionError):
                    self._report(f"{file}: a line is not a stored reply, and was skipped.")
            return self._used.get(key)

    def _files(self) -> list[Path]:
        """Returns the store's trusted files, oldest first."""
        if self.folder is None:
            return []
        plain = [file for file in self.folder.rglob(_FILE_PATTERN) if file.is_file() and not file.is_symlink()]
        return sorted(filter(self._trusts, plain), key=lambda file: file.name)

    def _read_once(self) -> None:
        if not self._unread:
            return
        self._unread = False
        try:
            files = self._files()
            for file in files:
                self._read(file)
            if self.folder:
                _log.info(
                    "Stored replies: %d, in %s under %s.", len(self._records), counted(len(files), "file"), self.folder
                )
        except OSError as error:
            self._report(f"The stored replies in {self.folder} could not be read: {error.strerror}.")

    def _read(self, file: Path) -> None:
        damaged = 0
        try:
            with file.open("rb") as lines:
                for line in lines:
                    if record := read_record(line):
                        self._keep_if_later(record, file)
                    elif line.strip():
                        damaged += 1
        except OSError as error:
            self._report(f"{file} could not be read: {error.strerror}. Its replies are asked for again.")
        if damaged:
            self._report(f"{file}: skipped {counted(damaged, 'damaged line')}. Missing replies are asked for again.")

    def _keep_if_later(self, record: Record, file: Path) -> None:
        known = self._records.get(record.key)
        if known is None or record.at >= known[0].at:
            self._records[record.key] = record, file
            self._latest = max(self._latest, record.at)
            self._origins.add(record.key.partition("@")[2])

    def _append(self, records: Iterable[Record]) -> Path | None:
        """Writes the records to this run's file, and returns that file, or None if they were not written."""
        if self.folder is None:
            return None
        try:
            if self._own_file is None or not self._own_file.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                self._own_file = self.folder / _new_file_name()
            with self._own_file.open("ab") as file:
                file.write(b"".join(record.line for record in records))
        except OSError as error:
            # The file may now end in half a line, which would spoil the next one.
            self._own_file = None
            self._report(
                f"Replies could not be stored in {self.folder}: {error.strerror}. "
                "The next run will pay for them again. Choose a folder that can be written."
            )
        return self._own_file

    def _files_to_prune(self) -> set[Path]:
        used_bytes: Counter[Path | None] = Counter()
        for used in self._used.values():
            used_bytes[used.file] += used.size
        old = set()
        unused_bytes = 0
        for count, file in enumerate(reversed(self._files()), 1):
            try:
                status = file.stat()
            except FileNotFoundError:  # Another run is pruning too.
                continue
            unused_bytes += status.st_size - used_bytes[file]
            in_use = file == self._own_file or time.time() - status.st_mtime < _IN_USE_SECONDS
            if (unused_bytes > MOST_UNUSED_BYTES or count > MOST_FILES) and not in_use:
                old.add(file)
        return old

    def _remove(self, files: set[Path]) -> None:
        """Removes the files, after copying the replies that this run used out of them."""
        homes = {used.file for used in self._used.values() if used.file}
        # Another run's pruning may have taken files that this run read.
        lost = files | {home for home in homes if not home.exists()}
        kept = {key: used for key, used in self._used.items() if used.file in lost}
        if kept:
            home = self._append(to_record(key, used.at, used.reply) for key, used in kept.items())
            if home is None:
                return
            self._used.update((key, used._replace(file=home)) for key, used in kept.items())
        for file in files:
            file.unlink(missing_ok=True)
            _log.info("Removed old replies: %s.", file.name)

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            _log.info("%s", problem)


def with_origin(key: str, origin: str) -> str:
    """Returns the key for a reply from this origin: a digest of a URL, or of a code judge's packages.

    The first release recorded no origin. Its replies are under the bare key, which the empty origin gives.
    """
    bare = key.partition("@")[0]
    return f"{bare}@{origin}" if origin else bare


def to_record(key: str, at: int, reply: Reply) -> Record:
    """Writes the reply as a line of JSON that starts with a checksum of the rest."""
    tokens = [reply.input_tokens, reply.output_tokens]
    fields = {"key": key, "at": at, "ending": reply.ending, "model": reply.model, "tokens": tokens, "text": reply.text}
    rest = json.dumps(fields, separators=(",", ":")).encode()[1:]
    return Record(key, at, b'{"check":"%08x",%b\n' % (zlib.crc32(rest), rest))


def read_record(line: bytes) -> Record | None:
    """Returns the record in a line of a store's file, or None if the line is torn or was changed."""
    match = _LINE.match(line.partition(b"\r")[0])  # Git may add a carriage return.
    if not match or int(match[1], 16) != zlib.crc32(match[2]):
        return None
    return Record(match[3].decode(), int(match[4]), b'{"check":"%b",%b\n' % (match[1], match[2]))


def _new_file_name() -> str:
    return f"replies-v1-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(4)}.jsonl"
