import os

import pytest

from tests.support.projects import Folder

# As in the command: numpy's idle threads only spin, on cores that other tests need.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    for item in items:
        # The Action runs only on the image's Python, and the statistics are numpy's work on either.
        if "browser" in item.fixturenames or item.path.parent.name in ("action", "stats"):
            item.add_marker("one_python")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
