"""The gate's status on one commit, and the rule that a run without a key never undoes a measurement.

Any config but the default one starts its descriptions with `[its path]`. Once a commit has statuses from two configs,
each also keeps its own result under `NAME/config/its path`, so a failure is replaced only by the config that set it.

Descriptions are parsed as state: they are all that one run knows of another. Rewording the first three constants
makes a run misread the statuses that open pull requests already have.
"""

import hashlib
import re
from dataclasses import dataclass, replace
from urllib.parse import quote

from gate.config.project import DEFAULT_CONFIG
from gate.github.client import Client, GitHubError
from gate.github.publish import Status, own_statuses, set_status

NO_JUDGE_CHANGED = "No judge changed."
_MEASURING = "Measuring against the human labels."
_OTHER_TARGET = "Into "

_BEST_FIRST = ("success", "pending", "error", "failure")
_LABELLED = re.compile(r"\[(\S+)\] (.*)")
_MOST_WRITES = 3


@dataclass(frozen=True)
class SharedStatus:
    """The status named `context` on one commit, as the config with this `label` reads and writes it.

    Other configs may use that name too. It shows the worst of their results.
    """

    client: Client
    commit: str
    context: str
    label: str

    def histories(self) -> dict[str, list[Status]]:
        """Returns each config's own statuses, newest first, by its label."""
        return self._read()[1]

    def set(self, status: Status) -> None:
        """Records this config's result, and shows the worst of all configs' under the shared name."""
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
        """Returns the state that the shared name shows, and the histories."""
        shared = self.context.lower()
        prefix = self._config_prefix.lower()
        statuses = own_statuses(self.client, self.commit, lambda name: name == shared or name.startswith(prefix))
        shown = None
        keeps_its_own = set()
        histories: dict[str, list[Status]] = {}
        for name, status in reversed(statuses):
            if name == shared:
                shown = status.state
                match = _LABELLED.fullmatch(status.description)
                label, description = match.groups() if match else (DEFAULT_CONFIG, status.description)
                if label not in keeps_its_own:  # Otherwise this is only a copy.
                    histories.setdefault(label, []).insert(0, replace(status, description=description))
            else:
                label = name.removeprefix(prefix)
                keeps_its_own.add(label)
                histories.setdefault(label, []).insert(0, status)
        return shown, histories

    @property
    def _config_prefix(self) -> str:
        return f"{self.context}/config/"


@dataclass(frozen=True)
class GateStatus:
    """One config's status. `other_target` is the pull request's target, unless that is the default branch.

    It is written into the description, because a verdict holds only for the branch that it was measured against.
    """

    shared: SharedStatus
    other_target: str | None = None

    def set(self, state: str, description: str, url: str) -> None:
        self.shared.set(Status(state, self._prefix + description, url))

    def begin(self, run_url: str) -> None:
        self.set("pending", _MEASURING, run_url)

    def withdraw_stale_pass(self, run_url: str) -> None:
        """Turns a pass that was measured against another target branch into `pending`."""
        if self._is_stale_pass(self._history()):
            self.begin(run_url)

    def abandon(self, run_url: str, reason: str) -> bool:
        """Turns that run's `pending` into `error`, for any config, unless another run has set a status since."""
        is_left = False
        for label, history in self.shared.histories().items():
            newest = history[0]
            if newest.state == "pending" and newest.url == run_url and newest.description.endswith(_MEASURING):
                replace(self, shared=replace(self.shared, label=label))._set_error(history, reason, run_url)
                is_left = True
        return is_left

    def answer_for_silent_run(self, run_url: str, reason: str, *, was_cancelled: bool) -> bool:
        """Sets `error` where a run that died left the pass for an earlier target, or no status at all.

        A cancelled run has most often made way for a newer one, so only a stale pass cannot wait for that.
        """
        histories = self.shared.histories()
        history = histories.get(self.shared.label, [])
        is_needed = self._is_stale_pass(history) if histories else not was_cancelled
        if is_needed:
            self._set_error(history, reason, run_url)
        return is_needed

    def is_set(self) -> bool:
        return bool(self._history())

    def is_taken(self) -> bool:
        """Whether the commit has a measured verdict, or is getting one."""
        return self._measurement(self._history()) is not None

    def restore_verdict(self) -> None:
        """Puts back a measured verdict that a later status has covered."""
        history = self._history()
        measurement = self._measurement(history)
        if measurement and measurement is not history[0]:
            self.shared.set(measurement)

    def _set_error(self, seen: list[Status], reason: str, run_url: str) -> None:
        """Sets `error`. GitHub has no conditional write, so what a live run has said since `seen` goes back on top."""
        self.set("error", reason, run_url)
        history = self._history()
        if len(history) > len(seen) + 1 and history[0].url == run_url:
            self.shared.set(history[1])

    def _is_stale_pass(self, history: list[Status]) -> bool:
        return bool(history) and history[0].state == "success" and not self._is_for_this_target(history[0])

    def _measurement(self, history: list[Status]) -> Status | None:
        """Returns the status of a run that is measuring, or else the newest verdict since the last error."""
        if history and history[0].description == self._prefix + _MEASURING:
            return history[0]
        for status in filter(self._is_for_this_target, history):
            if status.state == "error":
                break
            if status.state != "pending" and not status.description.startswith(self._prefix + NO_JUDGE_CHANGED):
                return status
        return None

    @property
    def _prefix(self) -> str:
        return f"{_OTHER_TARGET}{_short_name(self.other_target, 24)}: " if self.other_target else ""

    def _is_for_this_target(self, status: Status) -> bool:
        if self.other_target:
            return status.description.startswith(self._prefix)
        return not status.description.startswith(_OTHER_TARGET)

    def _history(self) -> list[Status]:
        return self.shared.histories().get(self.shared.label, [])


def config_label(path: str) -> str:
    """Returns the config's name in statuses. It is in lower case, because GitHub ignores the case of a status name."""
    return _short_name(path, 40).lower()


def _short_name(name: str, most: int) -> str:
    """Shortens a name to `most` characters without spaces, such that it still differs from its neighbours."""
    text = quote(name)
    if len(text) <= most:
        return text
    return f"{text[: most - 9]}~{hashlib.sha256(text.encode()).hexdigest()[:8]}"
