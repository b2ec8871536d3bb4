"""A stored report as a judge's certificate: whether it vouches for the judge as it is now."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from gate.calibration.report import JudgeReport, Report
from gate.errors import InputError
from gate.spec import limits
from gate.spec.judge import Judge
from gate.spec.policy import Policy
from gate.spec.text import decode, quoted
from gate.spec.tree import FolderTree, require


def read_report(path: Path) -> Report:
    text = decode(require(FolderTree(), str(path), limits.DATA_FILE_BYTES), str(path))
    try:
        return Report.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise InputError(f"{path}: this release reads reports of format 1. Upgrade Kappa Gate.") from None
        place = f" at {quoted('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
        raise InputError(
            f"{path}: this is not a Kappa Gate report ({first['msg']}{place}). Write one with `check --json`."
        ) from None


def why_unmeasured(report: Report | None, judge: Judge, policy: Policy) -> str | None:
    if report is None:
        return "there is no calibration report"
    found = report.judges.get(judge.name)
    if found is None:
        return "the report has no calibration of this judge"
    if found.fingerprint != judge.fingerprint:
        return f"the {'model' if found.model not in ('', judge.model) else 'prompt'} changed after calibration"
    if found.verdict == "error":
        return "its calibration did not finish"
    if found.verdict == "fail" or any(check.result == "fail" for check in found.checks):
        failed = ", ".join(dict.fromkeys(check.name for check in found.checks if check.result == "fail"))
        return "its calibration failed" + (f" on {failed}" if failed else "")
    for name in judge.criteria:
        figures = found.criteria.get(name)
        if figures is None or figures.gated_kappa is None:
            return "the report has no kappa for this judge"
        if figures.gated_kappa < policy.min_kappa or figures.cases < policy.min_cases:
            return "it was calibrated under looser limits than the config now has"
    return None


def another_model(calibration: JudgeReport, reported_models: Iterable[str]) -> str | None:
    """Providers move a name such as `gpt-5-mini` to a new snapshot, and say so only in their replies."""
    known = calibration.reported_models
    other = next((model for model in reported_models if known and model not in known), None)
    return other and f"the endpoint answered as {other}, not as the model that was calibrated"
