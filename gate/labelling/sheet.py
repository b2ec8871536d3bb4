"""A task as a spreadsheet, for an annotator with no terminal, and that sheet's answers as votes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gate.cases.case import Case, digest
from gate.cases.label_columns import allowed_labels, label_spellings, read_label, respellings
from gate.cases.votes import Kind
from gate.config.scale import Mark, normalise_level, other_slot
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, require
from gate.labelling.assignment import Answer, Asked, Assignment, is_shown_swapped, mark_text, save_file
from gate.render.cells import Block, cell_blocks
from gate.render.escape import for_spreadsheet
from gate.tables import Row, Table, read_table
from gate.tables.writing import WORKBOOK_CELL_CHARACTERS, csv_content, fit_for_sheet
from gate.text import counted, listed, normalise_column, normalise_text, quoted

_KINDS: tuple[Kind, ...] = ("vote", "review", "ruling")
_KEY = re.compile(r"(vote|review|ruling)-([0-9a-f]{12})(?:-(.+))?")
# Text that a spreadsheet may take for a date, a number or a truth value when it opens a CSV file, and save otherwise.
_CONVERTED = re.compile(
    r"""\s* (?: true | false |
        (?=.{0,40}$) (?=.*\d) (?![a-z]\d)  # Short and with a digit, but no name such as B12.
        [\W\d]* (?:[^\W\d]+ [\W\d]*)? (?:[ap]m)?  # At most one word, which may be a month.
    ) \s*""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,9}")


class Headers(NamedTuple):
    """A sheet's column names. `texts` has one for each column that is shown, with a pair last."""

    key: str
    texts: list[str]
    votes: str


class SheetAnswers(NamedTuple):
    """The answers in a sheet, by their kind, and the annotator that it was made for, if any.

    `overruling` has the key and the criterion of each ruling that knowingly goes against the one that stands.
    """

    answers: Mapping[Kind, Sequence[Answer]]
    overruling: Collection[tuple[str, str]]
    annotator: str
    unanswered: int


def check_sheet_name(path: Path) -> None:
    """Refuses to export to a file of another format, or to one that exists, since that may hold answers."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"--export: name a .xlsx or .csv file, not {quoted(path.name)}.", code="unknown_format")
    if path.exists():
        raise InputError(f"{path} exists, and may hold someone's answers. Give --export a new name.", code="exists")


def export_sheet(assignment: Assignment, kind: Kind, asked: Sequence[Asked], path: Path, annotator: str) -> str:
    """Writes the sheet, and returns what to tell the user. `annotator` is empty unless it is for a named person."""
    headers, criteria = _headers(assignment), list(assignment.judge.criteria)
    grid = [[headers.key, *headers.texts, *([headers.votes] if kind == "ruling" else []), *criteria]]
    for case, own in asked:
        texts = _texts(assignment, case)
        if max(map(len, texts)) < WORKBOOK_CELL_CHARACTERS:  # A spreadsheet would cut a longer one.
            key = "-".join(filter(None, [kind, _code(assignment, kind, case), annotator]))
            votes = [_votes_in_words(assignment, case, own)] if kind == "ruling" else []
            grid.append([key, *texts, *votes, *[""] * len(criteria)])
    too_long = len(asked) - len(grid) + 1
    note = f" Left out {counted(too_long, 'case')} too long for a cell, which the page can show." if too_long else ""
    if len(grid) == 1:
        raise InputError(f"No case fits in a sheet.{note}", code="no_cases")
    if path.suffix.lower() == ".csv":
        content = csv_content([[key, *map(_for_csv, cells)] for key, *cells in grid])
    else:
        from gate.labelling.workbook import annotator_workbook  # It loads openpyxl.

        content = annotator_workbook(assignment, kind, grid)
    save_file(path, content, overwrite=False)
    return f"Wrote {counted(len(grid) - 1, 'case')} to {path}.{note}"


def is_sheet_of(assignment: Assignment, path: Path) -> bool:
    """Tells whether any row of a sheet is a vote on one of this assignment's cases."""
    table, (key_column, *_) = _read(assignment, path)
    codes = {_code(assignment, "vote", case) for case in assignment.file.cases}
    keys = (_KEY.fullmatch(row.cells.get(key_column, "").strip()) for row in table.rows)
    return any(key and key[2] in codes for key in keys)


def read_sheet(assignment: Assignment, path: Path) -> SheetAnswers:
    """Returns a sheet's answers. It refuses the whole sheet if any row is wrong."""
    headers, criteria = _headers(assignment), assignment.judge.criteria
    table, wanted = _read(assignment, path)
    if missing := [column for column in wanted if column not in table.columns]:
        raise InputError(
            f"{path}, {table.unit} {table.header_number}: there is no column {listed(missing)}. Either it was removed, "
            f"or this sheet was not exported for the judge {quoted(assignment.judge.name)} as it is now. "
            "Nothing was recorded.",
            code="foreign_sheet",
        )
    given: dict[tuple[Kind, str, str], tuple[Answer, Row]] = {}
    annotators = set()
    unanswered = 0
    for row, kind, case, annotator in _rows(assignment, table, headers):
        annotators.add(annotator)
        marks = {name: mark for name in criteria if (mark := _answer(assignment, table, row, name))}
        unanswered += not marks
        for name, mark in marks.items():
            answer = Answer(case, name, other_slot(mark) if is_shown_swapped(assignment.judge, case, "") else mark)
            first, first_row = given.setdefault((kind, case.key, name), (answer, row))
            if first != answer:
                problem = f"{table.unit} {first_row.number} has the same case, with another answer. Remove one of them."
                raise _refusal(table, row, problem, "conflicting_answers")
        if len(annotators) > 1:
            raise _refusal(table, row, "this row is from another person's sheet. Import each apart.", "mixed_sheet")
    answers = defaultdict(list)
    overruling = set()
    for (kind, key, name), (answer, row) in given.items():
        answers[kind].append(answer)
        if kind == "ruling" and _overrules(assignment, answer, row.cells.get(normalise_column(headers.votes), "")):
            overruling.add((key, name))
    return SheetAnswers(answers, overruling, annotators.pop() if annotators else "", unanswered)


def record_answers(assignment: Assignment, sheet: SheetAnswers, *, is_named: bool) -> str:
    """Saves the answers that are new, and returns what to tell the user. `is_named` if someone said whose they are."""
    new: dict[Kind, list[Answer]] = {}
    replaced = []
    for kind, answers in sheet.answers.items():
        new[kind] = []
        for each in answers:
            was = assignment.own_answer(each.case, each.criterion, kind)
            if was not in (None, each.mark):
                replaced.append(each.case.id)
            if was != each.mark or (each.case.key, each.criterion) in sheet.overruling:
                new[kind].append(each)
    if replaced and not is_named:
        raise InputError(
            f"This sheet would replace {counted(len(replaced), 'earlier answer')} of {quoted(assignment.annotator)}, "
            "and it does not say who filled it in. Name that person with --annotator. Nothing was recorded.",
            code="annotator_needed",
        )
    for kind, answers in new.items():
        if answers:
            assignment.save(kind, answers)
    recorded = sum(map(len, new.values()))
    noun = "ruling" if set(new) == {"ruling"} else "vote"
    text = f"Recorded {counted(recorded, noun)} of {quoted(assignment.annotator)} in {assignment.folder}."
    if replaced:
        text += f" Of those, {len(replaced):,} replaced an earlier answer, on {listed(dict.fromkeys(replaced), 10)}."
    if known := sum(map(len, sheet.answers.values())) - recorded:
        text += f" It already had {known:,} more."
    if sheet.unanswered:
        text += f" The sheet has {counted(sheet.unanswered, 'row')} with no answer yet."
    return text


def _read(assignment: Assignment, path: Path) -> tuple[Table, list[str]]:
    """Returns a sheet's table and the columns that it should have, of which the key's is the first."""
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path}: save this sheet as .xlsx or .csv, and import that.", code="unknown_format")
    headers = _headers(assignment)
    wanted = list(map(normalise_column, [headers.key, *headers.texts, *assignment.judge.criteria]))
    return read_table(require(FolderTree(), path.as_posix(), limits.DATA_FILE_BYTES), path.as_posix(), wanted), wanted


def _headers(assignment: Assignment) -> Headers:
    compare = assignment.judge.compare or ()
    taken = set(map(normalise_column, assignment.judge.criteria))

    def unused(name: str) -> str:
        while normalise_column(name) in taken:
            name += "_"
        taken.add(normalise_column(name))
        return name

    key = unused("key")
    names = [*(name for name in assignment.visible if name not in compare), *("AB" if compare else ())]
    return Headers(key, list(map(unused, names)), unused("votes"))


def _code(assignment: Assignment, kind: Kind, case: Case) -> str:
    """Returns the part of a row's key that names its case. It fits no other cases file and no other criteria."""
    judge = assignment.judge
    return digest([kind, assignment.folder.name, *sorted(judge.criteria), *(judge.compare or ()), case.key])[:12]


def _texts(assignment: Assignment, case: Case) -> list[str]:
    pair = list(assignment.judge.compare or ())
    if is_shown_swapped(assignment.judge, case, ""):
        pair.reverse()
    columns = [*(name for name in assignment.visible if name not in pair), *pair]
    return [fit_for_sheet("\n".join(_lines(cell_blocks(case.row[name])))) for name in columns]


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    """Yields a cell as people read it: a chat as its turns, and a list as its items."""
    for block in blocks:
        if block.kind == "string":
            yield "".join(part.text for part in block.children)
        else:
            yield block.name + (". " if block.kind == "item" else ": ") + "\n".join(_lines(block.children))


def _votes_in_words(assignment: Assignment, case: Case, criteria: Sequence[str]) -> str:
    judge, lines = assignment.judge, []
    for name in criteria:
        for annotator, mark in assignment.votes_on(case, name):
            text = mark_text(other_slot(mark) if is_shown_swapped(judge, case, "") else mark, judge, name)
            is_clear = len(judge.criteria) == 1 or annotator == name  # A shared column goes by its criterion's name.
            lines.append(f"{annotator}: {text}" if is_clear else f"{annotator} on {name}: {text}")
    return fit_for_sheet("\n".join(lines))


def _overrules(assignment: Assignment, answer: Answer, votes_shown: str) -> bool:
    """Tells whether a ruling differs from the standing one, which its row shows. An old sheet must not undo that."""
    case, name, mark = answer
    found = assignment.labelled(case, name)
    if not found or not found.tally.ruled_by or assignment.votes_on(case, name)[-1][1] == mark:
        return False
    return _comparable(_votes_in_words(assignment, case, [name]).splitlines()[-1]) in _comparable(votes_shown)


def _for_csv(text: str) -> str:
    if _CONVERTED.fullmatch(text) and not _WHOLE_NUMBER.fullmatch(text):
        return f"'{text}"
    return for_spreadsheet(text)


def _rows(assignment: Assignment, table: Table, headers: Headers) -> Iterator[tuple[Row, Kind, Case, str]]:
    """Yields each row with the kind of its answers, its case and its annotator. The case's text must be unchanged."""
    cases: dict[Kind, dict[str, Case]] = {}
    for row in table.rows:
        key = _KEY.fullmatch(row.cells.get(normalise_column(headers.key), "").strip())
        if key is None:
            problem = f"{quoted(headers.key)} is missing or was changed. Restore it, or remove the row."
            raise _refusal(table, row, problem, "bad_key")
        kind = next(each for each in _KINDS if each == key[1])
        if kind not in cases:
            cases[kind] = {_code(assignment, kind, case): case for case in assignment.file.cases}
        case = cases[kind].get(key[2])
        if case is None:
            problem = (
                "no case here has this key. Either the sheet is from another project, or the case or the judge's "
                "columns have changed since. Remove the row, or import the sheet at the commit that it was made from."
            )
            raise _refusal(table, row, problem, "foreign_sheet")
        for header, text in zip(headers.texts, _texts(assignment, case), strict=True):
            if _comparable(row.cells.get(normalise_column(header), "")) != _comparable(text):
                problem = (
                    f"{quoted(header)} is not the text of the case with this key: it was edited, or only some columns "
                    "were sorted. Restore it, or remove the row."
                )
                raise _refusal(table, row, problem, "edited_case")
        yield row, kind, case, key[3] or ""


def _comparable(text: str) -> str:
    """Returns text without what a spreadsheet may change by itself: white space, and the apostrophe that guards it."""
    plain = "".join(normalise_text(text).split()).lstrip("'")
    return plain.replace("x005f_", "")  # openpyxl drops this escape from a saved workbook, even where it is text.


def _answer(assignment: Assignment, table: Table, row: Row, name: str) -> Mark | None:
    text = row.cells.get(normalise_column(name), "").strip()
    criterion = assignment.judge.criteria[name]
    # The sheet offers the levels themselves, so `label_values` applies only to other text.
    spellings = label_spellings(criterion, assignment.project.entry(assignment.judge.name).label_values)
    mark = criterion.scale.mark(text) or read_label(text, criterion.scale, respellings(spellings, criterion.scale), ())
    if mark is None and text and spellings.get(normalise_level(text), text) is not None:
        problem = f"{quoted(text)} in column {quoted(name)} is not an answer. "
        problem += f"Use {allowed_labels(criterion.scale)}, or leave it blank."
        raise _refusal(table, row, problem, "unknown_label")
    return mark


def _refusal(table: Table, row: Row, problem: str, code: str) -> InputError:
    return InputError(f"{table.place(row)}: {problem} Nothing was recorded.", code=code)
