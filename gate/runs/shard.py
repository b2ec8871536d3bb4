"""Makes one part of a run's calls, so that several runners can fill one store."""

import re
from contextlib import suppress
from dataclasses import dataclass

from gate.calibration.report import Calls
from gate.changes.review import Change
from gate.config.code_judge import CodeMethod
from gate.errors import InputError, MeasureError
from gate.llm.calls import CallOptions
from gate.runs.calibrate import REQUIRED, Plan, Purpose
from gate.runs.check import plans_for
from gate.runs.controls import Observer
from gate.text import quoted


@dataclass(frozen=True)
class Shard:
    number: int
    of: int

    @staticmethod
    def parse(text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"{quoted(text)} is not a shard. Write I/N, with I from 1 to N, as in 1/4.")
        return Shard(int(match[1]), int(match[2]))

    def holds(self, key: str) -> bool:
        """Tells by its key whether a call is this shard's, so that shards with different stores still agree."""
        return int(key[:12], 16) % self.of == self.number - 1


async def fill_shard(change: Change, options: CallOptions, shard: Shard) -> Calls:
    """Makes this shard's calls. The store is not pruned, since a shard cannot tell which replies the others need."""
    plans = plans_for(change, options)
    for plan in plans:
        plan.check_budget()
    made: set[str] = set()
    reused: set[str] = set()
    for plan in plans:
        if plan.refusal:
            continue
        observer = Observer(plan.setup.judge, options)
        await plan.check_before_calls(observer)
        for purpose in REQUIRED:
            await _fetch_part(plan, purpose, shard)
        await plan.check_after_calls(observer)
        for purpose, asking in plan.asks.items():
            if purpose not in REQUIRED:
                with suppress(MeasureError):  # The job that reports decides what a base that cannot be asked means.
                    await _fetch_part(plan, purpose, shard)
                    await Observer(asking.judge, options).check_new(plan.setup, asking)
            made.update(asking.made)
            reused.update(filter(shard.holds, asking.reused))
    return Calls(made=len(made), reused=len(reused - made))


async def _fetch_part(plan: Plan, purpose: Purpose, shard: Shard) -> None:
    if plan.options.run_code or not isinstance(plan.asks[purpose].judge.method, CodeMethod):
        await plan.fetch(purpose, only=shard.holds)
