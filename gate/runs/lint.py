"""Every check that needs no model call."""

from gate.calibration.checks import checks_before_any_call
from gate.calibration.report import Check
from gate.cases.release_candidate import read_candidate
from gate.changes.review import whole_project
from gate.config.project import Project


def lint(project: Project) -> dict[str, list[Check]]:
    """Each judge's failures and warnings."""
    setups = whole_project(project).setups
    for threshold in project.config.release:
        read_candidate(project, threshold, outputs_needed=False)
    return {
        setup.judge.name: [
            check
            for criterion in setup.judge.criteria.values()
            for check in checks_before_any_call(setup, criterion)
            if check.result in ("warn", "fail")
        ]
        for setup in setups
    }
