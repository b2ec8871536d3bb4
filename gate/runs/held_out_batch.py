"""Calls on held-out cases, whose errors name no case and quote nothing that could hold one."""

from collections.abc import Callable, Iterable

from gate.cases.case import Case
from gate.errors import MeasureError
from gate.judges.ask import Batch, Request
from gate.judges.verdict import Query
from gate.llm.calls import CallOptions
from gate.text import quoted

# Errors about the settings, the network or the store. Any other may quote an endpoint or the judge's code on a case.
_ABOUT_NO_CASE = {
    *("bad_headers", "bad_timeout", "bad_url", "no_key", "no_url", "offline", "timeout", "unreachable"),
    *("code_changed", "no_program", "reads_labels", "results_missing", "worker_import"),
}
_WHAT_HAPPENED = {
    "bad_key": "the API key is not valid",
    "no_credit": "the endpoint says that the quota or credit is used up",
    "rate_limit": "the endpoint refuses calls at its rate limit",
    "too_many_raised": "its code raised an exception on more of them than `max_unreadable` allows",
    "uncovered_file": "its code read a file that `watch` does not cover",
    "worker_crashed": "its process ended before it had answered",
    "worker_hangs": "its process gave no result in time",
    "worker_protocol": "its process wrote a line that is no result",
}


class HeldOutBatch(Batch):
    """A batch of held-out cases."""

    def add_cases(self, criterion: str, cases: Iterable[Case]) -> list[Request]:
        return [self.add(Query(self.judge.criteria[criterion], case.row)) for case in cases]

    async def fetch(self, options: CallOptions, should_stop: Callable[[str], bool] = lambda _: False) -> None:
        try:
            await super().fetch(options, should_stop)
        except MeasureError as error:
            if error.code in _ABOUT_NO_CASE:
                raise
            what = _WHAT_HAPPENED.get(error.code, f"a call failed ({quoted(error.code)})")
            raise type(error)(
                f"The judge {quoted(self.judge.name)} could not be measured on the held-out cases: {what}. "
                "The error's own text is not shown, because it may quote one of them. Run again; if it still fails, "
                "run it on your own machine without `holdout` to read that text.",
                code=error.code,
            ) from None
