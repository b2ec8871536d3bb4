import pytest

from tests.support.projects import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
