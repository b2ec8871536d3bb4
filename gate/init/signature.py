"""What a Python function takes and returns, as far as its source says. Nothing is run."""

import ast
import warnings
from dataclasses import dataclass

from gate.errors import InputError
from gate.text import quoted, suggest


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


def read_signature(source: str, path: str, name: str) -> Signature:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Signature(unknown="the Python that runs Kappa Gate cannot parse that file")
    functions = {each.name: each for each in module.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)}
    if name not in functions:
        if any(_may_define(node, name) for node in ast.walk(module)):
            return Signature(unknown="it is not a `def` at the top level of that file")
        raise InputError(f"--python: {path} has no function {quoted(name)}. {suggest(name, functions)}")
    function, arguments = functions[name], functions[name].args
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


def _may_define(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    if isinstance(node, ast.alias):
        return (node.asname or node.name) in (name, "*")
    return getattr(node, "name", None) == name


def _verdict_in(annotation: ast.expr | None, module: ast.Module) -> tuple[str | None, tuple[str, ...]]:
    """A class shows its verdict only if exactly one field could be it. A number beside a boolean makes two."""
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
    return (candidates[0], _levels(fields[candidates[0]])) if len(candidates) == 1 else (None, ())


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
