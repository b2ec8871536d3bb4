"""The source of verdicts for a judge that is code: one result from a worker for each case."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.config.code_judge import CodeMethod
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.errors import MeasureError, RequestError
from gate.judges.code.dispatch import CodeCall, Dispatch, case_json
from gate.judges.code.pool import DEFAULT_AT_ONCE, open_pool
from gate.judges.reading import parse_reply
from gate.judges.source import Query
from gate.judges.verdict import ParsedReply, Verdict, from_one_reply
from gate.llm.calls import CallOptions, progress_bar
from gate.llm.reply import Reply
from gate.text import counted, quoted

_CANNOT_LOAD = "worker_import"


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
        checkout = self.method.code.repository.checkout
        if options.offline or not options.run_code or checkout is None:
            self._replay(calls, options, on_reply)
            return
        try:
            await self._run(calls, checkout, options, on_reply)
        except RequestError as error:
            if error.code == _CANNOT_LOAD:
                options.store.put(self._load_error_key, Reply(str(error), "raised"))
            raise

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        (reply,) = replies
        if reply.ending == "raised":
            return from_one_reply(ParsedReply(None, "raised", reply.text))
        return from_one_reply(self._read(reply.text, query.criterion, query.row))

    async def _run(
        self,
        calls: Sequence[CodeCall],
        checkout: Path,
        options: CallOptions,
        on_reply: Callable[[CodeCall, Reply], bool],
    ) -> None:
        name, resource = self.judge.name, ("workers", self.judge.fingerprint)
        async with options.resources.use(resource, lambda: open_pool(name, self.method, checkout, options)) as pool:
            await pool.drop_failed()
            with progress_bar(len(calls), options.progress) as advance:

                def keep(call: CodeCall, reply: Reply) -> bool:
                    if reply.ending != "raised" and self._is_unreadable(reply.text, call.row):
                        reply = Reply(reply.text, "no_verdict")
                    options.store.put(exception_key(call.key) if reply.ending == "raised" else call.key, reply)
                    advance()
                    return on_reply(call, reply)

                await Dispatch(pool, calls, keep).run(options.concurrency or DEFAULT_AT_ONCE)

    def _read(self, result: str, criterion: Criterion, row: Mapping[str, str]) -> ParsedReply:
        if result == "null":
            return ParsedReply(None, "no_result")
        return parse_reply(Reply(result), self.judge, criterion, row)

    def _is_unreadable(self, result: str, row: Mapping[str, str]) -> bool:
        """Many judges catch their own API errors and return such a result, so it may be asked for again."""
        return any(self._read(result, criterion, row).mark is None for criterion in self.judge.criteria.values())

    def _replay(
        self, calls: Sequence[CodeCall], options: CallOptions, on_reply: Callable[[CodeCall, Reply], bool]
    ) -> None:
        """A run that may not run the code takes the stored exceptions and unreadable results as they are."""
        missing = 0
        for call in calls:
            if (reply := options.store.get(call.key) or options.store.get(exception_key(call.key))) is None:
                missing += 1
            elif on_reply(call, reply):
                return
        if not missing:
            return
        if not options.run_code and (error := options.store.get(self._load_error_key)):
            raise RequestError(error.text, code=_CANNOT_LOAD)
        reason = (
            "and this run is offline. Run once without --offline, or name the results' folder with --cache."
            if options.offline and options.run_code
            else "which the first job of the workflow did not supply. The Action never runs a judge's code. "
            "See that job's log, then re-run all jobs. "
            "If the workflow has no such job, delete it and run `kappa-gate init` for one that has."
        )
        raise MeasureError(
            f"The judge {quoted(self.judge.name)} lacks {counted(missing, 'result')}, {reason}", code="results_missing"
        )

    @property
    def _load_error_key(self) -> str:
        """By this the Action tells a base that cannot be imported, which must not block its fix, from a lost result."""
        return f"{self.judge.fingerprint}-load-error"


def exception_key(key: str) -> str:
    """An exception has a key of its own, so that it is never found where a result is looked for."""
    return f"{key}-raised"
