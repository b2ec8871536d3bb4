"""One config's part in a status name that other configs may use too. The name shows the worst of their results.

Any config but the default one starts its descriptions with `[its path]`. Once a commit has statuses from two configs,
each also keeps its own result under `NAME/config/its path`, so a failure is replaced only by the config that set it.
"""

import hashlib
import re
from dataclasses import dataclass, replace
from urllib.parse import quote

from gate.config.project import DEFAULT_CONFIG
from gate.github.client import Client, GitHubError
from gate.github.status import Status, own_statuses, set_status

_BEST_FIRST = ("success", "pending", "error", "failure")
_LABELLED = re.compile(r"\[(\S+)\] (.*)")
_MOST_WRITES = 3


def short_name(name: str, most: int) -> str:
    """A name without spaces that leaves room in a description, and still differs from its neighbours."""
    text = quote(name)
    return text if len(text) <= most else f"{text[: most - 9]}~{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def config_label(path: str) -> str:
    """In lower case, because GitHub ignores the case of a status name."""
    return short_name(path, 40).lower()


@dataclass(frozen=True)
class SharedStatus:
    """The status named `context` on one commit, as the config with this `label` reads and writes it."""

    client: Client
    commit: str
    context: str
    label: str

    def histories(self) -> dict[str, list[Status]]:
        """Each config's own statuses, newest first, by its label."""
        return self._read()[1]

    def set(self, status: Status) -> None:
        try:
            is_shared = self._is_shared()
        except GitHubError:
            if status.state == "success":  # Only a success must wait until the other results are known.
                raise
            self._show(self.label, status)
            return
        if not is_shared:
            self._show(self.label, status)
            # GitHub has no conditional write, so another config may have written since the first look.
            if not self._is_shared():
                return
        set_status(self.client, self.commit, self._config_prefix + self.label, status)
        self._show_worst()

    def _is_shared(self) -> bool:
        return bool(self.histories().keys() - {self.label})

    def _show_worst(self) -> None:
        for writes in range(_MOST_WRITES):
            shown, histories = self._read()
            newest = {label: history[0] for label, history in histories.items()}
            worst = max(newest, key=lambda label: (_BEST_FIRST.index(newest[label].state), label == self.label))
            if writes and shown == newest[worst].state:
                return
            self._show(worst, newest[worst])

    def _show(self, label: str, status: Status) -> None:
        description = status.description if label == DEFAULT_CONFIG else f"[{label}] {status.description}"
        set_status(self.client, self.commit, self.context, replace(status, description=description))

    def _read(self) -> tuple[str | None, dict[str, list[Status]]]:
        """The state that the shared name shows, and the histories."""
        shared, prefix = self.context.lower(), self._config_prefix.lower()
        statuses = own_statuses(self.client, self.commit, lambda name: name == shared or name.startswith(prefix))
        shown, keeps_its_own = None, set()
        histories: dict[str, list[Status]] = {}
        for name, status in reversed(statuses):
            if name == shared:
                shown, match = status.state, _LABELLED.fullmatch(status.description)
                label, description = match.groups() if match else (DEFAULT_CONFIG, status.description)
                if label not in keeps_its_own:  # Otherwise this is only a copy.
                    histories.setdefault(label, []).insert(0, replace(status, description=description))
            else:
                keeps_its_own.add(label := name.removeprefix(prefix))
                histories.setdefault(label, []).insert(0, status)
        return shown, histories

    @property
    def _config_prefix(self) -> str:
        return f"{self.context}/config/"
