"""The source of verdicts for a judge that is code: one result from a worker for each case."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.errors import MeasureError
from gate.judges.code.dispatch import CodeCall, Dispatch, case_json
from gate.judges.code.pool import DEFAULT_AT_ONCE, open_pool
from gate.judges.reading import parse_reply
from gate.judges.source import Query
from gate.judges.verdict import ParsedReply, Verdict, from_one_reply
from gate.llm.calls import CallOptions, progress_bar
from gate.llm.reply import Reply
from gate.text import counted, quoted


@dataclass(frozen=True)
class CodeSource:
    """Runs the team's code, and reads its result as a reply. All criteria share the call."""

    judge: Judge
    method: CodeMethod

    def calls(self, query: Query) -> Sequence[CodeCall]:
        """Users' stores depend on these keys. `reply` is not in them, so a new threshold runs nothing."""
        arguments = self.method.arguments
        request = json.dumps(["code", self.method.digest, self.judge.models, query.draw]) + case_json(
            arguments, query.row
        )
        return [CodeCall(hashlib.sha256(request.encode()).hexdigest()[:40], arguments, query.row)]

    async def make_calls(
        self, calls: Sequence[CodeCall], options: CallOptions, on_reply: Callable[[CodeCall, Reply], bool]
    ) -> None:
        name, checkout = self.judge.name, self.method.code.repository.checkout
        if options.offline or not options.run_code or checkout is None:
            self._replay_exceptions(calls, options, on_reply)
            return
        resource = "workers", self.judge.fingerprint
        async with options.resources.use(resource, lambda: open_pool(name, self.method, checkout, options)) as pool:
            await pool.drop_failed()
            with progress_bar(len(calls), options.progress) as advance:

                def keep(call: CodeCall, reply: Reply) -> bool:
                    options.store.put(_exception_key(call) if reply.ending == "raised" else call.key, reply)
                    advance()
                    return on_reply(call, reply)

                await Dispatch(pool, calls, keep).run(options.concurrency or DEFAULT_AT_ONCE)

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        (reply,) = replies
        if reply.ending == "raised":
            return from_one_reply(ParsedReply(None, "raised", reply.text))
        if reply.text == "null":
            return from_one_reply(ParsedReply(None, "no_result"))
        return from_one_reply(parse_reply(reply, self.judge, query.criterion, query.row))

    def _replay_exceptions(
        self, calls: Sequence[CodeCall], options: CallOptions, on_reply: Callable[[CodeCall, Reply], bool]
    ) -> None:
        """A run that may not run the code learns from the store on which cases it raised."""
        missing = 0
        for call in calls:
            if (reply := options.store.get(_exception_key(call))) is None:
                missing += 1
            elif on_reply(call, reply):
                return
        if missing:
            reason = (
                "and this run is offline. Run once without --offline, or name the results' folder with --cache."
                if options.offline and options.run_code
                else "which the first job of the workflow did not supply. The Action never runs a judge's code. "
                "See that job's log, and check that it passes its results to this job."
            )
            raise MeasureError(
                f"The judge {quoted(self.judge.name)} lacks {counted(missing, 'result')}, {reason}",
                code="results_missing",
            )


def _exception_key(call: CodeCall) -> str:
    """An exception has a key of its own, so that it is never found where a result is looked for."""
    return f"{call.key}-raised"
