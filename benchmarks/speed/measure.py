"""Runs a tool as a whole process against a loopback endpoint, and measures it."""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import workload
from tests.support.judge_server import JudgeServer

OURS = "Kappa Gate"
RIVAL = "judgegate 0.1.0"
BARE = {"bare `AsyncOpenAI` loop": "httpx", "bare loop with aiohttp": "aiohttp"}


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu: float
    megabytes: float
    requests: int


class Bench:
    """Holds a scratch folder, with judgegate in a virtual environment of its own."""

    def __init__(self, scratch: Path, repeats: int) -> None:
        self.scratch, self.repeats = scratch, repeats
        # Each tool runs from compiled bytecode, as it does once installed.
        self._environ = {"PATH": os.environ["PATH"], "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
        self._rival = scratch / "judgegate"
        self._warmed: set[str] = set()

    def folder(self, cases: int = 0) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        workload.write_cases(folder, cases)
        return folder

    def cold_and_warm(self, tool: str, cases: int, concurrency: int | None, latency: float) -> list[Measured]:
        """The quickest of several first runs, and of their re-runs. A bare loop has no re-run."""
        self.warm_up(tool)
        rounds = []
        for _ in range(self.repeats):
            folder = self.folder(cases)
            with JudgeServer(workload.answer, latency=latency) as server:
                rounds.append([self.run(tool, folder, server, concurrency) for _ in range(1 if tool in BARE else 2)])
            if [run.requests for run in rounds[-1]] not in ([cases], [cases, 0]):
                raise SystemExit(f"{tool} made the wrong number of calls for {cases} cases: {rounds[-1]}")
        return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]

    def warm_up(self, tool: str) -> None:
        if tool in self._warmed:
            return
        self._warmed.add(tool)
        if tool == RIVAL:
            uv = [sys.executable, "-m", "uv", "--quiet"]
            subprocess.run([*uv, "venv", "--python", sys.executable, self._rival], check=True)
            subprocess.run([*uv, "pip", "install", "--python", self._rival, "judgegate==0.1.0"], check=True)
        with JudgeServer(workload.answer) as server:
            self.run(tool, self.folder(200), server, 4)

    def run(self, tool: str, folder: Path, server: JudgeServer, concurrency: int | None = None) -> Measured:
        workload.write_configs(folder, server.url, concurrency)
        if tool == RIVAL:
            command = [self._rival / "bin/judgegate", "verify", "cases.jsonl", "--config", "judgegate.yml"]
            return self.measure([*command, "--no-probes"], folder, server)
        if tool in BARE:
            script = Path(__file__).with_name("bare_loop.py").resolve()
            return self.measure([sys.executable, script, str(concurrency), BARE[tool]], folder, server)
        return self.measure(check(*(["--concurrency", str(concurrency)] if concurrency else [])), folder, server)

    def measure(self, command: list, folder: Path, server: JudgeServer, status: int = 0) -> Measured:
        # A child's peak memory starts at its parent's, so the server must not keep what it is sent.
        server.requests = server.headers = deque(maxlen=0)
        server.paths.clear()
        log = folder / "log"
        with log.open("w") as output:
            started = time.perf_counter()
            environ = self._environ | server.environ
            process = subprocess.Popen(command, cwd=folder, env=environ, stdout=output, stderr=output)
            _, ending, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(ending)
        if process.returncode != status:
            raise SystemExit(f"{command} exited with {process.returncode}:\n{log.read_text()}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, megabytes, len(server.paths))


def check(*options: str) -> list[str]:
    return [sys.executable, "-m", "gate", "check", *options]
