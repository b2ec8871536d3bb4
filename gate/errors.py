"""The errors that a user can cause. Each message says what happened and what to change."""


class GateError(Exception):
    """Raised for bad input (`exit_status` 2), or when a judge cannot be measured (3). `code` names the cause."""

    exit_status = 3
    code = "error"

    def __init__(self, message: str = "", *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class InputError(GateError):
    """A configuration, rubric, prompt or data file cannot be used."""

    exit_status = 2
    code = "bad_input"


class MeasureError(GateError):
    """The judge could not be measured, so there is neither a pass nor a fail.

    `call_key` is set where one call is at fault, so that its case can be named.
    """

    code = "not_measured"

    def __init__(self, message: str = "", *, code: str | None = None, call_key: str | None = None) -> None:
        super().__init__(message, code=code)
        self.call_key = call_key


class OutageError(MeasureError):
    """A call failed for a reason that may pass, and retries did not help or could not."""

    code = "outage"


class NoModelError(MeasureError):
    """The endpoint works, but does not offer this judge's model."""

    code = "no_model"


class RequestError(MeasureError):
    """The endpoint works, but refuses this judge's request, whatever the case."""

    code = "bad_request"
