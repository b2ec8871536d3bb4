import pytest

from tests.action.processes import Processes
from tests.action.shop import FILES, THOROUGH, Shop, judge_answer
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
def bare_shop(hub, server, tmp_path):
    """The repository before it has a judge."""
    return Shop(hub, server, tmp_path)


@pytest.fixture
def shop(bare_shop):
    bare_shop.hub.commit(FILES)
    return bare_shop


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
