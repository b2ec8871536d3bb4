"""A second, blind look at development cases: those where judge and label disagree, and as many where they agree."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gate.cases.case import Case, digest
from gate.cases.dataset import load_setup
from gate.config.scale import Mark
from gate.errors import InputError
from gate.judges.ask import ask, queries
from gate.labelling.assignment import Assignment
from gate.labelling.files import Place
from gate.labelling.session import LabellingSession
from gate.labelling.store import OwnLabels, Progress, record_column
from gate.llm.calls import CallOptions
from gate.runs.cost import check_budget
from gate.text import counted, quoted

# With fewer, one changed label moves kappa by about 0.07, and the annotator remembers every case.
FEWEST_CASES = 30


@dataclass(frozen=True)
class ReviewResult:
    """What a review did to one criterion's labels. `changes` counts them by their old and new level."""

    reviewed: int
    toward_judge: int
    away_from_judge: int
    changes: Mapping[tuple[str, str], int]


class ReviewSession(LabellingSession):
    """Each answer replaces the label, and the old one goes into a column of its own, which marks it as reviewed.

    Cases are chosen by their labels before any review, so a review that was stopped goes on with the same ones.
    """

    is_review = True

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._verdicts: dict[str, dict[str, int]] = {name: {} for name in self._columns}

    async def choose_cases(self, options: CallOptions) -> None:
        """Gets the judge's verdicts on the development cases that this annotator has labelled."""
        labels, setup = self._store.read(), load_setup(self.assignment.project, self._judge.name)
        policy = setup.requirements.policy
        cases = {}
        for name, development in setup.dataset.development.items():
            cases[name] = self._labelled(labels, name, [each.case for each in development.cases])
        asking = ask(self._judge, queries(cases), options, max_unreadable=policy.max_unreadable)
        check_budget(self._judge.name, len(asking.missing), policy.max_calls)
        results = await asking.fetch()
        for name in cases:
            # An unreadable verdict says nothing about the label.
            verdicts = {each.query.case.key: each.verdict.mark.level for each in results.of(name) if each.verdict.mark}
            self._verdicts[name] = {key: verdicts[key] for key in self._mixed(labels, name, verdicts)}

    def results(self) -> dict[str, ReviewResult]:
        labels, results = self._store.read(), {}
        for name, verdicts in self._verdicts.items():
            levels = self._judge.criteria[name].scale.levels
            reviewed = [
                (old.level, new.level, verdict)
                for key, verdict in verdicts.items()
                if (old := self._old_label(labels, key, name))
                and (new := labels.read(self._answer(labels, key, name), name))
            ]
            results[name] = ReviewResult(
                reviewed=len(reviewed),
                toward_judge=sum(old != new == verdict for old, new, verdict in reviewed),
                away_from_judge=sum(new != old == verdict for old, new, verdict in reviewed),
                changes=dict(Counter((levels[old], levels[new]) for old, new, _ in sorted(reviewed) if old != new)),
            )
        return results

    def _labelled(self, labels: OwnLabels, criterion: str, cases: Collection[Case]) -> list[Case]:
        labelled = [case for case in cases if self._old_label(labels, case.key, criterion)]
        if len(labelled) < FEWEST_CASES:
            raise InputError(
                f"{labels.labels_table.path} has {counted(len(labelled), 'development case')} with a label in "
                f"{quoted(self._columns[criterion])}. A review needs {FEWEST_CASES}: with fewer, a change in kappa "
                "would be chance. Label more cases first.",
                code="too_few_cases",
            )
        return labelled

    def _mixed(self, labels: OwnLabels, criterion: str, verdicts: Mapping[str, int]) -> list[str]:
        agreeing: list[str] = []
        disagreeing: list[str] = []
        # Drawn by another digest than the one that orders the cases, or the agreeing ones would come first.
        for key in sorted(verdicts, key=lambda key: digest(["review", key])):
            old = self._old_label(labels, key, criterion)
            if old and old.level == verdicts[key]:
                agreeing.append(key)
            else:
                disagreeing.append(key)
        if not agreeing:
            raise InputError(
                f"No verdict on {quoted(criterion)} agrees with its label, so a review could only raise kappa. "
                "Run `kappa-gate check` to see whether the labels are reversed or the replies unreadable.",
                code="no_agreement",
            )
        return [key for pair in zip(agreeing, disagreeing, strict=False) for key in pair]

    def _old_label(self, labels: OwnLabels, key: str, criterion: str) -> Mark | None:
        column = self._columns[criterion]
        return labels.read(labels.text(key, record_column(column)) or labels.text(key, column), criterion)

    def _criteria(self, key: str) -> Collection[str]:
        return [name for name, verdicts in self._verdicts.items() if key in verdicts]

    def _answer(self, labels: OwnLabels, key: str, criterion: str) -> str:
        column = self._columns[criterion]
        return labels.text(key, record_column(column)) and labels.text(key, column)

    def _changes(self, labels: OwnLabels, key: str, criterion: str, text: str) -> Mapping[Place, str]:
        label, record = (key, self._columns[criterion]), (key, record_column(self._columns[criterion]))
        old = labels.text(*record) or labels.text(*label)
        return {label: text, record: old} if text else {label: old, record: ""}

    def _progress(self, labels: OwnLabels) -> Progress:
        """Counts the reviewed cases, but not the labels at each level, which would show that one had changed."""
        asked = [key for key in labels.cases if self._criteria(key)]
        return Progress(sum(not self._open(labels, key) for key in asked), len(asked), "reviewed", {})
