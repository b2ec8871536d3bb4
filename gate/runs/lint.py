"""Every check that needs no model call."""

from gate.calibration.report import Result
from gate.calibration.setup_checks import one_class_check, setup_checks
from gate.runs.candidates import read_candidate
from gate.runs.change import whole_project
from gate.spec.project import Project
from gate.spec.text import listed


def lint(project: Project) -> list[tuple[Result, str]]:
    """The failures and warnings. Criteria with the same one share a line."""
    exams = whole_project(project).exams
    for bar in project.config.release:
        read_candidate(project, bar, outputs_needed=False)
    remarks: list[tuple[Result, str]] = []
    for exam in exams:
        groups: dict[tuple[Result, str], list[str]] = {}
        for name, criterion in exam.judge.criteria.items():
            levels = [each.label.level for each in exam.labels[name].cases]
            for check in (*setup_checks(exam, criterion), one_class_check(criterion, levels)):
                if check and check.result in ("warn", "fail"):
                    groups.setdefault((check.result, f"{check.message} {check.advice}"), []).append(name)
        remarks += [
            (result, f"{listed([exam.judge.name, *names])}: {text}") for (result, text), names in groups.items()
        ]
    return remarks
