"""Chooses the source of verdicts for a judge."""

from typing import Any

from gate.config.chat_judge import ChatMethod
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.recorded_judge import RecordedMethod
from gate.judges.both_orders import BothOrders
from gate.judges.chat import ChatSource
from gate.judges.code.source import CodeSource
from gate.judges.recorded import RecordedSource
from gate.judges.source import Source

_SOURCES: dict[type, Any] = {ChatMethod: ChatSource, CodeMethod: CodeSource, RecordedMethod: RecordedSource}


def source_for(judge: Judge) -> Source[Any]:
    source: Source[Any] = _SOURCES[type(judge.method)](judge, judge.method)
    return BothOrders(source, judge.compare) if judge.pairwise else source
