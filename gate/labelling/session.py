"""One annotator's labelling: the questions asked, which case comes next, what of it they see, and saving labels."""

import re
import string
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gate.cases.case import digest
from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale, normalise_level, other_slot
from gate.errors import InputError
from gate.labelling.assignment import Assignment
from gate.labelling.files import Place
from gate.labelling.store import LabelStore, Lost, OwnLabels, Progress, labelling_progress
from gate.render.cells import as_data, cell_blocks
from gate.text import quoted

Cell = Mapping[str, Any]

_SIDES = ("A", "B")
_PAIR_TITLES = {"a": "A is better", "tie": "Neither is better", "b": "B is better"}
# The page keeps `n` for a number, `s` for skip and `u` for undo.
_LETTERS = [letter for letter in string.ascii_lowercase if letter not in "nsu"]
_MOST_STEPS = 10


class OutdatedError(InputError):
    """The file no longer holds what the page was showing."""

    code = "outdated"


@dataclass(frozen=True)
class ShownCase:
    """All that the browser learns of a case. An id, a row number or the name of a side could each hint at a label.

    `open` names the criteria that still need a label, and `given` has the annotator's own labels for the others.
    """

    key: str
    fields: Sequence[tuple[str, Cell]]
    pair: tuple[Cell, ...]
    open: Sequence[str]
    given: Mapping[str, str]


@dataclass(frozen=True)
class View:
    """What the page shows. `previous` is the key of the case that was labelled before this one."""

    case: ShownCase | None
    previous: str | None
    progress: Progress
    left: int
    skipped: int
    lost: Lost


@dataclass(frozen=True)
class Level:
    """A level as the page offers it. `key` is its keyboard shortcut, if it has one."""

    value: str
    title: str
    key: str
    means: str
    example: str


@dataclass(frozen=True)
class Question:
    """One criterion as the page asks it.

    `guide` holds rubric levels that cannot be chosen, such as those for each answer of a pair. Only a range has a
    `score_hint`.
    """

    name: str
    text: str
    levels: tuple[Level, ...]
    guide: tuple[Level, ...]
    score_hint: str


class LabellingSession:
    """Asks for each label that the annotator has not given. The page's requests may come from several threads."""

    is_review = False

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._judge = assignment.judge
        self._columns = assignment.own_columns
        self._store = LabelStore(assignment)
        self._lock = threading.Lock()

    def check_can_save(self) -> None:
        """Raises now whatever would keep a label from being saved later."""
        labels = self._store.read()
        file = self.assignment.labels_file
        if not labels.cases:
            raise InputError(
                f"{labels.cases_table.path}: there are no cases to label. Add some, or draw them with --sample FILE.",
                code="no_cases",
            )
        labels.check_columns()
        places = [(key, self._columns[name]) for key in labels.cases for name in self._open(labels, key)]
        if file.path.lower().endswith((".json", ".jsonl")):
            places = places[:1]  # No record can refuse a label that another takes.
        file.try_edit(labels.edit(dict.fromkeys(places, "x")))

    def view(self, stay: str | None = None, skipped: Collection[str] = ()) -> View:
        """Shows the case `stay`, or else the next that lacks a label."""
        with self._lock:
            labels = self._store.read()
            keys = [key for key in labels.cases if self._criteria(key)]
            waiting = [key for key in keys if self._open(labels, key)]
            left = [key for key in waiting if key not in skipped]
            key = stay if stay in keys else next(iter(left), None)
            saved = self._store.journal.read()
            done = list(dict.fromkeys(at for at, _ in saved if at in labels.cases and self._given(labels, at, saved)))
            earlier = done[: done.index(key)] if key in done else done
            return View(
                case=self._shown(labels, key, saved) if key else None,
                previous=earlier[-1] if earlier else None,
                progress=self._progress(labels),
                left=len(left),
                skipped=len(waiting) - len(left),
                lost=self._store.lost(),
            )

    def label(self, key: str, criterion: str, value: str, was: str) -> None:
        """Replaces `was` with `value`. Both are as the page shows them, and blank means no label."""
        if criterion not in self._criteria(key):
            raise InputError(f"This case takes no label for {quoted(criterion)}. Reload the page.", code="not_asked")
        new = self._from_page(key, criterion, value)
        old = self._from_page(key, criterion, was)

        def plan(labels: OwnLabels) -> Mapping[Place, str]:
            if key not in labels.cases:
                raise OutdatedError("That case has been edited or removed in the file, so its label was not saved.")
            text = self._answer(labels, key, criterion)
            if labels.read(text, criterion) == new and bool(text) == bool(new):
                return {}
            if text and (old is None or labels.read(text, criterion) != old):
                raise OutdatedError("That case has been labelled elsewhere meanwhile. The label in the file is kept.")
            return self._changes(labels, key, criterion, labels.spell(new, criterion) if new else "")

        with self._lock:
            self._store.save(plan)

    def resolve_lost(self, choice: Literal["restore", "dismiss"]) -> None:
        with self._lock:
            if choice == "restore":
                self._store.restore()
            else:
                self._store.dismiss_lost()

    def _criteria(self, key: str) -> Collection[str]:
        """Returns the criteria that this session asks of the case."""
        return self._columns

    def _answer(self, labels: OwnLabels, key: str, criterion: str) -> str:
        """Returns the text that answers this session's question, or blank while it is open."""
        return labels.text(key, self._columns[criterion])

    def _changes(self, labels: OwnLabels, key: str, criterion: str, text: str) -> Mapping[Place, str]:
        """Returns the cells that save an answer."""
        return {(key, self._columns[criterion]): text}

    def _progress(self, labels: OwnLabels) -> Progress:
        return labelling_progress(self.assignment, labels)

    def _open(self, labels: OwnLabels, key: str) -> list[str]:
        return [name for name in self._criteria(key) if not self._answer(labels, key, name)]

    def _given(self, labels: OwnLabels, key: str, saved: Collection[Place]) -> dict[str, str]:
        """Returns the annotator's own labels for the case, as the page shows them."""
        given = {}
        for name in self._criteria(key):
            # A shared column may hold other people's labels, so of those only the ones saved here are shown.
            if not self.assignment.annotator and (key, self._columns[name]) not in saved:
                continue
            if mark := labels.read(self._answer(labels, key, name), name):
                given[name] = labels.plain_text(self._as_seen(key, mark), name)
        return given

    def _shown(self, labels: OwnLabels, key: str, saved: Collection[Place]) -> ShownCase:
        row = labels.cases[key].row
        compare = self._judge.compare or ()
        cells = {
            name: {"text": row[name], "blocks": as_data(cell_blocks(row[name]))} for name in self.assignment.visible
        }
        fields = [(name, cell) for name, cell in cells.items() if name not in compare]
        pair = tuple(cells[name] for name in compare)
        if self._is_swapped(key):
            pair = pair[::-1]
        return ShownCase(key, fields, pair, self._open(labels, key), self._given(labels, key, saved))

    def _is_swapped(self, key: str) -> bool:
        """Whether the page shows this pair in the other order than the file.

        It is fixed for an annotator and a case, so that a reload, a restart or an undo shows the same order.
        """
        return self._judge.pairwise and int(digest(["order", key, *self._columns.values()]), 16) % 2 == 1

    def _as_seen(self, key: str, mark: Mark) -> Mark:
        """Turns a pair's label from the file's order into the page's, or back."""
        return other_slot(mark) if self._is_swapped(key) else mark

    def _from_page(self, key: str, criterion: str, value: str) -> Mark | None:
        mark = self._judge.criteria[criterion].scale.mark(value) if value else None
        if value and mark is None:
            raise InputError(
                f"{quoted(value)} is not on this criterion's scale, so it was not saved.", code="off_scale"
            )
        return self._as_seen(key, mark) if mark else None


def page_question(judge: Judge, criterion: Criterion) -> Question:
    """Returns the criterion as the page asks it, in its rubric's words if it has one."""
    scale = criterion.scale
    text = "Which is better?" if scale.pairwise else "What is your verdict?"
    anchors = {}
    if criterion.rubric:
        text = _blinded(criterion.rubric.question, judge)
        for name, anchor in criterion.rubric.levels.items():
            anchors[name] = _blinded(anchor.means, judge), _blinded(anchor.example or "", judge)
    values = _steps(scale) or scale.levels
    keys = _range_shortcuts(values) if scale.range else _shortcuts(values)
    levels = []
    for value, key in zip(values, keys, strict=True):
        name = next((name for name in anchors if normalise_level(name) == normalise_level(value)), "")
        title = _PAIR_TITLES[value] if scale.pairwise else value
        levels.append(Level(value, title, key, *anchors.pop(name, ("", ""))))
    guide = tuple(Level(name, name, "", *anchor) for name, anchor in anchors.items())
    return Question(criterion.name, text, tuple(levels), guide, _score_hint(scale))


def page_instructions(judge: Judge) -> str:
    """Returns a judge's own prompt, which stands in for a rubric. It is empty for a judge that has one."""
    if not isinstance(judge.method, ChatMethod) or any(criterion.rubric for criterion in judge.criteria.values()):
        return ""
    blanks = {column: f"[{column}]" for column in judge.shown}
    if judge.compare:
        blanks |= {column: f"[{side}]" for column, side in zip(judge.compare, _SIDES, strict=True)}
    prompt = next(iter(judge.method.prompts.values()))
    return "\n\n".join(template.fill(blanks).strip() for template in prompt.templates)


def _blinded(text: str, judge: Judge) -> str:
    """Calls the pair A and B, as the page does whichever comes first, where a rubric says `reply_1` and `reply_2`."""
    if not judge.compare:
        return text.strip()
    for column, side in zip(judge.compare, _SIDES, strict=True):
        name = re.escape(column)
        # A column named by a plain word, such as `first`, is left alone where it may be prose.
        pattern = rf"[<`]{name}[>`]" if column.isalpha() else rf"[<`]?\b{name}\b[>`]?"
        text = re.sub(pattern, side, text, flags=re.IGNORECASE)
    return text.strip()


def _steps(scale: Scale) -> tuple[str, ...]:
    """Returns each whole number of a short range, such as 1 to 5. Other ranges get `fail`, `pass` and a field."""
    if not scale.range:
        return ()
    low, high = scale.range
    whole = low == int(low) and high == int(high) and 2 <= high - low <= _MOST_STEPS
    return tuple(map(str, range(int(low), int(high) + 1))) if whole else ()


def _score_hint(scale: Scale) -> str:
    if not scale.range:
        return ""
    passes = f"at {scale.pass_at:g}" if scale.pass_at is not None else f"below {scale.pass_below:g}"
    return f"Type a score from {scale.range[0]:g} to {scale.range[1]:g}. It passes {passes}."


def _range_shortcuts(values: tuple[str, ...]) -> list[str]:
    """Returns each level's key on a range. A digit there starts a score, so only `fail` and `pass` have one."""
    return [value[0] if value.isalpha() else "" for value in values]


def _shortcuts(values: tuple[str, ...]) -> list[str]:
    """Returns each level's key.

    A level that is a digit is its own key. Beside those, no other digit could stand for a level but 0, for 10.
    """
    digits = {value for value in values if len(value) == 1 and value in string.digits}
    spare_digits = "0" if digits else "1234567890"
    spare = (key for key in [*spare_digits, *_LETTERS] if key not in digits)
    return [value if value in digits else next(spare) for value in values]
