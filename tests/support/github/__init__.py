"""A stand-in for GitHub on a loopback port, for the real PyGithub client to talk to."""

from . import events
from .faults import DropConnection, RateLimit, ServerError
from .git import Submodule, Symlink
from .repository import APP_TOKEN, DEPENDABOT, FORK_TOKEN, PERSONAL_TOKEN, WORKFLOW_TOKEN
from .runner import read_outputs, runner_environment
from .server import StandInGitHub

__all__ = [
    "APP_TOKEN",
    "DEPENDABOT",
    "FORK_TOKEN",
    "PERSONAL_TOKEN",
    "WORKFLOW_TOKEN",
    "DropConnection",
    "RateLimit",
    "ServerError",
    "StandInGitHub",
    "Submodule",
    "Symlink",
    "events",
    "read_outputs",
    "runner_environment",
]
