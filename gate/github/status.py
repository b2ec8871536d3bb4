"""Commit statuses, within GitHub's limits."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile

from github.CommitStatus import CommitStatus

from gate.github.client import Client
from gate.text import shorten

_DESCRIPTION_CHARACTERS = 140


@dataclass(frozen=True)
class Status:
    """What one commit status says."""

    state: str
    description: str
    url: str


def set_status(client: Client, commit: str, context: str, status: Status) -> None:
    # GitHub refuses a description with a character of four bytes.
    text = "".join(
        character if character < "\ud800" or "\ue000" <= character <= "\uffff" else "?"
        for character in status.description
    )
    description = shorten(" ".join(text.split()), _DESCRIPTION_CHARACTERS)
    created = client.attempt(
        "set the commit status",
        "statuses: write",
        lambda: client.repo.get_commit(commit).create_status(status.state, status.url, description, context),
    )
    if created.creator:
        client.login = created.creator.login  # which saves asking for it


def own_statuses(
    client: Client,
    commit: str,
    is_wanted: Callable[[str], bool],
    since: datetime | None = None,
    most: int | None = None,
) -> list[tuple[str, Status]]:
    """What this token's owner has set on the commit, newest first, each with its context in lower case.

    `since` and `most` limit how far back the commit's statuses are read.
    """

    def read() -> list[CommitStatus]:
        newest = islice(client.repo.get_commit(commit).get_statuses(), most)
        return list(takewhile(lambda each: not since or each.created_at >= since, newest))

    every = client.attempt("read the commit status", "statuses: write", read)
    return [
        (status.context.lower(), Status(status.state, status.description or "", status.target_url or ""))
        for status in every
        if is_wanted(status.context.lower()) and status.creator and status.creator.login == client.login
    ]
