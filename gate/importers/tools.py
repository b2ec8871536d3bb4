"""Reads the exports of Label Studio and promptfoo, and tells by its shape which tool wrote a file."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field, JsonValue, TypeAdapter, ValidationError

from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, decode, require
from gate.importers.imported import Foreign, Imported, Skips, text_cells
from gate.tables import annotator_column
from gate.text import counted, listed, normalise_column, quoted, whole_characters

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
    result: list[_Answer] | None = None
    was_cancelled: bool | None = None
    created_at: str | None = None
    updated_at: str | None = None
    parent_prediction: JsonValue = None
    reviews: list[_Review] | None = None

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
    predictions: list[JsonValue] | None = None
    drafts: list[JsonValue] | None = None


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
    return Imported("Label Studio", rows, shared, labels, None, skips, list(_notes([t for t, _ in labelled.values()])))


def _names(users: Sequence[_User]) -> dict[_User, str]:
    """A short name for each person: their address up to the @, or else their number."""
    emails = {user.id: user.email for user in users if user.id and user.email}
    people = {
        user: normalise_column(user.email or emails.get(user.id or "") or f"user{user.id or ''}") for user in users
    }
    short = {person: re.sub(r"[^\w.-]", "_", person.split("@")[0]) for person in people.values()}
    uses = Counter(short.values())
    return {user: short[person] if uses[short[person]] == 1 else person for user, person in people.items()}


def _columns(voters: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A question that only one person answered needs no name beside it."""
    people = Counter(question for question, _ in voters)
    return {
        (question, name): question if people[question] == 1 and question != "id" else annotator_column(question, name)
        for question, name in voters
    }


def _votes(task: _Task, names: Mapping[_User, str], skips: Skips, place: str) -> Votes:
    for _ in task.predictions or ():
        skips.add("predictions, which a model made", place)
    for _ in task.drafts or ():
        skips.add("drafts, which were never submitted", place)
    latest: dict[str, _Annotation] = {}
    for annotation in sorted(task.annotations, key=lambda each: each.updated_at or each.created_at or ""):
        reviews = sorted(annotation.reviews or (), key=lambda review: review.created_at or "")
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
        for result in annotation.result or ():
            if label := _label(result, skips, place):
                votes[normalise_column(result.from_name), name] = label
    if not votes:
        skips.add("tasks without a usable label", place)
    return votes


def _label(result: _Answer, skips: Skips, place: str) -> str | None:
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
    if any(result.type == "pairwise" for annotation in annotations for result in annotation.result or ()):
        yield "In pairwise labels, `a` is the first name in the tag's `toName`. List that column first in `compare`."


_LABEL = "human_rating"
_OWN_COLUMNS = ("id", "prompt", "output", "provider", _LABEL)
_MANUAL_REASON = "Manual result (overrides all other grading results)"
_STRIPPED_OUTPUT = "[output stripped]"


class _Assertion(Foreign):
    type: str | None = None


class _Grade(Foreign):
    passed: bool | None = Field(None, alias="pass")
    reason: JsonValue = None
    comment: str | None = None
    assertion: _Assertion | None = None
    components: "list[_Grade | None] | None" = Field(None, alias="componentResults")


class _Response(Foreign):
    output: JsonValue = None


class _Prompt(Foreign):
    raw: JsonValue = None


class _Provider(Foreign):
    id: str | None = None


class _Result(Foreign):
    vars: dict[str, JsonValue] | None = None
    prompt: _Prompt | None = None
    provider: _Provider | None = None
    response: _Response | None = None
    grade: _Grade | None = Field(None, alias="gradingResult")


def read_promptfoo(results: Any, path: str) -> Imported:
    skips = Skips()
    rows = []
    variables: dict[str, str] = {}
    for number, result in enumerate(TypeAdapter(list[_Result]).validate_python(results), 1):
        place, grade = f"result {number}", result.grade or _Grade()
        rating, output = _human_rating(grade), result.response.output if result.response else None
        if rating is None and (grade.reason == _MANUAL_REASON or grade.comment):
            skips.add("results with a comment or a score but no thumb, whose pass or fail may be a grader's", place)
        elif rating is None:
            skips.add("results that no person rated", place)
        elif output is None or output == _STRIPPED_OUTPUT:
            skips.add("rated results with no output, as the call failed or the export was stripped", place)
        else:
            cells = text_cells(result.vars or {}, _OWN_COLUMNS, "var_", f"{path}, {place}")
            variables |= dict.fromkeys(cells, "")
            own: dict[str, JsonValue] = {
                "id": f"result-{number}",
                "prompt": result.prompt.raw if result.prompt else None,
                "output": output,
                "provider": result.provider.id if result.provider else None,
                _LABEL: "pass" if rating else "fail",
            }
            rows.append(cells | text_cells(own, (), "", f"{path}, {place}"))
    notes = [
        "promptfoo shows its graders' verdicts beside the thumbs, and people mostly rate what looks wrong. "
        "Add a blind random sample with `kappa-gate label --sample`."
    ]
    if files := sum(row.get(column, "").startswith("file://") for row in rows for column in variables):
        notes.append(f"A file:// path is in place of the text in {counted(files, 'cell')}. `prompt` has the text.")
    rows = [variables | row for row in rows]
    return Imported("promptfoo", rows, [*variables, "prompt", "output"], {_LABEL: [_LABEL]}, "provider", skips, notes)


def _human_rating(grade: _Grade) -> bool | None:
    """Only a `human` assertion is a person's. The result's own `pass` is the graders' unless one overrode it."""
    for part in (*(grade.components or ()), grade):
        if part and part.assertion and part.assertion.type == "human":
            return part.passed
    return None


_HOW_TO_EXPORT = (
    "From Label Studio, export as JSON. From promptfoo, rate outputs in `promptfoo view` and then run "
    "`promptfoo export eval latest -o results.json`."
)


def read_export(file: Path) -> Imported:
    path = file.as_posix()
    document = _parse(decode(require(FolderTree(), path, limits.DATA_FILE_BYTES), path), path)
    items = document if isinstance(document, list) else _promptfoo_results(document, path)
    keys = {key for item in items if isinstance(item, dict) for key in item}
    try:
        if keys & {"gradingResult", "testIdx", "promptIdx"} or {"success", "vars"} <= keys:
            return read_promptfoo(items, path)
        if "data" in keys and keys & {"annotations", "completions", "predictions"}:
            return read_label_studio(items, path)
    except ValidationError as error:
        first = error.errors()[0]
        number, *steps = first["loc"]
        part = quoted(".".join(map(str, steps))) if steps else "it"
        raise InputError(
            f"{path}, item {int(number) + 1}: {part} is not as the tool writes it ({first['msg']}). {_HOW_TO_EXPORT}"
        ) from None
    if "annotation_id" in keys:
        raise InputError(f"{path}: this is Label Studio's JSON-MIN, which mixes labels with data. Export as JSON.")
    raise InputError(f"{path}: this holds no Label Studio tasks and no promptfoo results. {_HOW_TO_EXPORT}")


def no_labels(file: Path, imported: Imported) -> InputError:
    """The error for an export that gives no case."""
    if types := sorted(imported.skips.unsupported_types):
        return InputError(
            f"{file}: this export has labels of type {listed(types)}, which cannot be imported, and no other usable "
            f"label. A label must be one value for the whole task, of one of these types: {listed(LABEL_TYPES)}.",
            code="unsupported_label_type",
        )
    return InputError(f"{file}: this file has no human label that can be imported. {_HOW_TO_EXPORT}", code="no_labels")


def _parse(text: str, path: str) -> Any:
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). {_HOW_TO_EXPORT}") from None


def _promptfoo_results(document: Any, path: str) -> list[Any]:
    """The list under `results`, however it is wrapped. Anything else is taken for a single task or result."""
    inner = document
    while isinstance(inner, dict) and "results" in inner:
        if "table" in inner:
            raise InputError(
                f"{path}: this is promptfoo's older format, whose results do not carry the ratings. "
                "Run and rate the eval again with a current promptfoo."
            )
        inner = inner["results"]
    return inner if isinstance(inner, list) else [document]
