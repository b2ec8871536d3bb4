"""Where `gate.cases.outputs` imports `is_array` from."""

from gate.tables import is_array

__all__ = ["is_array"]
