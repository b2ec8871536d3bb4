"""Calls through one `gate.Judge` share a limiter and connections, and stop when interrupted."""

import asyncio
import gc
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import gate
from tests.support.judge_server import HANG, JudgeServer, error
from tests.support.projects import cases, field, obedient

ROWS = cases(yes_yes=10, no_no=10)


@pytest.fixture
def server(monkeypatch):
    with JudgeServer(obedient) as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def config(folder):
    return folder.set_up(ROWS, policy={"min_cases": 20}).path / "kappa-gate.yml"


def case(number):
    return {"answer": f"Answer {number} says yes."}


def test_500_gathered_calls_are_paced_against_a_rate_limit(config, server):
    judge, refused = gate.load_judge(config), []

    def answer(body):
        if server.open > 32:
            refused.append(body)
            return error(429, retry_after=0)
        return obedient(body)

    async def application():
        return await asyncio.gather(*(judge.ascore(case(number)) for number in range(500)))

    server.answer, server.latency = answer, 0.01
    assert [scores["right"].level for scores in asyncio.run(application())] == ["yes"] * 500
    assert len(refused) < 250
    assert server.connections <= 128


def test_calls_from_threads_start_at_the_commands_concurrency(config, server):
    judge, server.latency = gate.load_judge(config), 0.1
    with ThreadPoolExecutor(12) as pool:
        scores = list(pool.map(judge.score, map(case, range(12))))
    assert [each["right"].level for each in scores] == ["yes"] * 12
    assert server.most_open <= 8


def test_one_connection_serves_calls_in_turn_until_the_judge_is_closed(config, server):
    judge = gate.load_judge(config)
    judge.score(case(1))
    asyncio.run(judge.ascore(case(2)))
    assert server.connections == 1
    judge.close()
    assert judge.score(case(3))["right"].level == "yes"
    assert server.connections == 2


def test_headers_come_from_the_environment(config, server, monkeypatch):
    monkeypatch.setenv("OPENAI_HEADERS", "anthropic-workspace-id: ws_1")
    gate.load_judge(config).score(case(1))
    assert server.headers[0]["anthropic-workspace-id"] == "ws_1"


def test_a_dropped_judge_leaves_no_thread(config, server):
    before, judge = set(threading.enumerate()), gate.load_judge(config)
    judge.score(case(1))
    started = set(threading.enumerate()) - before
    del judge
    gc.collect()
    for thread in started:
        thread.join(10)
    assert started and not any(thread.is_alive() for thread in started)


def test_a_used_judge_can_be_sent_to_another_process(config, server):
    judge = gate.load_judge(config)
    judge.score(case(1))
    assert pickle.loads(pickle.dumps(judge)).score(case(2))["right"].level == "yes"


def test_a_single_refused_case_is_unreadable_and_a_refused_key_is_an_error(config, server):
    judge = gate.load_judge(config)
    server.answer = lambda body: error(403) if "Answer 1" in field(body) else obedient(body)
    score = judge.score(case(1))["right"]
    assert (score.level, score.measured) == (None, False)
    server.answer = lambda _: error(401)
    with pytest.raises(gate.GateError) as caught:
        judge.score(case(2))
    assert caught.value.code == "bad_key"


def test_a_case_without_the_generators_column_is_pointed_to_the_argument(folder, server):
    judge = gate.load_judge(folder.set_up(ROWS, generator={"column": "meta.model"}).path / "kappa-gate.yml")
    with pytest.raises(gate.GateError, match="generator="):
        judge.score(case(1))
    assert judge.score(case(1), generator="human")["right"].level == "yes"


async def blocking(judge):
    judge.calibrate()


def in_a_notebook(judge):
    """There, unlike under `asyncio.run`, an interrupt is raised inside the running loop."""
    loop = asyncio.new_event_loop()
    try:
        loop.run_until_complete(blocking(judge))
    finally:
        loop.close()


@pytest.fixture
def interruptible():
    """A shell starts a background job with SIGINT ignored, and the test would then wait for ever."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    "calibrate",
    [
        lambda judge: judge.calibrate(),
        lambda judge: asyncio.run(blocking(judge)),
        lambda judge: asyncio.run(judge.acalibrate()),
        in_a_notebook,
    ],
)
def test_an_interrupt_stops_a_calibration_and_keeps_its_replies(config, server, calibrate, interruptible):
    judge, main_thread = gate.load_judge(config), threading.get_ident()

    def answer(body):
        if len(server.requests) == 5:  # Only a reply makes room for a fifth call.
            signal.pthread_kill(main_thread, signal.SIGINT)
        return obedient(body) if len(server.requests) == 1 else HANG

    server.answer = answer
    with pytest.raises(KeyboardInterrupt):
        calibrate(judge)
    server.answer = obedient
    report = judge.calibrate()
    assert (report.verdict, report.judges["main"].calls.reused) == ("pass", 1)
