"""Drafts a first judge from whatever the user already has: a prompt or a function, cases, both or neither."""

from dataclasses import replace

from gate.cases.columns import require_columns
from gate.config.template import parse_template
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, require
from gate.init import columns, starter_cases
from gate.init.chat_judge import DEFAULT_MODEL, Prompt, read_own_prompt, use_prompt, use_rubric
from gate.init.draft import FOR_NESTED_CASES, Draft, Start
from gate.init.draft_cases import add_cases
from gate.init.prompt_style import guess_style, names_by_style
from gate.init.python_judge import arguments_of, read_function, use_function
from gate.tables import Table, read_table
from gate.text import listed, normalise_column


def draft_judge(start: Start) -> Draft:
    text = read_own_prompt(start.prompt) if start.prompt else ""
    function = read_function(start.python) if start.python else None
    parameters = (*function.required, *function.optional) if function else ()
    table = _read_cases(start, text, parameters)
    notes = []
    if table and not (text or function or start.labels) and set(columns.PREFERENCE) <= set(table.columns):
        table = starter_cases.as_blind_pairs(table)
        start = replace(
            start, show=tuple(starter_cases.BLIND_NAMES.get(normalise_column(name), name) for name in start.show)
        )
        notes.append(
            "`chosen` and `rejected` are a pair. Their names would give the answer away, so they are `answer_a` and "
            "`answer_b` in random order, and `original choice` says which was chosen. If people chose, name that "
            "column under `labels` in the config, and skip the labelling."
        )
    style = guess_style(text, table.columns if table else ())
    prompt = Prompt(text, style, tuple(dict.fromkeys(parse_template(text, style, start.prompt or "").columns)))
    arguments = arguments_of(function, start, table) if function else ()
    named = prompt.columns or tuple(map(normalise_column, arguments or start.show))
    if table:
        require_columns(table, dict.fromkeys(named, "which the judge is to see"))
        require_columns(table, dict.fromkeys(map(normalise_column, start.labels), "which --labels names"))
    guessed = columns.text_columns(table) if table and not named else starter_cases.COLUMNS
    shown = named or tuple(column for column in guessed if column not in map(normalise_column, start.labels))
    if not shown:
        raise InputError(
            f"{start.cases}: none of {listed(table.columns if table else ())} looks like text to judge. "
            "Name those that the judge should see with --show. "
            "If the file holds only ids and labels, give --cases the file with the text."
        )
    compare = columns.compared_columns(shown)
    labels = [value for column in start.labels if table for value in columns.values_in(table, normalise_column(column))]

    model = start.model or (None if function else DEFAULT_MODEL)
    draft = Draft({"model": model} if model else {}, notes=notes)
    if function:
        criterion = use_function(draft, start, function, arguments, is_pair=bool(compare), labels=labels)
    elif prompt.columns:
        criterion = use_prompt(draft, start, prompt, compare, labels)
    else:
        criterion = use_rubric(draft, start, shown, compare, labels)
    if table and not named:
        draft.notes.append(f"The judge sees {listed(shown)}. To change that, edit `show` in {start.config}.")
    if compare:
        draft.entry["compare"] = compare
    add_cases(draft, start, table, shown, compare, criterion)
    return draft


def _read_cases(start: Start, prompt: str, parameters: tuple[str, ...]) -> Table | None:
    if not start.cases:
        if start.labels:
            raise InputError("--labels names a column of your own file. Name that file with --cases.")
        return None
    wanted = set(map(normalise_column, (*start.show, *start.labels, *parameters))).union(
        *names_by_style(prompt).values()
    )
    try:
        table = read_table(require(FolderTree(), start.cases, limits.DATA_FILE_BYTES), start.cases, wanted)
    except InputError as error:
        raise InputError(f"{error} {FOR_NESTED_CASES}") if error.code == "rows_needed" else error from None
    if not table.rows:
        raise InputError(f"{start.cases}: there are no cases in this file. Add some, or leave out --cases.")
    return table
