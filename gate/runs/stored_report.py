"""A stored report as a judge's certificate: whether it vouches for the judge as it is now."""

from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import ValidationError

from gate.calibration.report import JudgeReport, Metrics, Report
from gate.config.judge import Judge
from gate.config.model_names import own_answers
from gate.config.requirements import Requirements
from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import decode
from gate.files.tree import FolderTree, require
from gate.text import quoted


def read_report(path: Path) -> Report:
    text = decode(require(FolderTree(), str(path), limits.DATA_FILE_BYTES), str(path))
    try:
        return Report.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int):
            raise InputError(f"{path}: this release reads reports of format 1. Upgrade Kappa Gate.") from None
        place = f" at {quoted('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
        raise InputError(
            f"{path}: this is not a Kappa Gate report ({first['msg']}{place}). Write one with `check --json`."
        ) from None


def why_unmeasured(
    report: Report | None, judge: Judge, requirements: Requirements, generators: Collection[str]
) -> str | None:
    """`rules` and `generators` are the config's now, which may be stricter than when the report was made."""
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
    if own_answers([*judge.models, *found.reported_models], generators):
        return "it was calibrated on its own answers"
    if not all(name in found.criteria and _meets(found.criteria[name], name, requirements) for name in judge.criteria):
        return "it was calibrated under looser limits than the config now has"
    return None


def _meets(figures: Metrics, criterion: str, requirements: Requirements) -> bool:
    policy, kappa, ends = requirements.policy, figures.gated_kappa, figures.gated_interval
    if kappa is None or ends is None or figures.cases < policy.min_cases:
        return False
    probes = [
        (figures.probes.get(probe), limit) for (probe, name), limit in requirements.probes.items() if name == criterion
    ]
    return (
        figures.gated_on in requirements.weightings[criterion]
        and (ends[0] if policy.kappa_bound == "lower" else kappa) >= policy.min_kappa
        and (figures.order_bias or 0) <= policy.max_order_bias
        and (figures.quotes_found is None or figures.quotes_found >= policy.min_quotes_found)
        and 100 * figures.unreadable / figures.cases <= policy.max_unreadable
        and all(tally and 100 * tally.flawed / max(tally.cases, 1) <= limit for tally, limit in probes)
    )


def another_model(calibration: JudgeReport, reported_models: Iterable[str]) -> str | None:
    """Providers move a name such as `gpt-5-mini` to a new snapshot, and say so only in their replies."""
    proven = set(calibration.reported_models) - set(calibration.unproven_models)
    other = next((model for model in reported_models if calibration.reported_models and model not in proven), None)
    return other and f"the endpoint answered as {other}, not as the model that was calibrated"
