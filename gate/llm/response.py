"""What an endpoint's HTTP response means: a reply, or a failure that names what to change."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from gate.llm.completion import first_object, read_completion, token_count
from gate.llm.failure import Failure, Kind
from gate.llm.reply import Reply
from gate.llm.request import ChatCall
from gate.llm.settings import Access
from gate.text import quoted, shorten, whole_characters

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit.balance|billing_not_active|spend_limit_exceeded|usage_limit_exceeded"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|string_above_max_length|maximum context length|maximum (model|prompt) length"
    r"|exceeds? (the )?(available |model's |maximum )*context|(prompt|input) is too long"
    r"|input token count .*exceeds|reduce the length of the messages"
)
_FILTERED = re.compile(r"content_filter|content_policy_violation|content management policy|invalid_prompt")
_FORMAT = re.compile(r"response_format|json_schema|json_object|structured output|response_schema")
_BAD_KEY = re.compile(r"invalid_api_key|api key not valid|valid api key|incorrect api key|api key expired")
_NO_MODEL = re.compile(r"model_not_found|invalid model|not a valid model|unknown model")


@dataclass(frozen=True)
class _Complaint:
    """`clues` is the error's code, type, parameter and message in lower case; `told` is fit to show."""

    status: int
    clues: str
    told: str


def read_response(
    status: int, headers: Mapping[str, str], content: bytes, access: Access, call: ChatCall
) -> Reply | Failure:
    document = _document(content)
    error = document.get("error")
    if 200 <= status < 300 and not error:
        return read_completion(document, access.redact) or Failure(
            "passing",
            f"The endpoint `{access.name}` answered with something that is not a finished chat completion. "
            f"Check that {access.url_variable} is the address of the API, which often ends in `/v1`.",
        )
    complaint = _complaint(status, document, content, access)
    if complaint.status in (200, 400, 413, 422, 500):
        if _TOO_LONG.search(complaint.clues) and not _caps_too_high(complaint, call):
            return Reply("", "context_length")
        if _FILTERED.search(complaint.clues):
            return Reply("", "content_filter")
    if failure := _account_failure(complaint, access, call):
        return failure
    if complaint.status in (200, 408, 409, 429) or complaint.status >= 500:
        return _setback(complaint, _wait(headers), access)
    return Failure(
        "request", f"The endpoint `{access.name}` refused a request {complaint.told}. {_fix(complaint, call)}"
    )


def _document(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return {}
    return first_object(document)


def _complaint(status: int, document: dict[str, Any], content: bytes, access: Access) -> _Complaint:
    error = first_object(document.get("error")) or document
    words = str(error.get("message") or error.get("error") or error.get("detail") or "")
    if not document and not content.lstrip().startswith(b"<"):
        words = content.decode(errors="replace")
    code = error.get("code")
    if status == 200 and isinstance(code, int) and 400 <= code < 600:  # A router passes on its provider's status.
        status = code
    words = " ".join(access.redact(whole_characters(words)).split())
    clues = f"{code} {error.get('type')} {error.get('param')} {words[:2000]}".lower()
    return _Complaint(status, clues, f"(HTTP {status}: {shorten(words, 400)})" if words else f"(HTTP {status})")


def _caps_too_high(complaint: _Complaint, call: ChatCall) -> list[str]:
    """The token caps that fill the whole context window, so that no case would fit."""
    window = re.search(r"maximum context length is (\d{1,12})", complaint.clues)
    caps = ("max_tokens", "max_completion_tokens")
    return [cap for cap in caps if window and token_count(call.model.params.get(cap)) >= int(window[1])]


def _account_failure(complaint: _Complaint, access: Access, call: ChatCall) -> Failure | None:
    """Where the key, the account, the address or the model is at fault."""
    status, clues, told = complaint.status, complaint.clues, complaint.told
    url, key, model = access.url_variable, access.key_variable, quoted(call.model.name)

    def failure(kind: Kind, what: str) -> Failure:
        return Failure(kind, f"The endpoint `{access.name}` {what}")

    if status == 401 or _BAD_KEY.search(clues):
        # The endpoint's own words are left out, since they often hold a part of the key.
        fix = f"Check the key in {key}." if access.key else f"Set {key}."
        return failure("access", f"wants a valid API key (HTTP {status}). {fix}")
    if status == 402 or _NO_CREDIT.search(clues):
        return failure("credit", f"says that the quota or credit is used up {told}. Add credit, then run again.")
    if status == 403:
        return failure("model", f"denied access {told}. Check that {key} may use {model}.")
    if status == 404 or _NO_MODEL.search(clues):
        fix = f"Check the judge's `model`, and that {url} is the address of the API, which often ends in `/v1`."
        return failure("model", f"did not find the model {model} {told}. {fix}")
    if 300 <= status < 400 or status == 405:
        return failure("access", f"takes no calls at this address {told}. Set {url} to the API's own address.")
    if status == 429 and "request too large" in clues:
        return failure("access", f"allows fewer tokens than one request needs {told}. Raise the key's rate limit.")
    return None


def _setback(complaint: _Complaint, wait: float | None, access: Access) -> Failure:
    endpoint = f"The endpoint `{access.name}`"
    if complaint.status == 429:
        return Failure("rate_limit", f"{endpoint} refuses calls at its rate limit {complaint.told}.", wait)
    kind: Kind = "overload" if complaint.status in (503, 529) else "passing"
    return Failure(kind, f"{endpoint} failed {complaint.told}.", wait)


def _fix(complaint: _Complaint, call: ChatCall) -> str:
    named = [name for name in call.model.params if re.search(rf"\b{re.escape(name.lower())}\b", complaint.clues)]
    asked = call.prompt.response_format
    if asked and _FORMAT.search(complaint.clues):
        choice = "`response_format: json_object` or " if asked["type"] == "json_schema" else ""
        return f"Set {choice}`response_format: text` for the judge {quoted(call.model.judge)}."
    what = " or ".join(map(quoted, _caps_too_high(complaint, call) or named))
    if what:
        return f"Change or remove {what} under `params` of the judge {quoted(call.model.judge)}."
    return f"Check `model` and `params` of the judge {quoted(call.model.judge)}."


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return None
