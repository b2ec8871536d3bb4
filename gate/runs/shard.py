"""Makes one part of a run's calls, so that several runners can fill one store."""

import re
from dataclasses import dataclass

from gate.calibration.report import Calls
from gate.changes.review import Change
from gate.config.code_judge import CodeMethod
from gate.errors import InputError, MeasureError
from gate.llm.calls import CallOptions
from gate.runs.call_plan import check_budget, plans_for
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
        """Decided by the key alone, so that shards with different stores still divide the calls exactly."""
        return int(key[:12], 16) % self.of == self.number - 1


async def fill_shard(change: Change, options: CallOptions, shard: Shard) -> Calls:
    plans = plans_for(change, options)
    for plan in plans:
        check_budget(plan.setup.judge.name, plan.missing(), plan.setup.requirements.policy.max_calls)
    for plan in plans:
        for batch in plan.batches():
            if isinstance(batch.judge.method, CodeMethod) and not options.run_code:
                continue
            batch.missing = {key: call for key, call in batch.missing.items() if shard.holds(key)}
            try:
                await batch.fetch(options)
            except MeasureError:
                # The job that reports decides what a base that cannot be asked means.
                if batch not in plan.optional_batches():
                    raise
    made = sum(len(batch.made) for plan in plans for batch in plan.batches())
    return Calls(
        made=made,
        reused=sum(shard.holds(key) for plan in plans for key, reply in plan.main.replies.items() if reply) - made,
    )
