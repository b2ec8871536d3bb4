"""What the labelling page shows, one case at a time, and what each of its answers does."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gate.cases.case import Case
from gate.config.scale import Mark, other_slot
from gate.errors import InputError
from gate.labelling.assignment import Answer, Assignment, Task, is_shown_swapped, mark_text
from gate.render.cells import as_data, cell_blocks
from gate.text import quoted

Cell = Mapping[str, Any]
Balance = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class ShownCase:
    """All that the browser learns of a case. An id, a row number or the name of a side could each hint at a label.

    By criterion, `given` has the annotator's own answer, which is blank until there is one, and `votes` has
    everyone's, for a ruling only.
    """

    key: str
    fields: Sequence[tuple[str, Cell]]
    pair: tuple[Cell, ...]
    given: Mapping[str, str]
    votes: Mapping[str, Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class View:
    """What the page shows. `previous` is the key of the case that was answered before this one.

    `done` and `balance` count the annotator's own answers, since other people's would give theirs away.
    """

    case: ShownCase | None
    previous: str | None
    done: int
    total: int
    skipped: int
    balance: Mapping[str, Balance]


class LabellingSession:
    """Asks a task's cases in turn. No step does work for each case, so a large file is as quick as a small one."""

    def __init__(self, assignment: Assignment, task: Task) -> None:
        self.assignment = assignment
        self.kind = task.kind
        self._judge = assignment.judge
        self._asked = {each.case.key: each for each in task.asked}
        self._answers: dict[tuple[str, str], Mark] = {}
        self._levels: Counter[tuple[str, int]] = Counter()
        self._history: list[str] = []
        self._place_in_history: dict[str, int] = {}
        self._lock = threading.Lock()  # The page's requests may come from several threads.
        earlier: list[tuple[datetime, str, str, Mark]] = []
        for case, criteria in task.asked:
            for name in criteria:
                if task.kind != "ruling" and (mark := assignment.own_answer(case, name, task.kind)):
                    earlier.append((assignment.own_votes(case, name)[0].time, case.key, name, mark))
        for _, key, name, mark in sorted(earlier, key=lambda each: each[0]):
            self._note(key, name, mark)
        self._waiting = OrderedDict.fromkeys(key for key in self._asked if self._is_open(key))

    def view(self, stay: str | None = None, skipped: Collection[str] = ()) -> View:
        """Shows the case `stay`, or else the next that lacks an answer."""
        with self._lock:
            key = stay if stay in self._asked else next((key for key in self._waiting if key not in skipped), None)
            place = self._place_in_history.get(key or "", len(self._history))
            return View(
                case=self._shown(key) if key else None,
                previous=self._history[place - 1] if place else None,
                done=len(self._asked) - len(self._waiting),
                total=len(self._asked),
                skipped=sum(key in self._waiting for key in skipped),
                balance={name: self._balance(name) for name in self._judge.criteria if self.kind == "vote"},
            )

    def label(self, key: str, criterion: str, value: str) -> None:
        """Saves an answer as the page shows it. A blank one takes the last answer back."""
        if key not in self._asked or criterion not in self._asked[key].criteria:
            raise InputError(
                "That case is no longer asked about, so its label was not saved. Reload the page.", code="not_asked"
            )
        case = self._asked[key].case
        mark = self._judge.criteria[criterion].scale.mark(value) if value else None
        if value and mark is None:
            raise InputError(
                f"{quoted(value)} is not on the scale of {quoted(criterion)}, so it was not saved.", code="off_scale"
            )
        mark = mark and self._as_seen(case, mark)
        with self._lock:
            stored = self._earlier_ruling(case, criterion) if self.kind == "ruling" and not mark else mark
            self.assignment.save(self.kind, [Answer(case, criterion, stored)])
            self._note(key, criterion, mark)
            if self._is_open(key):
                self._waiting[key] = None
                self._waiting.move_to_end(key, last=False)
            else:
                self._waiting.pop(key, None)

    def answers(self) -> list[Answer]:
        """Returns the answers that stand, whether they were given now or before."""
        return [Answer(self._asked[key].case, name, mark) for (key, name), mark in self._answers.items()]

    def _earlier_ruling(self, case: Case, criterion: str) -> Mark | None:
        """Returns the ruling that an undo must save again: the one that stood at the start, if it was this person's."""
        if (case.key, criterion) not in self._answers:
            raise InputError(
                "That ruling cannot be undone after a restart. Rule on the case again.", code="cannot_undo"
            )
        found = self.assignment.labelled(case, criterion)
        # One that had been overruled would now be the latest, and so would settle the case.
        stood = found and found.tally.ruled_by == self.assignment.annotator
        return self.assignment.own_answer(case, criterion, "ruling") if stood else None

    def _note(self, key: str, criterion: str, mark: Mark | None) -> None:
        if was := self._answers.pop((key, criterion), None):
            self._levels[criterion, was.level] -= 1
        if mark:
            self._answers[key, criterion] = mark
            self._levels[criterion, mark.level] += 1
            if key not in self._place_in_history:
                self._place_in_history[key] = len(self._history)
                self._history.append(key)

    def _is_open(self, key: str) -> bool:
        return any((key, name) not in self._answers for name in self._asked[key].criteria)

    def _balance(self, criterion: str) -> Balance:
        scale = self._judge.criteria[criterion].scale
        counts = {level: self._levels[criterion, index] for index, level in enumerate(scale.levels)}
        if not scale.pairwise:
            return list(counts.items())
        # Named counts would give away, with each label, which column had been shown as A.
        fewer, more = sorted((counts["a"], counts["b"]))
        return [("one column", more), ("the other", fewer), ("neither", counts["tie"])]

    def _shown(self, key: str) -> ShownCase:
        case, criteria = self._asked[key]
        compare = self._judge.compare or ()
        texts = {name: case.row[name] for name in self.assignment.visible}
        cells = {name: {"text": text, "blocks": as_data(cell_blocks(text))} for name, text in texts.items()}
        pair = tuple(cells[name] for name in compare)
        if is_shown_swapped(self._judge, case, self.assignment.annotator):
            pair = pair[::-1]

        def text(mark: Mark | None, name: str) -> str:
            return mark_text(self._as_seen(case, mark), self._judge, name) if mark else ""

        votes = {}
        if self.kind == "ruling":
            for name in criteria:
                votes[name] = [(who, text(mark, name)) for who, mark in self.assignment.votes_on(case, name)]
        given = {name: text(self._answers.get((key, name)), name) for name in criteria}
        return ShownCase(key, [(name, cell) for name, cell in cells.items() if name not in compare], pair, given, votes)

    def _as_seen(self, case: Case, mark: Mark) -> Mark:
        """Turns a pair's label from the file's order into the page's, or back."""
        return other_slot(mark) if is_shown_swapped(self._judge, case, self.assignment.annotator) else mark
