import asyncio
import random
import subprocess
import sys

import pytest

from gate.errors import MeasureError
from gate.llm.calls import CallOptions, make_chat_calls
from gate.llm.store import Store
from tests.support.calls import make_calls, replies_to, stored_reply
from tests.support.judge_server import HANG, HTML_PAGE, RESET, Completion, JudgeServer, error, in_turn, prompt_of


def go_on(call, reply):
    return False


def stored(calls, store):
    return [call for call in calls if stored_reply(store, call)]


def test_each_reply_is_on_disk_before_it_is_passed_on(tmp_path):
    calls, seen = make_calls(30), []

    def on_reply(call, reply):
        assert stored_reply(Store(tmp_path), call) == reply
        seen.append((prompt_of(call.body()), reply.text))
        return False

    with JudgeServer(prompt_of) as server:
        asyncio.run(make_chat_calls(calls, CallOptions(Store(tmp_path), server.environ), on_reply))
    assert sorted(seen) == sorted((f"case {n}", f"case {n}") for n in range(30))
    assert len(server.requests) == 30


def test_offline_makes_no_call():
    with JudgeServer(prompt_of) as server, pytest.raises(MeasureError) as caught:
        replies_to(make_calls(3), server.environ, offline=True)
    assert (caught.value.code, server.requests) == ("offline", [])


def test_a_run_without_calls_needs_no_key_and_imports_no_client():
    program = (
        "import asyncio, sys; from gate.llm.calls import CallOptions, Store, make_chat_calls;"
        "asyncio.run(make_chat_calls([], CallOptions(Store(None), {}, progress=True), print));"
        "print({'openai', 'aiohttp', 'httpx2', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_given_concurrency_is_reached_and_never_passed():
    full = asyncio.Event()

    async def answer(_):
        if server.open == 128:
            full.set()
        await full.wait()
        return "yes"

    with JudgeServer(answer) as server:
        replies_to(make_calls(300), server.environ | {"KAPPA_GATE_TIMEOUT": "20"}, concurrency=128)
    assert (server.most_open, len(server.requests)) == (128, 300)


def test_replies_among_many_faults_equal_a_clean_run():
    chance, calls = random.Random(1), make_calls(80)
    faults = [error(429, retry_after=0), error(500), error(503), RESET, HTML_PAGE]
    with JudgeServer(prompt_of) as server:
        clean = replies_to(calls, server.environ)
    with JudgeServer(lambda body: chance.choice(faults) if chance.random() < 0.15 else prompt_of(body)) as server:
        assert replies_to(calls, server.environ) == clean
    assert len(server.requests) > 85


def test_a_stop_starts_no_call_and_keeps_those_on_their_way():
    calls, store, seen = make_calls(100), Store(None), []
    with JudgeServer(in_turn("first", Completion("late", latency=0.05))) as server:
        asyncio.run(make_chat_calls(calls, CallOptions(store, server.environ), lambda call, _: not seen.append(call)))
    assert len(seen) == len(stored(calls, store)) == len(server.requests) == 4


def test_a_stop_does_not_wait_for_a_hung_call_or_a_retry(monkeypatch):
    monkeypatch.setattr("gate.interrupt._GRACE_SECONDS", 0.01)
    with JudgeServer(in_turn(HANG, error(500, retry_after=100), HANG, "yes")) as server:
        options = CallOptions(Store(None), server.environ)
        asyncio.run(asyncio.wait_for(make_chat_calls(make_calls(100), options, lambda *_: True), 60))
    assert len(server.requests) == 4


def test_an_error_keeps_the_replies_that_were_on_their_way():
    calls, store = make_calls(100), Store(None)
    late = Completion("late", latency=0.2)
    with JudgeServer(in_turn(late, late, late, error(429, retry_after=3600))) as server, pytest.raises(MeasureError):
        replies_to(calls, server.environ, store)
    assert len(stored(calls, store)) == 3


def test_an_exception_in_on_reply_comes_out_as_it_is():
    with JudgeServer(prompt_of) as server, pytest.raises(ZeroDivisionError):
        asyncio.run(make_chat_calls(make_calls(20), CallOptions(Store(None), server.environ), lambda *_: 1 / 0))


def test_cancelling_keeps_what_arrived_and_the_rest_can_follow(tmp_path):
    calls, seen = make_calls(50), []

    async def interrupted(options):
        def on_reply(call, reply):
            seen.append(call)
            return len(seen) == 10 and not task.cancel()

        task = asyncio.create_task(make_chat_calls(calls, options, on_reply))
        with pytest.raises(asyncio.CancelledError):
            await task

    with JudgeServer(in_turn(*["yes"] * 10, HANG)) as server:
        options = CallOptions(Store(tmp_path), server.environ, concurrency=3)
        asyncio.run(interrupted(options))
        assert len(stored(calls, Store(tmp_path))) == 10
        server.answer = prompt_of
        asyncio.run(asyncio.wait_for(make_chat_calls([call for call in calls if call not in seen], options, go_on), 60))
    assert stored(calls, Store(tmp_path)) == calls


def test_single_calls_from_many_tasks_share_one_ceiling():
    calls = make_calls(24)

    async def one_by_one():
        await asyncio.gather(*(make_chat_calls([call], options, go_on) for call in calls))

    with JudgeServer(prompt_of, latency=0.01) as server:
        options = CallOptions(Store(None), server.environ, concurrency=3)
        asyncio.run(one_by_one())
    assert stored(calls, options.store) == calls
    assert server.most_open <= 3


def test_an_endpoint_that_recovers_can_be_asked_again():
    with JudgeServer(lambda _: error(429, retry_after=3600)) as server:
        options = CallOptions(Store(None), server.environ, concurrency=1)
        with pytest.raises(MeasureError):
            asyncio.run(make_chat_calls(make_calls(5), options, go_on))
        server.answer = prompt_of
        asyncio.run(asyncio.wait_for(make_chat_calls(make_calls(5), options, go_on), 60))
    assert len(server.requests) == 6


@pytest.mark.parametrize("progress", [True, False])
def test_progress_goes_to_standard_error_when_asked_for(capsys, progress):
    with JudgeServer(prompt_of) as server:
        replies_to(make_calls(5), server.environ, progress=progress)
    out, err = capsys.readouterr()
    assert (out, "0/5" in err) == ("", progress)
