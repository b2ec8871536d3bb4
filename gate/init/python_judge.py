"""Drafts a judge that is the user's own Python function, from its source. Nothing is run."""

import ast
import warnings
from dataclasses import dataclass

from gate.config.prompts import binding_lines, split_reference
from gate.config.scale import as_number, normalise_level
from gate.config.yaml import as_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, decode
from gate.init.draft import FOR_NESTED_CASES, Draft, Start, map_labels
from gate.init.guess import (
    OPPOSITES,
    PAIR_SCALE,
    YES_NO,
    generator_column,
    guess_levels,
    has_known_order,
    scale_of,
    sorted_labels,
)
from gate.tables import Table
from gate.text import listed, normalise_column, quoted, suggest


@dataclass(frozen=True)
class Signature:
    """A function's keyword parameters, and its verdict where the return annotation shows it.

    `unknown` says why the parameters cannot be told. `field` is the verdict's place in a returned object.
    """

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    unknown: str = ""
    is_decorated: bool = False
    field: str | None = None
    levels: tuple[str, ...] = ()


def read_function(reference: str) -> Signature:
    """Reads the signature of the function that `FILE:FUNCTION` names."""
    path, name = split_reference(reference)
    if name is None:
        raise InputError("--python: name a file and a function in it, as in `evals/judge.py:grade`.")
    source = FolderTree().read(path, limits.DATA_FILE_BYTES)
    if source is None:
        raise InputError(f"--python: there is no file {path}. Check the path.")
    return _signature(decode(source, path), path, name)


def arguments_of(function: Signature, start: Start, table: Table | None) -> tuple[str, ...]:
    """Returns the columns to pass, spelled as the parameters are. One with a default is passed only by --show."""
    if function.unknown and not start.show:
        raise InputError(
            f"Cannot tell which columns {start.python} takes, because {function.unknown}. Name them with --show."
        )
    spelled = {normalise_column(name): name for name in (*function.required, *function.optional)}
    if start.show:
        shown = tuple(spelled.get(normalise_column(name), name) for name in start.show)
        absent = [name for name in function.required if name not in shown]
        source = "--show"
    else:
        shown = function.required
        _refuse_generator(start, table, shown)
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
    """Makes the draft a judge that calls the function, and returns its criterion's name.

    That is the name of the labels' column, where there is only one.
    """
    criterion = "better" if is_pair else "verdict"
    if len(start.labels) == 1:
        criterion = start.labels[0]
    known = _worst_to_best(function.levels, is_pair)
    reply: dict[str, object] = {}
    if function.field:
        reply["field"] = function.field
    if is_pair:
        reply["levels"] = list(PAIR_SCALE.levels)
    else:
        levels = known or function.levels or guess_levels(labels) or YES_NO
        reply["levels"] = list(levels)
        if not (known or has_known_order(levels)):
            reply["ordered"] = False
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
    map_labels(draft, start, criterion, labels, PAIR_SCALE if is_pair else scale_of(reply))
    return criterion


def _refuse_generator(start: Start, table: Table | None, parameters: tuple[str, ...]) -> None:
    """Refuses a parameter such as `model`: filled from that column, it could have a model judge its own answers."""
    column = generator_column(table) if table else None
    if column and column in map(normalise_column, parameters):
        raise InputError(
            f"{start.python} takes {quoted(column)}, and in {start.cases} that column seems to name who wrote each "
            "answer, so nothing was written. If the parameter is the model that judges, give it a default. "
            "If it is that column, name all the function's columns with --show."
        )


def _signature(source: str, path: str, name: str) -> Signature:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Signature(unknown="the Python that runs Kappa Gate cannot parse that file")
    functions = {each.name: each for each in module.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)}
    if name not in functions:
        if binding_lines(module, name) or binding_lines(module, "*"):
            return Signature(unknown="it is not a `def` at the top level of that file")
        raise InputError(f"--python: {path} has no function {quoted(name)}. {suggest(name, functions)}")
    function = functions[name]
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    without_default = positional[: len(positional) - len(arguments.defaults)]
    if any(each in without_default for each in arguments.posonlyargs):
        raise InputError(
            f"--python: {quoted(name)} has positional-only parameters, and columns are passed by name. "
            "Name a function that calls it."
        )
    without_default += [
        each for each, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not value
    ]
    optional = [each.arg for each in (*arguments.args, *arguments.kwonlyargs) if each not in without_default]
    unknown = "" if without_default or optional else "it has no named parameter"
    field, levels = _verdict_in(function.returns, module)
    required = tuple(each.arg for each in without_default)
    return Signature(required, tuple(optional), unknown, bool(function.decorator_list), field, levels)


def _verdict_in(annotation: ast.expr | None, module: ast.Module) -> tuple[str | None, tuple[str, ...]]:
    """Returns the verdict's field, if it is in a class, and its levels, as far as the return annotation shows them.

    A class shows its verdict only if exactly one field could be it. A number beside a boolean makes two.
    """
    returned = _without_none(annotation)
    classes = {each.name: each for each in module.body if isinstance(each, ast.ClassDef)}
    if not (isinstance(returned, ast.Name) and returned.id in classes):
        return None, _levels(returned)
    fields = {
        ast.unparse(each.target): _without_none(each.annotation)
        for each in classes[returned.id].body
        if isinstance(each, ast.AnnAssign)
    }
    candidates = [name for name, kind in fields.items() if _levels(kind) or _is_number(kind)]
    if len(candidates) != 1:
        return None, ()
    return candidates[0], _levels(fields[candidates[0]])


def _without_none(annotation: ast.expr | None) -> ast.expr | None:
    match annotation:
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)) | ast.Subscript(ast.Name("Optional"), inner):
            return inner
    return annotation


def _is_number(annotation: ast.expr | None) -> bool:
    return isinstance(annotation, ast.Name) and annotation.id in ("int", "float")


def _levels(annotation: ast.expr | None) -> tuple[str, ...]:
    match annotation:
        case ast.Name("bool"):
            return ("no", "yes")
        case ast.Subscript(ast.Name("Literal") | ast.Attribute(attr="Literal"), ast.Tuple(items)):
            values = tuple(str(item.value) for item in items if isinstance(item, ast.Constant))
            return values if len(values) == len(items) else ()
    return ()


def _worst_to_best(values: tuple[str, ...], is_pair: bool) -> tuple[str, ...]:
    """Orders the levels from worst to best. The result is empty where the order cannot be told."""
    by_name = {normalise_level(value): value for value in values}
    if is_pair:
        return PAIR_SCALE.levels if {"a", "b"} <= set(by_name) <= set(PAIR_SCALE.levels) else ()
    if all(as_number(value) is not None for value in values):
        return tuple(sorted_labels(values))
    for worst, best in OPPOSITES:
        if {worst, best} == set(by_name):
            return by_name[worst], by_name[best]
    return ()
