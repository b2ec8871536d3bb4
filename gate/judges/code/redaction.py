"""Keeps secrets out of what a judge's code returns, raises and prints."""

import re
from collections.abc import Mapping

from gate.llm.settings import header_secrets, is_placeholder

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)S?(_|$)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# The code may load a key from a file, so that the environment does not have it.
_LOOKS_SECRET = re.compile(r"\b(?:sk-|hf_|gh[pousr]_|AIza)[\w-]{16,}|(?<=Bearer )[\w.~+/=-]{16,}")
_MASK = "[redacted]"


class Redactor:
    """Hides the values of the environment's secret variables."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        values = {value.strip() for name, value in environ.items() if _SECRET_NAME.search(name)}
        values |= {password for value in environ.values() for password in _URL_PASSWORD.findall(value)}
        for headers in (value for name, value in environ.items() if name.upper().endswith("_HEADERS")):
            values |= header_secrets(headers)
        self._secrets = sorted((value for value in values if not is_placeholder(value)), key=len, reverse=True)

    def result(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _MASK)
        return text

    def error(self, text: str) -> str:
        """Also hides what only looks like a key. A result keeps that, as it may be a quote from the case."""
        return _LOOKS_SECRET.sub(_MASK, self.result(text))
