"""Reads a stored report, and decides whether it still holds for the judge and the limits as they are now."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from gate.calibration.report import JudgeReport, Report
from gate.calibration.rules import apply_rules
from gate.config.judge import Judge
from gate.config.model_names import own_answers
from gate.config.requirements import Requirements
from gate.errors import InputError
from gate.files import limits
from gate.files.decoding import decode
from gate.files.tree import FolderTree, require
from gate.text import quoted


@dataclass(frozen=True, slots=True)
class Unmeasured:
    """Why a score is unmeasured: a code, and the checks, model or cause that it is about."""

    code: str
    names: tuple[str, ...] = ()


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
) -> Unmeasured | None:
    """`requirements` and `generators` are the config's now, which may be stricter than when the report was made."""
    if report is None:
        return Unmeasured("no_report")
    found = report.judges.get(judge.name)
    if found is None:
        return Unmeasured("judge_not_in_report")
    if found.fingerprint != judge.fingerprint:
        return Unmeasured("judge_changed" if found.model in ("", judge.model) else "model_changed")
    if found.verdict == "error":
        return Unmeasured("calibration_error")
    failed = tuple(dict.fromkeys(check.name for check in found.checks if check.result == "fail"))
    if failed or found.verdict == "fail":
        return Unmeasured("calibration_failed", failed)
    if own_answers([*judge.models, *found.reported_models], generators):
        return Unmeasured("own_answers")
    if missed := [check for name in judge.criteria for check in _missed_today(found, name, requirements)]:
        return Unmeasured("looser_limits", tuple(dict.fromkeys(missed)))
    return None


def _missed_today(calibration: JudgeReport, criterion: str, requirements: Requirements) -> list[str]:
    metrics = calibration.criteria.get(criterion)
    if metrics is None or metrics.gated_on not in requirements.weightings[criterion]:
        return ["kappa"]
    if requirements.needs_holdout and not metrics.development:
        return ["holdout"]
    return [found.rule.check for found in apply_rules(metrics, requirements, criterion) if found.result == "fail"]


def another_model(calibration: JudgeReport, reported_models: Iterable[str]) -> str | None:
    """A model that answered but was not calibrated. Providers move a name to a new snapshot without notice."""
    proven = set(calibration.reported_models) - set(calibration.unproven_models)
    return next((model for model in reported_models if calibration.reported_models and model not in proven), None)
