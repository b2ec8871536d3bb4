"""The stand-in is only useful while it behaves like GitHub: hold it to git, PyGithub and the schemas."""

import base64
import json
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException

from tests.support.github import (
    APP_TOKEN,
    DEPENDABOT,
    FORK_TOKEN,
    PERSONAL_TOKEN,
    WORKFLOW_TOKEN,
    DropConnection,
    RateLimit,
    ServerError,
    StandInGitHub,
    Submodule,
    Symlink,
    events,
    read_outputs,
    runner_environment,
)

FILES = {"a/b/c.txt": "é\n", "a.txt": b"\x00\xff", "a/link": Symlink("../a.txt"), "vendor": Submodule()}


@pytest.fixture
def hub():
    with StandInGitHub() as hub:
        yield hub


@pytest.fixture
def connect(hub):
    def connect(token=WORKFLOW_TOKEN, base_url=hub.api_url, retry=None, **options):
        options |= {"seconds_between_requests": None, "seconds_between_writes": None}
        client = Github(auth=Auth.Token(token), base_url=base_url, lazy=True, retry=retry, **options)
        return clients.enter_context(client)

    with ExitStack() as clients:
        yield connect


@pytest.fixture
def repo(connect):
    return connect().get_repo("acme/shop")


@pytest.fixture
def pull(hub):
    return hub.open_pull({"prompt.md": "Judge."})


@pytest.fixture(scope="module")
def conforms():
    # Imported here because it takes over a second, which collecting other tests should not pay.
    from githubkit_schemas.v2022_11_28 import models

    return lambda schema, data: getattr(models, schema).model_validate_json(json.dumps(data), strict=True)


def refusal(call, *arguments, **options):
    with pytest.raises(GithubException) as caught:
        call(*arguments, **options)
    return caught.value


def test_replies_follow_the_published_schemas(hub, connect, conforms):
    hub.commit(FILES)
    pull = hub.open_pull({"prompt.md": "Judge."}, fork=True)
    sha, orphan = pull.head_sha, pull.add_comment("By a deleted account", author=None)
    calls = [
        ("FullRepository", "GET", "", None),
        ("GitTree", "GET", f"/git/trees/{sha}?recursive=1", None),
        ("Blob", "GET", f"/git/blobs/{hub.git.commits[sha].files['a.txt'].sha}", None),
        ("CommitComparison", "GET", f"/compare/main...{sha}", None),
        ("BranchWithProtection", "GET", "/branches/main", None),
        ("GitRef", "GET", "/git/ref/heads/main", None),
        ("Commit", "GET", f"/commits/{sha}", None),
        ("Commit", "GET", f"/commits?sha={sha}", None),
        ("PullRequest", "GET", "/pulls/1", None),
        ("PullRequestSimple", "GET", "/pulls", None),
        ("Issue", "GET", "/issues/1", None),
        ("IssueComment", "POST", "/issues/1/comments", {"body": "New"}),
        ("IssueComment", "GET", "/issues/1/comments", None),
        ("IssueComment", "GET", f"/issues/comments/{orphan.id}", None),
        ("IssueComment", "PATCH", f"/issues/comments/{orphan.id}", {"body": "Edited"}),
        ("Status", "POST", f"/statuses/{sha}", {"state": "pending"}),
        ("Status", "GET", f"/commits/{sha}/statuses", None),
        ("CombinedCommitStatus", "GET", f"/commits/{sha}/status", None),
        ("RepositoryCollaboratorPermission", "GET", "/collaborators/maintainer/permission", None),
    ]
    client = connect(PERSONAL_TOKEN)
    for schema, method, path, body in calls:
        _, reply = client.requester.requestJsonAndCheck(method, hub.url + path, input=body)
        assert reply, path
        for item in reply if isinstance(reply, list) else [reply]:
            conforms(schema, item)
    conforms("PublicUser", client.get_user().raw_data)
    conforms("ValidationError", refusal(client.get_repo("acme/shop").get_issue(1).create_comment, "").data)
    with pytest.raises(ValueError, match="Field required"):
        conforms("Status", {"state": "pending"})


def test_events_follow_the_published_schemas(hub, pull, conforms):
    fork = hub.open_pull({"x": "x"}, fork=True)
    for schema, event in [
        ("WebhookPullRequestOpened", events.pull_request(pull)),
        ("WebhookPullRequestOpened", events.pull_request_target(fork)),
        ("WebhookWorkflowRunCompleted", events.workflow_run(pull)),
        ("WebhookWorkflowRunCompleted", events.workflow_run(fork)),
        ("WebhookIssueCommentCreated", events.issue_comment(pull, "/calibrate")),
        ("WebhookIssueCommentCreated", events.issue_comment(hub.open_issue(), "/calibrate")),
        ("WebhookMergeGroupChecksRequested", events.merge_group(pull)),
        ("WebhookPush", events.push(hub, pull.branch)),
        ("WebhookPush", events.push(hub, tag="v1")),
        ("WebhookWorkflowDispatch", events.workflow_dispatch(hub)),
    ]:
        conforms(schema, event.payload)


def test_trees_and_blobs_are_what_git_makes_of_the_same_files(hub, repo, tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, text=True).strip()

    sha = hub.commit(FILES | {"README.md": None})
    hub.checkout(sha, tmp_path)
    git("init", "--quiet")
    git("add", ".")
    git("update-index", "--add", "--cacheinfo", f"160000,{Submodule().sha},vendor")
    tree = git("write-tree")

    entries = repo.get_git_tree(sha, recursive=True).tree
    listing = [f"{entry.mode} {entry.type} {entry.sha}\t{entry.path}" for entry in entries]
    assert listing == git("ls-tree", "-r", "-t", tree).splitlines()
    assert repo.get_commit(sha).commit.tree.sha == tree
    assert base64.b64decode(repo.get_git_blob(entries[0].sha).content) == b"\x00\xff"


def test_a_truncated_tree_can_be_read_folder_by_folder(hub, repo):
    sha = hub.commit(FILES)
    assert not repo.get_git_tree(sha, recursive=True).truncated
    hub.tree_limit = 1
    cut = repo.get_git_tree(sha, recursive=True)
    assert (cut.truncated, len(cut.tree)) == (True, 1)
    folder = next(entry for entry in repo.get_git_tree(sha).tree if entry.path == "a")
    assert [entry.path for entry in repo.get_git_tree(folder.sha).tree] == ["b", "link"]


def test_the_merge_base_is_neither_base_sha_nor_the_tip(hub, repo, pull):
    start = hub.branches["main"]
    at_last_push = hub.commit({"one": "1"})
    pull.push({"README.md": None})
    tip = hub.commit({"two": "2"})

    comparison = repo.compare("main", pull.head_sha)
    assert comparison.merge_base_commit.sha == start
    assert (comparison.status, comparison.ahead_by, comparison.behind_by) == ("diverged", 2, 2)
    assert repo.get_pull(pull.number).base.sha == at_last_push
    assert [parent.sha for parent in repo.get_commit(pull.merge_sha).parents] == [tip, pull.head_sha]
    assert [entry.path for entry in repo.get_git_tree(pull.merge_sha).tree] == ["one", "prompt.md", "two"]
    pull.update_branch()
    assert repo.compare(tip, pull.branch).merge_base_commit.sha == tip


def test_branches_may_have_slashes_and_a_fork_adds_none(hub, repo):
    sha = hub.commit({"x": "x"}, branch="release/1")
    assert repo.get_branch("release/1").commit.sha == repo.get_git_ref("heads/release/1").object.sha == sha
    assert repo.compare("main", "release/1").status == "ahead"
    fork = hub.open_pull({"y": "y"}, fork=True, branch="main")
    assert repo.get_branch("main").commit.sha != fork.head_sha
    assert repo.get_pull(fork.number).head.repo.full_name == "outsider/shop"


def test_pulls_are_filtered_and_paged(hub, repo):
    pulls = [hub.open_pull({"x": "x"}, fork=number == 0, branch=f"b{number % 32}") for number in range(33)]
    pulls[5].close()
    assert [pull.number for pull in repo.get_pulls(state="open")] == [n for n in range(33, 0, -1) if n != 6]
    assert hub.requests == [("GET", "/repos/acme/shop/pulls")] * 2
    assert [pull.number for pull in repo.get_pulls(state="open", head="outsider:b0")] == [1]


@pytest.mark.parametrize(("options", "pages"), [({}, 7), ({"per_page": 100}, 3), ({"per_page": 500}, 3)])
def test_comments_are_paged_oldest_first(hub, connect, pull, options, pages):
    bodies = [pull.add_comment(f"Comment {number}", author=None).body for number in range(201)]
    listed = list(connect(**options).get_repo("acme/shop").get_issue(pull.number).get_comments())
    assert [comment.body for comment in listed] == bodies
    assert listed[0].user is None
    assert len(hub.requests) == pages


def test_write_access_can_edit_and_delete_anyones_comment(repo, pull):
    theirs = pull.add_comment("Mine", "outsider")
    issue = repo.get_issue(pull.number)
    issue.get_comment(theirs.id).edit("Taken over")
    assert (theirs.body, theirs.author) == ("Taken over", "outsider")
    issue.get_comment(theirs.id).delete()
    assert pull.comments == []
    assert refusal(issue.get_comment(theirs.id).edit, "Gone").status == 404


@pytest.mark.parametrize(
    ("token", "login"),
    [(WORKFLOW_TOKEN, "github-actions[bot]"), (APP_TOKEN, "acme-ci[bot]"), (PERSONAL_TOKEN, "maintainer")],
)
def test_each_token_has_its_login(connect, pull, token, login):
    client = connect(token)
    assert client.get_repo("acme/shop").get_issue(pull.number).create_comment("Hello").user.login == login
    assert client.requester.graphql_query("{ viewer { login } }", {})[1]["data"]["viewer"]["login"] == login
    assert refusal(client.requester.graphql_query, "{ viewer { name } }", {}).data["errors"]
    if token == PERSONAL_TOKEN:
        assert client.get_user().login == login
    else:
        assert refusal(client.get_user().complete).status == 403


def test_the_prefix_is_required_and_may_be_empty(hub, connect):
    assert refusal(connect(base_url=hub.server_url).get_repo("acme/shop").complete).status == 404
    with StandInGitHub(prefix="") as plain:
        client = connect(base_url=plain.api_url)
        assert client.get_repo("acme/shop").default_branch == "main"
        assert client.requester.graphql_url == plain.graphql_url
        assert "data" in client.requester.graphql_query("query { viewer { login } }", {})[1]


def test_roles_map_to_permissions(hub, repo):
    hub.set_permission("keeper", "maintain")
    hub.set_permission("sorter", "triage")
    hub.set_permission("nobody", None)
    logins = ["maintainer", "keeper", "sorter", "outsider", DEPENDABOT]
    assert list(map(repo.get_collaborator_permission, logins)) == ["admin", "write", "read", "none", "none"]
    assert refusal(repo.get_collaborator_permission, "nobody").status == 404


def test_the_latest_status_of_a_context_counts(hub, repo, pull):
    commit = repo.get_commit(pull.head_sha)
    assert commit.get_combined_status().state == "pending"
    commit.create_status("error", context="kappa-gate")
    assert commit.get_combined_status().state == "failure"
    commit.create_status("success", "https://example.com/", "Fine", context="Kappa-Gate")
    assert commit.get_combined_status().state == "success"
    assert [status.state for status in commit.get_statuses()] == ["success", "error"]
    assert hub.status(pull.head_sha).description == "Fine"
    assert hub.status(pull.head_sha, "other") is None


def test_text_limits_are_exact(hub, repo, pull):
    commit, issue = repo.get_commit(pull.head_sha), repo.get_issue(pull.number)
    commit.create_status("success", description="κ" * 140)
    comment = issue.create_comment("κ" * 65_536)
    assert refusal(commit.create_status, "success", description="κ" * 141).status == 422
    assert refusal(commit.create_status, "success", description="\N{LARGE GREEN CIRCLE}").status == 422
    assert refusal(commit.create_status, "neutral").status == 422
    assert refusal(issue.create_comment, "x" * 65_537).status == 422
    assert refusal(comment.edit, "x" * 65_537).status == 422
    assert (len(hub.statuses(pull.head_sha)), len(pull.comments)) == (1, 1)


@pytest.mark.parametrize(
    ("permissions", "call"),
    [
        ({"contents": None}, lambda repo, pull: repo.get_git_tree(pull.head_sha).tree),
        ({"pull_requests": None}, lambda repo, pull: list(repo.get_issue(1).get_comments())),
        ({"pull_requests": "read"}, lambda repo, pull: repo.get_issue(1).create_comment("Hello")),
        ({"statuses": "read"}, lambda repo, pull: repo.get_commit(pull.head_sha).create_status("success")),
    ],
)
def test_a_missing_permission_is_refused(hub, connect, repo, pull, permissions, call):
    error = refusal(call, connect(hub.add_token(**permissions)).get_repo("acme/shop"), pull)
    assert (error.status, error.data["message"]) == (403, "Resource not accessible by integration")
    assert (pull.comments, hub.statuses(pull.head_sha)) == ([], [])
    call(repo, pull)


def test_a_forks_token_only_reads(connect, pull):
    repo = connect(FORK_TOKEN).get_repo("acme/shop")
    assert repo.get_pull(pull.number).head.sha == pull.head_sha
    assert refusal(repo.get_issue(pull.number).create_comment, "Hello").status == 403
    assert refusal(repo.get_commit(pull.head_sha).create_status, "success").status == 403


def test_unknown_things_are_refused(connect, repo):
    nothing = "f" * 40
    assert refusal(connect("ghs_unknown").get_repo("acme/shop").complete).status == 401
    assert refusal(repo.get_commit(nothing).create_status, "success").status == 422
    assert refusal(repo.get_commit(nothing).complete).status == 422
    for call in [
        connect().get_repo("acme/other").complete,
        lambda: repo.get_git_tree(nothing).tree,
        lambda: repo.get_git_blob(nothing).content,
        lambda: repo.get_branch("gone").commit,
        lambda: repo.compare("main", nothing).status,
        lambda: repo.get_pull(9).head,
        lambda: repo.get_issue(9).create_comment("Hello"),
    ]:
        assert refusal(call).status == 404


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize(
    ("fault", "error"), [(ServerError, GithubException), (DropConnection, requests.ConnectionError)]
)
def test_a_fault_strikes_before_or_after_the_effect(hub, repo, pull, fault, error, after_effect):
    hub.inject(fault(after_effect=after_effect), "POST", "/comments$", skip=1)
    issue = repo.get_issue(pull.number)
    issue.create_comment("1")
    with pytest.raises(error):
        issue.create_comment("2")
    issue.create_comment("3")
    assert "".join(comment.body for comment in pull.comments) == ("123" if after_effect else "13")


@pytest.mark.parametrize("secondary", [False, True])
def test_pygithub_recognises_the_rate_limits(hub, repo, secondary):
    hub.hook = lambda request: RateLimit(secondary, wait=60)
    error = refusal(repo.complete)
    assert isinstance(error, RateLimitExceededException)
    assert (error.headers["x-ratelimit-remaining"] == "0") != secondary
    assert error.headers.get("retry-after") == ("60" if secondary else None)


@pytest.mark.parametrize("status", [403, 429])
def test_pygithub_retries_a_secondary_limit(hub, connect, status):
    limit = hub.inject(RateLimit(secondary=True, status=status), times=2)
    assert connect(retry=GithubRetry(total=2)).get_repo("acme/shop").default_branch == "main"
    assert (limit.fired, len(hub.requests)) == (2, 3)


def test_a_callback_can_push_and_make_requests_mid_run(hub, connect, repo, pull):
    old_head = pull.head_sha

    def newer_run():
        pull.push({"prompt.md": "Judge again."})
        connect().get_repo("acme/shop").get_issue(pull.number).create_comment("Newer")

    hub.inject(newer_run, "GET", "/pulls/")
    assert repo.get_pull(pull.number).head.sha == pull.head_sha != old_head
    assert len(pull.comments) == 1


def test_leaving_reports_a_broken_callback_and_ends_every_thread(connect):
    threads = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError), StandInGitHub() as hub:
        hub.inject(lambda: 1 / 0)
        repo = connect(base_url=hub.api_url).get_repo("acme/shop")
        with pytest.raises(requests.ConnectionError):
            repo.complete()
        repo.complete()  # leaves a connection open
    assert set(threading.enumerate()) <= threads


def test_a_ruleset_blocks_until_its_checks_pass(hub, pull):
    checks = [{"context": "kappa-gate", "integration_id": 15368}]
    parameters = {"strict_required_status_checks_policy": False, "required_status_checks": checks}
    ruleset = {
        "enforcement": "active",
        "conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}},
        "rules": [{"type": "required_status_checks", "parameters": parameters}],
    }
    assert hub.is_blocked(pull, ruleset)
    assert not hub.is_blocked(pull, ruleset | {"enforcement": "evaluate"})
    assert not hub.is_blocked(hub.open_pull({"x": "x"}, base=pull.branch), ruleset)
    for state, creator, blocked in [
        ("failure", "github-actions[bot]", True),
        ("success", "maintainer", True),
        ("success", "github-actions[bot]", False),
    ]:
        hub.add_status(pull.head_sha, state, creator=creator)
        assert hub.is_blocked(pull, ruleset) == blocked
    hub.add_status(pull.merge_sha, "success", context="other")
    assert hub.is_blocked(pull, ruleset)
    hub.commit({"y": "y"})
    assert not hub.is_blocked(pull, ruleset)
    parameters["strict_required_status_checks_policy"] = True
    assert hub.is_blocked(pull, ruleset)


def test_each_event_runs_at_its_own_commit(hub, pull):
    tip, fork = hub.branches["main"], hub.open_pull({"x": "x"}, fork=True)
    assert events.pull_request(pull).sha == pull.merge_sha != pull.head_sha
    on_main = [events.pull_request_target(pull), events.workflow_run(pull), events.issue_comment(pull, "Hi")]
    assert {(event.sha, event.ref) for event in [*on_main, events.schedule(hub)]} == {(tip, "refs/heads/main")}
    assert events.workflow_run(pull).payload["workflow_run"]["pull_requests"][0]["number"] == pull.number
    assert events.workflow_run(fork).payload["workflow_run"]["pull_requests"] == []
    first = events.merge_group(pull)
    second = events.merge_group(fork, behind=first)
    assert first.sha not in (pull.head_sha, pull.merge_sha)
    assert second.ref == f"refs/heads/gh-readonly-queue/main/pr-2-{first.sha}"
    assert set(hub.git.commits[second.sha].files) == {"README.md", "prompt.md", "x"}


@pytest.mark.parametrize(
    ("origin", "build", "token", "key"),
    [
        ({}, events.pull_request, WORKFLOW_TOKEN, "key"),
        ({"fork": True}, events.pull_request, FORK_TOKEN, ""),
        ({"author": DEPENDABOT}, events.pull_request, FORK_TOKEN, ""),
        ({"fork": True}, events.pull_request_target, WORKFLOW_TOKEN, "key"),
        ({"author": DEPENDABOT}, events.workflow_run, WORKFLOW_TOKEN, "key"),
    ],
)
def test_the_runner_withholds_secrets_from_forks_and_dependabot(hub, tmp_path, origin, build, token, key):
    event = build(hub.open_pull({"x": "x"}, **origin))
    variables = runner_environment(hub, event, tmp_path, inputs={"cache-dir": "c"}, secrets={"api-key": "key"})
    inputs = {name: value for name, value in variables.items() if name.startswith("INPUT_")}
    assert inputs == {"INPUT_GITHUB-TOKEN": token, "INPUT_API-KEY": key, "INPUT_CACHE-DIR": "c"}
    assert json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_bytes()) == event.payload
    assert read_outputs(variables["GITHUB_OUTPUT"]) == {}


def test_outputs_are_read_as_the_runner_reads_them(tmp_path):
    path = tmp_path / "output"
    path.write_bytes(b"a=0\na=1<<2\n\nb<<E=\nx=1\n\nE=\nc=\r\n")
    assert read_outputs(path) == {"a": "1<<2", "b": "x=1\n", "c": "\r"}
    for text in ["stray\n", "=1\n", "a<<END\nvalue\n", "a<<\n\n"]:
        path.write_text(text)
        with pytest.raises(ValueError):
            read_outputs(path)
