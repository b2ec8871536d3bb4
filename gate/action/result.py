"""How a run ends, in the words for each place that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.action.status import NO_JUDGE_CHANGED
from gate.calibration.measurement import Measurement
from gate.calibration.report import Report, new_report
from gate.changes.review import Change
from gate.render.escape import for_markdown
from gate.render.markdown import render_markdown
from gate.render.measurements import measurements_table
from gate.render.notices import worded_notice
from gate.render.summary import headline, passed_by_ratchet
from gate.render.wording import with_wording
from gate.runs.calibrate import exit_status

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
    passed_by_ratchet: bool = False

    @property
    def state(self) -> str | None:
        return "success" if self.passed_by_ratchet else _STATES.get(self.verdict)


def decided(
    report: Report, commit: str, samples: int, run_url: str, measurements: Sequence[Measurement] = ()
) -> Result:
    report = with_wording(report).model_copy(update={"commit": commit})
    is_untouched = report.verdict == "pass" and not report.judges and not report.release
    untouched = NO_JUDGE_CHANGED + (" The gate itself changes: see the comment." if report.notices else "")
    contents = "every case" if samples else "every metric"
    link = f"\nThe HTML report, with {contents}, is among [this run's artifacts]({run_url}).\n" if report.judges else ""
    ending = measurements_table(report, measurements) + link
    may_merge = passed_by_ratchet(report)
    return Result(
        report.verdict,
        untouched if is_untouched else headline(report),
        render_markdown(report, samples=samples, most_characters=_MOST_CHARACTERS - len(ending)) + ending,
        0 if may_merge else exit_status(report),
        report,
        samples,
        worth_a_comment=not is_untouched or bool(report.notices),
        passed_by_ratchet=may_merge,
    )


def failed(message: str, commit: str | None, status: int) -> Result:
    report = new_report("error", error=message, commit=commit)
    return Result("error", headline(report), render_markdown(report, samples=0), status, report)


def skipped(reason: str) -> Result:
    return Result("skipped", reason, f"**Kappa Gate decided nothing.** {for_markdown(reason)}\n")


def waiting(commit: str, change: Change | None) -> Result:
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
    if change:
        lines += [f"Judges changed: {for_markdown(', '.join(setup.judge.name for setup in change.setups))}", ""]
        lines += [
            f"- {for_markdown(worded_notice(notice).message[:1000])}" for notice in change.notices[:_MOST_NOTICES]
        ]
    return Result(
        "pending", f"Not measured. Someone with write access must comment /calibrate {commit}", "\n".join(lines) + "\n"
    )
