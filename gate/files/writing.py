"""Writes a file in one step, so that a failure leaves the old one whole, and no part of the new one."""

import errno
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, content: bytes, *, overwrite: bool = True) -> None:
    """Writes a file and any missing folders, or raises OSError. A symlink is followed.

    A pipe, a device or this process's own output cannot be replaced, and is appended to.
    """
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
    if _is_stream(path):
        with path.open("ab") as output:
            output.write(content)
        return
    file = Path(os.path.realpath(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".kappa-gate-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                _copy_permissions(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    try:
        target = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    for descriptor in (1, 2):
        with suppress(OSError):  # It may be closed.
            if os.path.samestat(target, os.fstat(descriptor)):
                return True
    return not stat.S_ISREG(target.st_mode) or target.st_nlink == 0


def _copy_permissions(file: Path, draft: Path) -> None:
    if not os.access(file, os.W_OK):  # A rename would ignore that.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(file))
    old, new = file.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        # Only root may give a file away. Others keep the group, which is what shares it, if they are in it.
        with suppress(PermissionError):
            os.chown(draft, old.st_uid if new.st_uid == 0 else -1, old.st_gid)
    shutil.copystat(file, draft)
