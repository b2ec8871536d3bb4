"""Shortens the import of the openai SDK, which is the largest part of the time before a run's first call."""

import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def defer_sdk_types() -> None:
    """Puts off two packages of the SDK until a name in them is used: some 470 modules of types for other APIs.

    This changes `sys.modules`, so it is for the command's own process, and never for the library.
    """
    if "openai.types" not in sys.modules and (sdk := find_spec("openai")):
        types = _deferred("openai.types", sdk.submodule_search_locations or ())
        if types and (responses := _deferred("openai.types.responses", types.__path__)):
            vars(types)["responses"] = responses


def _deferred(name: str, path: Sequence[str]) -> ModuleType | None:
    """Unlike with `importlib.util.LazyLoader`, importing a submodule does not run the package's `__init__`."""
    spec = PathFinder.find_spec(name, list(path))
    if spec is None or (loader := spec.loader) is None:
        return None
    package = sys.modules[name] = module_from_spec(spec)

    def load_and_get(attribute: str) -> object:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_and_get
    return package
