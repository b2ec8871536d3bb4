"""The Action on a pull request that changes none of three judges."""

import sys

from benchmarks.speed.measure import Bench
from tests.action.shop import UNRELATED, cases, config, judge, judge_answer, prompt
from tests.support.github import StandInGitHub, events, runner_environment
from tests.support.judge_server import JudgeServer

NAMES = ("facts", "tone", "style")


def pull_request(bench: Bench) -> list[dict]:
    files = config({name: judge(prompt=f"{name}.md", cases=f"{name}.jsonl") for name in NAMES})
    for name in NAMES:
        files |= {f"{name}.md": prompt(name), f"{name}.jsonl": cases(numbers=range(1000), name=name)}
    with StandInGitHub() as hub, JudgeServer(judge_answer) as server:
        hub.commit(files)
        runs = []
        for _ in range(bench.repeats + 1):  # The first compiles the bytecode.
            folder, event = bench.folder(), events.pull_request(hub.open_pull(UNRELATED))
            server.environ |= runner_environment(hub, event, folder, None, {"base-url": server.url}, {})
            before = len(hub.requests)
            runs.append(bench.measure([sys.executable, "-m", "gate", "action"], folder, server))
        quickest = min(runs[1:], key=lambda run: run.cpu)
        requests = len(hub.requests) - before
    return [{"CPU": f"{quickest.cpu:.2f} s", "GitHub requests": requests, "Model calls": quickest.requests}]
