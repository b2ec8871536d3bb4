"""Drafts a first judge from whatever the user already has: a prompt, a file of cases, both or neither."""

import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.cases.columns import require_columns
from gate.config.prompt_file import read_prompt, split_reference
from gate.config.scale import Scale, as_number
from gate.config.template import parse_template
from gate.config.writing import as_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, require
from gate.init import columns, levels, starter_cases
from gate.init.prompt_style import guess_style, names_by_style
from gate.init.rendering import render
from gate.init.reply import guess_reply
from gate.tables import Table, read_table
from gate.text import counted, listed, normalise_column, quoted

JUDGE = "answers"
RUBRIC = "judge/rubric.yml"
CASES = "judge/cases.jsonl"
_OTHER_PLACEHOLDER = re.compile(r"\$\{\w+\}|<<\s*[a-z_]\w*\s*>>|%\(\w+\)s")


@dataclass(frozen=True)
class Start:
    """What the user brings. Paths are from the working folder."""

    config: Path
    model: str
    prompt: str | None = None
    cases: str | None = None
    labels: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    generator: str | None = None

    def from_config(self, path: str) -> str:
        return Path(os.path.relpath(path, self.config.resolve().parent)).as_posix()


@dataclass
class Draft:
    """The judge's config entry, the files that go with it, and the guesses that the user should check.

    Where the entry's `reply` is only an example, the config has it in comments, so that no run can be paid for with it.
    """

    entry: dict[str, object]
    files: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    reply_is_example: bool = False
    starter_cases: Path | None = None

    def config(self, *, commented_reply: bool) -> str:
        return render("config.yml", judge=JUDGE, entry=self.entry, commented_reply=commented_reply)


@dataclass(frozen=True)
class _Prompt:
    text: str
    placeholders: str
    columns: tuple[str, ...]


def draft_judge(start: Start) -> Draft:
    text = _read_prompt(start.prompt) if start.prompt else ""
    table = _read_cases(start, text)
    notes = []
    if table and not (text or start.labels) and set(columns.PREFERENCE) <= set(table.columns):
        table = starter_cases.as_blind_pairs(table)
        start = replace(
            start, show=tuple(starter_cases.BLIND_NAMES.get(normalise_column(name), name) for name in start.show)
        )
        notes.append(
            "`chosen` and `rejected` are a pair. Their names would give the answer away, so they are `answer_a` and "
            "`answer_b` in random order, and `original choice` says which was chosen. If people chose, name that "
            "column under `labels` in the config, and skip the labelling."
        )
    style = guess_style(text, table.columns if table else ())
    prompt = _Prompt(text, style, tuple(dict.fromkeys(parse_template(text, style, start.prompt or "").columns)))
    named = prompt.columns or tuple(map(normalise_column, start.show))
    if table:
        require_columns(table, dict.fromkeys(named, "which the judge is to see"))
        require_columns(table, dict.fromkeys(map(normalise_column, start.labels), "which --labels names"))
    guessed = columns.text_columns(table) if table and not named else starter_cases.COLUMNS
    shown = named or tuple(column for column in guessed if column not in map(normalise_column, start.labels))
    if not shown:
        raise InputError(
            f"{start.cases}: none of {listed(table.columns if table else ())} looks like text to judge. "
            "Name those that the judge should see with --show. "
            "If the file holds only ids and labels, give --cases the file with the text."
        )
    compare = columns.compared_columns(shown)
    labels = [value for column in start.labels if table for value in columns.values_in(table, normalise_column(column))]

    draft = Draft({"model": start.model}, notes=notes)
    if prompt.columns:
        criterion = _use_prompt(draft, start, prompt, compare, labels)
    else:
        criterion = _use_rubric(draft, start, shown, compare, labels)
    if table and not named:
        draft.notes.append(f"The judge sees {listed(shown)}. To change that, edit `show` in {start.config}.")
    if compare:
        draft.entry["compare"] = compare
    _add_cases(draft, start, table, shown, compare, criterion)
    draft.files = {start.config: draft.config(commented_reply=draft.reply_is_example), **draft.files}
    return draft


def _read_prompt(reference: str) -> str:
    if FolderTree().version(split_reference(reference)[0]) is None:
        raise InputError(f"--prompt: there is no file {reference}. Name a text file, or `module.py:CONSTANT`.")
    text = read_prompt(FolderTree(), reference, "--prompt")
    if other := _OTHER_PLACEHOLDER.search(text):
        raise InputError(
            f"{reference}: {quoted(other[0])} is a style of placeholder that Kappa Gate does not fill. Write it as "
            "`{{ name }}` or `{name}`, or measure the function that fills it, with --python FILE:FUNCTION."
        )
    return text


def _read_cases(start: Start, prompt: str) -> Table | None:
    if not start.cases:
        if start.labels:
            raise InputError("--labels names a column of your own file. Name that file with --cases.")
        return None
    wanted = set(map(normalise_column, (*start.show, *start.labels))).union(*names_by_style(prompt).values())
    table = read_table(require(FolderTree(), start.cases, limits.DATA_FILE_BYTES), start.cases, wanted)
    if not table.rows:
        raise InputError(f"{start.cases}: there are no cases in this file. Add some, or leave out --cases.")
    return table


def _use_prompt(draft: Draft, start: Start, prompt: _Prompt, compare: tuple[str, str] | None, labels: list[str]) -> str:
    criterion = "better" if compare else "verdict"
    draft.notes.append(f"`placeholders: {prompt.placeholders}` is a guess. It fills in {listed(prompt.columns)}.")
    reply = guess_reply(prompt.text, pairwise=bool(compare))
    if reply:
        draft.notes.append(f"`reply` is a guess from the prompt. Compare it with a real reply: {as_yaml(reply)}")
    else:
        own_levels = levels.own_levels(labels) or levels.YES_NO
        reply = {"after": "Verdict:", "levels": list(("a", "b", "tie") if compare else own_levels)}
        draft.reply_is_example = True
        draft.notes.append(
            f"Could not tell from the prompt how to read a reply. You must set `reply` in {start.config} "
            "before anything else. An example is there, in comments."
        )
    draft.entry["prompt"] = start.from_config(start.prompt or "")
    if prompt.placeholders == "single":
        draft.entry["placeholders"] = "single"
    if start.show:
        draft.entry["show"] = start.show
    draft.entry["reply"] = {criterion: reply}
    _map_labels(draft, start, criterion, labels, levels.PAIR if compare else levels.scale_of(reply))
    return criterion


def _use_rubric(
    draft: Draft, start: Start, shown: tuple[str, ...], compare: tuple[str, str] | None, labels: list[str]
) -> str:
    source = columns.source_column(column for column in shown if not columns.is_answer(column))
    criterion = "groundedness" if source else "relevance"
    if start.prompt:
        draft.entry["system"] = start.from_config(start.prompt)
        draft.notes.append("The prompt has no placeholder, so it is the system prompt of a judge with a rubric.")
    draft.entry |= {"rubric": RUBRIC, "show": shown}
    own_levels = () if compare else levels.own_levels(labels)
    _map_labels(draft, start, criterion, labels, levels.PAIR if compare else Scale(own_levels or levels.YES_NO))
    rubric = start.config.parent / RUBRIC
    draft.files[rubric] = render("rubric.yml", criterion=criterion, source=source, own_levels=own_levels)
    todo = "Describe your levels there, from worst to best" if own_levels else "Edit it to ask what matters to you"
    draft.notes.append(f"{rubric} asks about {criterion}. {todo}.")
    return criterion


def _map_labels(draft: Draft, start: Start, criterion: str, labels: list[str], scale: Scale) -> None:
    values = levels.respelled(labels, scale)
    if values is None:
        raise InputError(
            f"--labels: cannot tell how {listed(levels.in_order(labels))} fit the levels {listed(scale.levels)}, so "
            f"nothing was written. If that is the right column, run `init` without --labels. Then in {start.config}, "
            f"set `cases: {as_yaml(start.from_config(start.cases or ''))}` and "
            f"`labels: {as_yaml({criterion: start.labels})}`, and change the levels or map your labels to them "
            "with `label_values`."
        )
    if values:
        draft.entry["label_values"] = values
        draft.notes.append(f"`label_values` reads your labels as {as_yaml(values)}. Check that none is reversed.")
    elif labels and len(scale.levels) == 2 and not scale.range and all(as_number(label) in (0, 1) for label in labels):
        worst, best = map(quoted, scale.levels)
        draft.notes.append(
            f"A label of 1 is read as {best} and 0 as {worst}. If 1 marks a failure, add "
            f"`label_values: {as_yaml({1: scale.levels[0], 0: scale.levels[1]})}` to the judge."
        )


def _add_cases(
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
