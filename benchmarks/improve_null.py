"""How often `improve` claims a gain: where the writer's edits change nothing, and where they do help.

python benchmarks/improve_null.py [--runs N]

The search, its rules and the verdict are the real ones. Only the replies of judge and writer are simulated.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate

from gate.calibration.report import Calls
from gate.calibration.results import CaseResult
from gate.config.project import open_local_project
from gate.config.scale import Mark
from gate.improve.run import improve
from gate.improve.search import Writer
from gate.improve.task import plan_task
from gate.judges.verdict import ParsedReply, from_one_reply
from gate.stats.rates import wilson_interval

MOST_FALSE_CLAIMS, KAPPA, ROUNDS = 0.05, 0.45, 5
# Labelled cases, the share labelled yes, the share of cases on which a rewrite keeps its luck, and the true gain.
SCENARIOS = (
    (120, 0.5, 0.0, 0),
    (200, 0.5, 0.0, 0),
    (200, 0.5, 0.8, 0),
    (200, 0.85, 0.5, 0),
    (200, 0.5, 0.8, 0.1),
    (200, 0.5, 0.8, 0.2),
    (500, 0.5, 0.8, 0.1),
)
CONFIG = """\
version: 1
judges:
  simulated:
    {model: judge, generator: human, prompt: prompt.md, cases: cases.jsonl, holdout: 0.5, group: answer,
     reply: {right: {levels: [no, yes]}}}
"""
VERDICTS = [from_one_reply(ParsedReply(Mark(level))) for level in (0, 1)]


class SimulatedCaller:
    """A judge that knows the label with the chance of its true kappa, and otherwise guesses at the labels' rates."""

    writer = Writer("simulated", "none", 0)

    def __init__(self, task, cases, yes, same_luck, gain, seed):
        self._original, self._yes, self._same_luck, self._gain = task.setup.judge, yes, same_luck, gain
        self._random = np.random.default_rng(seed)
        self._luck = {self._original: self._random.random((cases, 2))}
        self._calls = set()

    @property
    def spent(self):
        return len(self._calls)

    @property
    def calls(self):
        return Calls(made=self.spent)

    def check_writer(self):
        pass

    def write(self, request, round_number):
        self._calls.add(round_number)
        return f'<rewrite name="prompt">Wording {round_number}: {{{{ answer }}}}</rewrite>'

    def results(self, judge, cases, max_raised=100):
        if judge not in self._luck:
            first = self._luck[self._original]
            keeps = self._random.random((len(first), 1)) < self._same_luck
            self._luck[judge] = np.where(keeps, first, self._random.random(first.shape))
        true_kappa, luck, results = KAPPA + self._gain * (judge is not self._original), self._luck[judge].tolist(), []
        for each in cases["right"]:
            knows, guess = luck[int(each.case.id)]
            level = each.label.level if knows < true_kappa else int(guess < self._yes)
            results.append(CaseResult(each.case, each.label, VERDICTS[level]))
            self._calls.add((judge, each.case.id))
        return {"right": results}


def task_in(folder, cases, yes):
    rows = ({"id": at, "answer": f"Case {at}", "right": "yes" if at < yes * cases else "no"} for at in range(cases))
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "prompt.md").write_text("Is it right? {{ answer }}")
    (folder / "kappa-gate.yml").write_text(CONFIG)
    project = open_local_project(folder / "kappa-gate.yml")
    return plan_task(project, "simulated", criterion=None, file=None, max_calls=10_000, max_rounds=ROUNDS)


def simulate(number, runs):
    cases, yes, same_luck, gain = SCENARIOS[number]
    with tempfile.TemporaryDirectory() as folder:
        task = task_in(Path(folder), cases, yes)
        results = [
            improve(task, SimulatedCaller(task, cases, yes, same_luck, gain, [number, run]), lambda _: None)
            for run in range(runs)
        ]
    claims = sum(result.verdict == "gain" for result in results)
    low, high = wilson_interval(claims, runs)
    row = {
        "held out": len(task.held_out["right"]),
        "yes": f"{yes:.0%}",
        "same luck": f"{same_luck:.0%}",
        "true gain": gain,
        "runs": runs,
        "better on development": f"{sum(result.holdout is not None for result in results) / runs:.1%}",
        "claims a gain": f"{claims / runs:.1%} ({low:.1%} to {high:.1%})",
    }
    return row, not gain and claims / runs > MOST_FALSE_CLAIMS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=600, help="Without a true gain. The others get a third.")
    runs = parser.parse_args().runs
    found = [simulate(number, max(runs // 3, 1) if each[3] else runs) for number, each in enumerate(SCENARIOS)]
    print(tabulate([row for row, _ in found], headers="keys", tablefmt="github"))
    sys.exit(any(too_many for _, too_many in found))


if __name__ == "__main__":
    main()
