"""Where a named endpoint is, and its key. Both come from the environment, never from a config file."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from gate.errors import MeasureError

TIMEOUT_VARIABLE = "KAPPA_GATE_TIMEOUT"
_DEFAULT_TIMEOUT = 180.0
_OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Access:
    """Messages name the variables and never show their values, since a URL can hold a secret too."""

    name: str
    url_variable: str
    key_variable: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    timeout: float

    def redact(self, text: str) -> str:
        for secret in (self.key, unquote(urlsplit(self.url).password or "")):
            if secret in text and not is_placeholder(secret):
                text = text.replace(secret, "[redacted]")
        return text


def is_placeholder(secret: str) -> bool:
    """Keyless servers are given keys such as `x` or `anything`. Hiding those would change verdicts and quotes."""
    return bool(re.fullmatch(r".{0,7}|[A-Za-z]{8,15}", secret))


def read_access(name: str, environ: Mapping[str, str]) -> Access:
    """A key goes only to the URL that shares its prefix, so no choice of name can send it elsewhere."""
    prefix = name.upper().replace("-", "_")
    url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
    url, key = environ.get(url_variable, "").strip(), environ.get(key_variable, "").strip()
    if not url and prefix != "OPENAI":
        raise MeasureError(
            f"The endpoint `{name}` has no address. Set {url_variable}, and {key_variable} if it needs a key."
        )
    if not url and not key:
        raise MeasureError(
            f"There is no API key. Set {key_variable}; on GitHub, add it as a repository secret and pass it as "
            "the Action's `api-key`. "
            f"For a server that needs no key, set {url_variable}."
        )
    if url and not _is_web_address(url):
        raise MeasureError(f"{url_variable} is not a web address. It should look like `http://localhost:11434/v1`.")
    if not re.fullmatch(r"[ -~]*", key):
        raise MeasureError(f"{key_variable} holds a line break or a character that no key has. Copy the key again.")
    return Access(name, url_variable, key_variable, url or _OPENAI_URL, key, _timeout(environ))


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and " " not in url
        return plain and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _timeout(environ: Mapping[str, str]) -> float:
    try:
        seconds = float(environ.get(TIMEOUT_VARIABLE, "").strip() or _DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise MeasureError(f"{TIMEOUT_VARIABLE} must be a number of seconds above 0, such as 600.")
    return seconds
