"""A judge without the parts that an edit can change to no purpose: white space, and Python's comments and layout."""

import ast
import hashlib
import json
import re
import warnings
from contextlib import suppress
from dataclasses import replace

from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.files import limits

# JSON and Python write some white space as escapes.
_WHITE_SPACE = re.compile(r"\s|\\[nrt]")


def essence(judge: Judge) -> str:
    """Returns a digest like the fingerprint, which such an edit does not change."""
    method = judge.method
    if isinstance(method, CodeMethod):
        files = {path: _file_digest(method, path) for path in method.code.covered}
        method = replace(method, digests={**method.digests, **files})
    return _digest(json.dumps(method.facts(judge), sort_keys=True, ensure_ascii=False))


def _file_digest(method: CodeMethod, path: str) -> str:
    data = method.code.repository.read(path, limits.DATA_FILE_BYTES) or b""
    if len(data) > limits.PROMPT_FILE_BYTES or b"\0" in data:
        return method.digests[path]
    if path.endswith(".py"):  # Its indentation has a meaning, which the syntax tree keeps.
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            return _digest(ast.dump(ast.parse(data)))
    return _digest(data.decode(errors="surrogateescape"))


def _digest(text: str) -> str:
    return hashlib.sha256(_WHITE_SPACE.sub("", text).encode(errors="surrogatepass")).hexdigest()
