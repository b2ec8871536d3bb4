"""A prompt's text, from a file or from a string constant in a Python module that is never run."""

import ast
import re
import sys
import textwrap
import warnings
from collections.abc import Callable

from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import decode
from gate.files.tree import Tree, require
from gate.text import quoted, suggest, whole_characters

_ENCODING = re.compile(r"(?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_STRIPS: dict[str, Callable[[str], str]] = {"strip": str.strip, "lstrip": str.lstrip, "rstrip": str.rstrip}


def split_reference(reference: str) -> tuple[str, str | None]:
    """The file and, for `module.py:CONSTANT`, the constant."""
    match = re.fullmatch(r"(.+\.py):(\w+)", reference)
    return (match[1], match[2]) if match else (reference, None)


def read_prompt(tree: Tree, reference: str, named_at: str) -> str:
    path, constant = split_reference(reference)
    if constant is None and path.endswith(".py"):
        raise InputError(f"{named_at}: name the constant that holds the prompt, as in `{path}:PROMPT`.")
    text = decode(require(tree, path, limits.PROMPT_FILE_BYTES, named_at), path)
    if constant:
        text = _constant(text, constant, path)
    if not text.strip():
        raise InputError(f"{named_at}: {reference} is empty. Write the prompt in it.")
    return text


def _constant(code: str, name: str, path: str) -> str:
    module = _parse(code, path)
    values = _assignments(module)
    if name not in values:
        raise InputError(f"{path}: there is no top-level constant {quoted(name)}. {suggest(name, values)}")
    # A second binding could give production another prompt than the one that was measured.
    bindings = _bindings(module, name)
    bindings += [node for node in _bindings(module, "*") if _line(node) > values[name].lineno]
    if len(bindings) > 1:
        line = sorted(map(_line, bindings))[1]
        raise InputError(f"{path}, line {line}: {quoted(name)} may be set more than once. Set it in one place.")
    text = _literal(values[name], _names_of_dedent(module))
    if text is None:
        raise InputError(
            f"{path}, line {values[name].lineno}: {quoted(name)} is computed, and code is never run. Make it one "
            "string literal, with no f-string or `+`, and no call but `.strip()` and `textwrap.dedent`."
        )
    return whole_characters(text)


def _parse(code: str, path: str) -> ast.Module:
    declared = _ENCODING.match(code)
    if declared and declared[1].lower() not in ("utf-8", "utf8", "utf_8", "ascii"):
        raise InputError(f"{path}, line 1: Python would read this as {quoted(declared[1])}. Remove the coding line.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except SyntaxError as error:
        raise InputError(
            f"{path}, line {error.lineno or 1}: this is not valid Python 3.{sys.version_info.minor} ({error.msg}). "
            "Fix it, or move the prompt to a file of its own."
        ) from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError(f"{path}: this is nested too deeply to parse. Move the prompt to a text file.") from None


def _literal(node: ast.expr, dedents: set[str], depth: int = 0) -> str | None:
    """The text of a string literal, with the tidying that is usually written around one."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Call(ast.Attribute(inner, method), [], []) if method in _STRIPS:
            tidy = _STRIPS[method]
        case ast.Call(ast.Name(name), [inner], []) if name in dedents:
            tidy = textwrap.dedent
        case ast.Call(ast.Attribute(ast.Name(name), "dedent"), [inner], []) if f"{name}.dedent" in dedents:
            tidy = textwrap.dedent
        case _:
            return None
    found = _literal(inner, dedents, depth + 1) if depth < 3 else None
    return None if found is None else tidy(found)


def _names_of_dedent(module: ast.Module) -> set[str]:
    """The spellings that mean `textwrap.dedent` in this module, and nothing else."""
    imports: dict[ast.alias, str] = {}
    for statement in module.body:
        if isinstance(statement, ast.Import):
            imports |= {alias: "textwrap.dedent" for alias in statement.names if alias.name == "textwrap"}
        elif isinstance(statement, ast.ImportFrom) and statement.module == "textwrap" and not statement.level:
            imports |= {alias: "dedent" for alias in statement.names if alias.name == "dedent"}
    latest = {call: alias for alias, call in imports.items()}
    return {call for call, alias in latest.items() if _bindings(module, alias.name) == [alias]}


def _assignments(module: ast.Module) -> dict[str, ast.expr]:
    values: dict[str, ast.expr] = {}
    for statement in module.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            values |= {target.id: statement.value for target in targets if isinstance(target, ast.Name)}
    return values


def _bindings(module: ast.Module, name: str) -> list[ast.AST]:
    return [node for node in ast.walk(module) if _binds(node, name)]


def _line(node: ast.AST) -> int:
    return getattr(node, "lineno", 1)


def _binds(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name and not isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.alias):
        return (node.asname or node.name) == name
    return getattr(node, "name", None) == name
