"""Follows a page of the manual in an empty folder, and puts each command's real output into it.

A `console` block is run. A `yaml` or `python` block that starts with a file's name is saved there. A `diff` block is
applied.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

_BLOCK = re.compile(r"(?ms)^```(console|yaml|python|diff)\n(.*?)^```$")
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Tutorial",
    "GIT_COMMITTER_NAME": "Tutorial",
    "EMAIL": "tutorial@example.com",
}


def with_real_output(page, clone):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "kappa-gate").symlink_to(clone)
        folder = Path(scratch, "project")
        folder.mkdir()
        steps = {"console": _run, "yaml": _save, "python": _save, "diff": _apply}
        return _BLOCK.sub(lambda block: f"```{block[1]}\n{steps[block[1]](block[2], folder)}```", page)


def stated_status(command):
    """Returns the exit status that a command's comment gives, or 0."""
    stated = re.search(r"# .*Exit status (\d)", command)
    return int(stated[1]) if stated else 0


def _run(block, folder):
    environ = _GIT | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shown = ""
    for command in re.findall(r"(?m)^\$ (.+)$", block):
        shell = ["bash", "-o", "pipefail", "-c", f"exec 2>&1; {command}"]
        done = subprocess.run(shell, cwd=folder, env=environ, capture_output=True)
        if done.returncode != stated_status(command) or b"Traceback" in done.stdout:
            sys.exit(f"`{command}` ended with exit status {done.returncode}:\n{done.stdout.decode()}")
        shown += f"$ {command}\n{done.stdout.decode()}"
    return shown


def _save(block, folder):
    if named := re.match(r"# (\S+\.(?:yml|py))\n", block):
        (folder / named[1]).write_text(block, "utf-8")
    return block


def _apply(block, folder):
    header, *lines = block.splitlines(keepends=True)
    file = folder / header.removeprefix("--- ").strip()
    old = "".join(line[1:] for line in lines if not line.startswith("+"))
    new = "".join(line[1:] for line in lines if not line.startswith("-"))
    text = file.read_text("utf-8")
    if text.count(old) != 1:
        sys.exit(f"This diff does not fit its file:\n{block}")
    file.write_text(text.replace(old, new), "utf-8")
    return block
