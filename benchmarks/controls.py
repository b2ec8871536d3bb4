"""How often a code judge's control cases give a false alarm, and how often they catch a change.

python benchmarks/controls.py [--trials N]
"""

import argparse
import random
from collections import Counter
from types import SimpleNamespace

from tabulate import tabulate

from gate.calibration.results import CaseResult
from gate.cases.case import Case
from gate.config.scale import Mark, Scale
from gate.judges.verdict import ParsedReply, from_one_reply
from gate.runs.controls import choose_controls, misses_in_a_row, observe

CASES = 100
SHAPES = {"50/50": (0.5, 1), "90/10": (0.9, 1), "50/50, four criteria": (0.5, 4)}
NOISES = (0, 0.1)
FLIPS = (0, 0.1, 0.25, 0.45)


def trial(draw, share_of_yes, criteria, noise, flips):
    """Measures a judge, changes it, and returns what its control cases and any run of misses then show."""
    cases = [Case(str(number), f"{draw.getrandbits(64):016x}", {}) for number in range(CASES)]
    labels, results = {}, {}
    for name in map(str, range(criteria)):
        levels = draw.sample([int(number < CASES * share_of_yes) for number in range(CASES)], CASES)
        labels[name] = {case.id: level for case, level in zip(cases, levels, strict=True)}
        results[name] = [
            CaseResult(case, Mark(level), from_one_reply(ParsedReply(Mark(level ^ (draw.random() < noise)))))
            for case, level in zip(cases, levels, strict=True)
        ]
    judge = SimpleNamespace(criteria=dict.fromkeys(results, SimpleNamespace(scale=Scale(("no", "yes")))))

    def look(controls):
        # The change touches one criterion.
        flipped = [(draw.random() < noise) ^ (name == "0" and draw.random() < flips) for name, _, _ in controls]
        now = [Mark(labels[name][case.id] ^ flip) for (name, case, _), flip in zip(controls, flipped, strict=True)]
        return observe(judge, controls, now)

    return look(choose_controls(results)), look(misses_in_a_row(results))


def rates(shape, noise, flips, trials):
    """Returns how often the judge is measured again, and how often the same look after new calls is an error."""
    draw, counts = random.Random(f"{shape} {noise} {flips}"), Counter()
    for _ in range(trials):
        seen, in_a_row = trial(draw, *SHAPES[shape], noise, flips)
        counts["again"] += seen.suggests_a_change or seen.is_stuck
        counts["error"] += seen.half_differ or seen.is_stuck or in_a_row.half_differ
    return counts["again"] / trials, counts["error"] / trials


def rows(trials):
    for shape in SHAPES:
        for noise in NOISES:
            found = [rates(shape, noise, flips, trials) for flips in FLIPS]
            yield [shape, f"{noise:.0%}", f"{found[0][1]:.2%}", *(f"{again:.1%}" for again, _ in found)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="simulated runs for each cell")
    headers = ["Labels", "Noise", "Unchanged: `error`", "Unchanged: measured again"]
    headers += [f"Flips {flips:.0%}: caught" for flips in FLIPS[1:]]
    print(tabulate(rows(parser.parse_args().trials), headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
