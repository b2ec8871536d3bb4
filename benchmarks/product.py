"""Whether audits, changes and scope tell the truth about a product.

python benchmarks/product.py [--trials N] [--systems FILE]

FILE has NQ301's answers in the columns input, system, question, answer, correct (people's label) and gpt4 (a verdict).
"""

import argparse
import csv
import random
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from gate.calibration.report import GeneratorKappa, Metrics
from gate.calibration.results import CaseResult
from gate.calibration.scope import Unmeasured, scope_of
from gate.cases.audits import CompleteAudit, Draw
from gate.cases.case import Case, key_of
from gate.cases.copies import comparable_text
from gate.cases.labels import Labelled
from gate.cases.outputs import Outputs
from gate.cases.release import ReleaseEntry, paired
from gate.config.project import open_project
from gate.config.scale import Mark
from gate.config.schema import Generator
from gate.files.tree import EditedTree, FolderTree
from gate.judges.ask import ask
from gate.labelling.audit import draw_for_change, draw_for_rate
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.product import kappa_on, output_queries, pass_rate, with_verdicts
from gate.runs.release import Audits, compare_with_baseline
from gate.stats.rates import Moves, paired_change, wilson_interval

CONFIG = b"""\
version: 1
judges:
  j: {verdicts: {ok: gpt4}, reply: {ok: {levels: [no, yes]}}, show: [question, answer], cases: cases.csv}
release: [{judge: j, criterion: ok, outputs: new.csv, pass_levels: [yes]}]
"""
PROJECT = open_project(EditedTree(FolderTree(), {Path("gate.yml").resolve(): CONFIG}), "gate.yml")
JUDGE, PASSING, ANYONE = PROJECT.judge("j"), {"ok": frozenset([1])}, Generator()
# No figure here is corrected, so any calibration will do.
METRICS = Metrics.from_counts(["no", "yes"], [[40, 10, 0], [10, 40, 0]])
IN_SCOPE = [GeneratorKappa(cases=100, kappa=0.6)] * 2
OUTPUTS, LABELS, INPUTS, LABELLED_INPUTS = 1000, 100, 300, 50
TRUE_RATES = (0.5, 0.7, 0.85, 0.9, 0.95, 0.97)
# The shares of people's passes and of their fails that a judge gets right.
JUDGES = {"good": (0.95, 0.9), "lenient": (0.99, 0.5), "strict": (0.7, 0.95), "guessing": (0.8, 0.2)}


def labelled(groups, cases):
    """Returns the audit of these groups, with the data's own labels as the votes."""
    draw = Draw(format=1, name="", outputs="", size=sum(len(group.drawn) for group in groups), groups=groups)
    drawn = {key_of(text, JUDGE) for text in draw.texts}
    return CompleteAudit(
        "", draw, {case.key: Labelled(case, Mark(passed(case.row))) for case in cases if case.key in drawn}
    )


def read_systems(path):
    """Each system's labelled answers, by their input."""
    systems = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["correct"]:
                systems[row["system"]][row["input"]] = row
    return systems


def passed(row):
    return int(row["correct"] == "yes")


def as_outputs(rows):
    """Gives each row an input of its own, since a row that is drawn twice stands for two like it."""
    numbered = (
        row | {"id": str(number), "question": f"{number}. {row['question']}"} for number, row in enumerate(rows)
    )
    return Outputs([Case(row["id"], key_of(row, JUDGE), row) for row in numbered], ANYONE)


def verdicts(cases, pairs=None):
    return ask(JUDGE, output_queries(JUDGE, PASSING, cases, pairs), CallOptions(Store(None), {})).results()


def audit_rate(rows, seed):
    cases = as_outputs(rows).cases
    results = verdicts(cases)
    audit = labelled(draw_for_rate(cases, results, PASSING, LABELS, seed), cases)
    return pass_rate(with_verdicts(results, "ok", cases)[0], JUDGE, {1}, METRICS, audit).audited


def compare(rows, seed):
    """Returns whether the judge blocks, and its change; then the same once people have audited it."""
    before, after = (as_outputs(side) for side in zip(*rows, strict=True))
    pairs = paired(before, after)
    results = verdicts(after.cases, pairs)
    groups = draw_for_change(after.cases, pairs, results, PASSING, LABELLED_INPUTS, seed)
    _, scored = with_verdicts(results, "ok", after.cases, pairs)
    entry = ReleaseEntry(PROJECT.config.release[0], JUDGE, PASSING["ok"], after)
    found = []
    for audit in (None, labelled(groups, [*before.cases, *after.cases])):
        finding, fields, _ = compare_with_baseline(entry, scored, IN_SCOPE, 100, Audits(None, audit, "", ""))
        found += [finding.code != "ok", fields["change"]]
    return (*found, sum(group.size for group in groups))


def rate_on_systems(systems, trials):
    covers, widths, alone = [], [], []
    for name, answers in systems.items():
        chance, rows = random.Random(name), list(answers.values())
        truth = fmean(map(passed, rows))
        rates = [audit_rate(chance.choices(rows, k=OUTPUTS), str(trial)) for trial in range(trials)]
        covers.append(fmean(rate.low <= truth <= rate.high for rate in rates))
        widths += [rate.high - rate.low for rate in rates]
        plain = (wilson_interval(sum(map(passed, chance.choices(rows, k=LABELS))), LABELS) for _ in range(trials))
        alone += [high - low for low, high in plain]
    return {"Covers": fmean(covers), "Worst": min(covers), "Width": fmean(widths), "People alone": fmean(alone)}


def rate_in_simulation(truth, judge, trials):
    chance = random.Random(0)
    kinds = [("yes", "yes"), ("yes", "no"), ("no", "no"), ("no", "yes")]
    rows = [{"question": "", "answer": "It is.", "correct": label, "gpt4": said} for label, said in kinds]
    weights = [truth * judge[0], truth * (1 - judge[0]), (1 - truth) * judge[1], (1 - truth) * (1 - judge[1])]
    rates = [audit_rate(chance.choices(rows, weights, k=OUTPUTS), str(trial)) for trial in range(trials)]
    return fmean(rate.low <= truth <= rate.high for rate in rates)


def change_on_systems(systems, trials):
    covers, by_judge, widths, alone, on_changed, lifted, equal = [], [], [], [], [], [], []
    for one, other in combinations(systems, 2):
        chance = random.Random(f"{one} {other}")
        rows = [(row, systems[other][key]) for key, row in systems[one].items() if key in systems[other]]
        if fmean(passed(new) - passed(old) for old, new in rows) > 0:
            rows = [(new, old) for old, new in rows]
        truth = fmean(passed(new) - passed(old) for old, new in rows)
        covered, judge_covered = [], []
        for trial in range(trials):
            sample = chance.choices(rows, k=INPUTS)
            judge_blocks, judge_change, blocked, change, changed = compare(sample, str(trial))
            covered.append(change.interval[0] <= truth <= change.interval[1])
            judge_covered.append(judge_change.interval[0] <= truth <= judge_change.interval[1])
            widths.append(change.interval[1] - change.interval[0])
            alone.append(_width_without_a_judge(sample, INPUTS))
            on_changed.append(_width_without_a_judge([pair for pair in sample if _differs(*pair)], changed))
            if judge_blocks and truth <= -0.05:
                lifted.append(not blocked)
            # Each input's two answers change places by the toss of a coin, so neither side is better.
            tossed = [pair[:: chance.choice([1, -1])] for pair in chance.choices(rows, k=INPUTS)]
            equal.append(compare(tossed, str(trial))[0:3:2])
        covers.append(fmean(covered))
        by_judge.append(fmean(judge_covered))
    return {
        "Covers": fmean(covers),
        "Worst": min(covers),
        "Width": fmean(widths),
        "People alone": fmean(alone),
        "People alone, on changed outputs": fmean(on_changed),
        "Judge alone covers": fmean(by_judge),
        "Equal systems blocked by the judge": fmean(blocked for blocked, _ in equal),
        "Equal systems blocked after an audit": fmean(blocked for _, blocked in equal),
        "Right blocks that an audit lifts": fmean(lifted or [0]),
    }


def _differs(old, new):
    return comparable_text(old["answer"]) != comparable_text(new["answer"]) or old["gpt4"] != new["gpt4"]


def _width_without_a_judge(rows, among):
    moves = [passed(new) - passed(old) for old, new in rows[:LABELLED_INPUTS]]
    _, low, high = paired_change([Moves(among, moves.count(-1), moves.count(0), moves.count(1))], INPUTS)
    return high - low


def scope_on_systems(systems, trials):
    """Labels 100 of one system's answers, and takes its other answers, or another system's, as the outputs."""
    chance = random.Random(0)
    own, swapped = [], []
    for name, answers in systems.items():
        for _ in range(trials):
            rows = chance.sample(list(answers.values()), len(answers))
            own += [_is_unlike(rows[:LABELS], rows[LABELS:]), _is_unlike(rows[:LABELS], rows[LABELS : LABELS + 30])]
        others = (list(each.values()) for other, each in systems.items() if other != name)
        swapped += [_is_unlike(rows[:LABELS], outputs) for outputs in others]
    return {"Own outputs marked": f"{sum(own):,} of {len(own):,}", "Swaps marked": f"{sum(swapped)} of {len(swapped)}"}


def _is_unlike(with_labels, rows):
    cases = as_outputs(with_labels).cases
    said = verdicts(cases).verdicts("ok")
    results = [CaseResult(case, Mark(passed(case.row)), said[case.id]) for case in cases]
    scope = scope_of(results, JUDGE, ANYONE, JUDGE.criteria["ok"].scale, quadratic=False)
    return isinstance(kappa_on(as_outputs(rows), JUDGE, METRICS.model_copy(update={"scope": scope}), 0), Unmeasured)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=400, help="for each system, pair or setting")
    parser.add_argument("--systems", type=Path, metavar="FILE")
    options = parser.parse_args()
    if options.systems:
        systems = read_systems(options.systems)
        for measure in (rate_on_systems, change_on_systems, scope_on_systems):
            print(
                measure.__name__,
                tabulate(measure(systems, options.trials).items(), floatfmt=".4f"),
                sep="\n",
                flush=True,
            )
    else:
        rows = [
            [name, *(rate_in_simulation(truth, judge, options.trials) for truth in TRUE_RATES)]
            for name, judge in JUDGES.items()
        ]
        print(tabulate(rows, ["Judge", *map("{:.0%}".format, TRUE_RATES)], "github", floatfmt=".1%"))


if __name__ == "__main__":
    main()
