"""What the judge's verdicts and people's audits say about a product: its pass rate, and its change from a baseline."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from gate.calibration.report import AuditResult, GeneratorKappa, Metrics, Notice, RateChange
from gate.calibration.results import Scored, ScoredPair
from gate.calibration.scope import Unmeasured, answer_lengths, kappa_for, typical_length
from gate.cases.audits import Audit, Text
from gate.cases.case import Case, generator_names, key_of
from gate.cases.copies import likeness
from gate.cases.labels import Labelled
from gate.cases.outputs import Outputs, Pair, is_blank
from gate.changes.notices import warning
from gate.config.judge import Judge
from gate.config.project import Project
from gate.judges.ask import Judged, queries
from gate.judges.verdict import Query
from gate.stats.rates import Estimate, Moves, Stratum, audited_rate, corrected_pass_rate, paired_change, with_sure_fails


@dataclass(frozen=True)
class PassRate:
    """The pass rate of some outputs. `cases`, `blank` and `unreadable` count distinct ones.

    `corrected` is None where the judge is too weak to correct for, and `audited` without a complete audit.
    """

    cases: int
    copies: int
    blank: int
    unreadable: int
    raw: float
    corrected: Estimate | None
    audited: Estimate | None
    sensitivity: float | None
    specificity: float | None

    @property
    def method(self) -> str:
        return "audit" if self.audited else "corrected"

    def that_counts(self, kappa: GeneratorKappa | Unmeasured) -> Estimate | None:
        """Returns the audited rate if there is one, and else the corrected rate if a kappa applies to the outputs."""
        if self.audited or isinstance(kappa, Unmeasured):
            return self.audited
        return self.corrected


def kappa_on(outputs: Outputs, judge: Judge, metrics: Metrics, min_kappa: float) -> GeneratorKappa | Unmeasured:
    """Returns the kappa that applies to all these outputs, or why none does. A blank answer needs none."""
    answered = [case for case in outputs.cases if not is_blank(case, judge)]
    generators = generator_names(outputs.generator, answered) if answered else ()
    return kappa_for(metrics, generators, typical_length(answer_lengths(answered, judge)), min_kappa)


def audit_command(project: Project, judge: Judge, path: str) -> str:
    return f"{project.command('label', judge.name)} --audit {shlex.quote(path)}"


def incomplete(audit: Audit, criterion: str, command: str) -> Notice:
    """Returns the warning that an audit is not used yet."""
    left = audit.unlabelled(criterion)
    return warning("audit_incomplete", audit=audit.folder, criterion=criterion, left=left, command=command)


# From outputs to verdicts


def output_queries(
    judge: Judge, criteria: Iterable[str], cases: Iterable[Case], pairs: Iterable[Pair] | None = None
) -> list[Query]:
    """Returns the queries on some outputs, and then on their baseline. A blank answer is a fail, and needs none."""
    asked = [case for case in (*cases, *baseline_to_score(pairs or (), judge)) if not is_blank(case, judge)]
    return queries(dict.fromkeys(criteria, asked))


def with_verdicts(cases: Iterable[Case], judge: Judge, judged: Iterator[Judged]) -> list[Scored]:
    """Gives each output its verdict, which it takes in turn from the answers to `output_queries`."""
    return [Scored(case, None if is_blank(case, judge) else next(judged).verdict) for case in cases]


def baseline_to_score(pairs: Iterable[Pair], judge: Judge) -> list[Case]:
    """Returns the baseline's outputs that need a verdict of their own. One that has not changed shares the head's."""
    return [pair.before for pair in pairs if pair.has_changed or judge.verdict_columns]


def scored_pairs(pairs: Sequence[Pair], head: Iterable[Scored], baseline: Iterable[Scored]) -> list[ScoredPair]:
    """Pairs the head's verdicts with those on `baseline_to_score(pairs)`."""
    after, before = ({each.case.id: each for each in side} for side in (head, baseline))
    return [
        ScoredPair(before.get(pair.before.id) or after[pair.before.id], after.get(pair.before.id)) for pair in pairs
    ]


def copies_of(outputs: Iterable[Scored], judge: Judge) -> list[list[Scored]]:
    """Returns each distinct output with its copies."""
    copies = defaultdict(list)
    for each in outputs:
        copies[likeness(each.case, judge)[0], each.verdict is None].append(each)
    return list(copies.values())


# The pass rate


def pass_rate(
    outputs: Sequence[Scored],
    judge: Judge,
    criterion: str,
    passing: Collection[int],
    metrics: Metrics,
    audit: Audit | None,
) -> PassRate:
    """Returns the raw, corrected and audited rates.

    Copies add no evidence and cannot raise a rate, but a failure that is repeated lowers it.
    An unreadable verdict takes the side that lowers the rate: a fail here, and a pass in the calibration.
    """
    distinct = copies_of(outputs, judge)
    raw = _lower_share([[each.passes(passing) for each in copies] for copies in distinct])
    answered = _lower_share([[each.verdict is not None for each in copies] for copies in distinct])
    blank = [copies for copies in distinct if copies[0].verdict is None]

    true_passes, human_passes, true_fails, human_fails = _judge_errors(metrics, passing)
    corrected: Estimate | None = Estimate(0, 0, 0)
    if scored := len(distinct) - len(blank):
        passed = int(raw / answered * scored)
        corrected = corrected_pass_rate(passed, scored, true_passes, human_passes, true_fails, human_fails)
    if corrected and blank:
        corrected = with_sure_fails(corrected, float(answered), len(distinct))

    audited = None
    if audit and not audit.unlabelled(criterion):
        labels = audit.labels(criterion)
        by_outputs, by_rows = [Stratum(len(blank), 0, 0)], [Stratum(sum(map(len, blank)), 0, 0)]
        for group in audit.draw.groups:
            people_pass = sum(_people_pass(item[-1], labels, judge, passing) for item in group.drawn)
            by_outputs.append(Stratum(group.size, people_pass, len(group.drawn)))
            by_rows.append(Stratum(group.rows, people_pass, len(group.drawn)))
        audited = min(
            (audited_rate(each, len(distinct)) for each in (by_outputs, by_rows)), key=lambda each: each.value
        )
    return PassRate(
        cases=len(distinct),
        copies=len(outputs) - len(distinct),
        blank=len(blank),
        unreadable=sum(any(each.is_unreadable for each in copies) for copies in distinct),
        raw=float(raw),
        corrected=corrected,
        audited=audited,
        sensitivity=true_passes / human_passes if human_passes else None,
        specificity=true_fails / human_fails if human_fails else None,
    )


def _lower_share(copies: Sequence[Sequence[bool]]) -> Fraction:
    """Returns the share that is true: of the distinct outputs or of all the rows, whichever is lower."""
    return min(Fraction(sum(map(all, copies)), len(copies)), Fraction(sum(map(sum, copies)), sum(map(len, copies))))


def _judge_errors(metrics: Metrics, passing: Collection[int]) -> tuple[float, float, float, float]:
    """Returns how many of the labelled passes the judge passed, and of how many; and then the same for the fails."""
    # Weighted or grouped cases tell less than their number, and the interval must allow for that.
    confusion = [[count / metrics.design_effect for count in row] for row in metrics.confusion]
    let_through = [sum(row[level] for level in passing) + row[-1] for row in confusion]
    held_back = [sum(count for level, count in enumerate(row[:-1]) if level not in passing) for row in confusion]
    failing = [level for level in range(len(confusion)) if level not in passing]
    true_passes = sum(let_through[level] for level in passing)
    true_fails = sum(held_back[level] for level in failing)
    human_passes = true_passes + sum(held_back[level] for level in passing)
    human_fails = true_fails + sum(let_through[level] for level in failing)
    return true_passes, human_passes, true_fails, human_fails


# The change


def change_by_judge(pairs: Sequence[ScoredPair], passing: Collection[int]) -> RateChange:
    """Returns the paired difference in the judge's verdicts. It is never corrected for the judge's errors."""
    moved = Counter(pair.move(passing) for pair in pairs)
    value, low, high = paired_change([Moves(len(pairs), moved[-1], moved[0], moved[1])], len(pairs))
    return RateChange(by="judge", value=value, interval=(low, high), worse=moved[-1], better=moved[1], of=len(pairs))


def change_by_people(audit: Audit, judge: Judge, criterion: str, passing: Collection[int], inputs: int) -> RateChange:
    """Returns the change that a complete audit shows, as a share of all the `inputs`."""
    labels = audit.labels(criterion)
    groups = []
    for group in audit.draw.groups:
        passes = [[_people_pass(text, labels, judge, passing) for text in item] for item in group.drawn]
        worse = sum(max(item[0] - item[-1], 0) for item in passes)
        better = sum(max(item[-1] - item[0], 0) for item in passes)
        groups.append(Moves(group.size, worse, len(passes) - worse - better, better))
    value, low, high = paired_change(groups, inputs)
    worse, better = sum(each.worse for each in groups), sum(each.better for each in groups)
    return RateChange(by="people", value=value, interval=(low, high), worse=worse, better=better, of=audit.draw.size)


def worse_by_people(
    pairs: Iterable[ScoredPair], labels: Mapping[str, Labelled], passing: Collection[int]
) -> list[ScoredPair]:
    """Returns the pairs that people found worse, with their labels."""
    worse = []
    for before, after in pairs:
        was = labels.get(before.case.key)
        now = labels.get(after.case.key) if after else None
        is_sure_fail = after is None or after.verdict is None
        if was and (now or is_sure_fail) and _share_passed(now, passing) < _share_passed(was, passing):
            worse.append(ScoredPair(before._replace(label=was), after and after._replace(label=now)))
    return worse


# What people and the judge said of the same outputs


def disagreements(outputs: Iterable[Scored], labels: Mapping[str, Labelled], passing: Collection[int]) -> list[Scored]:
    """Returns the audited outputs that only one of people and the judge pass, with their labels."""
    found: dict[str, Scored] = {}
    for each in outputs:
        label = labels.get(each.case.key)
        if label and _share_passed(label, passing) == (not each.passes(passing)):
            found.setdefault(each.case.key, each._replace(label=label))
    return list(found.values())


def audit_result(audit: Audit, criterion: str, differing: Sequence[Scored], passing: Collection[int]) -> AuditResult:
    wrongly_passed = sum(each.passes(passing) for each in differing)
    return AuditResult(
        folder=audit.folder,
        labelled=len(audit.labels(criterion)),
        only_judge_passed=wrongly_passed,
        only_people_passed=len(differing) - wrongly_passed,
    )


def _people_pass(text: Text, labels: Mapping[str, Labelled], judge: Judge, passing: Collection[int]) -> float:
    return _share_passed(labels[key_of(text, judge)] if text else None, passing)


def _share_passed(label: Labelled | None, passing: Collection[int]) -> float:
    """Returns 1 for a pass, 0 for a fail or for no output, and for a dispute the share of its votes that pass."""
    return sum(level in passing for level in label.levels) / len(label.levels) if label else 0
