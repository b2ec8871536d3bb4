"""Cases and outputs that are not committed. Not everyone who reads the repository may see them, so none is quoted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TypeVar

from gate.calibration.report import Check, Notice, Report, ThresholdResult
from gate.changes.base import same_content, version
from gate.config.project import Project
from gate.errors import GateError, InputError
from gate.files import limits
from gate.files.tree import Tree
from gate.tables import iter_rows
from gate.text import listed

# Shorter runs of characters would match the message's own words.
_SHORTEST_HIDDEN = 16

_Part = TypeVar("_Part", Check, Notice, ThresholdResult)


@dataclass(frozen=True)
class PrivateFiles:
    """The files of a tree that may not be quoted. With no `paths`, nothing is hidden."""

    tree: Tree
    paths: tuple[str, ...] = ()

    def hide(self, error: str) -> str:
        """Returns an error's first line, without any run of 16 characters that is also in the files."""
        if not self.paths:
            return error
        line, _, rest = error.strip().partition("\n")
        hidden: set[int] = set()
        for start in range(len(line) - _SHORTEST_HIDDEN + 1):
            if line[start : start + _SHORTEST_HIDDEN] in self._text:
                hidden.update(range(start, start + _SHORTEST_HIDDEN))
        runs = groupby(range(len(line)), key=hidden.__contains__)
        shown = "".join("…" if is_hidden else "".join(line[at] for at in run) for is_hidden, run in runs)
        if not hidden and not rest:
            return shown
        return f"{shown} (Text that may be from {listed(self.paths, 3)} is left out. A run on your machine shows it.)"

    @contextmanager
    def hidden_in_errors(self) -> Iterator[None]:
        try:
            yield
        except GateError as error:
            error.args = (self.hide(str(error)),)
            raise
        except Exception as error:
            if not self.paths:
                raise
            # A crash is logged with its message and its causes, and any of those may quote a case.
            crash = RuntimeError(self.hide(f"{type(error).__name__}: {error}"))
            raise crash.with_traceback(error.__traceback__) from None

    def hidden_in(self, report: Report) -> Report:
        """Returns the report with no text of the files in its errors, and with a note that says why none is quoted."""
        if not self.paths:
            return report
        judges = {}
        for name, judge in report.judges.items():
            error = judge.error and self.hide(judge.error)
            judges[name] = judge.model_copy(update={"error": error, "checks": self._parts(judge.checks)})
        message = (
            f"No case is quoted, because {listed(self.paths, 3)} is not committed, or differs from the commit. "
            "To quote cases to all who can read this repository, merge `samples: 5` at the top of the config."
        )
        note = Notice(result="info", code="not_quoted", message=message, details={"files": list(self.paths)})
        notices = self._parts(report.notices)
        if report.judges:
            notices += (note,)
        release = tuple(map(self._result, self._parts(report.release)))
        return report.model_copy(update={"judges": judges, "release": release, "notices": notices})

    def _result(self, result: ThresholdResult) -> ThresholdResult:
        """Hides what a release's words may take from its outputs: an error's text, or the name of a generator."""
        return result.model_copy(update={"message": self.hide(result.message), "summary": self.hide(result.summary)})

    def _parts(self, parts: Sequence[_Part]) -> tuple[_Part, ...]:
        shown = []
        for part in parts:
            if error := part.details.get("error"):
                details = part.details | {"error": self.hide(str(error))}
                part = part.model_copy(update={"message": self.hide(part.message), "details": details})
            shown.append(part)
        return tuple(shown)

    @cached_property
    def _text(self) -> str:
        """The files as they are stored and, as far as they can be read, their cells."""
        texts = []
        for path in self.paths:
            with suppress(InputError):
                data = self.tree.read(path, limits.DATA_FILE_BYTES) or b""
                texts.append(data.decode(errors="replace"))
                for row in iter_rows(data, path, ()):
                    texts += row.cells.values()
        return "\n".join(texts)


def private_files(projects: Sequence[Project | None], committed: Sequence[Tree], *, release: bool) -> tuple[str, ...]:
    """Returns the head's files of cases, labels and a release's outputs that none of the `committed` trees holds.

    `projects` are the head's config and any target's, or None for one that does not load. There are no such files
    where all of them set `samples`, so a pull request cannot turn quoting on for itself.
    """
    head = projects[0]
    if head is None or all(each and _asks_for_samples(each) for each in projects):
        return ()
    paths = [path for name in head.config.judges for path in head.data_files(name)]
    if release:  # The target's thresholds apply too.
        paths += [head.path(file) for each in projects if each for bar in each.config.release for file in bar.files]
    return tuple(path for path in dict.fromkeys(paths) if not any(_holds(tree, head.tree, path) for tree in committed))


def _asks_for_samples(project: Project) -> bool:
    return "samples" in project.config.model_fields_set and project.config.samples > 0


def _holds(commit: Tree, workspace: Tree, path: str) -> bool:
    """Whether the commit has the workspace's file, if there is one. A submodule's is not: it may have fewer readers."""
    return version(workspace, path) is None or same_content(workspace, path, commit, path)
