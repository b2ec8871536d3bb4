"""The files of commits, read as data through the API."""

import base64
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import CommitTree, Entry
from gate.github.client import Client, GitHubError

_FOLDER_MODE = "040000"
_LARGEST_BLOB_BYTES = 100 * limits.MEGABYTE


@dataclass(frozen=True)
class _Listing:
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
        requester, url = self._client.api.requester, f"{self._client.repo.url}/git/{path}"
        return self._client.attempt(
            "read the repository's files", "contents: read", lambda: requester.requestJsonAndCheck("GET", url, query)[1]
        )


class GitHubTree(CommitTree):
    """The files of a commit on GitHub, with paths relative to its root. Nothing is fetched until it is needed."""

    def __init__(self, objects: Objects, commit: str) -> None:
        self._objects = objects
        self._commit = commit

    def entry(self, path: str) -> Entry | None:
        whole = self._objects.listing(self._commit, recursive=True)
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
        return list(self._paths_in(self._commit, ""))

    def _paths_in(self, sha: str, prefix: str) -> Iterator[str]:
        """A folder that is too large to be listed at once is listed by its subfolders."""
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
        """Folder by folder, for a repository too large to be listed at once."""
        entry: Entry | None = Entry(_FOLDER_MODE, self._commit, 0)
        for name in path.split("/"):
            if entry is None or entry.mode != _FOLDER_MODE:
                return None
            folder = self._objects.listing(entry.sha, recursive=False)
            entry = folder.entries.get(name)
            if entry is None and folder.truncated:
                raise GitHubError(f"{path}: a folder on this path holds more files than GitHub lists. Move the file.")
        return entry
