"""The map in CONTRIBUTING.md, and the modules that are named only in strings."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = sorted((ROOT / "gate").rglob("*.py"))


def test_the_map_names_every_file_and_no_other():
    rows = re.findall(r"^\| (?:`(\S+/)`|Top level) \| (.*) \|$", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.M)
    named = {folder + name for folder, text in rows for name in re.findall(r"`(\S+\.py)`", text)}
    files = {path.relative_to(ROOT / "gate").as_posix() for path in SOURCES}
    assert named <= files
    assert {name for name in files - named if not name.endswith(("__init__.py", "__main__.py"))} == set()


def modules_in_strings():
    return sorted({name for path in SOURCES for name in re.findall(r'"(gate\.\w+\.\w+)"', path.read_text("utf-8"))})


@pytest.mark.parametrize("name", modules_in_strings())
def test_a_module_that_is_loaded_by_name_exists(name):
    assert importlib.import_module(name).__name__ == name
