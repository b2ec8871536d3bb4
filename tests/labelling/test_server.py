import socket

import pytest

from gate.labelling.assignment import Asked, Task
from gate.labelling.server import listen, make_app
from tests.labelling.sessions import (
    PAIR_PROMPT,
    PAIR_SETTINGS,
    checked,
    jsonl,
    numbered,
    open_session,
    refusal,
    write_reviewable_project,
)

OWN = {"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}


def ask(client, headers=OWN, **request):
    session = client.get("/api/setup", headers=OWN).json["session"]
    return client.post("/api/step", json={"session": session} | request, headers=headers)


def label(client, value="yes", **more):
    key = ask(client).json["case"]["key"]
    return ask(client, label={"case": key, "criterion": "grounded", "value": value}, **more)


@pytest.fixture
def client(make_project):
    make_project("cases.jsonl", numbered(1, grounded=None))
    return make_app(open_session()).test_client()


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost:9000"])
def test_the_page_itself_may_label(client, host):
    assert label(client, headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    assert checked() == {"a0": "yes"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "127.0.0.1:8000"},
        OWN | {"Origin": "null"},
        OWN | {"Origin": "http://127.0.0.1:8001"},
        OWN | {"Origin": "http://other.test"},
        {"Host": "other.test:8000", "Origin": "http://other.test:8000"},
    ],
)
def test_other_origins_and_hosts_may_neither_read_nor_write(client, headers):
    response = label(client, headers=headers)
    assert (response.status_code in (400, 403), list(response.json), checked()) == (True, ["error"], {})


@pytest.mark.parametrize("path", ["/", "/api/setup"])
def test_another_host_gets_no_page(client, path):
    assert client.get(path, headers={"Host": "other.test"}).status_code == 400
    with client.get(path, headers=OWN) as response:
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_bad_requests_save_nothing(client):
    assert label(client, "=1+1").json["code"] == "off_scale"
    assert label(client, session="of an earlier run").json["code"] == "earlier_session"
    assert ask(client, label={"case": "gone", "criterion": "grounded", "value": "no"}).json["code"] == "not_asked"
    assert ask(client, label="yes").status_code == 400
    assert checked() == {}


def test_only_what_the_judge_sees_reaches_the_browser(make_project):
    hidden = {"id": "secret-id", "verdict": "secret-verdict", "better": "b", "model": "secret"}
    record = {"question": "q", "chosen": "x", "rejected": "y"} | hidden
    make_project("cases.jsonl", jsonl([record]), *PAIR_SETTINGS, prompt=PAIR_PROMPT)
    theirs = open_session("secret-annotator")
    theirs.label(theirs.view().case.key, "better", "a")
    client = make_app(open_session("ann")).test_client()
    view = ask(client)
    everything = view.text + client.get("/api/setup", headers=OWN).text
    assert [word for word in ("secret", "chosen", "rejected") if word in everything] == []
    case = view.json["case"]
    assert set(case) == {"key", "fields", "pair", "given", "votes"}
    assert (list(dict(case["fields"])), sorted(cell["text"] for cell in case["pair"])) == (["question"], ["x", "y"])
    assert (case["given"], case["votes"], view.json["done"]) == ({"better": ""}, {}, 0)
    assert [count for _, count in view.json["balance"]["better"]] == [0, 0, 0]


@pytest.mark.usefixtures("make_project")
def test_a_review_shows_neither_the_old_label_nor_the_verdict():
    write_reviewable_project(30, 15)
    review = open_session(choose=lambda own: Task("review", [Asked(case, ("grounded",)) for case in own.cases]))
    view = ask(make_app(review).test_client())
    assert [word for word in ('"yes"', '"no"', "said") if word in view.text] == []
    assert (view.json["case"]["given"], view.json["done"], view.json["total"]) == ({"grounded": ""}, 0, 30)


def test_it_listens_on_loopback_and_explains_a_busy_port(make_project):
    make_project("cases.jsonl", numbered(1))
    with listen(open_session(), 0) as server:
        assert (server.socket.family, server.socket.getsockname()[0]) == (socket.AF_INET, "127.0.0.1")
        assert refusal(listen, open_session(), server.port).code == "port_in_use"


def test_a_second_command_on_the_same_labels_takes_another_port(make_project):
    make_project("cases.jsonl", numbered(1))
    with listen(open_session(), None) as first, listen(open_session(), None) as second:
        assert first.port != second.port
