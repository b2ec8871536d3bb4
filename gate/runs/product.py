"""What the judge's verdicts and people's audits say about a product: its pass rate, and its change from a baseline."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from gate.calibration.report import AuditResult, GeneratorKappa, Metrics, Notice, RateChange
from gate.calibration.results import Scored, ScoredPair
from gate.calibration.scope import Unmeasured, answer_lengths, kappa_for, typical_length
from gate.cases.audits import CompleteAudit, Text, audit_names, audits_folder, read_audit
from gate.cases.case import Case, generator_names, key_of
from gate.cases.copies import likeness
from gate.cases.labels import Labelled
from gate.cases.outputs import Outputs, is_blank
from gate.cases.release import Pair
from gate.changes.notices import warning
from gate.config.judge import Judge
from gate.config.project import Project
from gate.judges.ask import Results, queries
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


def find_audit(
    project: Project, judge: Judge, name: str, criterion: str, command: str
) -> tuple[CompleteAudit | None, list[Notice]]:
    """Returns what counts of the audit with this name, and a warning if it is unfinished. `command` finishes it."""
    audit = read_audit(project, judge, name)
    if audit is None:
        return None, []
    complete, notices = audit.complete(criterion), []
    if left := audit.unlabelled(criterion):
        used = complete.draw.size if complete else 0
        notices = [
            warning("audit_incomplete", audit=audit.folder, criterion=criterion, left=left, used=used, command=command)
        ]
    return complete, notices


def other_audits(project: Project, judge: Judge, names: Collection[str]) -> list[str]:
    """Returns the folders of the audits that are of the same kinds as these, but of other outputs."""
    kinds = tuple(name.partition("-")[0] for name in names)
    others = (name for name in audit_names(project, judge) if name.startswith(kinds) and name not in names)
    return [f"{audits_folder(project, judge)}/{name}" for name in others]


# From outputs to verdicts


def output_queries(
    judge: Judge, criteria: Iterable[str], cases: Iterable[Case], pairs: Iterable[Pair] | None = None
) -> list[Query]:
    """Returns the queries on some outputs, and then on their baseline. A blank answer is a fail, and needs none."""
    before = [pair.before for pair in pairs or () if _differs(pair, judge)]
    asked = [case for case in (*cases, *before) if not is_blank(case, judge)]
    return queries(dict.fromkeys(criteria, asked))


def with_verdicts(
    results: Results, criterion: str, cases: Iterable[Case], pairs: Sequence[Pair] | None = None
) -> tuple[list[Scored], list[ScoredPair]]:
    """Returns the outputs and their pairs with the verdicts in the `results` of `output_queries`."""
    judge, judged = results.judge, iter(results.of(criterion))

    def scored(case: Case) -> Scored:
        return Scored(case, None if is_blank(case, judge) else next(judged).verdict)

    head = list(map(scored, cases))
    by_id = {each.case.id: each for each in head} if pairs else {}
    both = []
    for pair in pairs or ():
        after = by_id[pair.after.id] if pair.after else None
        both.append(ScoredPair(scored(pair.before) if after is None or _differs(pair, judge) else after, after))
    return head, both


def _differs(pair: Pair, judge: Judge) -> bool:
    """Tells whether the old output needs a verdict of its own. Recorded verdicts may be on text that is not shown."""
    return pair.has_changed or (bool(judge.verdict_columns) and judge.answer_is_guessed)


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
    passing: Collection[int],
    metrics: Metrics,
    audit: CompleteAudit | None,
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
    if audit:
        labels = audit.labels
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


def change_by_people(audit: CompleteAudit, judge: Judge, passing: Collection[int], inputs: int) -> RateChange:
    """Returns the change that a complete audit shows, as a share of all the `inputs`."""
    labels = audit.labels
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


def audit_result(audit: CompleteAudit, differing: Sequence[Scored], passing: Collection[int]) -> AuditResult:
    wrongly_passed = sum(each.passes(passing) for each in differing)
    return AuditResult(
        folder=audit.folder,
        labelled=len(audit.labels),
        only_judge_passed=wrongly_passed,
        only_people_passed=len(differing) - wrongly_passed,
    )


def _people_pass(text: Text, labels: Mapping[str, Labelled], judge: Judge, passing: Collection[int]) -> float:
    return _share_passed(labels[key_of(text, judge)] if text else None, passing)


def _share_passed(label: Labelled | None, passing: Collection[int]) -> float:
    """Returns 1 for a pass, 0 for a fail or for no output, and for a dispute the share of its votes that pass."""
    return sum(level in passing for level in label.levels) / len(label.levels) if label else 0
