"""Pull requests as they are now, and the commits that a change is measured between."""

from dataclasses import dataclass
from typing import Any

from github.PullRequest import PullRequest

from gate.github.client import Client

_TASK = ("read the pull request", "pull-requests: read")


@dataclass(frozen=True)
class Pull:
    number: int
    is_open: bool
    head: str
    target: str


@dataclass(frozen=True)
class Ancestry:
    merge_base: str
    tip: str


def read_pull(client: Client, number: int) -> Pull:
    return client.attempt(*_TASK, lambda: _as_pull(client.repo.get_pull(number)))


def open_pulls_at(client: Client, commit: str, *, source: str = "", target: str = "") -> list[Pull]:
    """The open pull requests whose head is `commit`. `source` is OWNER:BRANCH."""
    filters: dict[str, Any] = {name: value for name, value in (("head", source), ("base", target)) if value}
    pulls = client.attempt(*_TASK, lambda: list(map(_as_pull, client.repo.get_pulls(state="open", **filters))))
    return [pull for pull in pulls if pull.head == commit]


def find_ancestry(client: Client, branch: str, commit: str) -> Ancestry:
    """An event's `base.sha` is neither the merge base nor the branch's tip, so GitHub is asked for both."""

    def compare() -> Ancestry:
        # The full ref, because a tag may carry the branch's name.
        comparison = client.repo.compare(f"refs/heads/{branch}", commit, comparison_commits_per_page=1)
        return Ancestry(comparison.merge_base_commit.sha, comparison.base_commit.sha)

    return client.attempt("find the merge base", "contents: read", compare)


def first_parent(client: Client, commit: str) -> str:
    return client.attempt("read the commit", "contents: read", lambda: client.repo.get_commit(commit).parents[0].sha)


def _as_pull(pull: PullRequest) -> Pull:
    return Pull(pull.number, pull.state == "open", pull.head.sha, pull.base.ref)
