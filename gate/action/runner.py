"""What the Action leaves on the runner: the stored replies, the job summary, the report files and the outputs."""

import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

from gate.action.inputs import Inputs, Runner
from gate.action.log import Log
from gate.action.publish import Result
from gate.calibration.report import Report
from gate.files.tree import SUBMODULE_MODE, SYMLINK_MODE, CommitTree
from gate.llm.store import Store
from gate.render.terminal import render_terminal

_DEFAULT_CACHE_DIR = "kappa-gate-cache"


@contextmanager
def open_store(inputs: Inputs, runner: Runner, committed: Sequence[CommitTree], log: Log) -> Iterator[Store]:
    """Opens the store of replies, without any that came with the repository: a commit could hold forged ones."""

    def trusts(path: Path) -> bool:
        return not any(_is_committed(each, runner.workspace, committed) for each in {path, path.resolve()})

    default = runner.temp / _DEFAULT_CACHE_DIR
    folder = Path(os.path.normpath(runner.workspace / inputs.cache_dir)) if inputs.cache_dir else default
    if not trusts(folder):
        log.say(f"Warning: the repository commits a file or link at `cache-dir`, so {default} is used instead.")
        folder = default
    first_new = next((each for each in reversed(folder.parents) if not os.path.lexists(each)), folder)
    store = Store(folder, fresh=inputs.fresh, trusts=trusts)
    try:
        yield store
    finally:
        _hand_over(first_new, like=runner.temp)


def write_summary(result: Result, environ: Mapping[str, str], log: Log) -> None:
    """Writes the result to the job's log and to its summary page."""
    log.say(render_terminal(result.report, samples=result.samples) if result.report else result.headline)
    _append(environ.get("GITHUB_STEP_SUMMARY"), log.redact(result.markdown) + "\n")


def write_outputs(result: Result, environ: Mapping[str, str], workspace: Path, log: Log) -> None:
    """Writes the report files, and sets the step's `verdict`, `report` and `html` outputs."""
    report = result.report
    outputs = {"verdict": result.verdict, "report": "", "html": ""}
    if report:
        outputs |= _write_report(report, result.samples, workspace, log)
    set_outputs(outputs, environ)


def set_outputs(outputs: Mapping[str, str], environ: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)  # Random, so that no value can end itself and set another output.
    text = ""
    for name, value in outputs.items():
        if "\n" in value:
            text += f"{name}<<{end}\n{value}\n{end}\n"
        else:
            text += f"{name}={value}\n"
    _append(environ.get("GITHUB_OUTPUT"), text)


def _is_committed(path: Path, workspace: Path, trees: Sequence[CommitTree]) -> bool:
    """Whether a checkout, made anywhere in the workspace, brings this file or a link or submodule above it."""
    if not path.is_relative_to(workspace):
        return False
    parts = path.relative_to(workspace).parts
    for start, end in combinations(range(len(parts) + 1), 2):
        for tree in trees:
            entry = tree.entry("/".join(parts[start:end]))
            if entry and (end == len(parts) or entry.mode in (SYMLINK_MODE, SUBMODULE_MODE)):
                return True
    return False


def _write_report(report: Report, samples: int, workspace: Path, log: Log) -> dict[str, str]:
    """Writes the JSON and HTML reports, and returns their paths by the name of their output.

    Paths are relative to the workspace, the only kind that is the same in the container and on the host.
    The folder is new, so a pull request cannot have put a report or a link there.
    """
    files = {"report": ("report.json", report.to_json())}
    if report.judges:
        from gate.render.html import render_html

        files["html"] = ("report.html", render_html(report, cases=samples > 0))
    folder = Path(tempfile.mkdtemp(prefix="kappa-gate-report-", dir=workspace))
    folder.chmod(0o755)
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    for name, text in files.values():
        (folder / name).write_text(log.redact(text), encoding="utf-8", errors="replace")
    _hand_over(folder, like=workspace)
    return {output: f"{folder.name}/{name}" for output, (name, _) in files.items()}


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)


def _hand_over(folder: Path, like: Path) -> None:
    """Gives `folder` and all in it to the owner of `like`.

    The container writes as root, but later steps and a self-hosted runner's clean-up do not run as root.
    """
    owner = like.stat()
    if owner.st_uid == os.geteuid():
        return
    for parent, folders, files in os.walk(folder):
        for name in (".", *folders, *files):
            with suppress(OSError):  # a read-only cache stays as it is
                os.lchown(Path(parent, name), owner.st_uid, owner.st_gid)
