import sys

import pytest

from tests.support.code_judges import CodeFolder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KAPPA_GATE_PYTHON", sys.executable)
    return CodeFolder(tmp_path)
