"""Text on its way out: no secret in any of it, and no workflow command in the log."""

import re
from collections.abc import Mapping

from gate.llm.settings import is_placeholder
from gate.render.escape import for_terminal

_SECRET_NAME = re.compile(r"(API[-_]KEY|[-_]TOKEN)$", re.IGNORECASE)


class Log:
    def __init__(self, environ: Mapping[str, str]) -> None:
        secrets = {value.strip() for name, value in environ.items() if _SECRET_NAME.search(name)}
        self._secrets = sorted((value for value in secrets if not is_placeholder(value)), key=len, reverse=True)

    def redact(self, text: str) -> str:
        """The runner masks secrets in the log, but not in comments, statuses or files."""
        for secret in self._secrets:
            text = text.replace(secret, "REDACTED")
        return text

    def say(self, text: str) -> None:
        print(for_terminal(self.redact(text)).rstrip("\n"), flush=True)
