"""Commit statuses, within GitHub's limits."""

from dataclasses import dataclass

from gate.github.client import Client
from gate.text import shorten

_DESCRIPTION_CHARACTERS = 140


@dataclass(frozen=True)
class Status:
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
    client.attempt(
        "set the commit status",
        "statuses: write",
        lambda: client.repo.get_commit(commit).create_status(status.state, status.url, description, context),
    )


def own_statuses(client: Client, commit: str, context: str) -> list[Status]:
    """What this token's owner has set on the commit under `context`, newest first."""
    every = client.attempt(
        "read the commit status", "statuses: write", lambda: list(client.repo.get_commit(commit).get_statuses())
    )
    return [
        Status(status.state, status.description or "", status.target_url or "")
        for status in every
        if status.context.lower() == context.lower() and status.creator and status.creator.login == client.login
    ]
