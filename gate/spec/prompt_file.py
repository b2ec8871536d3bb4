"""A prompt's text, from a file or from a string constant in a Python module that is never run."""

import ast
import re
import warnings

from gate.errors import InputError
from gate.spec import limits
from gate.spec.text import decode, quoted, suggest
from gate.spec.tree import Tree, require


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
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: this is not valid Python ({error.msg}).") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError(f"{path}: this cannot be parsed as Python. Move the prompt to a text file.") from None
    values = _assignments(module)
    if name not in values:
        raise InputError(f"{path}: there is no top-level constant {quoted(name)}. {suggest(name, values)}")
    # A second binding could give production another prompt than the one that was measured.
    bindings = sorted(getattr(node, "lineno", 1) for node in ast.walk(module) if _binds(node, name))
    if len(bindings) > 1:
        raise InputError(f"{path}, line {bindings[1]}: {quoted(name)} is set more than once. Set it in one place.")
    value = values[name]
    if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
        raise InputError(
            f"{path}, line {value.lineno}: {quoted(name)} is computed, and code is never run. "
            "Make it one string literal, with no f-string, `+` or call."
        )
    return value.value.encode(errors="replace").decode()


def _assignments(module: ast.Module) -> dict[str, ast.expr]:
    values: dict[str, ast.expr] = {}
    for statement in module.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            values |= {target.id: statement.value for target in targets if isinstance(target, ast.Name)}
    return values


def _binds(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name and not isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.alias):
        return (node.asname or node.name) == name
    return getattr(node, "name", None) == name
