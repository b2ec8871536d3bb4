"""How a workflow installs a team's packages, guessed from the files in their repository."""

import re
from dataclasses import dataclass
from pathlib import Path

# The first file that exists decides. Each has its command, and whether that makes a `.venv`.
_INSTALLERS = {
    "uv.lock": ("pipx run uv sync --locked", True),
    "poetry.lock": ("POETRY_VIRTUALENVS_IN_PROJECT=true pipx run poetry install", True),
    "requirements.txt": ("python3 -m pip install -r requirements.txt", False),
    "pyproject.toml": ("python3 -m pip install --editable .", False),
}
_PACKAGE_TABLE = re.compile(rb"\[(project|build-system)[.\]]")


@dataclass(frozen=True)
class Environment:
    """The set-up of the job that runs code judges. Paths are from the repository's root, and empty where unknown."""

    packages_file: str = ""
    install: str = ""
    folder: str = ""
    interpreter: str = ""
    version_file: str = ""


def find_environment(root: Path, start: Path) -> Environment:
    """The files nearest to the folder `start` win, looking upwards as far as `root`."""
    folders = [each.relative_to(root) for each in (start, *start.parents) if each.is_relative_to(root)]
    version_files = (folder / ".python-version" for folder in folders)
    version_file = next((file.as_posix() for file in version_files if (root / file).is_file()), "")
    for folder in folders:
        for name, (install, makes_venv) in _INSTALLERS.items():
            if _names_packages(root / folder / name):
                return Environment(
                    (folder / name).as_posix(),
                    install,
                    folder.as_posix() if folder.parts else "",
                    (folder / ".venv/bin/python").as_posix() if makes_venv else "",
                    version_file,
                )
    return Environment(version_file=version_file)


def _names_packages(file: Path) -> bool:
    """Many a pyproject.toml holds only the settings of tools, and pip fails on it."""
    return file.is_file() and (file.name != "pyproject.toml" or bool(_PACKAGE_TABLE.search(file.read_bytes())))
