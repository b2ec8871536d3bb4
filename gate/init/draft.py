"""What the user brings to `init`, and the judge that is drafted from it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gate.init.rendering import render

JUDGE = "answers"
FOR_NESTED_CASES = (
    "For a nested export, run `init` without --cases and --labels. Then set `cases`, `columns` and `labels` in the "
    "config, as docs/exports.md shows."
)


@dataclass(frozen=True)
class Start:
    """What the user brings. Paths are from the working folder."""

    config: Path
    model: str | None = None
    prompt: str | None = None
    cases: str | None = None
    labels: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    generator: str | None = None
    python: str | None = None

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

    def config(self, *, commented_reply: bool, holdout: Literal["", "offered", "on"] = "") -> str:
        return render("config.yml", judge=JUDGE, entry=self.entry, commented_reply=commented_reply, holdout=holdout)
