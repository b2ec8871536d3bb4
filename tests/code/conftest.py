import sys

import pytest

from tests.support.code_judges import AS_COMMAND, SERVE, CodeFolder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KAPPA_GATE_PYTHON", sys.executable)
    return CodeFolder(tmp_path)


@pytest.fixture
def program(tmp_path):
    """The same judge as a `command`."""
    return CodeFolder(tmp_path, AS_COMMAND).write("serve.py", SERVE)
