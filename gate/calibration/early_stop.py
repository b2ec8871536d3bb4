"""`--fail-fast`: notices when no remaining reply could make a judge pass, by holding its best case to the rules."""

from collections.abc import Iterable, Iterator

import numpy as np

from gate.calibration.checks import checks_before_any_call
from gate.calibration.limit_checks import cannot_pass_check
from gate.calibration.report import Check, Metrics
from gate.calibration.results import add_to_matrix, matrix_of, perfect_matrix, verdict_code
from gate.calibration.rules import apply_rules
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labelled
from gate.config.criterion import Criterion
from gate.config.yaml import Weighting
from gate.judges.ask import Judged
from gate.judges.verdict import Verdict
from gate.stats.kappa import highest_kappa_matrix, with_verdicts


class EarlyStop:
    """The stop condition of `--fail-fast`. `failure` is the first check that must fail, once there is one."""

    def __init__(self, setup: CalibrationSetup) -> None:
        self.failure = next((check for check in checks_before_any_call(setup) if check.result == "fail"), None)
        self._best = {name: BestCase(setup, criterion) for name, criterion in setup.judge.criteria.items()}
        self._labels: dict[tuple[str, str], Labelled] = {}
        for name, labels in setup.dataset.checked.items():
            self._labels |= {(name, each.case.id): each for each in labels.cases}

    def add(self, judged: Iterable[Judged]) -> bool:
        """Counts the verdicts on checked cases, each once, and tells whether the judge must now fail."""
        lowered = set()
        for each in judged:
            name = each.query.criterion
            label = self._labels.pop((name, each.query.case.id), None)
            if label and self._best[name].add(label, each.verdict):
                lowered.add(name)
        for name, best in self._best.items():
            if name in lowered and not self.failure:
                self.failure = best.certain_failure()
        return self.failure is not None


class BestCase:
    """The best metrics that one criterion can still reach, given the verdicts so far."""

    def __init__(self, setup: CalibrationSetup, criterion: Criterion) -> None:
        self._criterion, self._requirements = criterion, setup.requirements
        cases = setup.dataset.checked[criterion.name].cases
        self._judged = matrix_of((), criterion.scale)
        self._labels = np.sum(perfect_matrix(cases, criterion.scale), axis=1)
        self._is_weighted = any(each.weight != 1 for each in cases)
        self._flips = self._unevidenced = 0

    def add(self, labelled: Labelled, verdict: Verdict) -> bool:
        """Counts a verdict, and returns whether it can have lowered the best case."""
        level = verdict_code(verdict, self._criterion.scale)
        unevidenced = bool(self._criterion.reading.evidence and not verdict.cause and not verdict.evidenced)
        add_to_matrix(self._judged, labelled, level)
        self._flips += verdict.flipped
        self._unevidenced += unevidenced
        return any(level != mark.level for mark in labelled.marks) or verdict.flipped or unevidenced

    def certain_failure(self) -> Check | None:
        """Returns a check that fails however the remaining cases are judged, if there is one."""
        name = self._criterion.name
        for weighting in self._requirements.weightings_of(self._criterion):
            results = [list(apply_rules(each, self._requirements, name)) for each in self._best_metrics(weighting)]
            # From the end of the table, so that a cause such as unreadable replies is named before a low kappa.
            for found in reversed(list(zip(*results, strict=True))):
                if found[0].rule.stops_early and all(each.result == "fail" for each in found):
                    best = found[-1] if found[-1].is_no_worse_than(found[0]) else found[0]
                    if best.value is not None:
                        return cannot_pass_check(best)
        return None

    def _best_metrics(self, weighting: Weighting) -> Iterator[Metrics]:
        """Yields the metrics with every remaining case right, and those with the highest kappa if they differ."""
        scale, reading = self._criterion.scale, self._criterion.reading
        judged = np.array(self._judged)
        pending = np.maximum(self._labels - judged.sum(axis=1), 0).tolist()
        all_right = with_verdicts(judged, pending, range(len(scale.levels)))
        for_kappa = highest_kappa_matrix(judged, pending, quadratic=weighting == "quadratic")
        matrices = [all_right]
        if not np.array_equal(all_right, for_kappa):
            matrices.append(for_kappa)
        for matrix in matrices:
            readable = round(matrix[:, :-1].sum())
            flips = self._flips if scale.pairwise else None
            evidenced = readable - self._unevidenced if reading.evidence and readable else None
            if self._is_weighted:  # These two are counted without weights, so they cannot stop a weighted run.
                flips = evidenced = None
            yield Metrics.from_counts(
                scale.levels,
                matrix.tolist(),
                gated_on=weighting,
                flips=flips,
                evidenced=evidenced,
                kappa_interval=(1, 1),
                kappa_quadratic_interval=(1, 1),
            )
