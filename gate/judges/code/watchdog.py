"""Cleans up after a judge, once standard input gives a byte or closes.

This script runs in a process of its own, because a Kappa Gate that was killed can clean up nothing.
`process ID` ends a worker and all that it started. `folder PATH` removes a temporary folder.
"""

import os
import sys


def _end(worker: str) -> None:
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", worker], capture_output=True, check=False)
    else:
        import signal

        os.killpg(int(worker), signal.SIGKILL)


if __name__ == "__main__":
    kind, target = sys.argv[1:]
    os.read(0, 1)
    if kind == "process":
        _end(target)
    else:
        import shutil

        shutil.rmtree(target, ignore_errors=True)
