"""`make demo`'s script, in a copy of the files that it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    for folder in ("scripts", "examples/code"):
        shutil.copytree(ROOT / folder, tmp_path / "checkout" / folder)
    return tmp_path / "checkout"


def demo(checkout):
    """Runs it for a user who has no git identity and no key."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(checkout.parent)}
    command = [sys.executable, "scripts/demo.py"]
    return subprocess.run(command, cwd=checkout, env=environ, capture_output=True, encoding="utf-8")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_passes_then_blocks_with_a_quote_and_changes_no_file(checkout):
    before = contents(checkout)
    done = demo(checkout)
    assert done.returncode == 0, done.stderr
    assert "0.775 → 0.504" in done.stdout
    assert '"The light fare includes one cabin bag of up to 8 kg."' in done.stdout
    assert "model-labelled" in done.stdout
    assert contents(checkout) == before


@pytest.mark.parametrize(
    ("limit", "cause"), [(0.9, "did not pass"), (0.1, "not blocked")], ids=["first step", "second step"]
)
def test_it_fails_if_a_step_ends_otherwise(checkout, limit, cause):
    config = checkout / "examples/code/kappa-gate.yml"
    config.write_text(config.read_text("utf-8") + f"policy: {{min_kappa: {limit}, max_kappa_drop: 2}}\n", "utf-8")
    done = demo(checkout)
    assert done.returncode == 1
    assert cause in done.stderr
