"""A judge whose verdicts already exist, in columns of the cases file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gate.config.judge import Judge
from gate.config.judge_entry import JudgeEntry
from gate.config.reply import reply_criterion
from gate.config.reply_schema import ReplyConfig
from gate.text import normalise_column, quoted, suggest

_CALL_SETTINGS = ("endpoint", "params", "system", "response_format", "placeholders", "probes", "watch")


@dataclass(frozen=True, eq=False)
class RecordedMethod:
    """Each criterion's column of verdicts, or a pair's two columns: one for each order."""

    columns: Mapping[str, tuple[str, ...]]
    prompt_texts: Sequence[str] = ()

    @property
    def verdict_columns(self) -> Sequence[str]:
        return [column for group in self.columns.values() for column in group]

    def facts(self, judge: Judge) -> list[object]:
        criteria = {name: [columns, judge.criteria[name].facts()] for name, columns in self.columns.items()}
        return ["verdicts", judge.models, judge.compare, criteria]


def build_recorded_judge(entry: JudgeEntry) -> Judge:
    config = entry.config
    entry.refuse(_CALL_SETTINGS, "a judge with `verdicts` is never called")
    method = RecordedMethod({name: tuple(map(normalise_column, group)) for name, group in config.verdicts.items()})
    pairwise = _is_pairwise(entry, method)
    for name in config.reply:
        if name not in method.columns:
            raise entry.error("reply", f"`verdicts` has no criterion {quoted(name)}. {suggest(name, method.columns)}")
    criteria = []
    for name in method.columns:
        if name not in config.reply and not pairwise:
            example = f"reply: {{{name}: {{levels: [no, yes]}}}}"
            raise entry.error("verdicts", f"give the scale of {quoted(name)}, as in `{example}`.")
        reply = config.reply.get(name, ReplyConfig())
        if reply.evidence and not entry.shown:
            raise entry.error("reply", "add `show`, the columns in which to look for the quotes of `evidence`.")
        criteria.append(reply_criterion(entry, name, reply, entry.shown, pairwise=pairwise))
    return entry.judge(method, criteria, entry.shown)


def _is_pairwise(entry: JudgeEntry, method: RecordedMethod) -> bool:
    counts = {len(columns) for columns in method.columns.values()}
    if counts not in ({1}, {2}) or any(len(set(columns)) < len(columns) for columns in method.columns.values()):
        raise entry.error(
            "verdicts", "give every criterion one column, or give every one two different columns, for a pair's orders."
        )
    if entry.compare and counts == {1}:
        raise entry.error("verdicts", "with `compare`, name two columns for each criterion: one for each order.")
    return counts == {2}
