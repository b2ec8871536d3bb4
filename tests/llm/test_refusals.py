"""One case that fails while others are answered, against a key, a setting or an endpoint that fails for all."""

import asyncio
import logging

import pytest

from gate.errors import MeasureError, OutageError, RequestError
from gate.llm.calls import CallOptions, make_chat_calls
from gate.llm.request import Reply
from gate.llm.store import Store
from tests.support.calls import Sleeps, make_calls, replies_to, stored_reply
from tests.support.judge_server import KEY, RESET, JudgeServer, Response, error, in_turn, prompt_of
from tests.support.projects import PROMPT, cases, field, obedient


def failing_on(prompt, fault):
    return lambda body: fault if prompt_of(body) == prompt else "yes"


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (error(400, "Flagged.", code="cyber_policy"), "HTTP 400: Flagged."),
        (error(400, "Bad input.", code="invalid_prompt"), "HTTP 400: Bad input."),
        (
            Response(403, {"error": {"message": "Flagged", "metadata": {"reasons": ["hate"]}}}),
            "HTTP 403: Flagged ['hate']",
        ),
        (Response(400, {"error": {"message": "Failed:", "metadata": {"raw": "unsafe"}}}), "HTTP 400: Failed: unsafe"),
        (error(429, "Request too large"), "HTTP 429: Request too large"),
        (error(401, f"Not {KEY[:12]}***"), "HTTP 401"),
        *((error(status, f"No {KEY}"), f"HTTP {status}: No [redacted]") for status in (404, 409, 413, 422, 451)),
    ],
)
@pytest.mark.parametrize(("count", "refused", "concurrency"), [(1, 0, None), (3, 0, 1), (8, 7, None)])
def test_one_refused_case_keeps_the_endpoints_words_and_the_others_go_on(fault, text, count, refused, concurrency):
    calls, store = make_calls(count), Store(None)
    with JudgeServer(failing_on(f"case {refused}", fault)) as server:
        replies = replies_to(calls, server.environ, store, concurrency=concurrency)
    assert replies.pop(refused) == stored_reply(store, calls[refused]) == Reply(text, "rejected")
    assert [reply.text for reply in replies] == ["yes"] * (count - 1)


@pytest.mark.parametrize("status", [400, 401, 403])
@pytest.mark.parametrize("concurrency", [1, 16])
def test_a_key_revoked_half_way_stores_no_refusal(status, concurrency):
    calls, store = make_calls(100), Store(None)
    with JudgeServer(in_turn(*["yes"] * 20, error(status))) as server, pytest.raises(MeasureError) as caught:
        replies_to(calls, server.environ, store, concurrency=concurrency)
    assert [reply.text for call in calls if (reply := stored_reply(store, call))] == ["yes"] * 20
    assert caught.value.call_key is None


def test_a_refusal_that_does_not_repeat_is_not_blamed_on_the_case():
    with JudgeServer(in_turn(error(403), "yes")) as server:
        assert replies_to(make_calls(), server.environ)[0].text == "yes"


def test_a_control_request_waits_out_temporary_faults():
    with JudgeServer(in_turn(error(400), error(503), error(429), "yes", error(400))) as server:
        assert replies_to(make_calls(), server.environ)[0].ending == "rejected"


def test_answers_to_another_prompt_do_not_excuse_a_refused_setting():
    plain, with_format = make_calls(5), make_calls(5, response_format={"type": "json_object"})
    with (
        JudgeServer(lambda body: error(400) if "response_format" in body else "yes") as server,
        pytest.raises(RequestError),
    ):
        replies_to([*plain, *with_format], server.environ)


@pytest.mark.parametrize("fault", [error(500), RESET])
def test_a_case_that_always_fails_is_an_error_that_points_to_it(fault):
    calls, store = make_calls(6), Store(None)
    with JudgeServer(failing_on("case 2", fault)) as server, pytest.raises(OutageError) as caught:
        replies_to(calls, server.environ, store)
    assert caught.value.call_key == calls[2].key
    assert stored_reply(store, calls[2]) is None


@pytest.mark.parametrize("fault", [error(502), error(503, retry_after=1), RESET])
def test_an_outage_of_two_minutes_is_waited_out(fault):
    sleep = Sleeps()
    with JudgeServer(lambda _: fault if sleep.seconds < 120 else "yes") as server:
        assert replies_to(make_calls(3), server.environ, concurrency=1, sleep=sleep)[0].text == "yes"


@pytest.mark.parametrize("fault", [error(502), error(503, retry_after=100)])
def test_a_longer_outage_ends_the_run_and_blames_no_case(fault):
    sleep = Sleeps()
    with JudgeServer(lambda _: fault) as server, pytest.raises(OutageError) as caught:
        replies_to(make_calls(3), server.environ, concurrency=1, sleep=sleep)
    assert 120 < sleep.seconds <= 200
    assert caught.value.call_key is None


def test_a_server_that_goes_away_after_a_reply_is_waited_for():
    async def stop_after_a_minute(seconds):
        await sleeps(seconds)
        if sleeps.seconds > 60:
            raise TimeoutError

    sleeps, calls = Sleeps(), make_calls(2)
    with JudgeServer(prompt_of) as server:
        options = CallOptions(Store(None), server.environ, sleep=stop_after_a_minute)
        asyncio.run(make_chat_calls(calls[:1], options, lambda *_: False))
    with pytest.raises(TimeoutError):
        asyncio.run(make_chat_calls(calls[1:], options, lambda *_: False))


def refusing(words):
    return lambda body: error(400, "Flagged.") if words in field(body) else obedient(body)


def test_a_warm_run_whose_one_new_case_is_refused_passes(folder):
    rows, policy = cases(yes_yes=15, no_no=15), {"min_cases": 20}
    assert folder.set_up(rows[1:], policy=policy).check().status == 0
    run = folder.set_up(rows, policy=policy).check(answer=refusing("Answer 0 "))
    assert (run.status, run.judge["calls"]["made"], run.figures["unreadable"]) == (0, 1, 1)
    assert folder.check().calls == 0


def test_a_case_that_only_the_base_is_refused_does_not_waive_the_limit_on_a_drop(folder):
    def answer(body):
        if "Hasty" in prompt_of(body):
            return "Verdict: no" if field(body).startswith(("Answer 1 ", "Answer 2 ", "Answer 3 ")) else obedient(body)
        return refusing("Answer 0 ")(body)

    folder.set_up(cases(yes_yes=20, no_no=20), policy={"min_cases": 20, "max_kappa_drop": 0.05}).commit()
    run = folder.write("prompt.md", "Hasty. " + PROMPT).check("--base", "HEAD", answer=answer)
    assert (run.status, run.check("kappa_drop")["result"]) == (1, "fail")


@pytest.mark.parametrize("verbose", [["--verbose"], []])
def test_verbose_logs_retries_without_secrets_or_case_text(folder, verbose):
    faults = [error(500, "Answer 5 says", retry_after=0), error(429, "Answer 6 says", retry_after=0)]

    def answer(body):
        return faults.pop() if faults else refusing("Answer 0 ")(body)

    run = folder.set_up(cases(yes_yes=15, no_no=15), policy={"min_cases": 20}).check(*verbose, answer=answer)
    assert run.status == 0
    assert [code in run.err for code in ("server_error", "rate_limit", "bad_request")] == [bool(verbose)] * 3
    assert not any(private in run.err for private in (KEY, "127.0.0.1", "Answer", "Flagged"))
    assert logging.getLogger("gate").handlers == []


def test_verbose_logs_pacing_and_stored_replies(folder, caplog):
    def logged(name):
        return [record.args for record in caplog.records if record.name == name]

    rows = cases(yes_yes=3, no_no=3)
    folder.set_up(rows[1:]).check()
    folder.set_up(rows).check("--verbose", answer=in_turn(error(429, retry_after=0), "Verdict: yes"))
    assert logged("gate.judges.ask") == [("main", 5, 1)]
    assert logged("gate.llm.pacing")
