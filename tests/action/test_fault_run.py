"""Endpoint faults, GitHub faults and real kills, drawn from a seed. FAULT_RUNS=1000 runs more seeds."""

import os
import random
import signal
from pathlib import Path

import pytest

from tests.action.shop import HASTY, SLOPPY, THOROUGH, Run, config, judge, judge_answer
from tests.support.github import DropConnection, RateLimit, ServerError, events
from tests.support.judge_server import HTML_PAGE, RESET, TORN, Response, error

RUNS = int(os.environ.get("FAULT_RUNS", "10"))
BATCH = 10
DROP = {"max_kappa_drop": 0.1}
# All but the first would pass if a fault made the gate lose sight of the base's policy, or of the base's judge.
CHANGES = [
    THOROUGH,
    SLOPPY | config(policy={"min_kappa": 0.1}),
    HASTY | config(policy=DROP),
    HASTY | config({"facts": judge(model="judge-2")}, DROP),
]
BRIEF_ENDPOINT_FAULTS = [error(status, retry_after=0) for status in (429, 500, 503)]
RARE_ENDPOINT_FAULTS = [
    RESET,
    TORN,
    HTML_PAGE,
    Response(200, {"choices": []}),
    error(401, code="invalid_api_key"),
    error(429, code="insufficient_quota"),
]
GITHUB_FAULTS = [
    ServerError(500),
    ServerError(502, after_effect=True),
    DropConnection(),
    DropConnection(after_effect=True),
    RateLimit(),
    RateLimit(secondary=True, status=429),
    RateLimit(wait=3000),
]


class Faults:
    """Each request's fate is drawn beforehand, so a seed means the same whatever the threads do."""

    def __init__(self, seed, kill):
        draw = random.Random(seed)
        endpoint_rate, github_rate = draw.choice([0, 0.05, 0.2]), draw.choice([0, 0.1, 0.3])
        self.endpoint = {n: draw.choice(BRIEF_ENDPOINT_FAULTS) for n in range(60) if draw.random() < endpoint_rate}
        self.github = {n: draw.choice(GITHUB_FAULTS) for n in range(60) if draw.random() < github_rate}
        if draw.random() < 0.4:
            self.endpoint[draw.randrange(40)] = draw.choice(RARE_ENDPOINT_FAULTS)
        if draw.random() < 0.6:
            side, requests = draw.choice([(self.endpoint, 40), (self.github, 20)])
            side[draw.randrange(requests)] = draw.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        self.change = draw.randrange(len(CHANGES))
        self._kill, self._calls, self._requests = kill, iter(range(10**6)), iter(range(10**6))

    def answer(self, body):
        return self._strike(self.endpoint.get(next(self._calls))) or judge_answer(body)

    def hook(self, _):
        return self._strike(self.github.get(next(self._requests)))

    def _strike(self, fault):
        return self._kill(fault) if isinstance(fault, signal.Signals) else fault


def metrics(run):
    return run.report["judges"]["facts"]["criteria"]["right"] | {"verdict": run.verdict}


@pytest.mark.parametrize("first", range(0, RUNS, BATCH))
def test_faults_never_make_a_pass_other_metrics_or_a_second_comment(shop, hub, server, processes, tmp_path, first):
    clean = [shop.run(events.pull_request(hub.open_pull(files))) for files in CHANGES]
    assert [run.verdict for run in clean] == ["pass", "fail", "fail", "fail"]
    for seed in range(first, min(first + BATCH, RUNS)):
        faults = Faults(seed, processes.kill)
        expected, pull = clean[faults.change], hub.open_pull(CHANGES[faults.change])
        event, cache = events.pull_request(pull), tmp_path / f"cache-{seed}"
        environ = shop.environ(event, cache_dir=cache)

        server.answer, hub.hook = faults.answer, faults.hook
        status = processes.run(environ)
        server.answer, hub.hook = judge_answer, None
        log = Path(environ["RUNNER_TEMP"], "log").read_text()
        told = f"seed {seed}, exit {status}\n{log}"
        assert status in (expected.exit_status, 3, -signal.SIGKILL, 128 + signal.SIGINT, 128 + signal.SIGTERM), told
        assert "Traceback" not in log, told
        if status == expected.exit_status:
            faulted = Run(status, log, environ, 0, [], [])
            assert metrics(faulted) == metrics(expected), told
        if status != -signal.SIGKILL and "the commit status" not in log:
            assert hub.status(pull.head_sha).state != "pending", told

        stored = sum(file.read_bytes().count(b"\n") for file in cache.glob("*"))
        resumed = shop.run(event, cache_dir=cache)
        assert metrics(resumed) == metrics(expected), told
        assert resumed.report["judges"]["facts"]["calls"]["made"] == expected.calls - stored, told
        assert ("success" in shop.states(pull.head_sha)) == (expected.verdict == "pass"), told
        assert len(pull.comments) == 1, told
