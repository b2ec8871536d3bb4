"""The source of verdicts that are already in the cases file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Never

from gate.config.judge import Judge
from gate.config.recorded_judge import RecordedMethod
from gate.config.scale import other_slot
from gate.judges.reading import parse_reply
from gate.judges.source import Query
from gate.judges.verdict import ParsedReply, Verdict, from_one_reply
from gate.llm.calls import CallOptions
from gate.llm.reply import Reply
from gate.text import normalise_text


@dataclass(frozen=True)
class RecordedSource:
    """Reads each verdict from its column, with no call."""

    judge: Judge
    method: RecordedMethod

    def calls(self, query: Query) -> Sequence[Never]:
        return ()

    async def make_calls(
        self, calls: Sequence[Never], options: CallOptions, on_reply: Callable[[Never, Reply], bool]
    ) -> None:
        """There are none to make."""

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        parsed = self._parse(query, query.row.get(self.method.columns[query.criterion.name][query.swapped], ""))
        if query.swapped and parsed.mark:
            # The column names the winner as the file has the answers, and a swapped verdict names its slot.
            parsed = replace(parsed, mark=other_slot(parsed.mark))
        return from_one_reply(parsed)

    def _parse(self, query: Query, cell: str) -> ParsedReply:
        if not normalise_text(cell):
            return ParsedReply(None, "blank")
        if query.criterion.reading.locates_verdict:
            return parse_reply(Reply(cell), self.judge, query.criterion, query.row)
        mark = query.criterion.mark(cell)
        return ParsedReply(mark, None if mark else "off_scale")
