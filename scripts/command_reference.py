"""The text of docs/commands.md: each command's `--help`."""

import click

from gate.cli import main

_WIDTH = 100


def command_reference():
    root = click.Context(main, info_name="kappa-gate", terminal_width=_WIDTH, **main.context_settings)
    sections = [f"# Commands\n\n<!-- Written by `make generate`. -->\n\n{_help(root)}"]
    for name in main.list_commands(root):
        context = click.Context(main.get_command(root, name), info_name=name, parent=root)
        sections.append(f"## {name}\n\n{_help(context)}")
    return "\n".join(sections)


def _help(context):
    return f"```text\n{context.get_help()}\n```\n"
