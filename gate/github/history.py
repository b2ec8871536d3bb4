"""Commits and their ancestors, from GitHub's commit listing. `compare` builds a diff, and fails on a large one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gate.github.client import Client, GitHubError

_PAGE_SIZE = 100
_MOST_PAGES = 100
_LAST_PAGE = re.compile(r'[?&]page=(\d+)[^>]*>; rel="last"')


@dataclass(frozen=True)
class Ancestry:
    """Where a commit left a branch, and where that branch is now."""

    merge_base: str
    tip: str


class _History:
    """A commit and its ancestors, newest first, as far as they have been read."""

    def __init__(self, client: Client, ref: str) -> None:
        self.parents: dict[str, list[str]] = {}
        self.oldest_date = ""
        self.pages = 0
        self._client, self._ref = client, ref
        self.read_page()

    def read_page(self) -> None:
        self.pages += 1
        links, commits = _list_commits(self._client, self._ref, self.pages, _PAGE_SIZE)
        for commit in commits:
            self.parents[commit["sha"]] = [parent["sha"] for parent in commit["parents"]]
            self.oldest_date = commit["commit"]["committer"]["date"]
        self.has_more = 'rel="next"' in links
        # Later pages must not shift when the branch moves.
        self._ref = next(iter(self.parents))


def find_ancestry(client: Client, branch: str, commit: str) -> Ancestry:
    """An event's `base.sha` is neither the merge base nor the branch's tip, so both histories are read."""
    # The full ref, because a tag may carry the branch's name.
    target, own = _History(client, f"refs/heads/{branch}"), _History(client, commit)
    while True:
        reached = _walk([commit], own.parents, stop_at=target.parents)
        unfinished = [history for history in (target, own) if history.has_more]
        # Settled once every line of the commit's history has met the target's.
        if not unfinished or all(sha in target.parents or own.parents.get(sha) for sha in reached):
            break
        if target.pages + own.pages >= _MOST_PAGES:
            raise GitHubError(
                f"The merge base with {branch} is not among the last {_MOST_PAGES * _PAGE_SIZE:,} commits. "
                "Rebase the branch."
            )
        max(unfinished, key=lambda history: history.oldest_date).read_page()
    shared = [sha for sha in target.parents if sha in reached]
    if not shared:
        raise GitHubError(f"This commit shares no history with {branch}. Rebase the branch.")
    older = _walk((parent for sha in shared for parent in target.parents[sha]), target.parents, stop_at={})
    return Ancestry(next(sha for sha in shared if sha not in older), tip=next(iter(target.parents)))


def first_parent(client: Client, commit: str) -> str:
    return str(_list_commits(client, commit, 1, 1)[1][0]["parents"][0]["sha"])


def first_commit(client: Client, branch: str) -> str:
    """The oldest commit of the branch."""
    links, commits = _list_commits(client, f"refs/heads/{branch}", 1, 1)
    if last := _LAST_PAGE.search(links):
        # Pages are counted from the commit just seen, because the branch may move.
        commits = _list_commits(client, commits[0]["sha"], int(last[1]), 1)[1]
    return str(commits[0]["sha"])


def _walk(starts: Iterable[str], parents: Mapping[str, list[str]], stop_at: Mapping[str, object]) -> set[str]:
    """These commits and their known ancestors, up to and including any in `stop_at`."""
    reached, waiting = set(), list(starts)
    while waiting:
        if (sha := waiting.pop()) not in reached:
            reached.add(sha)
            waiting += [] if sha in stop_at else parents.get(sha, [])
    return reached


def _list_commits(client: Client, ref: str, page: int, size: int) -> tuple[str, Any]:
    """One page: its `Link` header and its commits."""
    requester, query = client.api.requester, {"sha": ref, "per_page": size, "page": page}
    headers, commits = client.attempt(
        "list the repository's commits",
        "contents: read",
        lambda: requester.requestJsonAndCheck("GET", f"{client.repo.url}/commits", query),
    )
    return headers.get("link", ""), commits
