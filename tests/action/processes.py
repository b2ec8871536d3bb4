"""Runs of the Action in processes that can really be killed, forked from a warm parent so that they are cheap."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Processes:
    def __init__(self, warm_up_environ):
        command = [sys.executable, "-m", "tests.action.processes"]
        environ = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        self._parent = subprocess.Popen(command, cwd=ROOT, env=environ, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._starting, self._pid = threading.Lock(), None
        assert self._ask(warm_up_environ) == 0

    def close(self):
        self._parent.communicate()

    def run(self, environ):
        """The exit status, or minus the signal that killed it. The log is `log` in the run's RUNNER_TEMP."""
        with self._starting:
            self._pid = self._ask(environ)
        return int(self._parent.stdout.readline())

    def kill(self, signal):
        """The parent reaps a run only when the next one starts, so the id cannot be another process's."""
        with self._starting:
            os.kill(self._pid, signal)

    def _ask(self, environ):
        self._parent.stdin.write(json.dumps(environ).encode() + b"\n")
        self._parent.stdin.flush()
        return int(self._parent.stdout.readline())


def _run(environ):
    from gate.action.main import run_action

    with Path(environ["RUNNER_TEMP"], "log").open("w") as log:
        sys.stdout = sys.stderr = log
        try:
            return run_action(environ, sleep=lambda _: None)
        finally:
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__


def _serve():
    print(_run(json.loads(input())), flush=True)
    pid = None
    for line in sys.stdin:
        if pid:
            os.waitpid(pid, 0)
        if (pid := os.fork()) == 0:
            try:
                os._exit(_run(json.loads(line)))
            finally:
                os._exit(99)
        print(pid, flush=True)
        ending = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        print(ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status, flush=True)


if __name__ == "__main__":
    _serve()
