"""The command that starts a judge's worker."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from gate.config.code_judge import CodeMethod
from gate.errors import MeasureError
from gate.judges.code.workspace import Workspace
from gate.text import quoted

PYTHON_VARIABLE = "KAPPA_GATE_PYTHON"


def worker_command(method: CodeMethod, workspace: Workspace, environ: Mapping[str, str], threads: int) -> list[str]:
    function, root = method.code.function, workspace.root
    if function is None:
        program, *arguments = method.command
        located = str(workspace.folder / program) if Path(program).name != program else program
        return [_find(located, environ, "Install it, or fix the first word of `command`."), *arguments]
    settings = {
        "file": str(root / function.file),
        "module": function.module.name,
        "function": function.name,
        "import_path": [str(root / folder) for folder in function.import_path if (root / folder).is_dir()],
        "arguments": list(method.arguments.values()),
        "roots": [str(root), str(workspace.checkout)],
        "threads": threads,
    }
    python = environ.get(PYTHON_VARIABLE, "").strip() or "python3"
    advice = f"Set {PYTHON_VARIABLE} to the interpreter that has the judge's packages, such as `.venv/bin/python`."
    return [
        _find(python, environ, advice),
        "-u",
        str(Path(__file__).with_name("python_worker.py")),
        json.dumps(settings),
    ]


def _find(program: str, environ: Mapping[str, str], advice: str) -> str:
    found = shutil.which(program, path=environ.get("PATH"))
    if found is None:
        raise MeasureError(f"There is no program {quoted(program)} to run the judge. {advice}", code="no_program")
    # Not resolved: a virtual environment's interpreter is a symlink out of that environment.
    return str(Path(found).absolute())
