"""A judge that is the team's own code: a Python function, or any program that speaks the worker protocol."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gate.config.code_files import Code, Function, find_code
from gate.config.judge import Judge
from gate.config.judge_entry import JudgeEntry
from gate.config.reply import reply_criterion
from gate.files import limits
from gate.text import normalise_column, quoted

_CHAT_SETTINGS = ("endpoint", "params", "system", "response_format", "placeholders", "prices")
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_ESCAPES = {r"\n": " ", r"\t": " ", r"\"": '"', r"\'": "'"}


@dataclass(frozen=True, eq=False)
class CodeMethod:
    """The code to run, each covered file's digest, and each shown column's name as the config spells it."""

    code: Code
    command: tuple[str, ...]
    digests: Mapping[str, str]
    arguments: Mapping[str, str]
    prompt_texts: Sequence[str]
    verdict_columns: Sequence[str] = ()

    @cached_property
    def digest(self) -> str:
        """Identifies the code, wherever its folder is. Users' stores and reports depend on this digest."""
        function, as_in_config = self.code.function, self.code.as_in_config
        start = [as_in_config(function.file), function.name] if function else None
        files = {as_in_config(path): digest for path, digest in self.digests.items()}
        return hashlib.sha256(json.dumps([start, self.command, files], sort_keys=True).encode()).hexdigest()

    def facts(self, judge: Judge) -> list[object]:
        criteria = {name: criterion.facts() for name, criterion in judge.criteria.items()}
        return ["code", self.digest, judge.models, sorted(self.arguments.values()), judge.compare, criteria]


def build_code_judge(entry: JudgeEntry) -> Judge:
    config, kind = entry.config, "python" if entry.config.python else "command"
    entry.refuse(_CHAT_SETTINGS, f"a judge with `{kind}` makes its own requests")
    if not config.show:
        raise entry.error(kind, "add `show`, the list of columns that the code is given.")
    if not config.reply:
        raise entry.error(kind, "add `reply`, with each criterion's scale, as in `reply: {ok: {levels: [no, yes]}}`.")
    if config.command and not config.watch:
        raise entry.error("command", "add `watch`, the files that decide its verdicts, as in `watch: [evals/**]`.")
    if "reversed_levels" in config.probes:
        raise entry.error("probes", "`reversed_levels` needs a `rubric`, and this judge is code. Remove it.")
    criteria = [
        reply_criterion(entry, name, reply, entry.shown, pairwise=bool(entry.compare))
        for name, reply in config.reply.items()
    ]
    code, digests, texts = find_code(entry), {}, []
    for path in code.covered:
        data = code.repository.read(path, limits.DATA_FILE_BYTES) or b""
        digests[path] = content_digest(data)
        if len(data) <= limits.PROMPT_FILE_BYTES and not _is_binary(data):
            texts.append(_unescaped(data.decode(errors="replace")))
    if code.function:
        _check_defined(entry, code.function, code.repository.read(code.function.file, limits.DATA_FILE_BYTES) or b"")
    arguments = {normalise_column(name): name for name in (*(config.compare or ()), *config.show)}
    return entry.judge(CodeMethod(code, config.command, digests, arguments, texts), criteria, entry.shown)


def _check_defined(entry: JudgeEntry, function: Function, source: bytes) -> None:
    """Refuses only a name that is nowhere in the file, and that nothing there could supply."""
    if not re.search(rb"%b|import[ \t]*\*|__getattr__|globals\(" % re.escape(function.name.encode()), source):
        raise entry.error("python", f"{function.file} has no function {quoted(function.name)}. Fix the name.")


def content_digest(data: bytes) -> str:
    """The same for a file as committed and as checked out, whether git changed its line ends or keeps it in LFS."""
    plain = data if _is_binary(data) else data.replace(b"\r\n", b"\n")
    pointer = _LFS_POINTER.fullmatch(plain)
    return pointer[1].decode() if pointer else hashlib.sha256(plain).hexdigest()


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def _unescaped(text: str) -> str:
    """So that a case pasted into a string literal reads as it does in the cases file."""
    return re.sub(r"""\\[nt"']""", lambda match: _ESCAPES[match[0]], text)
