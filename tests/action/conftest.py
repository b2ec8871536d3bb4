import inspect
import os

import pytest

from gate.llm.store import read_record, to_record, with_origin
from tests.action.processes import Processes
from tests.action.shop import CAREFUL, FILES, HASTY, SLOPPY, THOROUGH, Shop, judge_answer
from tests.support.github import StandInGitHub, events
from tests.support.judge_server import JudgeServer


@pytest.fixture
def hub():
    with StandInGitHub() as hub:
        yield hub


@pytest.fixture
def server():
    with JudgeServer(judge_answer) as server:
        yield server


@pytest.fixture
def bare_shop(hub, server, tmp_path, monkeypatch):
    """The repository before it has a judge."""
    # `requests` reads every variable twice for each request.
    for name in [name for name in os.environ if not name.startswith(("PATH", "PYT", "COV", "TMP", "LANG", "LD_"))]:
        monkeypatch.delenv(name)
    return Shop(hub, server, tmp_path)


@pytest.fixture
def shop(bare_shop, request):
    """Its runs start with the usual replies in their store, unless the test takes `server` or uses `empty_store`."""
    bare_shop.hub.commit(FILES)
    if "server" not in inspect.signature(request.function).parameters and "empty_store" not in request.fixturenames:
        bare_shop.stored = request.getfixturevalue("usual_replies")
    return bare_shop


@pytest.fixture
def empty_store():
    """For a test that counts model calls, or changes the replies through another fixture."""


@pytest.fixture(scope="session")
def usual_replies(tmp_path_factory):
    return replies_to([CAREFUL, THOROUGH, SLOPPY, HASTY], tmp_path_factory.mktemp("usual"))


@pytest.fixture(scope="session")
def base_replies(tmp_path_factory):
    """What a run on the default branch stores."""
    return replies_to([CAREFUL], tmp_path_factory.mktemp("base"))


def replies_to(prompts, folder):
    with StandInGitHub() as hub, JudgeServer(judge_answer) as server:
        for prompt in prompts:
            hub.commit(FILES | prompt)
            Shop(hub, server, folder).run(events.push(hub), cache_dir=folder / "store")
    # Without their URL, as the first release stored them, so that they count at any test's server.
    for file in folder.glob("store/*.jsonl"):
        records = map(read_record, file.read_bytes().splitlines())
        file.write_bytes(b"".join(to_record(with_origin(r.key, ""), r.at, r.reply()).line for r in records))
    return folder / "store"


@pytest.fixture(scope="session")
def processes(tmp_path_factory):
    with StandInGitHub() as hub, JudgeServer(judge_answer) as server:
        hub.commit(FILES)
        warm_up = Shop(hub, server, tmp_path_factory.mktemp("warm")).environ(
            events.pull_request(hub.open_pull(THOROUGH))
        )
        processes = Processes(warm_up)
    yield processes
    processes.close()
