"""The generated reference names all that the code has. `make lint` checks that it is up to date."""

import json
import re
from pathlib import Path

import click
import pytest

from gate.cli import main
from gate.files import limits

ROOT = Path(__file__).parents[2]


def section(page, heading):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def names_in(text):
    return set(re.findall(r"`(\w+)", text))


def test_every_limit_has_a_row():
    names = [name for name in vars(limits) if name.isupper() and name != "MEGABYTE"]
    assert len(re.findall(r"(?m)^\|.*\| \d.* \|$", section("formats.md", "Limits"))) == len(names)


def test_every_reason_for_an_unmeasured_score_is_listed():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "gate").rglob("*.py"))
    listed = section("formats.md", "Scores").partition("one of these")[2]
    codes = names_in(" ".join(re.findall(r"(?m)^- (.+?):", listed)))
    assert codes == set(re.findall(r'Unmeasured\(\s*"(\w+)"', source))


def test_the_keys_of_a_stored_report_are_listed():
    report = json.loads((ROOT / "tests/formats/report-v1/pairwise.json").read_bytes())
    (judge,) = report["judges"].values()
    (criterion,) = judge["criteria"].values()
    assert {*report, *judge, *judge["checks"][0], *criterion} <= names_in(section("formats.md", "The report"))


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_each_option_of_a_command_is_listed_once(name):
    command = main.get_command(click.Context(main), name)
    options = [each.opts[0] for each in command.params if isinstance(each, click.Option) and not each.hidden]
    listed = re.findall(r"(?m)^ {0,2}(--[\w-]+)", section("commands.md", name))
    for takers, shared in re.findall(r"(?s)([^\n]+):\n\n```text\n(.*?)```", section("commands.md", "Shared options")):
        is_named = name in names_in(takers)
        is_exception = takers.startswith("Every command but")
        if is_named != is_exception:
            listed += re.findall(r"(?m)^--[\w-]+", shared)
    assert sorted(listed) == sorted(options)
