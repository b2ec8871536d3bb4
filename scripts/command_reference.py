"""The text of docs/commands.md: each command's `--help`, and the signatures and docstrings of the Python API."""

import copy
import inspect
from collections import defaultdict

import click
from format_reference import in_words, one_line, summary

import gate
from gate.cli import main

_WIDTH = 100
_API = ("load_judge", "Judge", "Score", "Report", "measure", "GateError")
# These are in formats.md, with their keys.
_FORMATS = {"Score": "scores", "Report": "the-report"}


def command_reference():
    root = click.Context(main, info_name="kappa-gate", terminal_width=_WIDTH, **main.context_settings)
    commands = {name: main.get_command(root, name) for name in main.list_commands(root)}
    takers = _shared_options(commands, root)
    blocks = ["# Commands", "<!-- Written by `make generate`. -->", _fenced(root.get_help()), "## Shared options"]
    for names in dict.fromkeys(takers.values()):
        formatter = root.make_formatter()
        formatter.write_dl([record for record in takers if takers[record] == names])
        blocks += [_who_takes(names, commands), _fenced(formatter.getvalue())]
    for name, command in commands.items():
        own = copy.copy(command)
        own.params = [each for each in command.params if each.get_help_record(root) not in takers]
        own.add_help_option = False
        blocks += [f"## {name}", _fenced(click.Context(own, info_name=name, parent=root).get_help())]
    blocks += ["## Python API", "`import gate` gives these names, with types. Nothing else in it is public."]
    blocks.append("\n".join(_api_items()))
    return "\n\n".join(blocks) + "\n"


def _shared_options(commands, root):
    """Returns the commands that take each option, by the option's help, for those that most commands take."""
    takers = defaultdict(list)
    for name, command in commands.items():
        for parameter in command.params:
            takers[parameter.get_help_record(root)].append(name)
    return {record: tuple(names) for record, names in takers.items() if record and 2 * len(names) > len(commands)}


def _who_takes(names, commands):
    others = [name for name in commands if name not in names]
    if len(others) == 1:
        return f"Every command but `{others[0]}` takes:"
    return f"{in_words(names, 'and')} take:"


def _fenced(text):
    return f"```text\n{text.rstrip()}\n```"


def _api_items():
    for name in sorted(gate.__all__, key=_API.index):
        public = getattr(gate, name)
        if name in _FORMATS:
            yield f"- `{name}`: {summary(public)} [Its keys](formats.md#{_FORMATS[name]}) are attributes."
        else:
            yield f"- {_api_item(name, public)}"
        if public is gate.Judge:
            yield from (f"  - {_api_item(key, each)}" for key, each in vars(public).items() if not key.startswith("_"))
        if public is gate.Report:
            yield f"  - {_api_item('to_json', public.to_json)}"


def _api_item(name, public):
    if not inspect.isfunction(public):
        return f"`{name}`: {one_line(public)}"
    parameters = [each for each in inspect.signature(public).parameters.values() if each.name != "self"]
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    prefix = "await " if inspect.iscoroutinefunction(public) else ""
    return f"`{prefix}{name}{signature}`: {one_line(public)}"
