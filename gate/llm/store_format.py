"""Format 1 of the store: its file names and its lines. Users keep these files, so it must not change."""

import json
import re
import secrets
import zlib
from datetime import UTC, datetime
from typing import NamedTuple

from gate.llm.reply import Reply

FILE_PATTERN = "replies-v1-*.jsonl"

# An editor may add a byte order mark, and git may add a carriage return.
_LINE = re.compile(rb'(?:\xef\xbb\xbf)?\{"check":"([0-9a-f]{8})",("key":"([ !#-~]+)","at":(\d{1,20}),[^\r\n]*)')


class Record(NamedTuple):
    """A reply, still as its line, since a run reads few of those in a large store. `at` is in microseconds."""

    key: str
    at: int
    line: bytes

    def reply(self) -> Reply:
        fields = json.loads(self.line)
        return Reply(fields["text"], fields["ending"], fields["model"], *fields["tokens"])


def new_file_name() -> str:
    return f"replies-v1-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(4)}.jsonl"


def to_record(key: str, at: int, reply: Reply) -> Record:
    tokens = [reply.input_tokens, reply.output_tokens]
    fields = {"key": key, "at": at, "ending": reply.ending, "model": reply.model, "tokens": tokens, "text": reply.text}
    rest = json.dumps(fields, separators=(",", ":")).encode()[1:]
    return Record(key, at, b'{"check":"%08x",%b\n' % (zlib.crc32(rest), rest))


def read_record(line: bytes) -> Record | None:
    """None for a line that is torn or was changed."""
    match = _LINE.match(line)
    if not match or int(match[1], 16) != zlib.crc32(match[2]):
        return None
    return Record(match[3].decode(), int(match[4]), b'{"check":"%b",%b\n' % (match[1], match[2]))
