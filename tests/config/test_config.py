import json
import re
import subprocess
import sys

import pytest

from gate.config.policy import Policy, loosened, stricter
from tests.support.configs import RUBRIC, WITH_RUBRIC, config, messages, project, refusal, setup


def reply(settings):
    return {"reply": f"{{ok: {{{settings}}}}}"}


def test_words_and_numbers_stay_as_they_were_written():
    judge = project(model="3.10", **reply("field: ok, levels: [-1, 0.50, +1, on, No, 010, 1:30]")).judge("j")
    assert judge.model == "3.10"
    assert judge.criteria["ok"].scale.levels == ("-1", "0.50", "+1", "on", "No", "010", "1:30")


@pytest.mark.parametrize("example", ["1.50", "true", "2024-03-01", "42"])
def test_a_rubrics_example_is_text_whatever_it_looks_like(example):
    judge = project({"rubric.yml": RUBRIC.replace("Spiders have six legs.", example)}, **WITH_RUBRIC).judge("j")
    assert f"Example: {example}\n" in messages(judge)["system"]


def test_params_are_sent_as_given():
    params = (
        project(params="{t: 0.50, n: 1, e: 1e-3, s: ['1', no, !!str 2], b: false, x: null}")
        .judge("j")
        .method.model.params
    )
    assert json.dumps(params) == '{"t": 0.5, "n": 1, "e": 0.001, "s": ["1", "no", "2"], "b": false, "x": null}'


def test_anchors_and_merges_work():
    text = config().replace("  j:", "  j: &j") + "  k:\n    model: other\n    <<: *j\n"
    judges = project({"gate.yml": f"---\n{text}---\n"}).config.judges
    assert judges["k"] == judges["j"].model_copy(update={"model": ("other",)})


def test_an_anchor_may_be_set_again():
    params = project(params="{a: &x 1, b: *x, c: &x 2, d: *x}").judge("j").method.model.params
    assert params == {"a": 1, "b": 1, "c": 2, "d": 2}


def test_a_judges_policy_overrides_the_files_key_by_key():
    text = config(policy="{min_kappa: 0.6}") + "policy: {min_kappa: 0.8, min_cases: 200}\n"
    assert project({"gate.yml": text}).policy("j") == Policy(min_kappa=0.6, min_cases=200)


def test_the_stricter_of_two_policies_is_taken_for_each_limit():
    base = Policy(min_kappa=0.7, kappa_bound="lower", max_kappa_drop=0.1, max_unreadable=9)
    head = Policy(min_kappa=0.5, min_cases=300, max_unreadable=2)
    both = Policy(min_kappa=0.7, min_cases=300, kappa_bound="lower", max_kappa_drop=0.1, max_unreadable=2)
    assert dict(stricter(base, head)) == dict(stricter(head, base)) == dict(both)
    assert loosened(base, head) == {"min_kappa": 0.7, "kappa_bound": "lower", "max_kappa_drop": 0.1}


def test_rules_keep_a_probe_that_the_other_side_dropped_or_eased():
    base, head = setup(probes="{empty: 5, padding: 9}").requirements, setup(probes="{empty: 50}").requirements
    assert head.at_least(base).probes == {("empty", "ok"): 5, ("padding", "ok"): 9}


BAD_KEYS = [
    ({"modle": "m"}, 9),
    ({"endpoint": "http://localhost"}, 9),
    ({"generator": None}, 3),
    ({"generator": "false"}, 7),
    ({"generator": "{column: }"}, 7),
    ({"generator": "{names: [a, b]}"}, 7),
    ({"model": ""}, 4),
    ({"model": "[a, b]"}, 4),
    ({"policy": "{min_kappa: 60}"}, 9),
    ({"policy": "{min_kappa: false}"}, 9),
    ({"policy": "{max_kappa_drop: true}"}, 9),
    ({"policy": "{min_kappa: nan}"}, 9),
    ({"policy": "\n      min_kappa: 0,6"}, 10),
    ({"policy": "{min_quotes_found: 0.9}"}, 9),
    ({"params": "{messages: []}"}, 9),
    ({"compare": "[answer]"}, 9),
    ({"compare": "[a, b, c]"}, 9),
    ({"compare": "[answer, Answer]"}, 9),
    ({"compare": "[answer, rival]", **reply("field: ok")}, 9),
    ({"compare": "[answer, question]"}, 8),
    ({"compare": "[answer, question]", **reply("field: f, levels: [a, b], values: {0: tie}")}, 8),
    ({"rubric": "rubric.yml"}, 5),
    ({"reply": None}, 5),
    ({"show": "[answer]"}, 9),
    ({"answer": "reply"}, 9),
    ({"labels": "{okay: ann}"}, 9),
    ({"labels": "{ok: Answer}"}, 3),
    ({"label_values": "{good: yse}"}, 9),
    ({"label_values": "{good: yes, Good: no}"}, 9),
    ({"probes": "{empty: {criteria: [other]}}"}, 9),
    ({"probes": "[empty, reversed_levels]"}, 9),
    ({"cases": "gone.csv"}, 6),
    ({"system": "Be fair."}, 9),
    (reply("field: a, after: b, levels: [no, yes]"), 8),
    (reply("pattern: 'yes|no', levels: [no, yes]"), 8),
    (reply("pattern: '(yes', levels: [no, yes]"), 8),
    (reply(r'pattern: "\b(yes|no)", levels: [no, yes]'), 8),
    (reply(r'pattern: "(\d)", levels: [1, 2]'), 8),
    (reply("pattern: '((a{999}){999})', levels: [no, yes]"), 8),
    (reply("field: ok, levels: [yes, YES]"), 8),
    (reply("field: ok, levels: [' ', yes]"), 8),
    (reply("field: ok, levels: [ok, unreadable]"), 8),
    (reply("field: ok, levels: [no, yes], values: {Y: yes, y: no}"), 8),
    (reply("field: ok, levels: [no, yes], kappa: quadratic"), 8),
    (reply("field: ok, range: [0, 1]"), 8),
    (reply("field: ok, range: [0, 1], pass_at: 0"), 8),
    (WITH_RUBRIC | {"show": None}, 7),
    (WITH_RUBRIC | {"show": "[answer, OK]"}, 8),
    (WITH_RUBRIC | {"system": "prompt.md"}, 9),
    ({"model": "m\n    model: n"}, 5),
    ({"model": "m\n\tparams: {}"}, 5),
    ({"model": "m\n    params"}, 5),
    ({"model": "m\x07"}, 4),
    ({"model": r'"\ud83d"'}, 4),
    ({"model": "!include model.txt"}, 4),
    ({"model": "!!python/name:os.getcwd ''"}, 4),
    ({"model": "{{ model }}"}, 4),
    ({"model": "&m [*m]"}, 4),
    ({"model": "*m"}, 4),
    ({"provenance": "x\n---\nversion: 1"}, 11),
]


@pytest.mark.parametrize(
    ("keys", "line"), BAD_KEYS, ids=[re.sub(r"\W+", " ", ascii(keys)).strip() for keys, _ in BAD_KEYS]
)
def test_a_bad_config_is_refused_with_its_line_and_the_fix(keys, line, snapshot):
    message = refusal(setup, **keys)
    assert message.startswith(f"gate.yml, line {line}: ")
    assert message == snapshot


@pytest.mark.parametrize(
    "text",
    [
        config(modle="m"),
        config(temperature=0),
        config(base_url="x"),
        config(api_key="x"),
        config(min_kappa=0.7),
        config() + "min_kappa: 0.7",
        config() + "slices: [a]",
        config(samples=0),
        config(prices="{inbound: 1}"),
        config(show="question, answer"),
        config(probes="empty, repeat"),
        config(probes="[injecton]"),
        config(placeholders="jinja"),
    ],
    ids=lambda text: text.splitlines()[-1].strip(),
)
def test_a_likely_mistake_gets_its_own_remedy_and_no_more(text, snapshot):
    assert refusal(project, {"gate.yml": text}) == snapshot


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("# nothing yet\n", 1),
        (config().replace("1", "2"), 1),
        (config(provenance="Café").encode("cp1252"), 9),
        (config().encode("utf-16-le"), 1),
    ],
    ids=["empty", "version", "Windows-1252", "UTF-16"],
)
def test_a_file_that_is_no_config_is_refused(content, line, snapshot):
    message = refusal(project, {"gate.yml": content})
    assert message.startswith(f"gate.yml, line {line}: ")
    assert message == snapshot


def test_a_rubric_judges_system_prompt_takes_no_single_placeholder():
    keys = WITH_RUBRIC | {"system": "prompt.md"}
    assert "`answer`" in refusal(setup, {"prompt.md": "Grade {Answer}."}, **keys)
    assert setup({"prompt.md": "Give a {score}."}, **keys).judge.criteria


@pytest.mark.parametrize("rate", [1, 100])
def test_a_pass_rate_that_cannot_be_met_is_refused(rate):
    release = f"release: [{{judge: j, criterion: ok, outputs: new.csv, pass_levels: yes, min_pass_rate: {rate}}}]"
    assert refusal(project, {"gate.yml": config() + release}).startswith("gate.yml, line 9: `min_pass_rate`")


def test_a_config_saved_on_windows_is_the_same_config():
    saved = "\ufeff" + config(cases=r".\cases.csv").replace("\n", " \r\n")
    assert setup({"gate.yml": saved}).dataset.checked == setup().dataset.checked


def test_an_unknown_judge_is_refused_with_the_choices():
    assert re.findall("`(.*?)`", refusal(project().judge, "k")) == ["k", "j"]


def test_reading_a_project_imports_nothing_slow():
    code = "import sys, gate.config.project; print({'openpyxl', 'numpy', 'regex', 'openai'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
