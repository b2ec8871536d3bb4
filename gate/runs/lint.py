"""Every check that needs no model call."""

from gate.calibration.report import Result
from gate.calibration.setup_checks import one_class_check, setup_checks
from gate.cases.release_candidate import read_candidate
from gate.changes.review import whole_project
from gate.config.project import Project
from gate.text import listed


def lint(project: Project) -> list[tuple[Result, str]]:
    """The failures and warnings. Criteria with the same one share a line."""
    setups = whole_project(project).setups
    for bar in project.config.release:
        read_candidate(project, bar, outputs_needed=False)
    remarks: list[tuple[Result, str]] = []
    for setup in setups:
        groups: dict[tuple[Result, str], list[str]] = {}
        for name, criterion in setup.judge.criteria.items():
            levels = [each.label.level for each in setup.labels[name].cases]
            for check in (*setup_checks(setup, criterion), one_class_check(criterion, levels)):
                if check and check.result in ("warn", "fail"):
                    groups.setdefault((check.result, f"{check.message} {check.advice}"), []).append(name)
        remarks += [
            (result, f"{listed([setup.judge.name, *names])}: {text}") for (result, text), names in groups.items()
        ]
    return remarks
