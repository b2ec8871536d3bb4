"""The files at a ref of the local git repository."""

import subprocess
from collections.abc import Collection
from pathlib import Path

from gate.errors import InputError
from gate.files.tree import CommitTree, Entry
from gate.text import quoted


class GitTree(CommitTree):
    """The files at a ref, with paths relative to the repository's root."""

    def __init__(self, root: Path, ref: str) -> None:
        self.checkout = root
        self._ref = ref
        self._entries = {}
        for line in self._git("ls-tree", "-r", "-l", "-z", "--end-of-options", ref).split(b"\0")[:-1]:
            facts, path = line.decode(errors="surrogateescape").split("\t", 1)
            mode, _, sha, size = facts.split()
            self._entries[path] = Entry(mode, sha, int(size) if size.isdigit() else 0)

    def entry(self, path: str) -> Entry | None:
        return self._entries.get(path)

    def paths(self) -> Collection[str]:
        return self._entries.keys()

    def blob(self, sha: str) -> bytes:
        return self._git("cat-file", "blob", sha)

    def _git(self, *arguments: str) -> bytes:
        try:
            return subprocess.run(["git", *arguments], cwd=self.checkout, capture_output=True, check=True).stdout
        except OSError:
            raise InputError("--base needs git, which could not be started. Install it.") from None
        except subprocess.CalledProcessError as error:
            reason = error.stderr.decode(errors="replace").strip()
            raise InputError(
                f"--base: git cannot read {quoted(self._ref)} ({reason}). Name a branch, tag or commit "
                "that has been fetched.",
                code="bad_ref",
            ) from None
