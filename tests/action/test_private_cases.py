"""Cases and outputs that an earlier step put in the workspace are quoted nowhere."""

import hashlib
import json
from pathlib import Path

import pytest

from tests.action.shop import CAREFUL, SLOPPY, cases, config, judge_answer
from tests.support.github import events
from tests.support.judge_server import error, prompt_of

CASES = cases(text=" about the confidential merger of Müller")
POINTER = (
    "version https://git-lfs.github.com/spec/v1\n"
    f"oid sha256:{hashlib.sha256(CASES.encode()).hexdigest()}\nsize {len(CASES)}\n"
)


def run_with(shop, pull, files, **inputs):
    """Returns the run, and all that it published."""
    environ = shop.environ(events.pull_request(pull), source="workspace", checkout=pull.merge_sha, **inputs)
    for name, text in files.items():
        Path(environ["GITHUB_WORKSPACE"], name).write_bytes(text.encode())
    run = shop.run_in(environ)
    uploaded = [file.read_text() for file in run.file("report").parent.iterdir()]
    statuses = [status.description for status in shop.hub.statuses(pull.head_sha)]
    return run, "\n".join([pull.comments[0].body, run.summary, run.log, *uploaded, *statuses])


@pytest.mark.parametrize(
    ("base", "change", "is_quoted"),
    [
        (config(), {}, False),
        (config() | {"cases.jsonl": "encrypted"}, {}, False),
        (config(), config(samples=5), False),
        ({"README.md": "No gate yet."}, config(samples=5), False),
        (config(samples=5), config(), False),
        (config(samples=5), {}, True),
        (config() | {"cases.jsonl": CASES}, {}, True),
        (config() | {"cases.jsonl": CASES.replace("\n", "\r\n")}, {}, True),
        (config() | {"cases.jsonl": POINTER}, {}, True),
    ],
    ids=["generated", "decrypted", "own samples", "new gate", "unset", "samples", "committed", "line ends", "LFS"],
)
def test_cases_are_quoted_only_if_committed_or_asked_for(bare_shop, hub, base, change, is_quoted):
    hub.commit(base | CAREFUL)
    pull = hub.open_pull(SLOPPY | change)
    run, published = run_with(bare_shop, pull, {"cases.jsonl": CASES})
    assert (run.verdict, "confidential" in published) == ("fail", is_quoted)
    assert ("not_quoted" in run.notices, "samples: 5" in pull.comments[0].body) == (not is_quoted, not is_quoted)


def test_the_page_names_the_commit_and_says_when_it_read_the_workspace(bare_shop, hub):
    hub.commit(config(samples=5) | CAREFUL | {"cases.jsonl": CASES})
    pull = hub.open_pull(SLOPPY)
    through_the_api = bare_shop.run(events.pull_request(pull)).file("html").read_text()
    in_the_workspace = run_with(bare_shop, pull, {})[0].file("html").read_text()
    for page, is_unsure in [(through_the_api, False), (in_the_workspace, True)]:
        assert (pull.head_sha in page, "Workspace files" in page) == (True, is_unsure)


def test_an_error_in_the_file_keeps_its_place_but_not_its_text(bare_shop, hub):
    hub.commit(config() | CAREFUL)
    shifted = json.dumps({"answer": "a", "right": "Müller's confidential merger"})
    run, published = run_with(bare_shop, hub.open_pull(SLOPPY), {"cases.jsonl": CASES + shifted})
    assert (run.exit_status, "cases.jsonl, line 21" in run.log, "confidential" in published) == (2, True, False)


def test_an_endpoint_that_repeats_a_case_does_not_publish_it(bare_shop, hub, server):
    hub.commit(config() | CAREFUL)
    server.answer = lambda body: error(402, f"No credit for {prompt_of(body)}")
    run, published = run_with(bare_shop, hub.open_pull(SLOPPY), {"cases.jsonl": CASES})
    assert (run.exit_status, "No credit" in run.log, "confidential" in published) == (3, True, False)


def test_a_releases_outputs_are_not_quoted(bare_shop, hub, server):
    bar = {"judge": "facts", "criterion": "right", "outputs": "new.jsonl", "pass_levels": "yes", "min_pass_rate": 50}
    hub.commit(config(release=[bar]) | CAREFUL | {"cases.jsonl": cases()})

    def answer(body):
        outputs = [prompt_of(each) for each in server.requests if "merger" in prompt_of(each)]
        return error(402, f"No credit for {outputs[0]}") if outputs else judge_answer(body)

    server.answer = answer
    run, published = run_with(bare_shop, hub.open_pull({"app.py": ""}), {"new.jsonl": CASES}, mode="release")
    assert (run.report["release"][0]["code"], "confidential" in published) == ("call_failed", False)
    assert "No credit" in run.log


def test_a_crash_keeps_its_place_but_not_the_case_that_it_names(bare_shop, hub, monkeypatch):
    async def crashing_check(change, options, **_):
        row = change.setups[0].dataset.cases("right")[0].case.row
        try:
            float(row["answer"])
        except ValueError as cause:
            raise KeyError(row["answer"]) from cause

    monkeypatch.setattr("gate.action.tasks.check", crashing_check)
    hub.commit(config() | CAREFUL)
    run, published = run_with(bare_shop, hub.open_pull(SLOPPY), {"cases.jsonl": CASES})
    assert (run.exit_status, "confidential" in published) == (3, False)
    assert "KeyError" in run.log
    assert "in crashing_check" in run.log
