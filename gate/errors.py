"""The errors that a user can cause. Each message says what happened and what to change."""


class GateError(Exception):
    """Base of every error that Kappa Gate raises on purpose."""

    exit_status = 3


class InputError(GateError):
    """A configuration, rubric, prompt or data file cannot be used."""

    exit_status = 2


class MeasureError(GateError):
    """The judge could not be measured, so there is neither a pass nor a fail."""


class OutageError(MeasureError):
    """A call failed for a reason that may pass, and retries did not help or could not."""


class NoModelError(MeasureError):
    """The endpoint works, but does not offer this judge's model."""


class RequestError(MeasureError):
    """The endpoint works, but refuses this judge's request."""
