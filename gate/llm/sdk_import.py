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
    if "openai.types" in sys.modules:
        return
    sdk = find_spec("openai")
    if sdk is None:
        return
    types = _deferred("openai.types", sdk.submodule_search_locations or ())
    if types is None:
        return
    if responses := _deferred("openai.types.responses", types.__path__):
        vars(types)["responses"] = responses


def _deferred(name: str, path: Sequence[str]) -> ModuleType | None:
    """Registers a package whose `__init__` runs only when a name in it is first used.

    Unlike with `importlib.util.LazyLoader`, importing a submodule does not run it.
    """
    spec = PathFinder.find_spec(name, list(path))
    if spec is None or spec.loader is None:
        return None
    loader = spec.loader
    package = sys.modules[name] = module_from_spec(spec)

    def load_and_get(attribute: str) -> object:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_and_get
    return package
