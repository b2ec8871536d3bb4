"""The file that is rewritten: which it is, the judge that a rewrite gives, and saving one."""

import difflib
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.prompts import parse_messages, read_prompt, split_reference
from gate.config.yaml import Location, parse_yaml
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import CommitTree, Entry, Repository, Tree, decode, require
from gate.improve.text_files import DataFile, PlainFile, PythonConstant, Texts
from gate.text import listed, quoted


@dataclass(frozen=True)
class EditedTree:
    """The files of `tree`, whose paths start at `folder`, with `content` in place of what `file` holds."""

    tree: Tree
    folder: Path
    file: Path
    content: bytes

    def read(self, path: str, most_bytes: int) -> bytes | None:
        return self.content if (self.folder / path).resolve() == self.file else self.tree.read(path, most_bytes)

    def version(self, path: str) -> str | None:
        return self.tree.version(path)

    def paths(self) -> Collection[str]:
        return self.tree.paths()

    def repository(self, path: str, levels_up: int = 0) -> tuple[Repository, str]:
        repository, inside = self.tree.repository(path, levels_up)
        assert repository.checkout, "only a folder is edited"
        return _Uncommitted(replace(self, tree=repository, folder=repository.checkout)), inside


class _Uncommitted(CommitTree):
    """The edited files as a commit, since the code of a commit is run from a temporary copy."""

    def __init__(self, files: EditedTree) -> None:
        self._files, self.checkout = files, files.folder

    def entry(self, path: str) -> Entry | None:
        content = self._files.read(path, limits.DATA_FILE_BYTES)
        return None if content is None else Entry("100644", path, len(content))

    def blob(self, sha: str) -> bytes:
        return self._files.read(sha, limits.DATA_FILE_BYTES) or b""

    def paths(self) -> Collection[str]:
        return self._files.paths()


_BYTE_ORDER_MARK = "\ufeff"
_TEXT_SUFFIXES = (".txt", ".md", ".j2", ".jinja", ".jinja2")
_DATA_SUFFIXES = (".json", ".yml", ".yaml")

TextFile = PlainFile | PythonConstant | DataFile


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

    def judge(self, texts: Texts) -> Judge:
        """The judge with these texts."""
        tree = EditedTree(self.project.tree, Path(), Path(self.path).resolve(), self._content_with(texts))
        return replace(self.project, tree=tree).judge(self.judge_name)

    def diff(self, texts: Texts) -> str:
        old, new = (
            [line.decode() for line in each.splitlines(keepends=True)]
            for each in (self.content, self._content_with(texts))
        )
        lines = difflib.unified_diff(old, new, self.path, self.path)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def save(self, texts: Texts) -> None:
        file = Path(self.path).resolve()
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            if file.read_bytes() != self.content:
                raise InputError(
                    f"{self.path} was edited during the run, so the rewrite was not saved over it. "
                    "Undo the edit and run the command again, which then makes no call.",
                    code="file_changed",
                )
            draft.write_bytes(self._content_with(texts))
            shutil.copymode(file, draft)
            draft.replace(file)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise InputError(
                f"{self.path}: this file cannot be written: {error.strerror}. The replies are stored."
            ) from None

    def _content_with(self, texts: Texts) -> bytes:
        mark = _BYTE_ORDER_MARK if self.content.startswith(_BYTE_ORDER_MARK.encode()) else ""
        return (mark + self.file.rewritten(texts)).encode()


def find_target(project: Project, judge: Judge, criterion: str, named: str | None) -> Target:
    """`named` is a file or `FILE:CONSTANT`. Without it, the judge's rubric, prompt or messages are rewritten."""
    entry = project.entry(judge.name)
    kind, reference = (_code_text if entry.python or entry.command else _chat_text)(project, judge.name, named)
    path, constant = split_reference(reference)
    content = require(project.tree, path, limits.PROMPT_FILE_BYTES)
    text, source = decode(content, path), content.decode().removeprefix(_BYTE_ORDER_MARK)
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
    file.rewritten({name: f"{each}." for name, each in file.texts.items()})  # So that a refusal costs no call.
    others = tuple(
        name
        for name in project.config.judges
        if name != judge.name and any(_same(each, reference) or _same(each, path) for each in project.prompts(name))
    )
    return Target(project, judge.name, path, content, file, kind == "rubric", others)


def _chat_text(project: Project, name: str, named: str | None) -> tuple[str, str]:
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
    return "messages" if path.lower().endswith(_DATA_SUFFIXES) else "prompt", named


def _same(one: str, other: str) -> bool:
    (path, constant), (other_path, other_constant) = split_reference(one), split_reference(other)
    return constant == other_constant and os.path.realpath(path) == os.path.realpath(other_path)


def _message_locations(text: str, path: str) -> dict[str, Location]:
    messages = enumerate(parse_messages(text, path))
    return {f"{at + 1}. {role}": (at, "content") for at, (role, content) in messages if content.strip()}


def _rubric_locations(text: str, path: str, criterion: str) -> dict[str, Location]:
    top: Location = ("criteria", criterion)
    locations = {"question": (*top, "question")}
    for level, anchor in parse_yaml(text, path)[0]["criteria"][criterion]["levels"].items():
        if isinstance(anchor, dict):
            locations |= {
                f"{level}: {key}": (*top, "levels", level, key) for key in anchor if str(anchor[key] or "").strip()
            }
        else:
            locations[f"{level}: means"] = (*top, "levels", level)
    return locations
