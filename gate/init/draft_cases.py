"""The drafted judge's cases: the user's labelled file, a sample of it to label, or starter cases."""

import shlex

from gate.config.writing import as_yaml
from gate.init import columns, starter_cases
from gate.init.draft import Draft, Start
from gate.tables import Table
from gate.text import counted, listed, normalise_column, quoted

CASES = "judge/cases.jsonl"


def add_cases(
    draft: Draft,
    start: Start,
    table: Table | None,
    shown: tuple[str, ...],
    compare: tuple[str, str] | None,
    criterion: str,
) -> None:
    by_column = columns.generator_column(table) if table and not start.generator else None
    draft.entry["generator"] = {"column": by_column} if by_column else start.generator or "unknown"
    if start.labels:
        draft.entry |= {"cases": start.from_config(start.cases or ""), "labels": {criterion: start.labels}}
        if table and not (start.prompt or start.python):
            used = (*shown, *map(normalise_column, start.labels))
            recorded = [column for column in table.columns if column not in used and columns.is_verdict(column)]
            draft.notes += [_about_recorded(criterion, column) for column in recorded[:1]]
        return
    label = criterion
    if label in shown:
        label = f"{criterion}_label"
        draft.entry["labels"] = {criterion: label}
    draft.entry["cases"] = CASES
    path = start.config.parent / CASES
    if table is None:
        draft.files[path] = starter_cases.starter_cases(shown, compare, label)
        draft.starter_cases = path
        return
    others = [column for column in table.columns if column not in ("id", *shown)]
    dropped = [
        column
        for column in others
        if column != starter_cases.ORIGINAL_CHOICE and columns.could_hold_verdicts(table, column, criterion)
    ]
    kept = [column for column in others if column not in (*dropped, label)]
    draft.files[path] = starter_cases.sampled_cases(table, [*shown, *kept], label)
    part = f"{starter_cases.SAMPLE_SIZE} of " if len(table.rows) > starter_cases.SAMPLE_SIZE else ""
    draft.notes.append(f"{path} holds {part}your {counted(len(table.rows), 'case')}, in random order, unlabelled.")
    if kept:
        draft.notes.append(f"It also keeps {listed(kept)}, which the judge does not see.")
    if dropped:
        draft.notes.append(
            f"It leaves out {listed(dropped)}, which could be a model's verdicts. If people wrote them, "
            f"delete the new files and run `init` again with {quoted(f'--labels {shlex.quote(dropped[0])}')}."
        )


def _about_recorded(criterion: str, column: str) -> str:
    return (
        f"If {quoted(column)} holds the verdicts of a judge that you already run, measure those instead, with no key: "
        f"`verdicts: {as_yaml({criterion: column})}`. See docs/recorded-verdicts.md."
    )
