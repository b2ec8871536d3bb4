"""One rule says what is a secret, for an endpoint's replies, a code judge's results and the Action's outputs."""

import html
import json

import pytest
from markupsafe import escape

from gate.action.runner import Log
from gate.llm.endpoint import read_endpoint
from gate.redaction import Redactor
from tests.support.projects import POINTWISE, Folder, cases

SECRET = "s3cret-0123"
CODE = {"python": "judge.py:grade", "show": ["answer"], "reply": POINTWISE["reply"]}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            (name, f" {SECRET}\n")
            for name in ("A_API_KEY", "INPUT_API-KEY", "INPUT_GITHUB-TOKEN", "db_password", "SECRET_2", "CREDENTIALS")
        ),
        ("DATABASE_URL", f"postgres://user:{SECRET}@host/db"),
        ("DATABASE_URL", f"postgres://me@home:{SECRET}@host?notify=me@home"),
        ("A_BASE_URL", f"https://user:{SECRET.replace('-', '%2D')}@host/v1"),
        ("A_HEADERS", f"X-Team: red\nAuthorization: Bearer {SECRET}"),
        ("a_headers", json.dumps({"X-Auth": SECRET})),
        ("A_HEADERS", SECRET),
    ],
)
def test_a_secret_is_hidden_whichever_variable_holds_it(name, value):
    assert Redactor({name: value}).redact(f"red ({SECRET})") == "red ([redacted])"
    assert Log({name: value}).redact(f"red ({SECRET})") == "red (REDACTED)"


def test_a_password_with_an_at_sign_is_hidden_whole():
    assert Redactor({"URL": f"https://user:{SECRET}@2@host"}).redact(f"{SECRET}@2") == "[redacted]"


@pytest.mark.parametrize(
    "spell",
    [
        str,
        escape,
        html.escape,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(html.escape(text)),
        lambda text: html.escape(text, quote=False),
        json.dumps,
        lambda text: json.dumps(text, ensure_ascii=False),
    ],
)
def test_a_secret_is_hidden_after_it_has_been_escaped(spell):
    secret = "p4ss&\"é'<\\0123"
    assert Redactor({"A_KEY": secret}).redact(str(spell(secret))) == spell("[redacted]")


def test_a_secret_that_holds_another_is_hidden_whole():
    assert Redactor({"A_KEY": SECRET, "B_KEY": f"{SECRET}-more"}).redact(f"{SECRET}-more") == "[redacted]"


@pytest.mark.parametrize("value", ["", "1", "0.75", "4096", "true", "pass", "not_ok", "incorrect", "unsatisfactory"])
def test_an_ordinary_short_value_is_left_in_a_verdict(value):
    environ = {"MAX_TOKENS": value, "A_API_KEY": value, "A_HEADERS": f"X-Mode: {value}", "URL": f"//u:{value}@host"}
    verdict = json.dumps({"score": value})
    assert Redactor(environ).redact(verdict) == verdict


def test_the_values_of_other_variables_are_left():
    assert Redactor({"MODEL": SECRET, "TOKENIZER": SECRET}).redact_error(SECRET) == SECRET


def test_what_only_looks_like_a_key_is_hidden_in_an_error_and_not_in_a_result():
    text = "sk-0123456789abcdef, Bearer 0123456789abcdef"
    assert Redactor({}).redact(text) == text
    assert Redactor({}).redact_error(text) == "[redacted], Bearer [redacted]"


def test_an_endpoint_hides_only_what_it_is_sent():
    environ = {"A_BASE_URL": "http://user:pass%20word1@host", "A_API_KEY": SECRET, "SORT_KEY": "not_supported"}
    redacted = read_endpoint("a", environ).redactor.redact(f"pass word1, {SECRET}, not_supported")
    assert redacted == "[redacted], [redacted], not_supported"


@pytest.mark.parametrize(
    ("variable", "value", "kind"),
    [("OPENAI_HEADERS", f"X-Auth: {SECRET}", POINTWISE), ("DB_PASSWORD", SECRET, CODE)],
)
def test_a_secret_in_a_reply_that_an_earlier_run_stored_is_hidden(tmp_path, monkeypatch, variable, value, kind):
    folder = Folder(tmp_path).set_up(cases(yes_yes=10, no_yes=9, no_no=1), kind)
    folder.write("judge.py", f"def grade(answer):\n    return '{SECRET}. Verdict: ' + answer.split()[3]\n")
    assert SECRET in folder.check("--details", answer=lambda _: f"{SECRET}. Verdict: yes").out
    monkeypatch.setenv(variable, value)
    run = folder.check("--details", "--offline")
    assert (SECRET in run.out, "[redacted]" in run.out) == (False, True)
