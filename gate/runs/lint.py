"""Every check that needs no model call."""

from gate.calibration.checks import checks_before_any_call
from gate.calibration.report import Check, Notice
from gate.calibration.setup_checks import judge_notices
from gate.cases.outputs import read_release_outputs
from gate.changes.review import whole_project
from gate.config.project import Project


def lint(project: Project) -> tuple[dict[str, list[Check]], list[Notice]]:
    """Each judge's failures and warnings, and the warnings about its settings."""
    setups = whole_project(project).setups
    for threshold in project.config.release:
        read_release_outputs(project, threshold, outputs_needed=False)
    checks = {
        setup.judge.name: [
            check
            for criterion in setup.judge.criteria.values()
            for check in checks_before_any_call(setup, criterion)
            if check.result in ("warn", "fail")
        ]
        for setup in setups
    }
    return checks, [notice for setup in setups for notice in judge_notices(setup.judge)]
