import json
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
    ({"modle": "m"}, 9, "unknown key `modle`. Did you mean `model`?"),
    ({"endpoint": "http://localhost"}, 9, "Its URL goes in `AZURE_BASE_URL`"),
    ({"generator": None}, 3, "the key `generator` is missing here. Add it."),
    ({"generator": "false"}, 7, "name the model that wrote the answers"),
    ({"generator": "{column: }"}, 7, "name the model that wrote the answers"),
    ({"generator": "{names: [a, b]}"}, 7, "a list such as `[a, b]`, or `{column: NAME}`"),
    ({"model": ""}, 4, "`model` is empty. Give it a value"),
    ({"model": "[a, b]"}, 4, "has one `model`"),
    ({"policy": "{min_kappa: 60}"}, 9, "less than or equal to 1"),
    ({"policy": "{min_kappa: false}"}, 9, "`min_kappa` cannot be `false`. Give it a number"),
    ({"policy": "{max_kappa_drop: true}"}, 9, "Give it a number"),
    ({"policy": "{min_kappa: nan}"}, 9, "finite number"),
    ({"policy": "\n      min_kappa: 0,6"}, 10, "with a decimal point"),
    ({"policy": "{min_quotes_found: 0.9}"}, 9, "write 90 for 90%"),
    ({"params": "{messages: []}"}, 9, "`messages` is set by Kappa Gate"),
    ({"compare": "[answer]"}, 9, "`compare` needs two values"),
    ({"compare": "[a, b, c]"}, 9, "Give it at most 2"),
    ({"compare": "[answer, Answer]"}, 9, "two different columns"),
    ({"compare": "[answer, rival]", **reply("field: ok")}, 9, "no placeholder for `rival`"),
    ({"compare": "[answer, question]"}, 8, "the levels are [a, b] or [a, b, tie]"),
    ({"compare": "[answer, question]", **reply("field: f, levels: [a, b], values: {0: tie}")}, 8, "`tie` in `values`"),
    ({"rubric": "rubric.yml"}, 5, "exactly one of"),
    ({"reply": None}, 5, "add `reply`"),
    ({"show": "[answer]"}, 9, "uses `question`, which `show` does not allow"),
    ({"answer": "reply"}, 9, "the judge does not see `reply`"),
    ({"labels": "{okay: ann}"}, 9, "no criterion `okay`. Did you mean `ok`?"),
    ({"labels": "{ok: Answer}"}, 3, "would see `answer`, which holds the human labels"),
    ({"label_values": "{good: yse}"}, 9, "`yse` is not a level"),
    ({"label_values": "{good: yes, Good: no}"}, 9, "in another spelling"),
    ({"probes": "{empty: {criteria: [other]}}"}, 9, "no criterion `other`"),
    ({"probes": "[empty, reversed_levels]"}, 9, "`reversed_levels` needs a `rubric`"),
    ({"cases": "gone.csv"}, 6, "there is no file gone.csv. Paths are relative to the config file."),
    ({"system": "Be fair."}, 9, "there is no file Be fair."),
    (reply("field: a, after: b, levels: [no, yes]"), 8, "`after`"),
    (reply("pattern: 'yes|no', levels: [no, yes]"), 8, "needs a group"),
    (reply("pattern: '(yes', levels: [no, yes]"), 8, "not a valid regular expression"),
    (reply(r'pattern: "\b(yes|no)", levels: [no, yes]'), 8, "Use single quotes"),
    (reply(r'pattern: "(\d)", levels: [1, 2]'), 8, "Use single quotes"),
    (reply("pattern: '((a{999}){999})', levels: [no, yes]"), 8, "repeats in this pattern are too large"),
    (reply("field: ok, levels: [yes, YES]"), 8, "differ by more than letter case"),
    (reply("field: ok, levels: [' ', yes]"), 8, "give 2 to 21 levels"),
    (reply("field: ok, levels: [ok, unreadable]"), 8, "Rename that level"),
    (reply("field: ok, levels: [no, yes], values: {Y: yes, y: no}"), 8, "in two spellings"),
    (reply("field: ok, levels: [no, yes], kappa: quadratic"), 8, "three or more ordered levels"),
    (reply("field: ok, range: [0, 1]"), 8, "`range` with `pass_at`"),
    (reply("field: ok, range: [0, 1], pass_at: 0"), 8, "above the start of `range`"),
    (WITH_RUBRIC | {"show": None}, 7, "add `show`"),
    (WITH_RUBRIC | {"show": "[answer, OK]"}, 8, "would see `ok`, which holds the human labels"),
    (WITH_RUBRIC | {"system": "prompt.md"}, 9, "`answer`, `question` would not be filled in"),
    ({"model": "m\n    model: n"}, 5, "the key `model` appears twice"),
    ({"model": "m\n\tparams: {}"}, 5, "Indent with spaces"),
    ({"model": "m\n    params"}, 5, "not valid YAML"),
    ({"model": "m\x07"}, 4, "no control character"),
    ({"model": r'"\ud83d"'}, 4, "type the character itself"),
    ({"model": "!include model.txt"}, 4, "the tag `!include` has no meaning"),
    ({"model": "!!python/name:os.getcwd ''"}, 4, "has no meaning here"),
    ({"model": "{{ model }}"}, 4, "Put quotes around text with braces"),
    ({"model": "&m [*m]"}, 4, "32"),
    ({"model": "*m"}, 4, "*"),
    ({"provenance": "x\n---\nversion: 1"}, 11, "a second document"),
]


@pytest.mark.parametrize(("keys", "line", "words"), BAD_KEYS, ids=[words for _, _, words in BAD_KEYS])
def test_a_bad_config_is_refused_with_its_line_and_the_fix(keys, line, words):
    message = refusal(setup, **keys)
    assert message.startswith(f"gate.yml, line {line}: ")
    assert words in message


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (config(modle="m"), "`modle`. Did you mean `model`?"),
        (config(temperature=0), "`temperature`. Put it under a judge's `params`."),
        (config(base_url="x"), "`base_url`. Set the environment variable `OPENAI_BASE_URL` instead."),
        (config(api_key="x"), "`api_key`. Set the environment variable `OPENAI_API_KEY` instead."),
        (config(min_kappa=0.7), "`min_kappa`. Put it under `policy`."),
        (config() + "min_kappa: 0.7", "`min_kappa`. Put it under `policy`."),
        (config() + "slices: [a]", "`slices`. Put it under a judge."),
        (config(samples=0), "`samples`. Put it at the top level."),
        (config(prices="{inbound: 1}"), "`inbound`. The choices are `input`, `output`."),
        (config(show="question, answer"), "`show`: put [ ] around a list, as in `[question, answer]`."),
        (config(probes="empty, repeat"), "`probes`: put [ ] around a list, as in `[empty, repeat]`."),
        (config(probes="[injecton]"), "a name in `probes` cannot be `injecton`. Did you mean `injection`?"),
        (config(placeholders="jinja"), "`placeholders` cannot be `jinja`. The choices are `double`, `single`."),
    ],
)
def test_a_likely_mistake_gets_its_own_remedy_and_no_more(text, ending):
    assert refusal(project, {"gate.yml": text}).endswith(ending)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("# nothing yet\n", "line 1: this file is empty or has no keys. It needs `version:`, `judges:`."),
        (config().replace("1", "2"), "line 1: `version`: this release of Kappa Gate reads version 1"),
        (config(provenance="Café").encode("cp1252"), "line 9: this file is not UTF-8"),
        (config().encode("utf-16-le"), "line 1: this file is not UTF-8"),
    ],
    ids=["empty", "version", "Windows-1252", "UTF-16"],
)
def test_a_file_that_is_no_config_is_refused(content, words):
    assert refusal(project, {"gate.yml": content}).startswith(f"gate.yml, {words}")


@pytest.mark.parametrize("style", ["single", "double"])
def test_a_rubric_judges_system_prompt_takes_no_single_placeholder(style):
    keys = WITH_RUBRIC | {"system": "prompt.md", "placeholders": style}
    assert "`answer` would not be filled in" in refusal(setup, {"prompt.md": "Grade {Answer}."}, **keys)
    assert setup({"prompt.md": "Give a {score}."}, **keys).judge.criteria


@pytest.mark.parametrize("rate", [1, 100])
def test_a_pass_rate_that_cannot_be_met_is_refused(rate):
    release = f"release: [{{judge: j, criterion: ok, outputs: new.csv, pass_levels: yes, min_pass_rate: {rate}}}]"
    assert refusal(project, {"gate.yml": config() + release}).startswith("gate.yml, line 9: `min_pass_rate`")


def test_a_config_saved_on_windows_is_the_same_config():
    saved = "\ufeff" + config(cases=r".\cases.csv").replace("\n", " \r\n")
    assert setup({"gate.yml": saved}).labels == setup().labels


def test_an_unknown_judge_is_refused_with_the_choices():
    assert refusal(project().judge, "k") == "gate.yml: there is no judge `k`. The choices are `j`."


def test_reading_a_project_imports_nothing_slow():
    code = "import sys, gate.config.project; print({'openpyxl', 'numpy', 'regex', 'openai'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
