"""The one comment that a gate keeps on a pull request."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass

from github import UnknownObjectException
from github.IssueComment import IssueComment

from gate.github.client import Client
from gate.github.pulls import read_pull


def marker(context: str, config: str) -> str:
    """Two gates on one pull request each keep a comment of their own."""
    digest = hashlib.sha256(json.dumps([context.lower(), config]).encode()).hexdigest()
    return f"<!-- kappa-gate {digest[:16]} -->"


@dataclass(frozen=True)
class GateComment:
    client: Client
    number: int
    marker: str

    def write(self, text: str, *, commit: str, create: bool) -> str | None:
        """Edit the comment, or add it if `create`. Gives its address, or None where nothing was written.

        Nothing is written once the pull request has moved on from `commit`.
        """
        body = f"{self.marker}\n{text}"

        # Each try starts with the listing, because a POST that seemed to fail may have worked.
        def write_once() -> str | None:
            own = self._own()
            if not (own or create) or read_pull(self.client, self.number).head != commit:
                return None
            if not own:
                created = self.client.repo.get_issue(self.number).create_comment(body)
                own = self._own() or [created]
            return _keep_oldest(own, body)

        return self.client.attempt("comment on the pull request", "pull-requests: write", write_once)

    def _own(self) -> list[IssueComment]:
        # Anyone can paste the marker, and a quoted reply holds it further down.
        return [
            comment
            for comment in self.client.repo.get_issue(self.number).get_comments()
            if comment.body.startswith(self.marker) and comment.user and comment.user.login == self.client.login
        ]


def _keep_oldest(comments: list[IssueComment], body: str) -> str:
    """Two runs at once may each have added a comment."""
    oldest, *extras = comments
    if oldest.body != body:
        oldest.edit(body)
    for extra in extras:
        with suppress(UnknownObjectException):
            extra.delete()
    return oldest.html_url
