"""A temporary folder in which the code of a commit that is not checked out can run."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gate.config.code_files import Code
from gate.config.code_judge import CodeMethod
from gate.errors import MeasureError
from gate.files import limits
from gate.files.checkout import ignored_in
from gate.judges.code.cleanup import Cleanup
from gate.text import quoted


@contextmanager
def temporary_copy(judge: str, method: CodeMethod, checkout: Path) -> Iterator[Path]:
    root = Path(tempfile.mkdtemp(prefix="kappa-gate-base-")).resolve()
    cleanup = Cleanup("folder", root)
    try:
        _write_covered(method.code, root)
        _link_ignored(method.code, root, checkout)
        for word in method.command:
            if _is_built(Path(os.path.normpath(root / method.code.folder / word)), root):
                raise MeasureError(
                    f"The judge {quoted(judge)} runs {quoted(word)}, which git ignores, so only the checkout's build "
                    "of it exists. Have `command` run the sources or build them, as `tsx` and `go run` do.",
                    code="uncovered_file",
                )
        yield root
    finally:
        cleanup.run()


def _write_covered(code: Code, root: Path) -> None:
    """The other folders are made too, empty, since the code may write a log into one."""
    try:
        for folder in (code.folder, *code.folders):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for path in code.covered:
            (root / path).write_bytes(code.repository.read(path, limits.DATA_FILE_BYTES) or b"")
            (root / path).chmod(0o755)
    except OSError as error:
        raise MeasureError(f"The judge's code could not be copied to a temporary folder: {error.strerror}.") from None


def _link_ignored(code: Code, root: Path, checkout: Path) -> None:
    """What git ignores, such as `node_modules` or `.env`, is in no commit, so the copy links to the checkout's."""
    for path in ignored_in(checkout):
        if "__pycache__" not in path and path not in code.paths:
            with suppress(OSError):  # Windows lets few users make links. Code that needs the file then says so.
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).symlink_to(checkout / path)


def _is_built(file: Path, root: Path) -> bool:
    """Whether the copy only links to this file. Installed programs and hidden files, such as `.env`, do not count."""
    with suppress(OSError, ValueError):  # Most words of a command are no path.
        names = file.relative_to(root).parts
        is_in_venv = any((folder / "pyvenv.cfg").exists() for folder in file.parents)
        is_exempt = is_in_venv or "node_modules" in names or file.name.startswith(".")
        return file.is_file() and not file.resolve().is_relative_to(root) and not is_exempt
    return False
