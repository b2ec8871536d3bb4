import os

import pytest

from tests.support.projects import Folder

# As in the command: numpy's idle threads only spin, on cores that other tests need.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# Two whole suites take over ten minutes. The Action runs only on the image's Python. The other folders are slow, and
# test rules and arithmetic, where versions of Python differ least.
ONE_PYTHON = ("action", "changes", "runs", "stats")


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames or item.path.parent.name in ONE_PYTHON:
            item.add_marker("one_python")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
