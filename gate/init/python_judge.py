"""The entry of a judge that is the user's own Python function."""

from gate.config.prompt_file import split_reference
from gate.config.scale import as_number, normalise_level
from gate.config.writing import as_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import decode
from gate.files.tree import FolderTree
from gate.init import levels
from gate.init.draft import FOR_NESTED_CASES, Draft, Start
from gate.init.label_values import map_labels
from gate.init.signature import Signature, read_signature
from gate.tables import Table
from gate.text import listed, normalise_column, quoted


def read_function(reference: str) -> Signature:
    path, name = split_reference(reference)
    if name is None:
        raise InputError("--python: name a file and a function in it, as in `evals/judge.py:grade`.")
    source = FolderTree().read(path, limits.DATA_FILE_BYTES)
    if source is None:
        raise InputError(f"--python: there is no file {path}. Check the path.")
    return read_signature(decode(source, path), path, name)


def arguments_of(function: Signature, start: Start, table: Table | None) -> tuple[str, ...]:
    """The columns to pass, spelled as the parameters are. One with a default is passed only if it is a column."""
    if function.unknown and not start.show:
        raise InputError(
            f"Cannot tell which columns {start.python} takes, because {function.unknown}. Name them with --show."
        )
    spelled = {normalise_column(name): name for name in (*function.required, *function.optional)}
    if start.show:
        shown = tuple(spelled.get(normalise_column(name), name) for name in start.show)
        absent, source = [name for name in function.required if name not in shown], "--show"
    else:
        usable = set(table.columns if table else ()) - set(map(normalise_column, start.labels))
        shown = (*function.required, *(name for name in function.optional if normalise_column(name) in usable))
        absent = [name for name in function.required if table and normalise_column(name) not in table.columns]
        source = start.cases or ""
    if absent and not (start.show and function.is_decorated):
        raise InputError(
            f"{start.python} needs {listed(absent)}, which {source} does not have, so nothing was written. "
            "Each column is passed by its name. Name a short function that takes your columns and calls this one. "
            + FOR_NESTED_CASES
        )
    if not shown:
        raise InputError(f"Cannot tell which of {listed(function.optional)} are columns. Name them with --show.")
    return shown


def use_function(
    draft: Draft, start: Start, function: Signature, shown: tuple[str, ...], *, is_pair: bool, labels: list[str]
) -> str:
    """Gives the criterion's name, which is that of the labels' column where there is only one."""
    criterion = start.labels[0] if len(start.labels) == 1 else "better" if is_pair else "verdict"
    known = _worst_to_best(function.levels, is_pair)
    example = levels.PAIR.levels if is_pair else function.levels or levels.own_levels(labels) or levels.YES_NO
    reply = ({"field": function.field} if function.field else {}) | {"levels": list(known or example)}
    draft.entry |= {"python": start.from_config(start.python or ""), "show": shown, "reply": {criterion: reply}}
    draft.reply_is_example = not known
    draft.notes.append(f"The function gets the columns {listed(shown)} as keyword arguments.")
    if unused := [name for name in function.optional if name not in shown]:
        draft.notes.append(f"It keeps its defaults for {listed(unused)}. To pass a column too, add it to `show`.")
    if function.is_decorated:
        draft.notes.append("It has a decorator. Could not tell whether that changes its parameters or its result.")
    if known:
        draft.notes.append(f"`reply` is a guess from the return annotation: {as_yaml(reply)}")
    else:
        what = f"the order of {listed(function.levels)}" if function.levels else "the verdict's scale"
        draft.notes.append(
            f"Could not tell {what} from {quoted(start.python)}. You must set `reply` in {start.config} before "
            "anything else: `levels` from worst to best, or `range` and `pass_at`, and `field` if it returns an "
            "object. An example is there, in comments."
        )
    if not start.model:
        draft.notes.append("Could not tell which model it calls. Set `model`, so that self-judging is caught.")
    map_labels(draft, start, criterion, labels, levels.PAIR if is_pair else levels.scale_of(reply))
    return criterion


def _worst_to_best(values: tuple[str, ...], is_pair: bool) -> tuple[str, ...]:
    """Empty where the order cannot be told."""
    by_name = {normalise_level(value): value for value in values}
    if is_pair:
        return levels.PAIR.levels if {"a", "b"} <= set(by_name) <= set(levels.PAIR.levels) else ()
    if all(as_number(value) is not None for value in values):
        return tuple(levels.in_order(values))
    return next((tuple(by_name[name] for name in pair) for pair in levels.OPPOSITES if set(pair) == set(by_name)), ())
