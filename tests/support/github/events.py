"""The events that start a workflow. Each is a snapshot: a later push does not change it."""

from dataclasses import dataclass, replace

from . import shapes
from .repository import DEFAULT_BRANCH, DEPENDABOT

NO_COMMIT = "0" * 40
WORKFLOW_PATH = ".github/workflows/kappa-gate.yml"


@dataclass(frozen=True)
class Event:
    name: str
    payload: dict
    sha: str
    ref: str
    actor: str
    trusted: bool = True  # if not, the run has a read-only token and no secrets


def pull_request(pull, action="opened", actor=None):
    fields = {"action": action, "number": pull.number, "pull_request": shapes.pull(pull.hub, pull)}
    if action == "synchronize":
        fields |= {"before": pull.hub.git.commits[pull.head_sha].parents[0], "after": pull.head_sha}
    actor, ref = actor or pull.author, f"refs/pull/{pull.number}/merge"
    event = _event(pull.hub, "pull_request", actor, fields, pull.merge_sha, ref)
    return replace(event, trusted=not pull.fork and actor != DEPENDABOT)


def pull_request_target(pull, action="opened", actor=None):
    untrusted = pull_request(pull, action, actor)
    event = _event(pull.hub, "pull_request_target", untrusted.actor, untrusted.payload)
    return replace(event, trusted=pull.author != DEPENDABOT)


def workflow_run(pull, conclusion="success", event="pull_request", name="Kappa Gate"):
    """The end of the run that `event` started for the pull request's present head."""
    hub, shape = pull.hub, shapes.pull(pull.hub, pull)
    sides = {side: {key: shape[side][key] for key in ("ref", "sha", "repo")} for side in ("head", "base")}
    summary = {key: shape[key] for key in ("id", "number", "url")} | sides
    named = {"name": name, "path": WORKFLOW_PATH}
    run = shapes.resource(
        "run",
        f"{hub.url}/actions/runs/{hub.next_id()}",
        **named,
        event=event,
        status="completed",
        conclusion=conclusion,
        run_number=1,
        run_attempt=1,
        check_suite_node_id="suite",
        actor=shape["user"],
        triggering_actor=shape["user"],
        head_sha=pull.head_sha,
        head_branch=pull.branch,
        head_commit=_commit(hub, pull.head_sha),
        head_repository=shape["head"]["repo"],
        repository=shape["base"]["repo"],
        pull_requests=[] if pull.fork else [summary],
    )
    workflow = shapes.resource("workflow", f"{hub.url}/actions/workflows/1", **named, state="active")
    fields = {"action": "completed", "workflow": workflow, "workflow_run": run}
    return _event(hub, "workflow_run", pull.author, fields)


def issue_comment(issue, body, author="maintainer", action="created"):
    """Post the comment on a pull request or a plain issue, and give the event."""
    hub = issue.hub
    comment = shapes.comment(hub, issue.add_comment(body, author))
    fields = {"action": action, "issue": shapes.issue(hub, issue), "comment": comment}
    return _event(hub, "issue_comment", author, fields)


def merge_group(pull, behind=None):
    """Queue the pull request, on top of the merge_group event `behind` if one is given."""
    hub = pull.hub
    base = behind.sha if behind else hub.branches[pull.base]
    sha = hub.git.commit({}, hub.git.merge(base, pull.head_sha))  # never the test merge commit's SHA
    branch = f"gh-readonly-queue/{pull.base}/pr-{pull.number}-{base}"
    hub.branches[branch] = sha
    group = {
        "head_sha": sha,
        "head_ref": f"refs/heads/{branch}",
        "head_commit": _commit(hub, sha),
        "base_sha": base,
        "base_ref": f"refs/heads/{pull.base}",
    }
    fields = {"action": "checks_requested", "merge_group": group}
    return _event(hub, "merge_group", "maintainer", fields, sha, group["head_ref"])


def push(hub, branch=DEFAULT_BRANCH, tag=None, actor="maintainer"):
    """The push of the branch's last commit, or of a new `tag` on that commit."""
    sha = hub.branches[branch]
    parents = hub.git.commits[sha].parents
    before = NO_COMMIT if tag or not parents else parents[0]
    if tag:
        hub.tags[tag] = sha
    fields = {
        "ref": f"refs/tags/{tag}" if tag else f"refs/heads/{branch}",
        "base_ref": f"refs/heads/{branch}" if tag else None,
        "before": before,
        "after": sha,
        "created": before == NO_COMMIT,
        "deleted": False,
        "forced": False,
        "compare": f"{hub.html_url}/compare/{before}...{sha}",
        "commits": [] if tag else [_commit(hub, sha)],
        "head_commit": _commit(hub, sha),
        "pusher": {"name": actor},
    }
    return replace(_event(hub, "push", actor, fields, sha, fields["ref"]), trusted=actor != DEPENDABOT)


def schedule(hub):
    """GitHub documents only the `schedule` key for this payload, so it gets no other."""
    return replace(_event(hub, "schedule", "maintainer", {}), payload={"schedule": "0 6 * * 1"})


def workflow_dispatch(hub, branch=DEFAULT_BRANCH, inputs=None, actor="maintainer"):
    fields = {"ref": f"refs/heads/{branch}", "inputs": inputs, "workflow": WORKFLOW_PATH}
    return _event(hub, "workflow_dispatch", actor, fields, hub.branches[branch], fields["ref"])


def _event(hub, name, actor, fields, sha=None, ref=f"refs/heads/{DEFAULT_BRANCH}"):
    payload = fields | {"repository": shapes.repository(hub), "sender": shapes.user(hub, actor)}
    return Event(name, payload, sha or hub.branches[DEFAULT_BRANCH], ref, actor)


def _commit(hub, sha):
    return {
        "id": sha,
        "tree_id": hub.git.commits[sha].tree,
        "message": hub.git.commits[sha].message,
        "timestamp": shapes.LONG_AGO,
        "author": shapes.GIT_AUTHOR,
        "committer": shapes.GIT_AUTHOR,
        "distinct": True,
        "url": f"{hub.html_url}/commit/{sha}",
    }
