"""Reads Label Studio's tasks (labelstud.io/guide/task_format), with a label column for each question and person."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import AliasChoices, Field, JsonValue, TypeAdapter

from gate.importers.imported import Foreign, Imported, Items, Skips, text_cells
from gate.text import counted, normalise_column, quoted, whole_characters

LABEL_TYPES = ("choices", "rating", "number", "pairwise")

_SIDES = {"left": "a", "right": "b"}
# Keys that tie a result to a span, a box or one item of a list.
_REGION_KEYS = {"start", "end", "x", "points", "ranges"}


class _User(Foreign):
    id: str | None = None
    email: str | None = None


class _Answer(Foreign):
    type: str = ""
    from_name: str = ""
    item_index: int | None = None
    value: dict[str, JsonValue] = Field({})


class _Review(Foreign):
    accepted: bool = True
    created_at: str | None = None


class _Annotation(Foreign):
    completed_by: _User | str | None = None
    result: Items[_Answer] = Field([])
    was_cancelled: bool | None = None
    created_at: str | None = None
    updated_at: str | None = None
    parent_prediction: JsonValue = None
    reviews: Items[_Review] = Field([])

    @property
    def user(self) -> _User:
        by = self.completed_by
        if isinstance(by, _User):
            return by
        return _User(email=by) if by and "@" in by else _User(id=by)


class _Task(Foreign):
    id: str | None = None
    data: dict[str, JsonValue]
    annotations: list[_Annotation] = Field([], validation_alias=AliasChoices("annotations", "completions"))
    predictions: Items[JsonValue] = Field([])
    drafts: Items[JsonValue] = Field([])


# A task's labels, by question and person.
Votes = dict[tuple[str, str], str]


def read_label_studio(document: Any, path: str) -> Imported:
    tasks = TypeAdapter(list[_Task]).validate_python(document)
    names = _names([annotation.user for task in tasks for annotation in task.annotations])
    skips = Skips()
    labelled: dict[str, tuple[_Task, Votes]] = {}
    for number, task in enumerate(tasks, 1):
        # Exports that were joined together can repeat an id.
        name = task.id if task.id and task.id not in labelled else f"item-{number}"
        if votes := _votes(task, names, skips, f"task {name}"):
            labelled[name] = task, votes
    columns = _columns(sorted({voter for _, votes in labelled.values() for voter in votes}))
    labels: dict[str, list[str]] = {}
    for (question, _), column in columns.items():
        labels.setdefault(question, []).append(column)
    taken = {"id", *labels, *columns.values()}
    texts = {
        name: text_cells(task.data, taken, "data_", f"{path}, task {name}") for name, (task, _) in labelled.items()
    }
    shared = list(dict.fromkeys(column for cells in texts.values() for column in cells))
    rows = [
        {"id": name} | dict.fromkeys(shared, "") | texts[name] | {columns[voter]: votes[voter] for voter in votes}
        for name, (_, votes) in labelled.items()
    ]
    notes = list(_notes([task for task, _ in labelled.values()]))
    return Imported("Label Studio", rows, shared, labels, None, skips, notes)


def _names(users: Sequence[_User]) -> dict[_User, str]:
    """Returns a short name for each person: their address up to the @, or else their number."""
    emails = {user.id: user.email for user in users if user.id and user.email}
    people = {
        user: normalise_column(user.email or emails.get(user.id or "") or f"user{user.id or ''}") for user in users
    }
    short = {person: re.sub(r"[^\w.-]", "_", person.split("@")[0]) for person in people.values()}
    uses = Counter(short.values())
    return {user: short[person] if uses[short[person]] == 1 else person for user, person in people.items()}


def _columns(voters: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Names a column for each question and person. A question that only one person answered needs no name in it."""
    people = Counter(question for question, _ in voters)
    return {
        (question, name): question
        if people[question] == 1 and question != "id"
        else normalise_column(f"{question}_by_{name}")
        for question, name in voters
    }


def _votes(task: _Task, names: Mapping[_User, str], skips: Skips, place: str) -> Votes:
    """Returns the labels of each person's latest annotation, and adds all else to `skips`."""
    for _ in task.predictions:
        skips.add("predictions, which a model made", place)
    for _ in task.drafts:
        skips.add("drafts, which were never submitted", place)
    latest: dict[str, _Annotation] = {}
    for annotation in sorted(task.annotations, key=lambda each: each.updated_at or each.created_at or ""):
        reviews = sorted(annotation.reviews, key=lambda review: review.created_at or "")
        if annotation.was_cancelled:
            skips.add("annotations where the annotator skipped the task", place)
        elif reviews and not reviews[-1].accepted:
            skips.add("annotations that a reviewer rejected", place)
        else:
            if names[annotation.user] in latest:
                skips.add("annotations replaced by a later one from the same person", place)
            latest[names[annotation.user]] = annotation
    votes = {}
    for name, annotation in latest.items():
        for result in annotation.result:
            if label := _label(result, skips, place):
                votes[normalise_column(result.from_name), name] = label
    if not votes:
        skips.add("tasks without a usable label", place)
    return votes


def _label(result: _Answer, skips: Skips, place: str) -> str | None:
    """Returns the result's one value for the whole task, or adds to `skips` why it has none."""
    value = result.value.get("selected" if result.type == "pairwise" else result.type)
    if result.type not in LABEL_TYPES:
        skips.unsupported_types.add(result.type)
        reason = f"its type, {quoted(result.type)}, is not a choice, rating, number or pairwise"
    elif not normalise_column(result.from_name):
        reason = "its question has no name"
    elif result.item_index is not None or _REGION_KEYS & result.value.keys():
        reason = "it is about a part of the task, not the whole"
    elif isinstance(value, list) and len(value) > 1:
        reason = "more than one choice is ticked"
    else:
        single = value[0] if isinstance(value, list) and value else value
        if result.type == "pairwise":
            single = _SIDES.get(str(single))
        # A rating that was set and then cleared is stored as 0 stars.
        if isinstance(single, str | int | float) and str(single).strip() and (result.type, single) != ("rating", 0):
            return whole_characters(str(single))
        reason = "nothing is chosen"
    skips.add(f"results for {quoted(result.from_name or result.type)}, as {reason}", place)
    return None


def _notes(tasks: Sequence[_Task]) -> Iterator[str]:
    annotations = [annotation for task in tasks for annotation in task.annotations if not annotation.was_cancelled]
    if primed := sum(annotation.parent_prediction is not None for annotation in annotations):
        yield (
            f"{counted(primed, 'annotation')} began as a model's prediction. People tend to accept what they are "
            "shown, so if that model was your judge, its kappa will be too high."
        )
    if any(result.type == "pairwise" for annotation in annotations for result in annotation.result):
        yield "In pairwise labels, `a` is the first name in the tag's `toName`. List that column first in `compare`."
