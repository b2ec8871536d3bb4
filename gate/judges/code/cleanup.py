"""Cleaning up that happens even if this process is killed."""

import subprocess
import sys
from pathlib import Path
from typing import Literal


class Cleanup:
    """Ends a process and its descendants, or removes a folder: on `run`, or else when this process ends."""

    def __init__(self, kind: Literal["process", "folder"], target: object) -> None:
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("watchdog.py"), kind, str(target)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def run(self) -> None:
        if self._watchdog.returncode is None:
            self._watchdog.communicate(b".")
