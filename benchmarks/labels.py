"""Whether draws by verdict, groups and reviews give an honest kappa.

python benchmarks/labels.py [--trials N]
"""

import argparse
import asyncio
import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from tabulate import tabulate

from gate.calibration.metrics import LevelCodes, agreement_metrics
from gate.calibration.results import CaseResult, Scored
from gate.cases.case import Case, Drawn
from gate.cases.loading import load_setup
from gate.cases.samples import draw_weights
from gate.config.judge import Judge, RecordedMethod
from gate.config.project import open_local_project
from gate.config.scale import Mark, Scale
from gate.judges.verdict import ParsedReply, from_one_reply
from gate.labelling.assignment import Answer, Assignment
from gate.labelling.review import choose_review
from gate.labelling.sample import allocated
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.product import pass_rate

SCALE = Scale(("no", "yes"))
VERDICTS = [from_one_reply(ParsedReply(Mark(level))) for level in (0, 1)]
JUDGE = Judge("j", RecordedMethod({}), (), {}, (), None, None)
LABELS, OUTPUTS, PASS_RATE = 100, 2000, 0.9
# The shares of people's fails and of their passes that a judge gets right.
JUDGES = {"even": (0.64, 0.96), "good": (0.82, 0.98), "lenient": (0.5, 0.99), "strict": (0.9, 0.9)}
CONFIG = """\
version: 1
judges:
  j: {verdicts: {ok: said}, reply: {ok: {levels: [no, yes]}}, show: [answer], cases: cases.jsonl}
"""


def metrics_of(labels, verdicts, weights=None, groups=None):
    results = [
        CaseResult(
            Case(str(index), str(index), {}, group="" if groups is None else str(groups[index])),
            Mark(int(label)),
            VERDICTS[verdicts[index]],
            weight=weights[index] if weights else 1,
        )
        for index, label in enumerate(labels)
    ]
    return agreement_metrics(LevelCodes.of(results, SCALE), SCALE)


def kappa_of(cells):
    by_chance = cells.sum(1) @ cells.sum(0)
    return (np.trace(cells) - by_chance) / (1 - by_chance)


def covers(intervals, truth):
    """The share of the intervals that hold the truth. One that is missing claims nothing, and is left out."""
    return np.mean([low <= truth <= high for low, high in filter(None, intervals)])


def corrected_interval(metrics, verdicts):
    outputs = [Scored(Case(str(index), str(index), {}), VERDICTS[each]) for index, each in enumerate(verdicts)]
    corrected = pass_rate(outputs, JUDGE, {1}, metrics, None).corrected
    return corrected and (corrected.low, corrected.high)


def by_verdict(specificity, sensitivity, trials):
    """Labels 100 of 2,000 outputs, drawn by verdict and at random, and measures kappa on each."""
    cells = np.array([[specificity, 1 - specificity], [1 - sensitivity, sensitivity]]) * [[1 - PASS_RATE], [PASS_RATE]]
    random = np.random.default_rng(0)
    weighted, unweighted, at_random, rates = [], [], [], []
    for _ in range(trials):
        labels, verdicts = np.divmod(random.choice(4, OUTPUTS, p=cells.ravel()), 2)
        strata = {level: np.flatnonzero(verdicts == code).tolist() for code, level in enumerate(SCALE.levels)}
        drawn = allocated(strata, {level: len(own) for level, own in strata.items()}, LABELS)
        how = [Drawn("d", level, len(own) / OUTPUTS) for level, own in strata.items()]
        weighted.append(metrics_of(labels[drawn], verdicts[drawn], draw_weights([how[at] for at in verdicts[drawn]])))
        unweighted.append(metrics_of(labels[drawn], verdicts[drawn]).kappa)
        at_random.append(metrics_of(labels[-LABELS:], verdicts[-LABELS:]).kappa_interval)
        rates.append(corrected_interval(weighted[-1], random.choice(2, 500, p=cells.sum(0))))
    truth, intervals = kappa_of(cells), [each.kappa_interval for each in weighted]
    return {
        "True κ": truth,
        "Bias": np.mean([each.kappa for each in weighted]) - truth,
        "Bias if unweighted": np.mean(unweighted) - truth,
        "Covers": covers(intervals, truth),
        "Width ÷ random": np.ptp(intervals, axis=1).mean() / np.ptp(list(filter(None, at_random)), axis=1).mean(),
        "Corrected rate covers": covers(rates, PASS_RATE),
    }


def grouped(groups, size, correlation, trials, pass_rate=0.5, true_kappa=0.7):
    """Each group has its own chance that the judge knows the label. Otherwise it guesses, at the labels' own rates."""
    random = np.random.default_rng(1)
    names = np.repeat(np.arange(groups), size)
    spread = 1 / correlation - 1
    as_groups, as_cases, rates = [], [], []
    for _ in range(trials):
        knows = random.beta(true_kappa * spread, (1 - true_kappa) * spread, groups)[names]
        labels, guesses = (random.random((2, len(names))) < pass_rate).astype(int)
        verdicts = np.where(random.random(len(names)) < knows, labels, guesses)
        metrics = metrics_of(labels, verdicts, groups=names)
        as_groups.append(metrics.kappa_interval)
        as_cases.append(metrics_of(labels, verdicts).kappa_interval)
        rates.append(corrected_interval(metrics, (random.random(500) < pass_rate).astype(int)))
    return {
        "Covers": covers(as_groups, true_kappa),
        "Covers without `group`": covers(as_cases, true_kappa),
        "Corrected rate covers": covers(rates, pass_rate),
    }


def review(unclear, annotator, trials, cases=200):
    """Returns the mean change in kappa when a person, who guesses on the unclear cases, reviews their labels.

    With an `annotator`, the labels are in another person's column, so each answer is a second vote.
    """
    random = np.random.default_rng(2)
    changes = []
    for trial in range(trials):
        truth = random.integers(2, size=cases)
        is_unclear = random.random(cases) < unclear
        first, second, said = np.where(is_unclear, random.integers(2, size=(3, cases)), truth)
        column = f"ok_by_{annotator}" if annotator else "ok"
        rows = [
            {"id": at, "answer": f"{trial} {at}", column: SCALE.levels[first[at]], "said": SCALE.levels[said[at]]}
            for at in range(cases)
        ]
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            Path("kappa-gate.yml").write_text(CONFIG.replace("cases:", f"labels: {{ok: {column}}}, cases:"))
            project = open_local_project(Path("kappa-gate.yml"))
            before = _kappa_now(project, said)
            assignment = Assignment(project, project.judge("j"), "reviewer")
            task = asyncio.run(choose_review(assignment, CallOptions(Store(Path("cache")), {}), None)).task
            assignment.save(task.kind, [Answer(case, "ok", Mark(int(second[int(case.id)]))) for case, _ in task.asked])
            changes.append(_kappa_now(project, said) - before)
    return np.mean(changes)


def _kappa_now(project, said):
    results = [
        CaseResult(each.case, each.label, VERDICTS[said[int(each.case.id)]], tally=each.tally)
        for each in load_setup(project, "j").dataset.checked["ok"].cases
    ]
    matrix = LevelCodes.of(results, SCALE).matrix[:, :2]
    return kappa_of(matrix / matrix.sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    tables = [
        [{"Judge": name, **by_verdict(*rates, trials)} for name, rates in JUDGES.items()],
        [
            {"Groups": groups, "Size": size, "Correlation": alike, "Pass rate": rate}
            | grouped(groups, size, alike, trials, rate)
            for groups, size, alike, rate in [
                (20, 5, 0.3, 0.5),
                (20, 10, 0.1, 0.5),
                (20, 10, 0.5, 0.5),
                (20, 30, 0.5, 0.5),
                (20, 10, 0.5, 0.9),
                (7, 30, 0.5, 0.5),
            ]
        ],
        [
            {"Unclear": unclear, "Labels": name or "own", "Change in κ": review(unclear, name, trials // 5)}
            for unclear in (0.3, 0.5)
            for name in ("", "other")
        ],
    ]
    for rows in tables:
        print(tabulate(rows, headers="keys", tablefmt="github", floatfmt=".3f"), end="\n\n")


if __name__ == "__main__":
    main()
