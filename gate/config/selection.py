"""The judges that are meant, whether or not any is named."""

from collections.abc import Collection

from gate.config.project import Project
from gate.errors import InputError
from gate.text import listed


def chosen_judges(project: Project, names: Collection[str]) -> list[str]:
    if not project.config.judges:
        raise InputError(f"{project.source.path}: there is no judge. Add one under `judges`.")
    return list(dict.fromkeys(names or project.config.judges))


def chosen_judge(project: Project, name: str | None) -> str:
    first, *others = chosen_judges(project, [name] if name else [])
    if others:
        raise InputError(f"{project.source.path}: name one of its judges: {listed(project.config.judges)}.")
    return first
