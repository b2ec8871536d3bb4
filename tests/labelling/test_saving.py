"""No vote that was called saved is lost to a kill, a full disk, a wrong clock or an edit of the cases."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime, timedelta
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

import gate
from tests.labelling.sessions import checked, give, key_of, numbered, open_session

CASES = "id,question,answer,grounded\n1,q,one,\n2,q,two,\n"
VOTES = Path("cases.labels/votes/ann.jsonl")
ENVIRON = os.environ | {"PYTHONPATH": str(Path(gate.__file__).parents[1])}

# For each length at which a line can be cut: says `no` with only that much room, then `yes` to another case.
FILL_THE_DISK = """
import os, resource, sys
from gate.errors import InputError
from tests.labelling.sessions import open_session

session = open_session()
cases = iter(session.assignment.cases)
usual = resource.getrlimit(resource.RLIMIT_FSIZE)
session.label(next(cases).key, "grounded", "no")
for room in range(os.path.getsize(sys.argv[1])):
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(sys.argv[1]) + room, usual[1]))
    try:
        session.label(next(cases).key, "grounded", "no")
    except InputError as error:
        print(error.code)
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    session.label((case := next(cases)).key, "grounded", "yes")
    print(case.row["answer"])
"""


def test_the_cases_file_is_never_touched(make_project):
    file = make_project("cases.csv", CASES)
    before = file.stat()
    session = open_session()
    give(session, "one", "yes")
    session.label(give(session, "two", "no"), "grounded", "")
    assert (checked(), file.read_text(), file.stat().st_mtime_ns) == ({"one": "yes"}, CASES, before.st_mtime_ns)


def label_until_it_stops(host, acknowledged, has_begun):
    def call(method, path, body=None):
        with closing(HTTPConnection(host)) as connection:
            headers = {"Origin": f"http://{host}", "Content-Type": "application/json"}
            connection.request(method, path, body and json.dumps(body), headers)
            with connection.getresponse() as response:
                return json.load(response)

    request = {"session": call("GET", "/api/setup")["session"]}
    case = call("POST", "/api/step", request)["case"]
    with suppress(OSError, HTTPException, json.JSONDecodeError):
        while case:
            request["label"] = {"case": case["key"], "criterion": "grounded", "value": "yes"}
            following = call("POST", "/api/step", request)["case"]
            acknowledged.add(dict(case["fields"])["answer"]["text"])
            case = following
            if len(acknowledged) == 20:
                has_begun.set()


def test_a_killed_command_loses_no_vote_that_it_acknowledged(make_project):
    make_project("cases.jsonl", numbered(2000))
    command = [sys.executable, "-m", "gate", "label", "--annotator", "ann", "--no-browser", "--port", "0"]
    acknowledged, has_begun = set(), threading.Event()
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, env=ENVIRON, stdout=subprocess.PIPE) as process:
        try:
            host = next(line for line in process.stdout if b"http://" in line).decode().split("/")[2]
            labelling = pool.submit(label_until_it_stops, host, acknowledged, has_begun)
            assert has_begun.wait(60)
        finally:
            process.kill()
    labelling.result()
    assert acknowledged <= set(checked())
    assert open_session().view().done - len(acknowledged) in (0, 1)


def test_a_full_disk_loses_no_vote_wherever_it_cuts_a_line(make_project):
    make_project("cases.jsonl", numbered(500))
    said = subprocess.check_output([sys.executable, "-c", FILL_THE_DISK, VOTES], env=ENVIRON, text=True).split()
    length = VOTES.read_text().index("\n") + 1
    assert said[::2] == ["cannot_save"] * length
    labels = checked()
    assert {answer for answer, label in labels.items() if label == "yes"} == set(said[1::2])
    # Besides the first vote, there is the one that lacked only its line's end.
    assert list(labels.values()).count("no") == 2


def test_a_later_vote_replaces_an_earlier_one_though_the_clock_goes_back(make_project, monkeypatch):
    class Clock(datetime):
        behind = timedelta()

        @classmethod
        def now(cls, tz=None):
            cls.behind += timedelta(hours=1)
            return datetime.now(tz) - cls.behind

    monkeypatch.setattr("gate.labelling.assignment.datetime", Clock)
    make_project("cases.csv", CASES)
    session = open_session()
    key = give(session, "one", "yes")
    session.label(key, "grounded", "no")
    assert checked() == {"one": "no"}
    open_session().label(key, "grounded", "yes")
    assert checked() == {"one": "yes"}


@pytest.mark.parametrize(
    ("edited", "labels"),
    [
        ("id,question,answer\n2,q,two\n1,q,one\n", {"one": "yes", "two": "no"}),
        ("id,question,answer\n2,q,one\n1,q,two\n", {"one": "yes", "two": "no"}),
        ("note;answer;question\nmine;two;q\n;new;q\n;one;q\n", {"one": "yes", "two": "no"}),
        ("id,question,answer\n1,q,one\n2,q,reworded\n", {"one": "yes"}),
        ("id,question,answer\n1,reworded,one\n2,q,two\n", {"two": "no"}),
    ],
)
def test_a_vote_stays_with_the_text_that_was_read(make_project, edited, labels):
    file = make_project("cases.csv", CASES)
    session = open_session()
    give(session, "one", "yes")
    key = key_of(session, "two")
    file.write_text(edited)
    session.label(key, "grounded", "no")
    assert (checked(), open_session().view().done) == (labels, len(labels))
