import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERDICTS = ROOT.parent / "shared/data/llmbar/verdicts.csv"


@pytest.fixture
def llmbar(tmp_path):
    """A copy of examples/llmbar, with the table that its script would build."""
    if not VERDICTS.is_file():
        pytest.skip("the public data is not in ../shared/data")
    example = shutil.copytree(ROOT / "examples/llmbar", tmp_path / "llmbar")
    shutil.copyfile(VERDICTS, example / "verdicts.csv")
    return example
