"""Builds a judge of whichever kind its config entry names."""

from collections.abc import Callable

from gate.config.chat_judge import build_prompt_judge, build_rubric_judge
from gate.config.code_judge import build_code_judge
from gate.config.judge import Judge
from gate.config.judge_entry import JudgeEntry
from gate.config.recorded_judge import build_recorded_judge
from gate.text import listed, quoted

_BUILDERS: dict[str, Callable[[JudgeEntry], Judge]] = {
    "rubric": build_rubric_judge,
    "prompt": build_prompt_judge,
    "messages": build_prompt_judge,
    "python": build_code_judge,
    "command": build_code_judge,
    "verdicts": build_recorded_judge,
}


def build_judge(entry: JudgeEntry) -> Judge:
    kinds = [kind for kind in _BUILDERS if getattr(entry.config, kind)]
    if len(kinds) != 1:
        key = kinds[-1] if kinds else ""
        raise entry.error(key, f"judge {quoted(entry.name)} needs exactly one of {listed(_BUILDERS)}.")
    if entry.compare and entry.compare[0] == entry.compare[1]:
        raise entry.error("compare", "`compare` needs two different columns.")
    return _BUILDERS[kinds[0]](entry)
