import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.config.project import open_local_project
from gate.config.yaml import parse_yaml
from gate.errors import InputError
from gate.improve.target import find_target
from gate.improve.text_files import DataFile, PythonConstant
from tests.support.projects import POINTWISE, cases

PIECES = [
    '"',
    '"""',
    "'",
    "\\",
    "\n",
    "\n\n",
    "  ",
    "\t",
    "#",
    ": ",
    "- ",
    "é",
    "😀",
    "!!python/object",
    "*a",
    "---",
    "1",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "true", "word"]), min_size=1).map("".join).map(str.strip).filter(bool)
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)

CONSTANTS = [
    "é = 'é'; P = 'Old é'; z = 1  # Kept.\n",
    'P: str = r"""\r\nOld \\d\r\nlines\r\n"""\r\nz = 1\r\n',
    '\x0c\nP = (\n    "Old "\n    "parts"\n).strip()\nz = 1',
    'import textwrap\nP = textwrap.dedent("""\\\n    Old\n    lines\n    """)\nz = 1\n',
]


def run(source):
    exec(source, names := {})
    return names


@quick
@given(st.sampled_from(CONSTANTS), TEXTS)
def test_any_text_in_a_constant_is_only_its_value(source, text):
    before = run(source)
    after = run(PythonConstant(source, "P", before["P"]).rewritten({"prompt": text}))
    wanted = textwrap.dedent(text) if "dedent" in source else text
    assert (after["P"].strip(), after["z"], after.keys()) == (wanted, 1, before.keys())


DOCUMENTS = [
    ("m.yml", "# 😀\n- content: Old  # Kept.\n  role: user\n"),
    ("m.yml", "- role: user\r\n  content: |\r\n    Old\r\n    lines\r\n\r\n# Kept.\r\n"),
    ("m.yml", "- content: >-\n    Old\n  role: user\n# Kept.\n"),
    ("m.yml", "[{content: 'Old', role: user}] # Kept.\n"),
    ("m.json", '[\n\t{"role": "user", "content": "Old \\ud83d\\ude00"}\n]'),
]


@quick
@given(st.sampled_from(DOCUMENTS), TEXTS)
def test_any_text_in_yaml_or_json_is_only_its_value(document, text):
    path, source = document
    edited = DataFile(source, path, {"text": (0, "content")}).rewritten({"text": text})
    (message,) = json.loads(edited) if path.endswith(".json") else parse_yaml(edited, path)[0]
    assert message | {"content": message["content"].strip()} == {"role": "user", "content": text}
    assert ("# Kept." in edited) == ("# Kept." in source)


def test_a_text_that_an_anchor_shares_is_refused():
    with pytest.raises(InputError) as refusal:
        DataFile("a: &same Old\nb: *same\n", "r.yml", {"text": ("b",)}).rewritten({"text": "New one"})
    assert refusal.value.code == "shared_text"


def test_saving_keeps_link_mode_and_layout_and_overwrites_no_edit(folder):
    source = "\ufeff- role: system\n  content: |\n    Judge.\n- role: user\n  content: '{{ answer }}'\n"
    (file := folder.path / "real.yml").write_text(source, "utf-8")
    file.chmod(0o640)
    (folder.path / "messages.yml").symlink_to(file)
    folder.set_up(cases(yes_yes=1), {"messages": "messages.yml", "reply": POINTWISE["reply"]})
    project = open_local_project(folder.path / "kappa-gate.yml")
    target = find_target(project, project.judge("main"), "right", None)
    texts = {**target.file.texts, "1. system": "Judge.\nBe fair."}
    rewritten = target.judge(texts)
    target.save(texts)
    assert file.read_text("utf-8") == source.replace("Judge.\n", "Judge.\n    Be fair.\n")
    assert (file.stat().st_mode & 0o777, project.judge("main").fingerprint) == (0o640, rewritten.fingerprint)
    with pytest.raises(InputError) as refusal:
        target.save(target.file.texts)
    assert (refusal.value.code, "Be fair." in file.read_text("utf-8")) == ("file_changed", True)


def test_the_system_text_is_rewritten_when_it_is_named(folder):
    folder.write("system.md", "You judge.\n").set_up(cases(yes_yes=1), system="system.md")
    project, system = open_local_project(folder.path / "kappa-gate.yml"), folder.path / "system.md"
    target = find_target(project, project.judge("main"), "right", str(system))
    rewritten = target.judge({"prompt": "Be fair."})
    target.save({"prompt": "Be fair."})
    assert (system.read_text("utf-8"), project.judge("main").fingerprint) == ("Be fair.\n", rewritten.fingerprint)
