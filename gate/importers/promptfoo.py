"""Reads the results that a person gave a thumb up or down, in the version 3 format that promptfoo 0.121 writes."""

from typing import Any

from pydantic import Field, JsonValue, TypeAdapter

from gate.importers.imported import Foreign, Imported, Items, Skips, text_cells
from gate.text import quoted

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
    components: "Items[_Grade | None]" = Field([], alias="componentResults")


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
    from_files: set[str] = set()
    for number, result in enumerate(TypeAdapter(list[_Result]).validate_python(results), 1):
        place = f"result {number}"
        grade = result.grade or _Grade()
        rating = _human_rating(grade)
        output = result.response.output if result.response else None
        if rating is None and (grade.reason == _MANUAL_REASON or grade.comment):
            skips.add("results with a comment or a score but no thumb, whose pass or fail may be a grader's", place)
        elif rating is None:
            skips.add("results that no person rated", place)
        elif output is None or output == _STRIPPED_OUTPUT:
            skips.add("rated results with no output, as the call failed or the export was stripped", place)
        else:
            cells = text_cells(result.vars or {}, _OWN_COLUMNS, "var_", f"{path}, {place}")
            variables |= dict.fromkeys(cells, "")
            for column, text in cells.items():
                if text.startswith("file://"):
                    from_files.add(column)
                    skips.add(f"the variable {quoted(column)}, as it names a file, whose text is in `prompt`", place)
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
    rows = [{column: text for column, text in (variables | row).items() if column not in from_files} for row in rows]
    texts = [column for column in (*variables, "prompt", "output") if column not in from_files]
    return Imported("promptfoo", rows, texts, {_LABEL: [_LABEL]}, "provider", skips, notes)


def _human_rating(grade: _Grade) -> bool | None:
    """Returns a person's thumb, which only a `human` assertion holds.

    The result's own `pass` is the graders', unless a person overrode it.
    """
    for part in (*grade.components, grade):
        if part and part.assertion and part.assertion.type == "human":
            return part.passed
    return None
