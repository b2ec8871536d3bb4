"""The entry of a judge that asks a model, with the user's prompt or a starter rubric."""

import re
from dataclasses import dataclass

from gate.config.prompt_file import read_prompt, split_reference
from gate.config.scale import Scale
from gate.config.writing import as_yaml
from gate.errors import InputError
from gate.files.tree import FolderTree
from gate.init import columns, levels
from gate.init.draft import Draft, Start
from gate.init.label_values import map_labels
from gate.init.rendering import render
from gate.init.reply import guess_reply
from gate.text import listed, quoted

DEFAULT_MODEL = "gpt-5.4-mini"
RUBRIC = "judge/rubric.yml"
_OTHER_PLACEHOLDER = re.compile(r"\$\{\w+\}|<<\s*[a-z_]\w*\s*>>|%\(\w+\)s")


@dataclass(frozen=True)
class Prompt:
    """The user's prompt, the style of its placeholders, and the columns that they name."""

    text: str
    placeholders: str
    columns: tuple[str, ...]


def read_own_prompt(reference: str) -> str:
    if FolderTree().version(split_reference(reference)[0]) is None:
        raise InputError(f"--prompt: there is no file {reference}. Name a text file, or `module.py:CONSTANT`.")
    text = read_prompt(FolderTree(), reference, "--prompt")
    if other := _OTHER_PLACEHOLDER.search(text):
        raise InputError(
            f"{reference}: {quoted(other[0])} is a style of placeholder that Kappa Gate does not fill. Write it as "
            "`{{ name }}` or `{name}`, or measure the function that fills it, with --python FILE:FUNCTION."
        )
    return text


def use_prompt(draft: Draft, start: Start, prompt: Prompt, compare: tuple[str, str] | None, labels: list[str]) -> str:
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
    map_labels(draft, start, criterion, labels, levels.PAIR if compare else levels.scale_of(reply))
    return criterion


def use_rubric(
    draft: Draft, start: Start, shown: tuple[str, ...], compare: tuple[str, str] | None, labels: list[str]
) -> str:
    source = columns.source_column(column for column in shown if not columns.is_answer(column))
    criterion = "groundedness" if source else "relevance"
    if start.prompt:
        draft.entry["system"] = start.from_config(start.prompt)
        draft.notes.append("The prompt has no placeholder, so it is the system prompt of a judge with a rubric.")
    draft.entry |= {"rubric": RUBRIC, "show": shown}
    own_levels = () if compare else levels.own_levels(labels)
    map_labels(draft, start, criterion, labels, levels.PAIR if compare else Scale(own_levels or levels.YES_NO))
    rubric = start.config.parent / RUBRIC
    draft.files[rubric] = render("rubric.yml", criterion=criterion, source=source, own_levels=own_levels)
    todo = "Describe your levels there, from worst to best" if own_levels else "Edit it to ask what matters to you"
    draft.notes.append(f"{rubric} asks about {criterion}. {todo}.")
    return criterion
