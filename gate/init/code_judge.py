"""Drafts a judge that is the user's own code: a Python function or method, or a command. Nothing is run."""

import glob
import math
import posixpath
import shlex
from pathlib import Path

from gate.config.arguments import placed_columns
from gate.config.scale import as_number
from gate.config.yaml import GAP
from gate.errors import InputError
from gate.init.draft import Draft, Start, map_labels, refuse_as_labels
from gate.init.guess import PAIR_SCALE, generator_column
from gate.init.signature import Signature
from gate.judges.code.workspace import is_installed
from gate.redaction import takes_a_secret
from gate.tables import Table
from gate.text import listed, normalise_column, quoted

_HOW_TO_PASS = "Pass a column under `show`, or by another name as `arguments: {NAME: {$column: COLUMN}}`."


def use_function(draft: Draft, start: Start, signature: Signature, table: Table | None) -> tuple[str, ...]:
    """Makes the draft call the function, with a gap for each argument that is no column. Returns its columns."""
    by_name = _passed_by_name(start, signature, table)
    missing = [name for name in signature.required if name not in by_name]
    if start.show and signature.is_decorated:
        missing = []  # The decorator may supply them.
    arguments = {name: _argument(start, name, table) for name in missing}
    draft.entry["python"] = start.from_config(start.python or "")
    if signature.constructor:
        draft.entry["construct"] = {name: _argument(start, name, None) for name in signature.constructor}
        draft.stand_ins["construct"] = {}
    if by_name:
        draft.entry["show"] = by_name
        draft.notes.append(f"The judge gets the columns {listed(by_name)} as keyword arguments.")
    elif not placed_columns(arguments) and GAP not in arguments.values():
        draft.entry["show"] = GAP
        draft.notes.append(f"Could not tell which columns {start.python} takes. {_HOW_TO_PASS}")
    if arguments:
        draft.entry["arguments"] = arguments
        draft.stand_ins["arguments"] = {}
    draft.lacks_a_column = GAP in (draft.entry.get("show"), *arguments.values())
    if table and draft.lacks_a_column:
        draft.notes.append(
            f"The columns of {start.cases} are {listed(table.columns)}. A dotted path reaches into a nested one."
        )
    if unused := [name for name in signature.optional if name not in by_name]:
        draft.notes.append(f"It keeps its defaults for {listed(unused)}. {_HOW_TO_PASS}")
    if signature.is_decorated:
        draft.notes.append("It has a decorator. Could not tell whether that changes its parameters.")
    return (*by_name, *placed_columns(arguments))


def use_command(draft: Draft, start: Start, shown: tuple[str, ...]) -> None:
    """Makes the draft run the command, and watch the folder of each file that it names."""
    try:
        words = shlex.split(start.command or "")
    except ValueError:
        words = []
    if not words:
        raise InputError('--command: give a program and its arguments, as in `--command "node evals/judge.js"`.')
    command = [start.from_config(word) if _is_file(word) else word for word in words]
    if "/" in words[0] and "/" not in command[0]:
        command[0] = f"./{command[0]}"  # A bare name is looked for on PATH.
    around = [_glob_around(start, start.from_config(word)) for word in words if _is_source(word)]
    watch = list(dict.fromkeys(map(start.from_config, start.watch) if start.watch else around))
    if not watch:
        raise InputError(
            f"--command: {quoted(start.command)} names none of your files, so `watch` cannot be drafted. "
            'Name the script itself, as in `--command "npx tsx evals/judge.ts"`, or its files with --watch.'
        )
    draft.entry |= {"command": command, "watch": watch, "show": shown}
    case = ", ".join(f'"{name}": ...' for name in shown)
    draft.notes += [
        f'For each line `{{"id": 1, "case": {{{case}}}}}` on its standard input, the program must print one line '
        '`{"id": 1, "result": ...}`, with any JSON result. It must log to standard error. docs/judges.md has a script.',
        "`watch` must name every file that decides its verdicts, since the gate cannot see what a program reads. "
        f"It has {listed(watch)}. Relative imports in JavaScript and TypeScript are followed. Add any other file.",
    ]


def leave_reply(draft: Draft, start: Start, shown: tuple[str, ...], labels: list[str], *, is_pair: bool) -> str:
    """Leaves `reply` to the first `check`, and returns the criterion's name: that of the labels' one column."""
    criterion = start.labels[0] if len(start.labels) == 1 else default_criterion(is_pair=is_pair)
    draft.notes.append("`kappa-gate check` first runs the judge on three cases, and prints the `reply` to add.")
    if not start.model:
        draft.notes.append(
            "Could not tell which model it calls. Set `model`, so that self-judging is caught, or write `model: none`."
        )
    draft.stand_ins["show"] = shown
    if is_pair:
        draft.stand_ins["reply"] = {criterion: {"levels": PAIR_SCALE.levels}}
        map_labels(draft, start, criterion, labels, PAIR_SCALE)
        return criterion
    # Any scale that takes all the labels serves to count them.
    numbers = [0, 1, *filter(None, map(as_number, labels))]
    words = [label for label in labels if as_number(label) is None]
    refuse_as_labels(start, criterion, words)
    draft.stand_ins["reply"] = {criterion: {"range": [math.floor(min(numbers)), math.ceil(max(numbers))], "pass_at": 1}}
    draft.stand_ins["label_values"] = dict.fromkeys(words, "pass")
    return criterion


def default_criterion(*, is_pair: bool) -> str:
    return "better" if is_pair else "verdict"


def _passed_by_name(start: Start, signature: Signature, table: Table | None) -> tuple[str, ...]:
    """Returns the columns to pass, spelled as the parameters are. One with a default is passed only by --show."""
    if start.show:
        spelled = {normalise_column(name): name for name in (*signature.required, *signature.optional)}
        return tuple(spelled.get(normalise_column(name), name) for name in start.show)
    names = [name for name in signature.required if not takes_a_secret(name)]
    if table is None:
        return tuple(names)
    # Filled from the generator's column, a parameter such as `model` would have a model judge its own answers.
    columns = set(table.columns) - {generator_column(table)}
    return tuple(name for name in names if normalise_column(name) in columns)


def _argument(start: Start, name: str, table: Table | None) -> object:
    """Returns the column that the user picks for a parameter, or else a gap."""
    if takes_a_secret(name):
        return {"$env": GAP}
    column = start.choose(f"Column for the parameter {quoted(name)}", table.columns) if table else None
    return {"$column": column} if column else GAP


def _is_file(word: str) -> bool:
    return not posixpath.isabs(word) and posixpath.isfile(word)


def _is_source(word: str) -> bool:
    """Tells whether a word of a command is one of the team's files, and not an installed program or a setting."""
    path = Path(word)
    return _is_file(word) and not path.name.startswith(".") and not any(map(is_installed, path.parents))


def _glob_around(start: Start, file: str) -> str:
    """Returns a glob for a file's folder or, where that holds the config or the cases too, for its kind of file."""
    folder = posixpath.dirname(file)
    cases = start.from_config(start.cases) if start.cases and start.labels else start.own_file("cases.jsonl")
    if set(folder.split("/")) - {"", ".."} and not cases.startswith(f"{folder}/"):
        return f"{glob.escape(folder)}/**"
    suffix = posixpath.splitext(file)[1]
    if not suffix or cases.endswith(suffix):
        return glob.escape(file)
    return posixpath.join(glob.escape(folder), f"*{glob.escape(suffix)}")
