"""The files and the ancestors of commits, read as data through the API."""

import base64
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import CommitTree, Entry
from gate.github.client import Client, GitHubError

_FOLDER_MODE = "040000"
_LARGEST_BLOB_BYTES = 100 * limits.MEGABYTE

_PAGE_SIZE = 100
_MOST_PAGES = 100
_LAST_PAGE = re.compile(r'[?&]page=(\d+)[^>]*>; rel="last"')


@dataclass(frozen=True)
class _Listing:
    """A folder's entries by their path, and whether GitHub cut the list short."""

    entries: dict[str, Entry]
    truncated: bool


class Objects:
    """Git objects by their id. Commits share most of them, and each is fetched once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._listings: dict[tuple[str, bool], _Listing] = {}
        self._blobs: dict[str, bytes] = {}

    def listing(self, sha: str, *, recursive: bool) -> _Listing:
        if (sha, recursive) not in self._listings:
            reply = self._get(f"trees/{sha}", {"recursive": 1} if recursive else {})
            entries = {item["path"]: Entry(item["mode"], item["sha"], item.get("size", 0)) for item in reply["tree"]}
            self._listings[sha, recursive] = _Listing(entries, reply["truncated"])
        return self._listings[sha, recursive]

    def blob(self, sha: str) -> bytes:
        if sha not in self._blobs:
            self._blobs[sha] = base64.b64decode(self._get(f"blobs/{sha}", {})["content"])
        return self._blobs[sha]

    def _get(self, path: str, query: dict[str, int]) -> Any:
        # Plain JSON: PyGithub's classes would build an object for each of up to 100,000 entries.
        requester = self._client.api.requester
        url = f"{self._client.repo.url}/git/{path}"
        return self._client.attempt(
            "read the repository's files", "contents: read", lambda: requester.requestJsonAndCheck("GET", url, query)[1]
        )


class GitHubTree(CommitTree):
    """The files of a commit on GitHub, with paths relative to its root. Nothing is fetched until it is needed."""

    def __init__(self, objects: Objects, commit: str) -> None:
        self._objects = objects
        self.commit = commit

    def entry(self, path: str) -> Entry | None:
        whole = self._objects.listing(self.commit, recursive=True)
        entry = whole.entries.get(path)
        if entry is None and whole.truncated:
            entry = self._walk_to(path)
        return entry if entry and entry.mode != _FOLDER_MODE else None

    def blob(self, sha: str) -> bytes:
        return self._objects.blob(sha)

    def read(self, path: str, most_bytes: int) -> bytes | None:
        entry = self._follow(path)
        if entry and _LARGEST_BLOB_BYTES < entry.size <= most_bytes:
            raise InputError(
                f"{path}: GitHub's API serves no file over 100 MB. Check it out and set `source: workspace`."
            )
        return super().read(path, most_bytes)

    def paths(self) -> Collection[str]:
        return list(self._paths_in(self.commit, ""))

    def _paths_under(self, start: str) -> Iterable[str]:
        if not self._objects.listing(self.commit, recursive=True).truncated:
            return super()._paths_under(start)
        folder = self._walk_to(start.rstrip("/")) if start else Entry(_FOLDER_MODE, self.commit, 0)
        return self._paths_in(folder.sha, start) if folder and folder.mode == _FOLDER_MODE else ()

    def _paths_in(self, sha: str, prefix: str) -> Iterator[str]:
        """Lists the files under a folder, by its subfolders where it is too large to be listed at once."""
        whole = self._objects.listing(sha, recursive=True)
        listing = self._objects.listing(sha, recursive=False) if whole.truncated else whole
        if listing.truncated:
            raise GitHubError(f"The folder {prefix or '/'} holds more files than GitHub lists. Split it.")
        for name, entry in listing.entries.items():
            if entry.mode != _FOLDER_MODE:
                yield prefix + name
            elif whole.truncated:
                yield from self._paths_in(entry.sha, f"{prefix}{name}/")

    def _walk_to(self, path: str) -> Entry | None:
        """Finds the entry folder by folder, for a repository too large to be listed at once."""
        entry: Entry | None = Entry(_FOLDER_MODE, self.commit, 0)
        for name in path.split("/"):
            if entry is None or entry.mode != _FOLDER_MODE:
                return None
            folder = self._objects.listing(entry.sha, recursive=False)
            entry = folder.entries.get(name)
            if entry is None and folder.truncated:
                raise GitHubError(f"{path}: a folder on this path holds more files than GitHub lists. Move the file.")
        return entry


def find_ancestry(client: Client, branch: str, commit: str) -> tuple[str, str]:
    """Returns the commit's merge base with the branch, and the branch's tip, by reading both histories.

    An event's `base.sha` is neither of the two.
    """
    # The full ref, because a tag may carry the branch's name.
    target = _History(client, f"refs/heads/{branch}")
    own = _History(client, commit)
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
    return next(sha for sha in shared if sha not in older), next(iter(target.parents))


def first_parent(client: Client, commit: str) -> str:
    _, commits = _list_commits(client, commit, page=1, size=1)
    return str(commits[0]["parents"][0]["sha"])


def first_commit(client: Client, branch: str) -> str:
    """Returns the oldest commit of the branch."""
    links, commits = _list_commits(client, f"refs/heads/{branch}", page=1, size=1)
    if last := _LAST_PAGE.search(links):
        # Pages are counted from the commit just seen, because the branch may move.
        _, commits = _list_commits(client, commits[0]["sha"], page=int(last[1]), size=1)
    return str(commits[0]["sha"])


class _History:
    """A commit and its ancestors, newest first, as far as they have been read."""

    def __init__(self, client: Client, ref: str) -> None:
        self.parents: dict[str, list[str]] = {}
        self.oldest_date = ""
        self.pages = 0
        self._client = client
        self._ref = ref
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


def _walk(starts: Iterable[str], parents: Mapping[str, list[str]], stop_at: Mapping[str, object]) -> set[str]:
    """Returns these commits and their known ancestors, up to and including any in `stop_at`."""
    reached = set()
    waiting = list(starts)
    while waiting:
        sha = waiting.pop()
        if sha in reached:
            continue
        reached.add(sha)
        if sha not in stop_at:
            waiting += parents.get(sha, [])
    return reached


def _list_commits(client: Client, ref: str, page: int, size: int) -> tuple[str, Any]:
    """Returns one page's `Link` header and its commits."""
    query = {"sha": ref, "per_page": size, "page": page}
    headers, commits = client.attempt(
        "list the repository's commits",
        "contents: read",
        lambda: client.api.requester.requestJsonAndCheck("GET", f"{client.repo.url}/commits", query),
    )
    return headers.get("link", ""), commits
