"""What the run leaves on the runner: the log, the job summary, the report files and the step's outputs."""

import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

from gate.action.log import Log
from gate.action.ownership import hand_over
from gate.action.result import Result
from gate.calibration.report import Report
from gate.render.terminal import render_terminal


def write_summary(result: Result, environ: Mapping[str, str], log: Log) -> None:
    report = result.report
    log.say(render_terminal(report, samples=result.samples) if report else result.headline)
    _append(environ.get("GITHUB_STEP_SUMMARY"), log.redact(result.markdown) + "\n")


def write_outputs(result: Result, environ: Mapping[str, str], workspace: Path, log: Log) -> None:
    report = result.report
    outputs = {"verdict": result.verdict, "report": "", "html": ""}
    if report:
        outputs |= _write_report(report, result.samples, workspace, log)
    set_outputs(outputs, environ)


def set_outputs(outputs: Mapping[str, str], environ: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)  # Random, so that no value can end itself and set another output.
    lines = (
        f"{name}<<{end}\n{value}\n{end}" if "\n" in value else f"{name}={value}" for name, value in outputs.items()
    )
    _append(environ.get("GITHUB_OUTPUT"), "".join(f"{line}\n" for line in lines))


def _write_report(report: Report, samples: int, workspace: Path, log: Log) -> dict[str, str]:
    """Paths are relative to the workspace, the only kind that is the same in the container and on the host.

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
    hand_over(folder, like=workspace)
    return {output: f"{folder.name}/{name}" for output, (name, _) in files.items()}


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
