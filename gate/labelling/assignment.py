"""One annotator's work on one judge: which cases they are asked about, what they see, and saving their answers."""

import getpass
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gate.cases.audits import Audit
from gate.cases.case import Case, content_columns, digest
from gate.cases.labels import Labelled, read_vote, standing_votes
from gate.cases.loading import load_cases_file
from gate.cases.votes import Kind, Vote, append_votes, digests_of, person
from gate.changes.base import if_loadable
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.scale import Mark, other_slot
from gate.errors import InputError
from gate.files.writing import write_whole
from gate.text import listed, quoted

# The annotator of a sheet that is exported for nobody by name. No person has this name, so it has voted on nothing.
ANYONE = "*"
_LONGEST_NAME = 60
_TICK = timedelta(microseconds=1)


class Asked(NamedTuple):
    """A case, and the criteria to ask about it."""

    case: Case
    criteria: tuple[str, ...]


class Task(NamedTuple):
    """The cases to ask about, in order, and the kind of vote that an answer is. `note` is for whoever started it."""

    kind: Kind
    asked: Sequence[Asked]
    note: str = ""


class Answer(NamedTuple):
    """An answer to save, for a pair in the order of the case's own columns. No `mark` takes the last one back."""

    case: Case
    criterion: str
    mark: Mark | None


class Assignment:
    """A judge's cases, or an audit's outputs, as they were when it was opened.

    `cases` has each distinct one that has any text, and `folder` is where the votes go.
    """

    def __init__(self, project: Project, judge: Judge, annotator: str, audit: Audit | None = None) -> None:
        self.project = project
        self.judge = judge
        self.annotator = annotator
        self.is_audit = audit is not None
        self.visible = visible_columns(project, judge)
        self.folder = Path(project.path(audit.folder if audit else project.entry(judge.name).cases.labels_folder))
        self.file = audit.file if audit else load_cases_file(project, judge.name)
        _refuse_shared_criteria(project, project.judge(judge.name) if audit else judge)
        self._labelled = {
            name: {self._digest(pool.case): pool.labelled for pool in pools if pool.labelled}
            for name, pools in self.file.pools.items()
        }
        distinct = (pool.case for pool in next(iter(self.file.pools.values())))
        with_text = (case for case in distinct if any(case.row[column].strip() for column in content_columns(judge)))
        # The order of digests is random, yet the same for every annotator, so that their cases overlap.
        self.cases = sorted(with_text, key=lambda case: (case.drawn is None, case.key))
        self._last_saved: dict[str, datetime] = {}

    def labelled(self, case: Case, criterion: str) -> Labelled | None:
        return self._labelled[criterion].get(self._digest(case))

    def votes_on(self, case: Case, criterion: str) -> list[tuple[str, Mark]]:
        """Returns everyone's votes on a case, and any ruling, for a pair in this case's order."""
        found = self.labelled(case, criterion)
        if found is None:
            return []
        votes = found.tally.with_ruling(found.label)
        is_swapped = self.file.copies[case.key].exact[1] != self.file.copies[found.case.key].exact[1]
        return [(name, other_slot(mark) if is_swapped else mark) for name, mark in votes]

    def own_answer(self, case: Case, criterion: str, kind: Kind) -> Mark | None:
        """Returns this annotator's latest answer in the labels folder. A review corrects their vote too."""
        votes = [(vote, False) for vote in self.own_votes(case, criterion)]
        if not votes:
            return None
        read = partial(read_vote, project=self.project, judge=self.judge, criterion=criterion, named=self.file.named)
        kinds = ("vote", "review") if kind == "vote" else (kind,)
        marks = [mark for (_, each), mark in standing_votes(votes, read).items() if each in kinds]
        return marks[-1] if marks else None

    def own_votes(self, case: Case, criterion: str) -> list[Vote]:
        return [vote for vote in self.file.votes[criterion].get(case.key, ()) if vote.annotator == self.annotator]

    def save(self, kind: Kind, answers: Iterable[Answer], annotator: str = "") -> None:
        """Appends the answers to the annotator's votes, and returns once they are on the disk."""
        annotator = annotator or self.annotator
        append_votes(self.folder, annotator, [self._vote(annotator, kind, each) for each in answers])

    def _vote(self, annotator: str, kind: Kind, answer: Answer) -> Vote:
        case, criterion, mark = answer
        source, compare = self.file.named.layout.source, self.judge.compare
        saw = {source(column): case.row[column] for column in self.visible}
        # An answer is later than those before it on the case, even if a clock is wrong.
        earlier = [vote.time for vote in self.file.votes[criterion].get(case.key, ())[-1:]]
        if case.key in self._last_saved:
            earlier.append(self._last_saved[case.key])
        time = self._last_saved[case.key] = max([datetime.now(UTC), *(each + _TICK for each in earlier)])
        value = mark_text(mark, self.judge, criterion) if mark else None
        pair = compare and (source(compare[0]), source(compare[1]))
        return Vote(time, annotator, kind, criterion, value, tuple(saw), digests_of(saw.values()), pair)

    def _digest(self, case: Case) -> str:
        return self.file.copies[case.key].exact[0]


def cases_to_label(assignment: Assignment, first: Collection[str] = ()) -> Task:
    """Returns the cases that need this annotator's vote, and those that have it. The keys in `first` come first.

    A label that names nobody may well be their own, so such cases are asked about only once no other is left.
    For `ANYONE`, so may any label.
    """
    annotator = assignment.annotator
    cases = sorted(assignment.cases, key=lambda case: case.key not in first)
    if not cases:
        raise InputError(
            f"{assignment.file.named.table.path}: there are no cases to label. Add some, or draw them with "
            "--sample FILE.",
            code="no_cases",
        )

    unlabelled, second_opinions = [], []
    for case in cases:
        ask_now: list[str] = []
        ask_last: list[str] = []
        for name in assignment.judge.criteria:
            found = assignment.labelled(case, name)
            people = found.tally.people if found else ()
            if not people or assignment.own_answer(case, name, "vote"):
                ask_now.append(name)
            elif annotator not in people:
                if annotator == ANYONE or "" in people:
                    ask_last.append(name)
                else:
                    ask_now.append(name)
        if ask_now:
            unlabelled.append(Asked(case, tuple(ask_now)))
        if ask_now or ask_last:
            second_opinions.append(Asked(case, (*ask_now, *ask_last)))
    task = Task("vote", unlabelled)
    if second_opinions == unlabelled or unanswered(assignment, task):
        return task
    return Task("vote", second_opinions, "Every case has a label. These votes will be second opinions.")


def cases_to_rule_on(assignment: Assignment, ids: Sequence[str], *, disputed: bool) -> Task:
    """Returns the cases with these ids, and with `disputed` those whose votes give no label."""
    criteria = tuple(assignment.judge.criteria)
    by_id = {case.id: case for case in assignment.file.cases}
    for name in ids:
        if name.strip() not in by_id:
            raise InputError(
                f"--case: no case has the id {quoted(name)}. The ids look like {listed(list(by_id)[:3])}.",
                code="unknown_id",
            )
    asked = {by_id[name.strip()].key: Asked(by_id[name.strip()], criteria) for name in ids}
    if disputed:
        for case in assignment.cases:
            found = {name: assignment.labelled(case, name) for name in criteria}
            if split := tuple(name for name, each in found.items() if each and each.tally.split):
                asked.setdefault(case.key, Asked(case, split))
    return Task("ruling", list(asked.values()))


def unanswered(assignment: Assignment, task: Task) -> list[Asked]:
    """Returns the part of a task that is still to be done. A ruling can always be made again."""
    if task.kind == "ruling":
        return list(task.asked)
    left = []
    for case, criteria in task.asked:
        if names := tuple(name for name in criteria if not assignment.own_answer(case, name, task.kind)):
            left.append(Asked(case, names))
    return left


def annotator_named(name: str | None) -> str:
    """Returns the annotator with this name or, without one, with git's user name or else the login name."""
    if name is None:
        with suppress(OSError):
            command = ["git", "config", "user.name"]
            name = subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="replace").strip()
        with suppress(OSError, KeyError):
            name = name or getpass.getuser()
    annotator = person(name or "")
    if not annotator or len(annotator) > _LONGEST_NAME or not annotator.isprintable():
        raise InputError(
            f"Say who is labelling with --annotator NAME, in up to {_LONGEST_NAME} letters and digits.",
            code="bad_annotator",
        )
    return annotator


def mark_text(mark: Mark, judge: Judge, criterion: str) -> str:
    """Returns a mark's level, or its number where it has one."""
    levels = judge.criteria[criterion].scale.levels
    return levels[mark.level] if mark.number is None else repr(mark.number).removesuffix(".0")


def is_shown_swapped(judge: Judge, case: Case, viewer: str) -> bool:
    """Tells whether a pair is shown in the other order than the file's. It is random, but the same each time."""
    return judge.pairwise and int(digest(["order", case.key, viewer]), 16) % 2 == 1


def visible_columns(project: Project, judge: Judge) -> tuple[str, ...]:
    """Returns the columns that the judge is shown, less any that is, holds or is part of a recorded verdict."""
    layout = project.layout(judge.name)
    verdicts = [layout.source(column) + "." for column in judge.verdict_columns]
    paths = {column: layout.source(column) + "." for column in judge.shown}
    visible = tuple(
        column
        for column, path in paths.items()
        if not any(verdict.startswith(path) or path.startswith(verdict) for verdict in verdicts)
    )
    if not visible or not set(judge.compare or ()) <= set(visible) or (judge.pairwise and not judge.compare):
        setting = "`compare`, with the pair's two columns" if judge.pairwise else "`show`, with the columns to read"
        raise InputError(
            f"It is not known what to show an annotator of {quoted(judge.name)}, and a guess could reveal a verdict. "
            f"Give the judge {setting}, none of which may hold a verdict.",
            code="nothing_to_show",
        )
    return visible


def judges_beside(project: Project, judge: Judge) -> list[Judge]:
    """Returns the other judges that read this judge's cases file, but for any that is broken."""
    names = project.judges_reading(project.path(project.entry(judge.name).cases))
    found = (if_loadable(partial(project.judge, name)) for name in names if name != judge.name)
    return list(filter(None, found))


def save_file(path: Path, content: bytes, *, overwrite: bool = True) -> None:
    try:
        write_whole(path, content, overwrite=overwrite)
    except OSError as error:
        raise InputError(f"{path}: this file cannot be written ({error.strerror}).", code="cannot_save") from None


def _refuse_shared_criteria(project: Project, judge: Judge) -> None:
    """Refuses where a vote would also count for another judge that means something else by the criterion's name."""

    def meanings(each: Judge) -> Mapping[str, set[tuple[str | None, str]]]:
        layout, sources = project.layout(each.name), if_loadable(partial(project.label_sources, each)) or {}
        return {name: {(one.path, layout.source(one.column)) for one in own} for name, own in sources.items()}

    def answers(each: Judge) -> set[str]:
        return set(map(project.layout(each.name).source, each.judged_columns))

    ours = meanings(judge)
    for other in judges_beside(project, judge):
        differing = [name for name, theirs in meanings(other).items() if name in ours and ours[name].isdisjoint(theirs)]
        if differing and answers(other) <= answers(judge):
            raise InputError(
                f"The judges {listed([judge.name, other.name])} have different `labels` for {listed(differing)}, but a "
                "vote on it would count for both. Give the criterion another name in one of them.",
                code="shared_criterion",
            )
