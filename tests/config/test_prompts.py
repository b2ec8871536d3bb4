import pytest

from tests.support.configs import messages, project, refusal

ROW = {"answer": "{{ question }} {question}", "question": "Q", "gold answer": "G"}


def filled(text, **keys):
    return messages(project({"prompt.md": text}, **keys).judge("j"), ROW)["user"]


def constant(code):
    return messages(project({"app.py": code}, system="app.py:P").judge("j"))["system"]


@pytest.mark.parametrize(
    ("text", "style", "sent"),
    [
        ("{{answer}} {{ Question }}\n", "double", "{{ question }} {question} Q\n"),
        ("\ufeff {{ gold answer }} \r\n\r\n", "double", " G \n\n"),
        ("{{\n  question\n}}", "double", "Q"),
        ('{"a": {"b": {{ question }}}} {{"c": 1}} {name}', "double", '{"a": {"b": Q}} {{"c": 1}} {name}'),
        ('{answer} {{"score": {question}}}', "single", '{{ question }} {question} {"score": Q}'),
    ],
)
def test_placeholders_are_filled_once_and_all_else_is_sent_as_written(text, style, sent):
    assert filled(text, placeholders=style) == sent


@pytest.mark.parametrize(
    "construct",
    ["{{ answer | upper }}", "{{ answer[0] }}", "{% if answer %}", "{{#answer}}", "{{{answer}}}", "{{- answer }}"],
)
def test_a_template_language_is_refused_rather_than_half_filled(construct):
    assert refusal(filled, "{{ question }}\n" + construct).startswith("prompt.md, line 2: `{")


@pytest.mark.parametrize("construct", ["{answer!r}", "{answer:>9}", "{answer[0]}", '{"score": 1}', "{}", "}"])
def test_with_single_braces_only_plain_names_are_allowed(construct):
    message = refusal(filled, "{question}\n" + construct, placeholders="single")
    assert message.startswith("prompt.md, line ")
    assert "write a literal brace twice" in message


@pytest.mark.parametrize(
    ("text", "style", "fix"),
    [
        ("{answer}", "double", "Set `placeholders: single`."),
        ('{answer} {{"score": 1}}', "double", "Set `placeholders: single`."),
        ("{{ answer }}", "single", "Set `placeholders: double`."),
        ("Judge it.", "double", "Add one, such as `{{ answer }}`."),
        (" \n", "double", "Write the prompt in it."),
    ],
)
def test_a_prompt_that_would_show_no_case_is_refused(text, style, fix):
    assert refusal(filled, text, placeholders=style).endswith(fix)


@pytest.mark.parametrize(
    "code",
    [
        'P = "Be fair."',
        '# -*- coding: utf-8 -*-\nfrom x import *\nP: str = ("Be "\n "fair.")\nprint(P, "\\d")',
        'P = """\n  Be fair.\n""".strip()',
        'import textwrap\nP = textwrap.dedent("""\\\n    Be fair.""")',
        'from textwrap import dedent\nP = dedent("""\n    Be fair.\n    """).strip()',
    ],
)
def test_a_constant_is_read_as_python_would_have_it(code):
    assert constant(code) == "Be fair."


def test_the_module_is_never_run(tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')"
    assert constant(f'{touch}\nP = "Be fair."') == "Be fair."
    assert "code is never run" in refusal(constant, f"P = {touch}.name")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('P = f"Be {how}."', ", line 1: `P` is computed"),
        ('P = "Be " + how', ", line 1: `P` is computed"),
        ('P = "Be fair.".strip(".")', ", line 1: `P` is computed"),
        ('P = b"Be fair."', ", line 1: `P` is computed"),
        ('from mine import dedent\nP = dedent("a")', ", line 2: `P` is computed"),
        ('import textwrap\ntextwrap = mine\nP = textwrap.dedent("a")', ", line 3: `P` is computed"),
        ('P = "a"\nP += "b"', ", line 2: `P` may be set more than once"),
        ('P = "a"\nif live:\n    P = "b"', ", line 3: `P` may be set more than once"),
        ('P = "a"\nfrom other import P', ", line 2: `P` may be set more than once"),
        ('P = "a"\nfrom other import *', ", line 2: `P` may be set more than once"),
        ('#!/usr/bin/env python\n# coding: utf-7\nP = "+AGE-"', ", line 1: Python would read this as `utf-7`"),
        ('Q = "a"', ": there is no top-level constant `P`. The choices are `Q`."),
        ('x = 1\nP = "a', ", line 2: this is not valid Python"),
        ("P = " + "-" * 50_000 + "1", ": this is nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_constant_that_cannot_be_known_without_running_code_is_refused(code, words):
    assert refusal(constant, code).startswith(f"app.py{words}")


def test_a_module_is_never_sent_as_if_it_were_the_prompt():
    assert "as in `app.py:PROMPT`" in refusal(project({"app.py": "P = 'a'"}, system="app.py").judge, "j")
