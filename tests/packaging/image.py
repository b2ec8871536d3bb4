"""Follows the Dockerfile without a container engine. Each stage gets a folder for its `/` and a new Python."""

import json
import os
import shutil
import subprocess
import sysconfig
import venv
from fnmatch import fnmatch
from pathlib import Path

import pip

ROOT = Path(__file__).parents[2]


def build_image(folder):
    """The entry point's arguments."""
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    instructions = [line.split(maxsplit=1) for line in lines if line.strip() and not line.startswith("#")]
    stages, stage, entry_point = {}, None, None
    for keyword, rest in instructions:
        match keyword:
            case "FROM":
                stage = stages[rest.split()[-1]] = Stage(folder / f"stage-{len(stages)}", folder / "opt")
            case "ENV":
                stage.environ.update([rest.split("=", 1)])
            case "WORKDIR":
                stage.workdir = stage.root / rest.lstrip("/")
                stage.workdir.mkdir()
            case "COPY" if rest.startswith("--from="):
                name, source, target = rest.removeprefix("--from=").split()
                # A virtual environment holds its own path, so the stages share one /opt.
                assert source == target == "/opt/gate"
                shutil.rmtree(stages[name].root)
            case "COPY":
                stage.copy(*rest.split())
            case "RUN":
                stage.run(rest)
            case "ENTRYPOINT":
                entry_point = [stage.placed(argument) for argument in json.loads(rest)]
            case _:
                raise NotImplementedError(keyword)
    return entry_point


class Stage:
    def __init__(self, root, opt):
        self.root, self.workdir, self.opt = root, root, opt
        venv.create(root / "python", symlinks=True)
        # The base image has pip. Linking to this one saves seconds of installing it.
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": root / "python"}))
        (packages / "pip").symlink_to(Path(pip.__file__).parent)
        self.environ = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self.environ["PATH"] = f"{root / 'python/bin'}{os.pathsep}{os.defpath}"

    def placed(self, text):
        return text.replace("/opt/", f"{self.opt}/")

    def copy(self, *paths):
        *sources, target = paths
        ignores = (ROOT / ".dockerignore").read_text().split()
        for source in sources:
            requirements = [rule for rule in ignores if fnmatch(source.split("/")[0], rule.removeprefix("!"))]
            assert requirements[-1].startswith("!"), f".dockerignore hides {source}"
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, self.workdir / target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / source, self.workdir / target)

    def run(self, command):
        # Compiling every package changes only how soon the Action starts, and would double this test's time.
        environ = self.environ | {"UV_COMPILE_BYTECODE": "0"}
        subprocess.run(self.placed(command), shell=True, cwd=self.workdir, env=environ, check=True)
