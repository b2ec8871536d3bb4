"""What `kappa-gate lint` prints."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from gate.calibration.report import Check, Notice
from gate.render.checks import worded_check
from gate.render.escape import for_terminal
from gate.render.notices import worded_notice
from gate.render.steps import is_worth_saying
from gate.text import counted, listed


def render_lint(checks: Mapping[str, Sequence[Check]], notices: Sequence[Notice]) -> str:
    """`checks` has each judge's failures and warnings. Criteria with the same one share a line."""
    criteria: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for judge, own in checks.items():
        for check in map(worded_check, filter(is_worth_saying, own)):
            criteria[check.result, judge, f"{check.message} {check.advice}"].append(check.criterion)
    lines = [
        f"{result.upper()}: {listed([judge, *names])}: {text}" for (result, judge, text), names in criteria.items()
    ]
    lines += [f"WARN: {worded_notice(notice).message}" for notice in notices]
    if failures := sum(result == "fail" for result, _, _ in criteria):
        lines.append(f"Failed: {counted(failures, 'check')} would fail whatever the judge replies.")
    else:
        lines.append(f"Passed: {counted(len(checks), 'judge')} ready for `kappa-gate check`.")
    return "\n".join(for_terminal(" ".join(line.split())) for line in lines)
