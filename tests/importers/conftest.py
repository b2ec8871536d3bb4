import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main


@pytest.fixture
def run_import(tmp_path, monkeypatch):
    """Imports a document, or the text or bytes of one, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(document, *arguments):
        text = document if isinstance(document, str | bytes) else json.dumps(document, indent=1)
        Path("export.json").write_bytes(text.encode() if isinstance(text, str) else text)
        return CliRunner().invoke(main, ["import", "export.json", *arguments], catch_exceptions=False)

    return run
