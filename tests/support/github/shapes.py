"""The repository's state as GitHub's JSON, for replies and events alike."""

import base64
import zlib

from .git import FOLDER, SUBMODULE
from .repository import DEFAULT_BRANCH, NAME, OWNER, Pull, is_bot

LONG_AGO = "2025-01-01T00:00:00Z"
GIT_AUTHOR = {"name": "contributor", "email": "contributor@example.com", "date": LONG_AGO}

# What the published schemas require and no test cares about, by the value that it is given.
FILLER = {
    "user": {
        "url": "avatar followers following gists starred subscriptions organizations repos events received_events",
        "null": "gravatar_id",
        "false": "site_admin",
    },
    "profile": {
        "null": "name company blog location email hireable bio",
        "zero": "public_repos public_gists followers following",
        "date": "created_at updated_at",
    },
    "repository": {
        "url": "archive assignees blobs branches clone collaborators comments commits compare contents "
        "contributors deployments downloads events forks git git_commits git_refs git_tags hooks "
        "issue_comment issue_events issues keys labels languages merges milestones notifications pulls "
        "releases ssh stargazers statuses subscribers subscription svn tags teams trees",
        "null": "description homepage language license mirror_url",
        "zero": "forks forks_count network_count open_issues open_issues_count size stargazers_count "
        "subscribers_count watchers watchers_count",
        "false": "archived disabled has_discussions has_issues has_pages has_projects has_wiki",
        "date": "created_at pushed_at updated_at",
    },
    "comparison": {"url": "html permalink diff patch"},
    "issue": {
        "url": "comments events labels repository",
        "null": "active_lock_reason assignee body closed_at milestone",
        "false": "locked",
        "date": "created_at updated_at",
    },
    "pull": {
        "url": "comments commits diff patch review_comment review_comments statuses",
        "null": "assignee auto_merge body closed_at merged_at merged_by milestone",
        "zero": "additions changed_files commits deletions review_comments",
        "false": "draft locked maintainer_can_modify",
        "date": "created_at updated_at",
    },
    "reactions": {"zero": "+1 -1 confused eyes heart hooray laugh rocket total_count"},
    "workflow": {"url": "badge html", "date": "created_at updated_at"},
    "run": {
        "url": "artifacts cancel check_suite html jobs logs rerun workflow",
        "null": "previous_attempt_url",
        "zero": "check_suite_id workflow_id",
        "date": "created_at run_started_at updated_at",
    },
}
PULL_LINKS = ("comments", "commits", "html", "issue", "review_comment", "review_comments", "self", "statuses")


def resource(kind, url, **fields):
    """An object with its address, an id that follows from it, the filler of its kind, and `fields`."""
    filler = {group: names.split() for group, names in FILLER.get(kind, {}).items()}
    number = zlib.crc32(url.encode())
    shape = {"url": url, "id": number, "node_id": f"{kind}_{number}"}
    shape |= {f"{name}_url": f"{url}/{name}" for name in filler.get("url", [])}
    for group, value in {"null": None, "zero": 0, "false": False, "date": LONG_AGO}.items():
        shape |= dict.fromkeys(filler.get(group, []), value)
    return shape | fields


def user(hub, login):
    if login is None:
        return None
    kind = "Bot" if is_bot(login) else "Organization" if login == OWNER else "User"
    html_url = f"{hub.server_url}/{login}"
    return resource("user", f"{hub.api_url}/users/{login}", login=login, type=kind, html_url=html_url)


def profile(hub, login):
    return resource("profile", hub.api_url) | user(hub, login)


def association(hub, login):
    return "NONE" if hub.roles.get(login) in (None, "none") else "COLLABORATOR"


def repository(hub, owner=OWNER):
    return resource(
        "repository",
        f"{hub.api_url}/repos/{owner}/{NAME}",
        html_url=f"{hub.server_url}/{owner}/{NAME}",
        name=NAME,
        full_name=f"{owner}/{NAME}",
        owner=user(hub, owner),
        private=True,
        visibility="private",
        topics=[],
        fork=owner != OWNER,
        default_branch=DEFAULT_BRANCH,
    )


def blob(hub, sha):
    data = hub.git.blobs[sha]
    content = base64.encodebytes(data).decode()  # broken into lines, as GitHub's is
    url = f"{hub.url}/git/blobs/{sha}"
    return resource("blob", url, sha=sha, size=len(data), encoding="base64", content=content)


def tree_entry(hub, path, entry):
    shape = {"path": path, "mode": entry.mode, "sha": entry.sha}
    if entry.mode == SUBMODULE:
        return shape | {"type": "commit"}
    if entry.mode == FOLDER:
        return shape | {"type": "tree", "url": f"{hub.url}/git/trees/{entry.sha}"}
    size = len(hub.git.blobs[entry.sha])
    return shape | {"type": "blob", "url": f"{hub.url}/git/blobs/{entry.sha}", "size": size}


def commit(hub, sha):
    stored = hub.git.commits[sha]
    return resource(
        "commit",
        f"{hub.url}/commits/{sha}",
        sha=sha,
        html_url=f"{hub.html_url}/commit/{sha}",
        comments_url=f"{hub.url}/commits/{sha}/comments",
        author=None,
        committer=None,
        parents=[{"sha": parent, "url": f"{hub.url}/commits/{parent}"} for parent in stored.parents],
        commit={
            "url": f"{hub.url}/git/commits/{sha}",
            "author": GIT_AUTHOR,
            "committer": GIT_AUTHOR | {"date": stored.date},
            "message": stored.message,
            "comment_count": 0,
            "tree": {"sha": stored.tree, "url": f"{hub.url}/git/trees/{stored.tree}"},
        },
    )


def thread(hub, item):
    """What an issue and a pull request have in common."""
    return {
        "number": item.number,
        "state": item.state,
        "title": f"Number {item.number}",
        "html_url": item.html_url,
        "user": user(hub, item.author),
        "author_association": association(hub, item.author),
        "comments": len(item.comments),
        "comments_url": f"{hub.url}/issues/{item.number}/comments",
        "labels": [],
        "assignees": [],
    }


def issue(hub, item):
    url = f"{hub.url}/issues/{item.number}"
    shape = resource("issue", url, **thread(hub, item), reactions=resource("reactions", f"{url}/reactions"))
    if isinstance(item, Pull):
        links = dict.fromkeys(("html_url", "diff_url", "patch_url"), item.html_url)
        shape["pull_request"] = {"url": f"{hub.url}/pulls/{item.number}", **links}
    return shape


def pull(hub, item):
    def side(owner, branch, sha):
        label, repo = f"{owner}:{branch}", repository(hub, owner)
        return {"label": label, "ref": branch, "sha": sha, "repo": repo, "user": repo["owner"]}

    url = f"{hub.url}/pulls/{item.number}"
    return resource(
        "pull",
        url,
        **thread(hub, item),
        issue_url=f"{hub.url}/issues/{item.number}",
        head=side(item.head_owner, item.branch, item.head_sha),
        base=side(OWNER, item.base, item.base_sha),
        merge_commit_sha=item.merge_sha,
        merged=item.merged,
        mergeable=None,
        mergeable_state="unknown",
        _links={name: {"href": url} for name in PULL_LINKS},
    )


def comment(hub, item):
    url = f"{hub.url}/issues/comments/{item.id}"
    return resource(
        "comment",
        url,
        id=item.id,
        body=item.body,
        user=user(hub, item.author),
        author_association=association(hub, item.author),
        html_url=item.html_url,
        issue_url=f"{hub.url}/issues/{item.number}",
        created_at=item.created_at,
        updated_at=item.updated_at,
        performed_via_github_app=None,
        reactions=resource("reactions", f"{url}/reactions"),
    )


def status(hub, item, with_creator=True):
    fields = {name: getattr(item, name) for name in ("id", "state", "context", "description", "target_url")}
    times = dict.fromkeys(("created_at", "updated_at"), item.created_at)
    shape = resource("status", f"{hub.url}/statuses/{item.sha}", avatar_url=None, **fields, **times)
    return shape | {"creator": user(hub, item.creator)} if with_creator else shape
