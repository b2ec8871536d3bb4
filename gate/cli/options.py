"""What the commands share: options, the store of replies, and output files."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from gate.cli import verbose_option
from gate.config.project import DEFAULT_CONFIG, Project
from gate.errors import InputError
from gate.files.tree import repository_root
from gate.files.writing import write_whole
from gate.llm.calls import CallOptions
from gate.llm.store import Store

_Command = TypeVar("_Command", bound=Callable[..., Any])

_DEFAULT_CACHE = Path(".kappa-gate/cache")
FILE = click.Path(dir_okay=False, path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


config_option = together(
    click.option("--config", type=FILE, default=DEFAULT_CONFIG, show_default=True, help="The config file."),
    verbose_option,
)

call_options = together(
    click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        default=_DEFAULT_CACHE.as_posix(),
        show_default=True,
        help="Where replies are stored.",
    ),
    click.option("--offline", is_flag=True, help="Use only stored replies."),
    click.option("--fresh", is_flag=True, help="Ask again, whatever is stored."),
    click.option("--concurrency", type=click.IntRange(1, 1024), help="Most calls at once.  [default: adapts]"),
)


def open_call_options(cache: Path, offline: bool, fresh: bool, concurrency: int | None) -> CallOptions:
    """Opens the store. A command passes on the flags that `call_options` gave it."""
    if offline and fresh:
        raise InputError("--offline uses only stored replies and --fresh uses none. Choose one.")
    if cache == _DEFAULT_CACHE and not offline:
        # Replies quote the cases, and `git add .` should not commit them. The store reports a read-only folder.
        with suppress(OSError):
            write_whole(cache / ".gitignore", b"*\n", overwrite=False)
    return CallOptions(Store(cache, fresh=fresh), os.environ, offline, concurrency, sys.stderr.isatty())


def in_repository(file: Path) -> tuple[Path, str]:
    """Returns the root of the git repository that holds a file, and the file's path from there."""
    root = repository_root(file)
    if root is None:
        raise InputError(f"--base needs a git repository, and {file} is not in one.")
    return root, (file.parent.resolve() / file.name).relative_to(root).as_posix()


def input_files(project: Project) -> list[Path]:
    paths = [project.source.path, *(project.path(file) for each in project.config.release for file in each.files)]
    return [Path(path) for path in (*paths, *(path for name in project.config.judges for path in project.files(name)))]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuses, before any call is paid for, an output that would overwrite an input or another output."""
    taken = set(map(os.path.realpath, inputs))
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken and not path.is_char_device():
            raise InputError(f"{path}: this run already reads or writes that file. Choose another name.")
        taken.add(os.path.realpath(path))


def write_file(path: Path, text: str, encoding: str = "utf-8") -> None:
    try:
        write_whole(path, text.encode(encoding, errors="replace"))
    except OSError as error:
        raise InputError(f"{path}: this file cannot be written: {error.strerror}. The replies are stored.") from None
