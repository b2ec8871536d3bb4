"""`make demo`: the judge of examples/code passes, and then a change to it is blocked.

It works in a temporary git repository, so the checkout stays as it is.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples/code"
HELPER = "evals/support.py"
BEFORE = "    if not claimed or any(word[:1].isdigit() for word in unsupported):"
AFTER = "    if not claimed:"
IDENTITY = ["-c", "user.name=Demo", "-c", "user.email=demo@example.com"]
# The user's git settings could sign the commit, run hooks, or point git at another repository.
ENVIRON = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
ENVIRON |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "KAPPA_GATE_PYTHON": sys.executable}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project = committed_example(Path(scratch))

        print("1. Run the judge of examples/code on its labelled cases.")
        if check(project) != 0:
            sys.exit("The demo went wrong: the judge did not pass.")

        print(f"\n2. Change {HELPER}, so that the judge overlooks a wrong number.\n\n-{BEFORE}\n+{AFTER}")
        helper = project / HELPER
        helper.write_text(helper.read_text("utf-8").replace(BEFORE, AFTER), "utf-8")
        comment = project / "comment.md"
        status = check(project, "--base", "HEAD", "--details", "--markdown", comment.name)
        # Python exits with 1 after a crash too, so the status alone proves nothing.
        if status != 1 or not comment.exists() or "Broken by this change" not in comment.read_text("utf-8"):
            sys.exit("The demo went wrong: the change was not blocked with the cases that it broke.")

    print("\nThe judge passed and the change was blocked, as intended. docs/tutorial.md goes through the same steps.")


def committed_example(scratch):
    """Returns a new git repository with one commit, of the example set to quote one case a section."""
    project = shutil.copytree(EXAMPLE, scratch / "project", ignore=shutil.ignore_patterns(".kappa-gate", "__pycache__"))
    with (project / "kappa-gate.yml").open("a", encoding="utf-8") as config:
        config.write("samples: 1\n")
    for arguments in (["init", "-q"], ["add", "-A"], [*IDENTITY, "commit", "-qm", "Add the judge"]):
        subprocess.run(["git", *arguments], cwd=project, env=ENVIRON, check=True)
    return project


def check(project, *arguments):
    """Shows and runs `kappa-gate check`, and returns its exit status."""
    print("\n$ kappa-gate check", *arguments, flush=True)
    return subprocess.run([sys.executable, "-m", "gate", "check", *arguments], cwd=project, env=ENVIRON).returncode


if __name__ == "__main__":
    main()
