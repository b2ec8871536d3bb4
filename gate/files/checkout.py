"""Lists the files of a folder on disk, as git sees them."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from gate.errors import InputError

_INSTALLED = {"node_modules", "__pycache__", ".kappa-gate"}


def files_in(root: Path) -> list[str]:
    """The files that are committed or could be. Outside git, all but installed packages and caches."""
    if not (root / ".git").exists():
        return list(_walk(root))
    return _list_files(root, "--cached", "--others")


def ignored_in(root: Path) -> list[str]:
    """What git ignores, or outside git, installed packages and caches. A folder is named without its files."""
    if not (root / ".git").exists():
        return [name for name in sorted(_INSTALLED) if (root / name).exists()]
    return _list_files(root, "--others", "--ignored", "--directory")


def _list_files(root: Path, *which: str) -> list[str]:
    command = ["git", "ls-files", "-z", "--exclude-standard", *which]
    try:
        output = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
    except OSError:
        raise InputError("A code judge needs git to list its files, and git did not start. Install it.") from None
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip()
        raise InputError(f"git cannot list the files of {root}, which a code judge needs: {reason}") from None
    return [name.decode(errors="surrogateescape").rstrip("/") for name in output.split(b"\0")[:-1]]


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [
            name for name in subfolders if name not in _INSTALLED and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in files)
