"""Kappa Gate measures an LLM judge against human labels. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from gate.errors import GateError

__all__ = ["GateError", "Judge", "Report", "Score", "load_judge", "measure"]

if TYPE_CHECKING:
    from gate.api import Judge, load_judge
    from gate.calibration.report import Report
    from gate.runs.measure import measure
    from gate.runs.score import Score
else:
    # The command imports this package too, and must start quickly.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'gate' has no attribute {name!r}")
        return getattr(import_module("gate.runs.measure" if name == "measure" else "gate.api"), name)
