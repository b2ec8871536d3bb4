"""Pull requests as they are now."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from github.PullRequest import PullRequest

from gate.github.client import Client

_TASK = ("read the pull request", "pull-requests: read")


@dataclass(frozen=True)
class Pull:
    """A pull request, with its head commit and its target branch."""

    number: int
    is_open: bool
    head: str
    target: str
    created: datetime


def read_pull(client: Client, number: int) -> Pull:
    return client.attempt(*_TASK, lambda: _as_pull(client.repo.get_pull(number)))


def open_pulls_at(client: Client, commit: str, *, source: str = "", target: str = "") -> list[Pull]:
    """The open pull requests whose head is `commit`. `source` is OWNER:BRANCH."""
    filters: dict[str, Any] = {name: value for name, value in (("head", source), ("base", target)) if value}
    pulls = client.attempt(*_TASK, lambda: list(map(_as_pull, client.repo.get_pulls(state="open", **filters))))
    return [pull for pull in pulls if pull.head == commit]


def _as_pull(pull: PullRequest) -> Pull:
    return Pull(pull.number, pull.state == "open", pull.head.sha, pull.base.ref, pull.created_at)
