"""The file that is rewritten: which it is, the judge that a rewrite gives, and saving one."""

import difflib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.prompts import parse_messages, read_prompt, split_reference
from gate.config.yaml import Location, parse_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import EditedTree, decode, require
from gate.files.writing import write_whole
from gate.improve.text_files import DataFile, PlainFile, PythonConstant, TextFile, Texts
from gate.text import listed, quoted

_BYTE_ORDER_MARK = "\ufeff"
_TEXT_SUFFIXES = (".txt", ".md", ".j2", ".jinja", ".jinja2")
_DATA_SUFFIXES = (".json", ".yml", ".yaml")


@dataclass(frozen=True)
class Target:
    """One of a judge's files, with the `content` that it had at the start. `other_judges` use it too."""

    project: Project
    judge_name: str
    path: str
    content: bytes
    file: TextFile
    is_rubric: bool
    other_judges: tuple[str, ...]

    def judge(self, texts: Texts, other: str | None = None) -> Judge:
        """Returns the judge, or one of the `other_judges`, with these texts."""
        tree = EditedTree(self.project.tree, {Path(self.path).resolve(): self._content_with(texts)})
        return replace(self.project, tree=tree).judge(other or self.judge_name)

    def diff(self, texts: Texts) -> str:
        old = [line.decode() for line in self.content.splitlines(keepends=True)]
        new = [line.decode() for line in self._content_with(texts).splitlines(keepends=True)]
        lines = difflib.unified_diff(old, new, self.path, self.path)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def save(self, texts: Texts) -> None:
        """Replaces the file in one step, unless it was edited during the run."""
        file = Path(self.path)
        try:
            if file.read_bytes() != self.content:
                raise InputError(
                    f"{self.path} was edited during the run, so the rewrite was not saved over it. "
                    "Undo the edit and run the command again, which then makes no call.",
                    code="file_changed",
                )
            write_whole(file, self._content_with(texts))
        except OSError as error:
            raise InputError(
                f"{self.path}: this file cannot be written: {error.strerror}. The replies are stored."
            ) from None

    def _content_with(self, texts: Texts) -> bytes:
        mark = _BYTE_ORDER_MARK if self.content.startswith(_BYTE_ORDER_MARK.encode()) else ""
        return (mark + self.file.rewritten(texts)).encode()


def find_target(project: Project, judge: Judge, criterion: str, named: str | None) -> Target:
    """Finds and reads the text to rewrite.

    `named` is a file or `FILE:CONSTANT`. Without it, the judge's rubric, prompt or messages are rewritten.
    """
    entry = project.entry(judge.name)
    if entry.python or entry.command:
        kind, reference = _code_text(project, judge.name, named)
    else:
        kind, reference = _chat_text(project, judge.name, named)
    path, constant = split_reference(reference)
    content = require(project.tree, path, limits.PROMPT_FILE_BYTES)
    text = decode(content, path)
    source = content.decode().removeprefix(_BYTE_ORDER_MARK)  # Unlike `text`, it keeps the file's line ends.
    file: TextFile
    if kind == "rubric":
        file = DataFile(source, path, _rubric_locations(text, path, criterion))
    elif kind == "messages":
        if constant:
            raise InputError(f"{reference}: to have these messages rewritten, move them to a YAML or JSON file.")
        file = DataFile(source, path, _message_locations(text, path))
    else:
        value = read_prompt(project.tree, reference, "--file")
        file = PythonConstant(source, constant, value) if constant else PlainFile(source)
    # A trial rewrite, so that a file that cannot take one is refused before any call is paid for.
    file.rewritten({name: f"{each}." for name, each in file.texts.items()})
    others = tuple(
        name
        for name in project.config.judges
        if name != judge.name and any(_same(each, reference) or _same(each, path) for each in project.prompts(name))
    )
    return Target(project, judge.name, path, content, file, kind == "rubric", others)


def _chat_text(project: Project, name: str, named: str | None) -> tuple[str, str]:
    """Returns the config key of the named text, or of the judge's main one, and its `FILE` or `FILE:CONSTANT`."""
    entry = project.entry(name)
    kinds = [kind for kind in ("rubric", "prompt", "messages", "system") if getattr(entry, kind)]
    references = {kind: project.path(getattr(entry, kind)) for kind in kinds}
    for kind, reference in references.items():
        if named is None or _same(named, reference):
            return kind, reference
    raise InputError(
        f"--file: {quoted(named)} is not a text of {quoted(name)}. Name one of {listed(references.values())}.",
        code="not_its_file",
    )


def _code_text(project: Project, name: str, named: str | None) -> tuple[str, str]:
    """Checks that the named text may be rewritten, and returns its kind, `messages` or `prompt`, and its name."""
    if named is None:
        raise InputError(
            f"The judge {quoted(name)} is code, so name the text to rewrite: `--file prompt.md` for a file, "
            "or `--file judge.py:PROMPT` for a constant.",
            code="no_file",
        )
    path, constant = split_reference(named)
    if not any(_same(path, each) for each in project.prompts(name)):
        raise InputError(
            f"--file: the judge {quoted(name)} does not depend on {path}. Give the path from the current folder. "
            "If the judge reads that file, add it to `watch`.",
            code="not_its_file",
        )
    if not constant and not path.lower().endswith(_TEXT_SUFFIXES + _DATA_SUFFIXES):
        raise InputError(
            f"--file: {path} may be code, and what a model wrote is never run. Name a Python constant, as in "
            f"`judge.py:PROMPT`, or move the prompt to a file that ends in one of {listed(_TEXT_SUFFIXES)}.",
            code="not_text",
        )
    kind = "messages" if path.lower().endswith(_DATA_SUFFIXES) else "prompt"
    return kind, named


def _same(one: str, other: str) -> bool:
    path, constant = split_reference(one)
    other_path, other_constant = split_reference(other)
    return constant == other_constant and os.path.realpath(path) == os.path.realpath(other_path)


def _message_locations(text: str, path: str) -> dict[str, Location]:
    messages = enumerate(parse_messages(text, path))
    return {f"{at + 1}. {role}": (at, "content") for at, (role, content) in messages if content.strip()}


def _rubric_locations(text: str, path: str, criterion: str) -> dict[str, Location]:
    top: Location = ("criteria", criterion)
    locations = {"question": (*top, "question")}
    for level, anchor in parse_yaml(text, path)[0]["criteria"][criterion]["levels"].items():
        if isinstance(anchor, dict):
            for key, value in anchor.items():
                if str(value or "").strip():
                    locations[f"{level}: {key}"] = (*top, "levels", level, key)
        else:
            locations[f"{level}: means"] = (*top, "levels", level)
    return locations
