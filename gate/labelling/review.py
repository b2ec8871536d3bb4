"""`label --review`: a second, blind look at labelled cases, chosen so that it cannot flatter the judge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gate.cases.case import Case, digest
from gate.cases.labels import Labelled
from gate.cases.loading import load_setup
from gate.errors import InputError
from gate.judges.ask import ask, labelled_queries
from gate.labelling.assignment import Answer, Asked, Assignment, Task
from gate.llm.calls import CallOptions
from gate.runs.cost import check_budget
from gate.text import counted, quoted

# With fewer, one changed label moves kappa by about 0.07, and the annotator remembers every case.
FEWEST_CASES = 30
USUAL_SIZE = 50


class Review(NamedTuple):
    """A review's cases. By criterion and key, it has each one's label so far, and the judge's level if it was asked."""

    task: Task
    labels: Mapping[tuple[str, str], int]
    verdicts: Mapping[tuple[str, str], int]


async def choose_review(assignment: Assignment, options: CallOptions, size: int | None) -> Review:
    """Chooses among the development cases that have a label.

    With a holdout, those are the judge's misses and as many others. Without, they are a plain random sample: the checks
    count these very labels, and a second look at the misses alone would raise kappa.
    """
    setup = load_setup(assignment.project, assignment.judge.name)
    judge, policy = setup.judge, setup.requirements.policy
    labelled = {name: _in_random_order(name, labels.cases) for name, labels in setup.dataset.development.items()}
    verdicts: dict[tuple[str, str], int] = {}
    if setup.dataset.holdout:
        asking = ask(judge, labelled_queries(labelled), options, max_unreadable=policy.max_unreadable)
        check_budget(judge.name, len(asking.missing), policy.max_calls)
        results = await asking.fetch()
        for name in labelled:
            # An unreadable verdict says nothing about the label.
            verdicts |= {
                (name, each.query.case.key): each.verdict.mark.level for each in results.of(name) if each.verdict.mark
            }
        chosen = {name: _mixed(assignment, name, own, verdicts)[:size] for name, own in labelled.items()}
        note = ""
    else:
        chosen = {name: own[: size or USUAL_SIZE] for name, own in labelled.items()}
        note = (
            "The judge has no holdout, so this is a random sample: a second look at its misses alone would raise kappa."
        )

    cases: dict[str, Case] = {}
    criteria = defaultdict(list)
    labels = {}
    for name, own in chosen.items():
        for each in own:
            if not assignment.own_answer(each.case, name, "review"):
                cases[each.case.key] = each.case
                criteria[each.case.key].append(name)
                labels[name, each.case.key] = each.label.level
    asked = [Asked(cases[key], tuple(criteria[key])) for key in sorted(cases)]
    return Review(Task("review", asked, note), labels, verdicts)


def review_summary(assignment: Assignment, review: Review, answers: Sequence[Answer]) -> Iterator[str]:
    """Yields, for each criterion, how many answers differ from the label, and in which way."""
    for name, criterion in assignment.judge.criteria.items():
        own = [
            (review.labels[name, case.key], mark.level, review.verdicts.get((name, case.key)))
            for case, each, mark in answers
            if each == name and mark
        ]
        changed = [(old, new, verdict) for old, new, verdict in own if old != new]
        line = f"{name}: {len(changed):,} of {counted(len(own), 'answer')} differed from the label"
        if review.verdicts:
            toward = sum(new == verdict for _, new, verdict in changed)
            away = sum(old == verdict for old, _, verdict in changed)
            line += f", {toward:,} towards the judge's verdict and {away:,} away from it"
        yield f"{line}."
        for (old, new), count in sorted(Counter((old, new) for old, new, _ in changed).items()):
            yield f"  {criterion.scale.levels[old]} to {criterion.scale.levels[new]}: {count}"


def _in_random_order(criterion: str, cases: Sequence[Labelled]) -> list[Labelled]:
    if len(cases) < FEWEST_CASES:
        raise InputError(
            f"{quoted(criterion)} has {counted(len(cases), 'development case')} with a label. A review needs "
            f"{FEWEST_CASES}: with fewer, a change in kappa would be chance. Label more cases first.",
            code="too_few_cases",
        )
    # By another digest than the one that orders the page, or the agreeing cases would come first there.
    return sorted(cases, key=lambda each: digest(["review", each.case.key]))


def _mixed(
    assignment: Assignment, criterion: str, cases: Sequence[Labelled], verdicts: Mapping[tuple[str, str], int]
) -> list[Labelled]:
    """Returns the judge's misses that are not yet reviewed, each after a case that it got right."""
    agreeing: list[Labelled] = []
    missed: list[Labelled] = []
    for each in cases:
        verdict = verdicts.get((criterion, each.case.key))
        if verdict is None or each.tally.split or each.tally.ruled_by:
            continue
        if verdict == each.label.level:
            agreeing.append(each)
        else:
            missed.append(each)
    if missed and not agreeing:
        raise InputError(
            f"No verdict on {quoted(criterion)} agrees with its label, so a review could only raise kappa. "
            "Run `kappa-gate check` to see whether the labels are reversed or the replies unreadable.",
            code="no_agreement",
        )
    left = (
        [each for each in own if not assignment.own_answer(each.case, criterion, "review")]
        for own in (agreeing, missed)
    )
    return [each for pair in zip(*left, strict=False) for each in pair]
