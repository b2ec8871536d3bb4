"""The judge that is meant when none is named."""

from gate.errors import InputError
from gate.spec.project import Project
from gate.spec.text import listed


def judge_name(project: Project, name: str | None) -> str:
    if name is not None:
        return name
    if len(project.config.judges) != 1:
        raise InputError(f"{project.source.path}: name one judge. It has {listed(project.config.judges) or 'none'}.")
    return next(iter(project.config.judges))
