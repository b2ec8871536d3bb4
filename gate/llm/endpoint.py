"""A named endpoint's address, key and headers. They come from the environment, never from a config file."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote, urlsplit

from gate.errors import MeasureError

TIMEOUT_VARIABLE = "KAPPA_GATE_TIMEOUT"
_DEFAULT_TIMEOUT = 180.0
_OPENAI_URL = "https://api.openai.com/v1"
_HEADER = re.compile(r"([A-Za-z0-9_.-]+)[ \t]*:[ \t]*([!-~][ -~]*)")


@dataclass(frozen=True)
class Endpoint:
    """Where calls go, and with what credentials. Messages name the variables, since even a URL can hold a secret."""

    name: str
    url_variable: str
    key_variable: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    timeout: float

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    @cached_property
    def _secrets(self) -> list[str]:
        secrets = {self.key, unquote(urlsplit(self.url).password or ""), *_values(self.headers)}
        return sorted((secret for secret in secrets if not is_placeholder(secret)), key=len, reverse=True)


def is_placeholder(secret: str) -> bool:
    """Whether this is a dummy key, such as `x` or `anything`. Hiding those would change verdicts and quotes."""
    return bool(re.fullmatch(r".{0,7}|[A-Za-z]{8,15}", secret))


def header_secrets(text: str) -> set[str]:
    """The values to hide in the text of a `NAME_HEADERS` variable. All of it, if it cannot be read."""
    headers = _parse_headers(text)
    return {text.strip()} if headers is None else _values(headers)


def read_endpoint(name: str, environ: Mapping[str, str]) -> Endpoint:
    """The endpoint of this name. A key goes only to the URL that shares its prefix, whatever name a config gives."""
    prefix = name.upper().replace("-", "_")
    url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
    url, key = environ.get(url_variable, "").strip(), environ.get(key_variable, "").strip()
    if not url and prefix != "OPENAI":
        raise MeasureError(
            f"The endpoint `{name}` has no address. Set {url_variable}, and {key_variable} if it needs a key.",
            code="no_url",
        )
    if not url and not key:
        raise MeasureError(
            f"There is no API key. Set {key_variable}; on GitHub, add it as a repository secret and pass it as "
            f"the Action's `api-key`. For a server that needs no key, set {url_variable}.",
            code="no_key",
        )
    if url and not _is_web_address(url):
        raise MeasureError(
            f"{url_variable} is not a web address. It should look like `http://localhost:11434/v1`.", code="bad_url"
        )
    if not re.fullmatch(r"[ -~]*", key):
        raise MeasureError(
            f"{key_variable} holds a line break or a character that no key has. Copy the key again.", code="bad_key"
        )
    headers = _parse_headers(environ.get(f"{prefix}_HEADERS", ""))
    if headers is None:
        raise MeasureError(
            f"{prefix}_HEADERS cannot be read. Write one `Name: value` on each line, or a JSON object of strings, "
            "in ASCII and with each name once.",
            code="bad_headers",
        )
    return Endpoint(name, url_variable, key_variable, url or _OPENAI_URL, key, headers, read_timeout(environ))


def _parse_headers(text: str) -> tuple[tuple[str, str], ...] | None:
    lines = text.splitlines()
    if text.lstrip().startswith("{"):
        try:
            lines = [name + ": " + value for name, value in json.loads(text, object_pairs_hook=list)]
        except (ValueError, TypeError, RecursionError):
            return None
    matches = [_HEADER.fullmatch(line.strip()) for line in lines if line.strip()]
    headers = {match[1].title(): match[2] for match in matches if match}
    return tuple(headers.items()) if len(headers) == len(matches) else None


def _values(headers: tuple[tuple[str, str], ...]) -> set[str]:
    """Each value, also without a scheme such as `Bearer`."""
    return {part for _, value in headers for part in (value, value.split()[-1])}


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and " " not in url
        return plain and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def read_timeout(environ: Mapping[str, str]) -> float:
    try:
        seconds = float(environ.get(TIMEOUT_VARIABLE, "").strip() or _DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise MeasureError(f"{TIMEOUT_VARIABLE} must be a number of seconds above 0, such as 600.", code="bad_timeout")
    return seconds
