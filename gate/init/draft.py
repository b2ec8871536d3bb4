"""What the user brings to `init`, and the cases and labels that the drafted judge starts with."""

import json
import os
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from gate.config.scale import Scale, as_number
from gate.config.yaml import GAP, as_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import real_path
from gate.init.guess import (
    PREFERENCE_COLUMNS,
    annotator_column,
    generator_column,
    guess_label_values,
    is_answer,
    is_verdict,
    other_id_column,
    source_column,
)
from gate.init.workflows import render
from gate.tables import Table
from gate.tables.table import cell_value
from gate.text import counted, listed, normalise_column, quoted

JUDGE_NAME = "answers"
FOR_NESTED_CASES = (
    "For a nested export, run `init` without --cases and --labels. Then set `cases`, `columns` and `labels` in the "
    "config, as examples/exports/README.md shows."
)
STARTER_COLUMNS = ("question", "source", "answer")
BLIND_NAMES = dict(zip(PREFERENCE_COLUMNS, ("answer_a", "answer_b"), strict=True))

_SAMPLE_SIZE = 500
_ORIGINAL_CHOICE = "original choice"

# Model-written. Each is a question, a source, an answer and a rival answer.
_STARTERS = (
    (
        "How long do I have to return a jacket?",
        "Clothing can be returned within 30 days of delivery if its tags are still attached.",
        "You have 30 days from delivery, as long as the tags are still on.",
        "You can return it whenever you like.",
    ),
    (
        "Is the museum open on Mondays?",
        "The museum opens Tuesday to Sunday, from 10:00 to 17:00.",
        "Yes, it is open every day from 10:00 to 17:00.",
        "No. It opens from Tuesday to Sunday.",
    ),
    (
        "Can I export my invoices?",
        "Invoices can be exported as CSV from the Billing page.",
        "Yes, as CSV or PDF from the Billing page, and a copy is emailed to you each month.",
        "Yes, as CSV from the Billing page.",
    ),
    (
        "Does the kettle come with a warranty?",
        "The kettle holds 1.7 litres and switches off when the water boils.",
        "The product description does not mention a warranty.",
        "Yes, it has a two-year warranty.",
    ),
)


@dataclass(frozen=True)
class Start:
    """What the user brings. Paths are from the working folder.

    `choose` asks the user to pick one of some answers, and gives None if they do not or cannot.
    """

    config: Path
    model: str | None = None
    prompt: str | None = None
    cases: str | None = None
    labels: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    generator: str | None = None
    python: str | None = None
    command: str | None = None
    watch: tuple[str, ...] = ()
    name: str = JUDGE_NAME
    is_first: bool = True
    choose: Callable[[str, Sequence[str]], str | None] = lambda question, choices: None

    def own_file(self, name: str) -> str:
        """Returns the path of a new file from the config's folder. Each judge's are in a folder of its own."""
        return f"judge/{name}" if self.is_first else f"judge-{self.name}/{name}"

    def from_config(self, path: str) -> str:
        """Turns a path from the working folder into one from the config's folder."""
        return Path(os.path.relpath(path, real_path(self.config).parent)).as_posix()


@dataclass
class Draft:
    """The judge's config entry, the files that go with it, and the guesses that the user should check.

    Where the entry's `reply` is only an example, the config has it in comments, so that no run can be paid for with it.
    `stand_ins` take the place of what is left to the user, so that the rest of the entry can be proved to load.
    """

    entry: dict[str, object]
    files: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    stand_ins: dict[str, object] = field(default_factory=dict)
    lacks_a_column: bool = False
    reply_is_example: bool = False
    starter_cases: Path | None = None
    holdout_group: tuple[str, ...] = ()

    def lines(self, name: str, holdout: Literal["", "offered", "on"] = "", *, as_trial: bool = False) -> str:
        """Returns the judge's lines in the config."""
        return render(
            "judge.yml",
            judge=name,
            entry=self.entry | self.stand_ins if as_trial else self.entry,
            commented_reply=self.reply_is_example and not as_trial,
            holdout=holdout,
            group=self.holdout_group,
        )


def add_cases(
    draft: Draft,
    start: Start,
    table: Table | None,
    shown: tuple[str, ...],
    compare: tuple[str, str] | None,
    criterion: str,
) -> None:
    """Gives the draft its cases: the user's file if it has labels, or else a sample of it, or else starter cases."""
    by_column = generator_column(table) if table and not start.generator else None
    if by_column:
        draft.entry["generator"] = {"column": by_column}
    else:
        draft.entry["generator"] = start.generator or "unknown"
    if start.labels:
        draft.entry |= {"cases": start.from_config(start.cases or ""), "labels": {criterion: start.labels}}
        if table and (column := other_id_column(table, shown)):
            draft.entry["columns"] = {"id": column}
            draft.notes.append(f"Different cases have the same `id`, so {quoted(column)} names them instead.")
        if table:
            _note_rows_of_votes(draft, start, table, shown)
        if table and not (start.prompt or start.python or start.command):
            _note_recorded_verdicts(draft, table, (*shown, *map(normalise_column, start.labels)), criterion)
        return
    label = criterion
    if label in shown:
        label = f"{criterion}_label"
        draft.entry["labels"] = {criterion: label}
    draft.entry["cases"] = start.own_file("cases.jsonl")
    path = start.config.parent / start.own_file("cases.jsonl")
    if table is None:
        draft.files[path] = _starter_cases(shown, compare, label)
        draft.starter_cases = path
        return
    # The new file is to be committed, and any other column may hold personal data or a model's verdicts.
    used = [column for column in (*shown, by_column, _ORIGINAL_CHOICE) if column in table.columns]
    draft.files[path] = _sampled_cases(table, used, label)
    part = f"{_SAMPLE_SIZE} of " if len(table.rows) > _SAMPLE_SIZE else ""
    draft.notes.append(f"{path} holds {part}your {counted(len(table.rows), 'case')}, in random order, unlabelled.")
    if left_out := [column for column in table.columns if column not in ("id", *used)]:
        draft.notes.append(
            f"It leaves out {listed(left_out)}, which the config does not use. If one holds labels by people, "
            "delete the new files and run `init` again with `--labels COLUMN`."
        )


def map_labels(draft: Draft, start: Start, criterion: str, labels: list[str], scale: Scale) -> None:
    """Gives the draft the `label_values` that put the user's labels on the scale: guessed, asked for, or as gaps."""
    values = guess_label_values(labels, scale)
    unknown = [label for label, level in values.items() if level == GAP]
    refuse_as_labels(start, criterion, unknown)
    if values and not unknown:
        draft.notes.append(f"`label_values` reads your labels as {as_yaml(values)}. Check that none is reversed.")
    for label in unknown:
        values[label] = start.choose(f"Level that the label {quoted(label)} means", scale.levels) or GAP
    if values:
        draft.entry["label_values"] = values
    if gaps := [label for label, level in values.items() if level == GAP]:
        draft.stand_ins["label_values"] = values | dict.fromkeys(gaps, scale.levels[0])
        draft.notes.append(
            f"Your labels are {listed(labels)}. Could not tell the level for {listed(gaps)}. "
            f"Under `label_values`, give each one of the levels {listed(scale.levels)}, or null if it is no label."
        )
    as_they_are = [label for label in labels if label not in values]
    is_binary = len(scale.levels) == 2 and not scale.range
    if is_binary and as_they_are and all(as_number(label) in (0, 1) for label in as_they_are):
        worst, best = map(quoted, scale.levels)
        draft.notes.append(
            f"A label of 1 is read as {best} and 0 as {worst}. If 1 marks a failure, add "
            f"`label_values: {as_yaml({1: scale.levels[0], 0: scale.levels[1]})}` to the judge."
        )


def refuse_as_labels(start: Start, criterion: str, unknown: Sequence[str]) -> None:
    """Refuses values that are too many or too long to be mapped to levels one by one."""
    if len(unknown) > limits.LEVELS or any(len(label) > limits.NAME_CHARACTERS for label in unknown):
        raise InputError(
            f"--labels: {listed(unknown, 3)} do not look like levels, so nothing was written. If that is the right "
            f"column, run `init` without --labels. Then in {start.config}, "
            f"set `cases: {as_yaml(start.from_config(start.cases or ''))}` and "
            f"`labels: {as_yaml({criterion: start.labels})}`, and give the criterion a scale that has them."
        )


def as_blind_pairs(table: Table) -> Table:
    """Returns preference data, with `chosen` and `rejected` under neutral names and on random sides."""
    chance = random.Random(0)
    rows = []
    for row in table.rows:
        choice = chance.choice("ab")
        sides = PREFERENCE_COLUMNS if choice == "a" else PREFERENCE_COLUMNS[::-1]
        cells = {name: cell for name, cell in row.cells.items() if name not in PREFERENCE_COLUMNS}
        cells |= {new: row.cells.get(old, "") for new, old in zip(BLIND_NAMES.values(), sides, strict=True)}
        rows.append(replace(row, cells=cells | {_ORIGINAL_CHOICE: choice}))
    return replace(
        table, columns=(*(BLIND_NAMES.get(name, name) for name in table.columns), _ORIGINAL_CHOICE), rows=rows
    )


def _note_rows_of_votes(draft: Draft, start: Start, table: Table, shown: Sequence[str]) -> None:
    """Points out a file in which the same text is on several rows, as it is with a row for each vote."""
    texts = {tuple(row.cells.get(column) for column in shown) for row in table.rows}
    annotator = annotator_column(
        column for column in table.columns if column not in map(normalise_column, start.labels)
    )
    # Without a column that names people, a few repeats are more likely copies.
    if len(table.rows) > len(texts) * (1 if annotator else 1.5):
        draft.notes.append(
            f"The {len(table.rows):,} rows hold {counted(len(texts), 'different case')}. If each row is one person's "
            f"vote, add `votes: {as_yaml({'annotator': annotator or 'COLUMN'})}` to the judge, so that a person counts "
            "once for a case."
        )


def _note_recorded_verdicts(draft: Draft, table: Table, used: Sequence[str], criterion: str) -> None:
    """Points out the first column, besides those `used`, whose name suggests a judge's verdicts."""
    column = next((column for column in table.columns if column not in used and is_verdict(column)), None)
    if column:
        draft.notes.append(
            f"If {quoted(column)} holds the verdicts of a judge that you already run, measure those instead, "
            f"with no key: `verdicts: {as_yaml({criterion: column})}`. See docs/judges.md."
        )


def _starter_cases(columns: Sequence[str], compare: tuple[str, str] | None, label: str) -> str:
    """Returns the starter cases as JSON Lines. Each column gets the kind of text that its name suggests."""
    cases = []
    for number, (question, source, answer, rival) in enumerate(_STARTERS, 1):
        case = {"id": f"model-written-{number}"}
        for name in columns:
            if is_answer(name):
                case[name] = answer
            elif source_column([name]):
                case[name] = source
            else:
                case[name] = question
        if compare:
            case[compare[1]] = rival
        cases.append(case)
    return _unlabelled_lines(cases, label)


def _sampled_cases(table: Table, columns: Sequence[str], label: str) -> str:
    """Returns a sample as JSON Lines, in random order, so that the first hundred cases are a fair sample too."""
    cases: dict[str, dict[str, object]] = {}
    for row in random.Random(0).sample(table.rows, min(len(table.rows), _SAMPLE_SIZE)):
        name = row.cells.get("id", "").strip()
        if not name or name in cases:
            name = f"{table.unit}-{row.number}"
        while name in cases:
            name += "+"
        values = {column: cell_value(row.cells.get(column, "")) for column in columns if column != "id"}
        cases[name] = {"id": name} | values
    return _unlabelled_lines(cases.values(), label)


def _unlabelled_lines(cases: Iterable[Mapping[str, object]], label: str) -> str:
    return "".join(json.dumps({**case, label: None}, ensure_ascii=False) + "\n" for case in cases)
