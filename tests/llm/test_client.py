"""What is sent, and what each kind of response comes to, through the real openai client."""

import socket
from email.utils import formatdate

import pytest

from gate.errors import MeasureError, OutageError, RequestError
from gate.llm import retries
from gate.llm.reply import Reply
from gate.llm.settings import read_access
from gate.llm.store import Store
from tests.support.calls import make_calls, replies_to
from tests.support.judge_server import (
    HANG,
    HTML_PAGE,
    KEY,
    RESET,
    TORN,
    Completion,
    JudgeServer,
    Response,
    error,
    in_turn,
)


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_BACKOFF", 0.0001)


def message_for(answer, calls=None, environ=(), raises=MeasureError):
    """The error that this answer to every call leads to, and the number of requests."""
    calls, store = calls or make_calls(), Store(None)
    with JudgeServer(lambda _: answer) as server, pytest.raises(raises) as caught:
        replies_to(calls, server.environ | dict(environ), store)
    assert not any(store.get(call.key) for call in calls)
    return str(caught.value), len(server.requests)


def test_params_are_sent_as_given_and_nothing_else():
    params = {"temperature": None, "top_k": 5, "provider": {"order": ["é"]}, "extra_headers": {"X": "1"}}
    with JudgeServer(lambda _: Completion("yes", model="gpt-test-2026")) as server:
        (reply,) = replies_to(make_calls(params=params), server.environ)
    assert server.requests == [{"model": "gpt-test", "messages": [{"role": "user", "content": "case 0"}], **params}]
    assert server.paths == ["/v1/chat/completions"]
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert reply == Reply("yes", "stop", "gpt-test-2026", 9, 1)


@pytest.mark.parametrize(
    ("ending", "path"),
    [("/\n", "/v1/chat/completions"), ("?api-version=1", "/v1/chat/completions?api-version=1")],
)
def test_an_address_and_a_key_as_people_paste_them(ending, path):
    with JudgeServer(lambda _: "yes") as server:
        replies_to(make_calls(), {"OPENAI_BASE_URL": server.url + ending, "OPENAI_API_KEY": f" {KEY}\n"})
    assert (server.paths, server.headers[0]["authorization"]) == ([path], f"Bearer {KEY}")


@pytest.mark.parametrize("key", ["", "local-key-123"])
def test_nothing_meant_for_openai_goes_to_another_endpoint(monkeypatch, key):
    with JudgeServer(lambda _: "no") as openai, JudgeServer(lambda _: "yes") as other:
        ambient = {f"OPENAI_{name}": "private" for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID")}
        ambient["OPENAI_CUSTOM_HEADERS"] = "X-Gateway: private\nAuthorization: Bearer private"
        ambient["OPENAI_BASE_URL"] = openai.url
        for name, value in ambient.items():
            monkeypatch.setenv(name, value)
        replies_to(make_calls(endpoint="my-llm"), ambient | {"MY_LLM_BASE_URL": other.url, "MY_LLM_API_KEY": key})
    assert openai.requests == []
    assert "private" not in str(other.headers)
    assert other.headers[0]["authorization"] == f"Bearer {key or 'none'}"


def test_a_key_is_not_carried_along_a_redirect():
    with JudgeServer(lambda _: "yes") as elsewhere:
        message, _ = message_for(Response(307, headers={"Location": f"{elsewhere.url}/chat/completions"}))
    assert "Set OPENAI_BASE_URL" in message
    assert elsewhere.requests == []


def test_a_proxy_in_the_environment_is_used(monkeypatch):
    with JudgeServer(lambda _: "direct") as server, JudgeServer(lambda _: "proxied") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert replies_to(make_calls(), server.environ)[0].text == "proxied"


def test_only_openai_has_a_default_address():
    environ = {"OPENAI_API_KEY": KEY, "STRIPE_API_KEY": KEY}
    assert read_access("openai", environ).url == "https://api.openai.com/v1"
    assert KEY not in repr(read_access("openai", environ))
    with pytest.raises(MeasureError, match="Set STRIPE_BASE_URL"):
        read_access("stripe", environ | {"OPENAI_BASE_URL": "http://127.0.0.1/v1"})


@pytest.mark.parametrize(
    ("environ", "named"),
    [
        ({}, "Set OPENAI_API_KEY"),
        ({"OPENAI_API_KEY": " ", "OPENAI_BASE_URL": ""}, "Set OPENAI_API_KEY"),
        ({"OPENAI_API_KEY": "hunter2\nline"}, "OPENAI_API_KEY holds a line break"),
        ({"OPENAI_API_KEY": "hunter2…"}, "OPENAI_API_KEY holds"),
        ({"OPENAI_BASE_URL": "hunter2:11434"}, "OPENAI_BASE_URL is not a web address"),
        ({"OPENAI_BASE_URL": "postgres://me:hunter2@db"}, "OPENAI_BASE_URL is not a web address"),
        ({"OPENAI_BASE_URL": "http://[hunter2"}, "OPENAI_BASE_URL is not a web address"),
        *(({"OPENAI_API_KEY": KEY, "KAPPA_GATE_TIMEOUT": bad}, "KAPPA_GATE_TIMEOUT") for bad in ("0", "5m", "nan")),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(environ, named):
    with pytest.raises(MeasureError, match=named) as caught:
        read_access("openai", environ)
    assert "hunter2" not in str(caught.value)


NOT_COMPLETIONS = [
    HTML_PAGE,
    Response(200, {"error": {"message": "Provider failed"}}),
    Response(200, {"error": {"message": "Busy", "code": 502}}),
    Response(200, {"choices": []}),
    Response(200, {"choices": None}),
    Response(200, {"choices": [{"message": None}]}),
    Response(200, '{"choices": [{"mess'),
    Response(200, "[" * 100_000),
    Response(200, "not gzip", {"Content-Encoding": "gzip"}),
    Response(204),
    Completion("ye", finish="error"),
]


@pytest.mark.parametrize(
    "fault",
    [error(429, retry_after=0), *map(error, (408, 500, 502, 503, 529)), RESET, TORN, *NOT_COMPLETIONS],
)
def test_a_passing_fault_is_retried(fault):
    with JudgeServer(in_turn(fault, fault, "yes")) as server:
        assert replies_to(make_calls(), server.environ)[0].text == "yes"
    assert len(server.requests) == 3


def test_a_hang_is_retried():
    with JudgeServer(in_turn(HANG, "yes")) as server:
        assert replies_to(make_calls(), server.environ | {"KAPPA_GATE_TIMEOUT": "0.5"})[0].text == "yes"


@pytest.mark.parametrize(
    ("fault", "named"),
    [(error(500, "Out of memory"), "HTTP 500: Out of memory"), (RESET, "broke"), (HTML_PAGE, "OPENAI_BASE_URL")],
)
def test_a_lasting_fault_ends_as_an_error_and_is_not_stored(fault, named):
    message, requests = message_for(fault, make_calls(100), raises=OutageError)
    assert named in message
    assert 7 <= requests <= 4 * 7


def test_a_lasting_hang_names_the_timeout():
    message, requests = message_for(HANG, environ={"KAPPA_GATE_TIMEOUT": "0.02"}, raises=OutageError)
    assert "set KAPPA_GATE_TIMEOUT" in message
    assert requests <= 3


def test_a_lasting_rate_limit_ends_as_an_error():
    message, requests = message_for(error(429, retry_after=0), make_calls(100), raises=OutageError)
    assert "rate limit" in message
    assert requests < 50


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "3600"}, {"retry-after-ms": "3600000"}, {"Retry-After": formatdate(4e9, usegmt=True)}],
)
def test_a_very_long_retry_after_is_not_waited_for(headers):
    message, requests = message_for(Response(429, "Daily limit", headers), raises=OutageError)
    assert "asks for a wait of" in message
    assert requests == 1


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(MeasureError, match=r"Connection refused\. Check OPENAI_BASE_URL"):
            replies_to(make_calls(), {"OPENAI_BASE_URL": f"http://127.0.0.1:{unused.getsockname()[1]}/v1"})


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (error(429, code="insufficient_quota"), "quota or credit is used up"),
        (error(429, code="project_spend_limit_exceeded"), "quota or credit is used up"),
        (error(400, "Your credit balance is too low"), "quota or credit is used up"),
        (Response(200, {"error": {"code": 402, "message": "Pay"}}), "quota or credit is used up"),
        (error(429, "Request too large for gpt-test on tokens per min"), "Raise the key's rate limit"),
        (error(401), "Check the key in OPENAI_API_KEY"),
        (Response(400, [{"error": {"message": "API key not valid."}}]), "Check the key in OPENAI_API_KEY"),
        (error(403), "may use `gpt-test`"),
        (error(404), "did not find the model `gpt-test`"),
        (Response(404, {"error": "model not pulled"}), "model not pulled"),
        (error(400, "Unsupported value", param="temperature"), "remove `temperature` under `params`"),
        (Response(400, [{"error": {"message": 'Unknown name "seed"'}}]), "remove `seed` under `params`"),
        (Response(422, {"detail": [{"loc": ["body", "seed"]}]}), "remove `seed` under `params`"),
        (error(400, "Who knows"), "Who knows). Check `model` and `params`"),
    ],
)
def test_a_refusal_that_would_last_ends_the_run_at_once_with_its_cause(answer, named):
    calls = make_calls(100, params={"temperature": 0, "seed": 1})
    message, requests = message_for(answer, calls, raises=RequestError if "`params`" in named else MeasureError)
    assert named in message
    assert requests <= 4


def test_a_server_that_wants_a_key_names_the_variable():
    assert "Set OPENAI_API_KEY" in message_for(error(401), environ={"OPENAI_API_KEY": ""})[0]


@pytest.mark.parametrize(
    ("kind", "fix"),
    [
        ("json_schema", "Set `response_format: json_object` or `response_format: text`"),
        ("json_object", "Set `response_format: text`"),
    ],
)
def test_a_refused_response_format_names_the_setting(kind, fix):
    answer = error(400, f"'{kind}' is not supported with this model.")
    assert fix in message_for(answer, make_calls(response_format={"type": kind}), raises=RequestError)[0]


@pytest.mark.parametrize(
    "words",
    [
        "max_tokens is too large: 90000. This model supports at most 4096 completion tokens.",
        "This model's maximum context length is 8192 tokens. However, you requested 90010 tokens "
        "(10 in the messages, 90000 in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: 90000. This model's maximum context length is 8192 "
        "tokens and your request has 10 input tokens",
    ],
)
def test_a_token_cap_that_no_case_could_fit_is_blamed_on_the_parameter(words):
    calls = make_calls(params={"max_tokens": 90000})
    assert "remove `max_tokens`" in message_for(error(400, words), calls, raises=RequestError)[0]


@pytest.mark.parametrize(
    ("answer", "text", "ending"),
    [
        (Completion("The ans", finish="length"), "The ans", "length"),
        (Completion(None, finish="length"), "", "length"),
        (Completion(None), "", "stop"),
        (Completion(None, refusal="I cannot."), "I cannot.", "refusal"),
        (Completion("ye", finish="content_filter"), "ye", "content_filter"),
        (Response(200, {"choices": [{"finish_reason": "content_filter"}]}), "", "content_filter"),
        (error(400, code="content_filter"), "", "content_filter"),
        (error(400, code="context_length_exceeded"), "", "context_length"),
        (error(400, "This model's maximum context length is 8192 tokens."), "", "context_length"),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "", "context_length"),
        (error(400, "the request exceeds the available context size, try increasing it"), "", "context_length"),
        (Completion([{"type": "thinking", "text": "no"}, {"type": "text", "text": "yes"}]), "yes", "stop"),
        (Completion("yes \ud83d"), "yes ?", "stop"),
        (Response(200, {"choices": [{"message": {"content": "yes"}}], "usage": None}), "yes", "stop"),
    ],
)
def test_an_odd_reply_is_stored_with_its_ending_and_the_others_go_on(tmp_path, answer, text, ending):
    calls = make_calls(3)
    with JudgeServer(in_turn(answer, "fine")) as server:
        odd, *others = replies_to(calls, server.environ, Store(tmp_path), concurrency=1)
    assert (odd.text, odd.ending) == (text, ending)
    assert [reply.text for reply in others] == ["fine", "fine"]
    assert Store(tmp_path).get(calls[0].key) == odd


def test_an_echoed_key_is_in_no_reply_or_file(tmp_path):
    with JudgeServer(lambda _: Completion(f"You sent {KEY}.", model=KEY)) as server:
        (reply,) = replies_to(make_calls(), server.environ, Store(tmp_path))
    assert (reply.text, reply.model) == ("You sent [redacted].", "[redacted]")
    assert KEY not in next(tmp_path.iterdir()).read_text()


@pytest.mark.parametrize(
    "answer",
    [error(404, f"Bad: {KEY}"), error(404, "x" * 385 + KEY), Response(403, KEY), error(401, f"Wrong: {KEY[:12]}***")],
)
def test_an_echoed_key_is_in_no_error(answer):
    assert KEY[:12] not in message_for(answer)[0]


@pytest.mark.parametrize("key", ["a", "ollama", "anything"])
def test_a_placeholder_key_does_not_change_a_reply(key):
    text = "Output (a) says that ollama runs anything."
    with JudgeServer(lambda _: text) as server:
        assert replies_to(make_calls(), server.environ | {"OPENAI_API_KEY": key})[0].text == text
