"""How a run ends, and where that is told: the status, the comment, the job summary and the report files."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gate.action.events import TargetCommit, default_branch
from gate.action.inputs import Inputs, Runner
from gate.action.runner import Log, append_to, hand_over, set_outputs
from gate.action.status import NO_JUDGE_CHANGED, GateStatus
from gate.action.tasks import Task
from gate.calibration.report import Report, new_report
from gate.files.checkout import Checkout
from gate.files.writing import write_whole
from gate.github.client import Client, GitHubError, RefusedError
from gate.github.publish import add_measurements, write_comment
from gate.github.tree import first_commit
from gate.render.escape import for_markdown
from gate.render.markdown import measurements_table, render_markdown
from gate.render.outline import headline
from gate.render.terminal import render_terminal
from gate.runs.reruns import Measurement

_STATES = {"pass": "success", "fail": "failure", "error": "error", "pending": "pending"}
_MOST_NOTICES = 10
_MOST_CHARACTERS = 65_000  # GitHub takes 65,536, and the comment's marker needs some


@dataclass(frozen=True)
class Result:
    """How a run ended. One that is not `worth_a_comment` still replaces an earlier comment."""

    verdict: str
    headline: str
    markdown: str
    exit_status: int = 0
    report: Report | None = None
    samples: int = 0
    worth_a_comment: bool = True
    code_commit: str = ""
    shards: int = 0

    @property
    def state(self) -> str | None:
        return "success" if self.report and self.report.passed_by_ratchet else _STATES.get(self.verdict)


def decided(
    report: Report, commit: str, samples: int, run_url: str, measurements: Sequence[Measurement] = ()
) -> Result:
    report = report.model_copy(update={"commit": commit})
    is_untouched = report.verdict == "pass" and not report.judges and not report.release
    notices = [notice for notice in report.notices if notice.code != "no_outputs_changed"]
    untouched = NO_JUDGE_CHANGED
    if len(notices) < len(report.notices):
        untouched += " No outputs needed measuring."
    if notices:
        untouched += " The gate itself changes: see the comment."
    contents = "every case" if samples else "every metric"
    link = f"\nThe HTML report, with {contents}, is among [this run's artifacts]({run_url}).\n" if report.judges else ""
    ending = measurements_table(report, measurements) + link
    return Result(
        report.verdict,
        untouched if is_untouched else headline(report),
        render_markdown(report, samples=samples, most_characters=_MOST_CHARACTERS - len(ending)) + ending,
        report.exit_status,
        report,
        samples,
        worth_a_comment=not is_untouched or bool(notices),
    )


def failed(message: str, commit: str | None, status: int) -> Result:
    report = new_report("error", error=message, commit=commit)
    return Result("error", headline(report), render_markdown(report, samples=0), status, report)


def skipped(reason: str) -> Result:
    return Result("skipped", reason, f"**Kappa Gate decided nothing.** {for_markdown(reason)}\n")


def deferred(code_commit: str, shards: int) -> Result:
    return replace(skipped("Later jobs make the calls and give the verdict."), code_commit=code_commit, shards=shards)


def waiting(commit: str, tasks: Sequence[Task]) -> Result:
    """Asks for `/calibrate`, with the whole SHA: a commit that shares seven digits takes minutes to make."""
    lines = [
        "### Kappa Gate is waiting for a maintainer",
        "",
        "This pull request comes from a fork or from Dependabot, and checking it would spend this repository's key. "
        "Nothing has been measured yet. Someone with write access can review the change, then comment:",
        "",
        f"```text\n/calibrate {commit}\n```",
        "",
    ]
    if names := [task.prefix + setup.judge.name for task in tasks if not task.release for setup in task.change.setups]:
        notices = [notice for task in tasks for notice in task.change.notices]
        lines += [f"Judges changed: {for_markdown(', '.join(names))}", ""]
        lines += [f"- {for_markdown(notice.message[:1000])}" for notice in notices[:_MOST_NOTICES]]
    return Result(
        "pending", f"Not measured. Someone with write access must comment /calibrate {commit}", "\n".join(lines) + "\n"
    )


@dataclass
class Publisher:
    """Sets one commit's status and writes its pull request's comment. `measurements` are those kept so far."""

    client: Client
    target: TargetCommit
    inputs: Inputs
    runner: Runner
    log: Log
    measurements: list[Measurement] = field(default_factory=list)
    has_begun: bool = False

    @property
    def status(self) -> GateStatus:
        """A status belongs to a commit, so only a verdict under the default branch's rules gets the required name."""
        target, context = self.target, self.inputs.context
        if target.unreviewed:
            context += "/branch"
        elif target.base_branch not in (None, default_branch(self.runner.event)):
            context += f"/into/{target.base_branch}"
        return GateStatus(self.client, target.commit, context, self.inputs.configs)

    def begin(self) -> None:
        """Sets `pending`. A failure only warns, since it is met again when the verdict is set."""
        self.has_begun = True
        try:
            self.status.begin(self.runner.run_url)
        except GitHubError as error:
            self.log.say(f"Warning: {error}")

    def keep_measurements(self, new: Sequence[Measurement]) -> Sequence[Measurement]:
        """Adds these to the pull request's measurements, and returns all. A merge queue's commit has no others."""
        pull = self.target.pull_now
        if pull is None:
            return new
        self.measurements = add_measurements(self.client, pull, self._first_commit, new, self.runner.run_url)
        return self.measurements

    @cached_property
    def _first_commit(self) -> str:
        return first_commit(self.client, default_branch(self.runner.event))

    def finish(self, result: Result, *, comment: bool = True) -> bool:
        """Writes the comment and sets the status. Returns False where the status should have been set and was not."""
        if result.state is None:
            return True
        try:
            if not self.target.may_spend and self.status.is_taken():
                self.status.restore_verdict()
                self.log.say("This commit has been measured, or is being measured. Its status stays as it is.")
                return True
            url = self._comment(result) if comment else None
            self.status.set(result.state, self.log.redact(result.headline), url or self.runner.run_url)
            if not self.target.may_spend and result.state != "success":
                self.status.restore_verdict()  # one may have arrived in the meantime
        except GitHubError as error:
            if self._is_expected(error):
                self.log.say("This run's token may not write. The companion workflow for forks sets the status.")
                return True
            self.log.say(f"Error: {error}")
            return False
        return True

    def _comment(self, result: Result) -> str | None:
        if self.target.pull is None or self.target.base_branch is None:
            return None
        gate = self.inputs.context, ",".join(self.inputs.configs)
        text = self.log.redact(result.markdown)
        try:
            about = self.target.commit, self.target.base_branch
            return write_comment(self.client, self.target.pull, gate, text, about=about, create=result.worth_a_comment)
        except GitHubError as error:
            if not self._is_expected(error):
                self.log.say(f"Warning: {error} The report is in the job summary.")
            return None

    def _is_expected(self, error: GitHubError) -> bool:
        is_outsiders_run = not self.target.may_spend and self.runner.event.name.startswith("pull_request")
        return is_outsiders_run and isinstance(error, RefusedError)


def write_summary(result: Result, environ: Mapping[str, str], log: Log) -> None:
    """Writes the result to the job's log and to its summary page."""
    log.say(render_terminal(result.report, samples=result.samples) if result.report else result.headline)
    append_to(environ.get("GITHUB_STEP_SUMMARY"), log.redact(result.markdown) + "\n")


def write_outputs(result: Result, environ: Mapping[str, str], inputs: Inputs, workspace: Path, log: Log) -> None:
    """Writes the report files, and sets the step's outputs."""
    outputs = {"verdict": result.verdict, "report": "", "html": "", "code-commit": result.code_commit, "shards": ""}
    if result.shards:
        outputs["shards"] = json.dumps([f"{number}/{result.shards}" for number in range(1, result.shards + 1)])
    if result.report:
        outputs |= _write_report(result.report, result.samples, inputs, workspace, log)
    set_outputs(outputs, environ)


def _write_report(report: Report, samples: int, inputs: Inputs, workspace: Path, log: Log) -> dict[str, str]:
    """Writes the JSON and HTML reports, and returns their paths by the name of their output.

    Paths are relative to the workspace, the only kind that is the same in the container and on the host.
    The folder is new, so a pull request cannot have put a report or a link there.
    """
    files = {"report": ("report.json", report.to_json())}
    if report.judges:
        from gate.render.html import render_html

        checkout = None
        if report.commit:
            checkout = Checkout(report.commit, "workspace" if inputs.from_workspace else "committed")
        files["html"] = ("report.html", render_html(report, cases=samples > 0, checkout=checkout))
    folder = Path(tempfile.mkdtemp(prefix="kappa-gate-report-", dir=workspace))
    folder.chmod(0o755)
    write_whole(folder / ".gitignore", b"*\n")
    for name, text in files.values():
        write_whole(folder / name, log.redact(text).encode(errors="replace"))
    hand_over(folder, like=workspace)
    return {output: f"{folder.name}/{name}" for output, (name, _) in files.items()}
