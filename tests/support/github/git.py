"""Git's object store in memory. Blobs and trees get the SHAs that git gives them."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

REGULAR, SYMLINK, SUBMODULE, FOLDER = "100644", "120000", "160000", "040000"


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Submodule:
    sha: str = "5" * 40


class Entry(NamedTuple):
    mode: str
    sha: str


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    message: str
    files: dict[str, Entry]
    date: str


def object_sha(kind, content):
    return hashlib.sha1(f"{kind} {len(content)}\0".encode() + content).hexdigest()


class Git:
    def __init__(self):
        self.blobs = {}
        self.trees = {}
        self.commits = {}  # in order of creation, so a parent comes before its children

    def commit(self, changes, parent):
        """Apply `changes` (path to str, bytes, Symlink, Submodule, or None to delete) to `parent`."""
        files = dict(self.commits[parent].files) if parent else {}
        for path, content in changes.items():
            if content is None:
                del files[path]
            else:
                files[path] = self._store_file(content)
        # The number keeps equal changes from sharing a SHA, and with it their statuses.
        return self._store_commit(files, (parent,) if parent else (), f"Change {len(self.commits)}")

    def merge(self, base, head):
        """Merge whole files. There are no conflicts: where both sides changed a file, `head` wins."""
        before, after = self.commits[self.merge_base(base, head)].files, self.commits[head].files
        changed = {path: entry for path, entry in after.items() if before.get(path) != entry}
        deleted = before.keys() - after.keys()
        kept = {path: entry for path, entry in self.commits[base].files.items() if path not in deleted}
        return self._store_commit(kept | changed, (base, head), f"Merge {head} into {base}")

    def history(self, sha):
        """The commit and its ancestors, oldest first."""
        reached = {sha}
        for commit in reversed(list(self.commits.values())):
            if commit.sha in reached:
                reached.update(commit.parents)
        return [known for known in list(self.commits) if known in reached]

    def commits_since(self, base, head):
        shared = set(self.history(base))
        return [sha for sha in self.history(head) if sha not in shared]

    def merge_base(self, base, head):
        shared = set(self.history(base))
        return next(sha for sha in reversed(self.history(head)) if sha in shared)

    def walk(self, tree, recursive, prefix=""):
        for name, entry in self.trees[tree].items():
            yield prefix + name, entry
            if recursive and entry.mode == FOLDER:
                yield from self.walk(entry.sha, recursive, f"{prefix}{name}/")

    def _store_file(self, content):
        if isinstance(content, Submodule):
            return Entry(SUBMODULE, content.sha)
        if isinstance(content, Symlink):
            return Entry(SYMLINK, self._store_file(content.target).sha)
        data = content.encode() if isinstance(content, str) else content
        sha = object_sha("blob", data)
        self.blobs[sha] = data
        return Entry(REGULAR, sha)

    def _store_tree(self, files):
        entries, folders = {}, defaultdict(dict)
        for path, entry in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders[name][rest] = entry
            else:
                entries[name] = entry
        entries |= {name: Entry(FOLDER, self._store_tree(inside)) for name, inside in folders.items()}
        # Git sorts a folder as if its name ended in a slash.
        names = sorted(entries, key=lambda name: f"{name}/" if name in folders else name)
        tree = {name: entries[name] for name in names}
        content = b"".join(
            f"{entry.mode.lstrip('0')} {name}\0".encode() + bytes.fromhex(entry.sha) for name, entry in tree.items()
        )
        sha = object_sha("tree", content)
        self.trees[sha] = tree
        return sha

    def _store_commit(self, files, parents, message):
        tree = self._store_tree(files)
        sha = object_sha("commit", repr((tree, parents, message)).encode())
        date = datetime(2025, 1, 1) + timedelta(minutes=len(self.commits))
        self.commits.setdefault(sha, Commit(sha, tree, parents, message, files, f"{date.isoformat()}Z"))
        return sha
