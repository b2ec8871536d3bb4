"""The container writes as root, but later steps and a self-hosted runner's clean-up do not run as root."""

import os
from contextlib import suppress
from pathlib import Path


def hand_over(folder: Path, like: Path) -> None:
    """Give `folder` and all in it to the owner of `like`."""
    owner = like.stat()
    if owner.st_uid == os.geteuid():
        return
    for parent, folders, files in os.walk(folder):
        for name in (".", *folders, *files):
            with suppress(OSError):  # a read-only cache stays as it is
                os.lchown(Path(parent, name), owner.st_uid, owner.st_gid)
