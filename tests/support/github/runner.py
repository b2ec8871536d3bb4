"""What the Actions runner hands to a container action, and how it reads the action's outputs."""

import json
from pathlib import Path

from .repository import FORK_TOKEN, FULL_NAME, OWNER, WORKFLOW_TOKEN


def runner_environment(hub, event, tmp_path, token=None, inputs=None, secrets=None):
    """The variables of one run, whose files get a new folder under `tmp_path`. The workspace is empty.

    `token` defaults to the one that GitHub gives this event. `secrets` are inputs that the workflow fills
    from secrets, so they arrive empty where the event gets none.
    """
    run_id = str(hub.next_id())
    folder = tmp_path / f"run-{run_id}"
    folders = {"GITHUB_WORKSPACE": "workspace", "RUNNER_TEMP": "runner_temp", "HOME": "home"}
    files = {"GITHUB_EVENT_PATH": "event.json", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
    for name in folders.values():
        (folder / name).mkdir(parents=True)
    for name in files.values():
        (folder / name).touch()
    (folder / "event.json").write_text(json.dumps(event.payload), encoding="utf-8")

    given = {"github-token": token or (WORKFLOW_TOKEN if event.trusted else FORK_TOKEN), **(inputs or {})}
    given |= {name: value if event.trusted else "" for name, value in (secrets or {}).items()}
    pull = event.payload.get("pull_request")
    return {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": event.name,
        "GITHUB_SHA": event.sha,
        "GITHUB_REF": event.ref,
        "GITHUB_REF_NAME": event.ref.split("/", 2)[2],
        "GITHUB_REF_TYPE": "tag" if event.ref.startswith("refs/tags/") else "branch",
        "GITHUB_HEAD_REF": pull["head"]["ref"] if pull else "",
        "GITHUB_BASE_REF": pull["base"]["ref"] if pull else "",
        "GITHUB_ACTOR": event.actor,
        "GITHUB_TRIGGERING_ACTOR": event.actor,
        "GITHUB_API_URL": hub.api_url,
        "GITHUB_GRAPHQL_URL": hub.graphql_url,
        "GITHUB_SERVER_URL": hub.server_url,
        "GITHUB_REPOSITORY": FULL_NAME,
        "GITHUB_REPOSITORY_OWNER": OWNER,
        "GITHUB_RUN_ID": run_id,
        "GITHUB_RUN_ATTEMPT": "1",
        **{variable: str(folder / name) for variable, name in (folders | files).items()},
        **{f"INPUT_{name.replace(' ', '_').upper()}": value for name, value in given.items()},
    }


def read_outputs(path):
    """Parse a GITHUB_OUTPUT file. What would fail the step raises ValueError."""
    # Bytes, because on Linux only a line feed ends a line: a carriage return is part of the value.
    lines = iter(Path(path).read_bytes().decode().split("\n"))
    outputs = {}
    for line in filter(None, lines):
        name, equals, value = line.partition("=")
        if "<<" in name:
            name, _, delimiter = line.partition("<<")
            value = _read_until(delimiter, lines)
        elif not equals:
            raise ValueError(f"Invalid format: {line!r}")
        if not name:
            raise ValueError(f"The name is empty: {line!r}")
        outputs[name] = value
    return outputs


def _read_until(delimiter, lines):
    value = []
    for line in lines:
        if delimiter and line == delimiter:
            return "\n".join(value)
        value.append(line)
    raise ValueError(f"Matching delimiter not found: {delimiter!r}")
