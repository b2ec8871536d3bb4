"""The reusable workflow, walked step by step from the files that `init` writes."""

import json

import pytest

from tests.action.code_shop import CodeShop, config, helper
from tests.action.shop import CAREFUL, CASES, CONFIG, FILES, SLOPPY, THOROUGH, UNRELATED, cases, in_folder, judge
from tests.support.github import events
from tests.support.github.workflow import REUSABLE, ROOT, Cache, Workflow, parse, released, written
from tests.support.judge_server import KEY
from tests.support.manual import blocks

EXAMPLE = ROOT / "examples/code"
BAR = {"judge": "facts", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"], "min_pass_rate": 0.7}
GOOD, BAD = ({"new.jsonl": cases(numbers=range(20, 100, step))} for step in (2, 1))
RELEASE = "kappa-gate/release"


@pytest.fixture
def code(hub, server, tmp_path):
    return CodeShop(hub, server, tmp_path)


@pytest.fixture
def workflow(hub, server, tmp_path):
    """Opens a workflow for a repository with a prompt judge."""
    hub.commit(FILES)
    cache, variables = Cache(tmp_path / "cache"), {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url}
    return lambda text: Workflow(hub, text, tmp_path, cache, variables)


def with_inputs(text, **inputs):
    return text.replace(
        "    with:\n", "    with:\n" + "".join(f"      {name}: {json.dumps(value)}\n" for name, value in inputs.items())
    )


def state(pull, context="kappa-gate"):
    return pull.hub.status(pull.head_sha, context).state


def test_an_unrelated_change_takes_one_job_and_saves_nothing(code, hub):
    code.run(events.push(hub))
    imports, saved = code.imports, len(code.cache.entries)
    run = code.run(events.pull_request(pull := hub.open_pull({"app/unused.py": "raise SystemExit"})))
    assert (state(pull), run.verdict, run.jobs_run) == ("success", "pass", ["calibrate"])
    assert (code.imports, len(code.cache.entries), pull.comments) == (imports, saved, [])


def test_a_broken_code_judge_is_blocked_and_its_job_may_not_write(hub, tmp_path):
    paths = (path for path in EXAMPLE.rglob("*.*") if path.is_file() and "__pycache__" not in path.parts)
    files = {path.relative_to(EXAMPLE).as_posix(): path.read_text() for path in paths}
    hub.commit(files)
    pull = hub.open_pull({"evals/support.py": files["evals/support.py"].replace("word[:1].isdigit()", "False")})
    run = Workflow(hub, written(), tmp_path, Cache(tmp_path / "cache")).run(events.pull_request(pull))
    grounded = run.report["judges"]["grounded"]["criteria"]["grounded"]
    assert (state(pull), round(grounded["base"]["kappa"], 3), grounded["kappa"] < 0.6) == ("failure", 0.775, True)
    assert (run.verdict, run.writable) == ("fail", {"calibrate": True, "code": False, "decide": True})
    assert [path.name for path in run.artifacts["kappa-gate-report"]] == ["report.json", "report.html"]


def test_no_job_that_may_write_runs_a_teams_code():
    for name, job in parse(REUSABLE.read_text())["jobs"].items():
        steps = json.dumps(job["steps"])
        runs_code = "run-code" in steps or "inputs.setup" in steps
        assert (runs_code, runs_code and "write" in job["permissions"].values()) == (name == "code", False)


def test_a_prompt_judge_takes_one_job_and_the_default_branchs_replies(workflow, hub, server):
    workflow(written()).run(events.push(hub))
    event = events.pull_request(pull := hub.open_pull(SLOPPY))
    for _ in range(2):
        run = workflow(written()).run(event)
        assert (state(pull), run.jobs_run, len(server.requests)) == ("failure", ["calibrate"], 2 * CASES)
    assert len(run.cache.entries) == 2


def test_the_weekly_run_asks_again(code, hub):
    code.run(events.push(hub))
    code.weather.write_text("2")  # Too few mistakes for the control cases to notice.
    runs = code.run(events.push(hub)), code.run(events.schedule(hub), "weekly")
    assert [run.report["judges"]["facts"]["criteria"]["right"]["kappa"] for run in runs] == [1, 0.8]


@pytest.mark.parametrize("forks", [written("forks"), released("forks")], ids=["written", "released"])
def test_a_fork_spends_nothing_until_a_maintainer_says_so(workflow, hub, server, forks):
    pull = hub.open_pull(SLOPPY, fork=True)
    assert workflow(written()).run(events.pull_request(pull)).verdict == "pending"
    workflow(forks).run(events.workflow_run(pull))
    workflow(forks).run(events.issue_comment(pull, f"/calibrate {pull.head_sha}", author="outsider"))
    assert workflow(forks).run(events.issue_comment(pull, "Thanks!")).jobs_run == []
    assert (state(pull), server.requests) == ("pending", [])
    run = workflow(forks).run(events.issue_comment(pull, f"/calibrate {pull.head_sha}"))
    assert (state(pull), run.cache.entries) == ("failure", [])


def test_a_forks_code_is_never_checked_out_or_run(code, hub):
    pull = hub.open_pull(helper(1), fork=True)
    command = events.issue_comment(pull, f"/calibrate {pull.head_sha}")
    for event, kind in [(events.pull_request(pull), "gate"), (events.workflow_run(pull), "forks"), (command, "forks")]:
        assert code.run(event, kind).jobs_run == ["calibrate"]
    assert (state(pull), code.imports, "push it to a branch" in pull.comments[-1].body) == ("error", 0, True)


def test_the_companion_takes_no_runner_after_a_run_that_went_well(workflow, hub):
    assert workflow(written("forks")).run(events.workflow_run(hub.open_pull(THOROUGH))).jobs_run == []


def test_an_edit_to_the_title_runs_no_job(code, hub):
    assert code.run(events.pull_request(hub.open_pull(helper(1)), "edited")).jobs_run == []


def test_a_cancelled_code_job_ends_in_an_error_and_its_results_are_kept(code, hub):
    event = events.pull_request(pull := hub.open_pull(helper(1)))
    cancelled = code.workflow()
    cancelled.cancel_in = "code"
    cancelled.run(event)
    assert (state(pull), "was cancelled" in pull.comments[0].body) == ("error", True)
    code.run(event)
    assert (state(pull), code.imports) == ("success", 3), "the head, the base, and then only the head's control cases"


def test_a_run_that_is_cancelled_between_its_jobs_is_cleared_up_by_the_companion(code, hub):
    cancelled = code.workflow()
    cancelled.cancel_in = "calibrate"
    cancelled.run(events.pull_request(pull := hub.open_pull(helper(1))))
    assert (cancelled.jobs_run, state(pull), code.imports) == (["calibrate"], "pending", 0)
    ended = events.workflow_run(pull, "cancelled")
    ended.payload["workflow_run"]["id"] = int(cancelled.run_id)
    code.run(ended, "forks")
    assert state(pull) == "error"


@pytest.mark.parametrize("shape", ["written", "released"])
def test_shards_make_each_call_once(workflow, hub, server, shape):
    text = with_inputs(written(), shards=3) if shape == "written" else released("sharded")
    run = workflow(text).run(events.pull_request(pull := hub.open_pull(SLOPPY)))
    assert (state(pull), len(server.requests), run.report["judges"]["facts"]["calls"]["made"]) == (
        "failure",
        2 * CASES,
        0,
    )


def test_cancelled_shards_leave_their_calls_unmade_and_an_unrelated_change_starts_none(workflow, hub, server):
    run = workflow(with_inputs(written(), shards=3))
    assert run.run(events.pull_request(hub.open_pull(UNRELATED))).jobs_run == ["calibrate"]
    run.cancel_in = "shards"
    run.run(event := events.pull_request(pull := hub.open_pull(SLOPPY)))
    assert (state(pull), 0 < len(server.requests) < 2 * CASES) == ("error", True)
    workflow(written()).run(event)
    assert (state(pull), len(server.requests)) == ("failure", 2 * CASES)


def test_code_and_shards_meet_in_the_last_job(code, hub, server):
    hub.commit(config(others={"asks": judge(prompt="asks/prompt.md")}) | in_folder("asks", CAREFUL))
    pull = hub.open_pull(helper(1) | in_folder("asks", SLOPPY))
    run = code.workflow(edit=lambda text: with_inputs(text, shards=2)).run(events.pull_request(pull))
    found = {name: (each["verdict"], each["calls"]["made"]) for name, each in run.report["judges"].items()}
    assert found == {"facts": ("pass", 0), "asks": ("fail", 0)}


@pytest.mark.parametrize(("outputs", "expected"), [(GOOD, "success"), (BAD, "failure")])
def test_a_release_on_a_tag_rests_on_new_results_and_stores_none(code, hub, outputs, expected):
    hub.commit(config(release=[BAR]) | outputs)
    code.run(events.push(hub))
    run = code.run(event := events.push(hub, tag="v1"), "release")
    assert (hub.status(event.sha, RELEASE).state, len(code.cache.entries)) == (expected, 1)
    assert "Restore stored replies" not in run.steps_run["code"]


def test_a_pull_request_that_makes_the_outputs_worse_is_held(code, hub):
    hub.commit(config(release=[BAR]) | GOOD)
    event = events.pull_request(pull := hub.open_pull(BAD))
    for kind in ("release", "gate"):
        code.run(event, kind)
    assert (state(pull), state(pull, RELEASE)) == ("success", "failure")


def test_a_forks_release_waits_for_a_maintainer_too(workflow, hub, server):
    hub.commit({CONFIG: FILES[CONFIG] + f"release: {json.dumps([BAR])}\n"} | GOOD)
    forks, pull = written("forks", release=True), hub.open_pull(BAD, fork=True)
    workflow(forks).run(events.workflow_run(pull, name="Kappa Gate release"))
    assert (hub.status(pull.head_sha), state(pull, RELEASE), server.requests) == (None, "pending", [])
    workflow(forks).run(events.issue_comment(pull, f"/calibrate {pull.head_sha}"))
    assert (state(pull), state(pull, RELEASE)) == ("success", "failure")


@pytest.mark.parametrize("kind", ["gate", "weekly", "release"])
def test_the_first_releases_workflows_give_the_same_verdicts(workflow, hub, kind):
    hub.commit({CONFIG: FILES[CONFIG] + f"release: {json.dumps([BAR])}\n"} | GOOD)
    for prompt, verdict in ((CAREFUL, "pass"), (SLOPPY, "fail")):
        hub.commit(prompt)
        event = (
            events.schedule(hub) if kind == "weekly" else events.push(hub, tag=verdict if kind == "release" else None)
        )
        assert (
            workflow(released(kind)).run(event).outputs["verdict"]
            == workflow(written(kind)).run(event).verdict
            == verdict
        )


def test_a_dummy_key_that_is_part_of_every_commit_id_hides_no_verdict(code, hub):
    pull = hub.open_pull(helper(5))
    code.variables["OPENAI_API_KEY"] = pull.head_sha[:3]
    assert (code.run(events.pull_request(pull)).verdict, state(pull)) == ("fail", "failure")


def test_the_last_job_alone_is_run_again_without_new_calls(code, hub, server):
    hub.commit(config(others={"asks": judge(prompt="asks/prompt.md")}) | in_folder("asks", CAREFUL))
    run = code.run(event := events.pull_request(hub.open_pull(helper(1) | in_folder("asks", SLOPPY))))
    run.run(event, only="decide")
    assert (run.verdict, len(server.requests)) == ("fail", 2 * CASES)


def test_a_release_takes_no_shards(workflow, hub):
    hub.commit({CONFIG: FILES[CONFIG] + f"release: {json.dumps([BAR])}\n"} | GOOD)
    run = workflow(with_inputs(written("release"), shards=3)).run(events.push(hub, tag="v1"))
    assert (run.verdict, run.jobs_run) == ("pass", ["calibrate"])


def test_a_checkout_serves_every_job(code, hub):
    run = code.workflow(edit=lambda text: with_inputs(text, source="workspace"))
    run.run(events.pull_request(pull := hub.open_pull(helper(5))))
    assert (state(pull), run.report["judges"]["facts"]["criteria"]["right"]["base"]["kappa"]) == ("failure", 1)


def test_each_service_is_set_up_once_and_runs_in_its_own_environment(code, hub):
    for name in ("a", "b"):
        judge_code = f"import sys\nassert '/{name}/.venv' in sys.prefix\n{code.code}"
        files = config(judge={"python": "judge.py:grade", "command": None, "watch": None})
        hub.commit(in_folder(name, files | helper() | {"judge.py": judge_code, "cases.jsonl": cases()}))
    setup = [f"(cd {name} && python3 -m venv --without-pip .venv)" for name in ("a", "b")]
    run = Workflow(hub, written(config=f"*/{CONFIG}", setup=setup), code.folder, code.cache)
    run.environ = {"KAPPA_GATE_PYTHON": ""}
    run.run(events.pull_request(hub.open_pull(in_folder("a", helper(1)) | in_folder("b", helper(5)))))
    found = {name: each["criteria"]["right"] for name, each in run.report["judges"].items()}
    assert {name: (each["base"]["kappa"], each["kappa"]) for name, each in found.items()} == {
        "a:facts": (1, 0.9),
        "b:facts": (1, 0.5),
    }


def test_a_set_up_that_fails_is_an_error(code, hub):
    run = Workflow(hub, written(setup=["false", "true"]), code.folder, code.cache)
    run.run(events.pull_request(pull := hub.open_pull(helper(1))))
    assert (state(pull), code.imports) == ("error", 0)


@pytest.mark.parametrize(
    "lines",
    [
        "MY_AUTH=Tr0ub4dor%3=x\nLEVEL=1",
        "# Ours\r\nexport MY_AUTH=\"Tr0ub4dor%3=x\"\r\n\r\n  LEVEL = '1' \r\nANTHROPIC_API_KEY=\r\n",
    ],
)
def test_any_variable_reaches_the_judge_and_a_secret_one_goes_no_further(code, hub, lines):
    code.variables["MINE"] = lines
    tell = "import os\nraise OSError([os.getenv(name) for name in ('MY_AUTH', 'LEVEL', 'REGION', 'ANTHROPIC_API_KEY')])"
    run = code.workflow(
        edit=lambda text: with_inputs(text, variables="REGION=eu-central-1") + "      VARIABLES: ${{ secrets.MINE }}\n"
    )
    run.run(events.pull_request(pull := hub.open_pull({"helper.py": tell})))
    assert "['[redacted]', '1', 'eu-central-1', None]" in pull.comments[0].body
    assert (set(run.masked), "Tr0ub4dor" in run.log) == ({KEY, "Tr0ub4dor%3=x"}, False)


def test_a_secret_line_that_is_no_variable_is_refused_without_being_shown(code, hub):
    code.variables["OPENAI_API_KEY"] = "first half\nsecond half"
    run = code.run(events.pull_request(hub.open_pull(helper(1))))
    assert (run.needs["calibrate"]["result"], "NAME=value" in run.log, "second half" in run.log) == (
        "failure",
        True,
        False,
    )


def test_the_workflows_in_the_docs_block_a_broken_judge(workflow, hub, server):
    runs = [workflow(block) for block in blocks("docs/github.md", "yaml") if "jobs:" in block]
    assert len(runs) == 2
    for run in runs:
        run.environ = {"OPENAI_BASE_URL": server.url}
        run.run(events.pull_request(pull := hub.open_pull(SLOPPY)))
        assert (state(pull), run.cache.entries[-1][0]) == ("failure", f"refs/pull/{pull.number}/merge")


def test_the_docs_name_every_input():
    page = (ROOT / "docs/github.md").read_text("utf-8")
    declared = parse(REUSABLE.read_text())["on"]["workflow_call"]
    assert [name for name in declared["inputs"] if f"| `{name}` |" not in page] == []
    assert [name for name in declared["secrets"] if name.removesuffix("_API_KEY") not in page] == []
