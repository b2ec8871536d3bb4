"""`kappa-gate import`."""

from pathlib import Path

import click

from gate.cli.options import FILE, config_option
from gate.config.judge import Judge
from gate.config.project import chosen_judge, open_local_project
from gate.errors import InputError
from gate.importers.imported import account, config_advice, skipped
from gate.importers.tools import no_labels, read_export
from gate.render.escape import for_terminal
from gate.tables.editing import Edit, UnfitTextError, new_file, write_new


@click.command("import")
@click.argument("export", type=FILE)
@click.option(
    "--output",
    type=FILE,
    help="The cases file to make: .jsonl, .json, .csv, .tsv or .xlsx. Default: NAME-cases.jsonl beside EXPORT.",
)
@config_option
@click.option("--judge", metavar="NAME", help="The judge to print config lines for, where there are several.")
def command(export: Path, output: Path | None, config: Path, judge: str | None) -> None:
    """Make a cases file from a Label Studio export or rated promptfoo results."""
    imported = read_export(export)
    if not imported.rows:
        _say(*skipped(imported))
        raise no_labels(export, imported)
    target = _judge(config, judge)
    output = output or export.with_name(f"{export.stem}-cases.jsonl")
    try:
        write_new(output, new_file(output.as_posix(), Edit(imported.columns, rows=imported.rows)))
    except UnfitTextError as error:
        raise InputError(f"{error} Nothing was written. Give --output a .jsonl file, which holds any text.") from None
    except FileExistsError:
        raise InputError(f"{output} exists, and is left as it is. Name a new file with --output.") from None
    except OSError as error:
        raise InputError(f"{output} cannot be written ({error.strerror}). Name another with --output.") from None
    _say(*account(imported, output), "", *config_advice(imported, output, config, target))


def _judge(config: Path, name: str | None) -> Judge | None:
    """An import may come before any config, so a judge is used only where one is named or there is just one."""
    if name is None and not config.exists():
        return None
    project = open_local_project(config)
    return project.judge(chosen_judge(project, name)) if name or len(project.config.judges) == 1 else None


def _say(*texts: str) -> None:
    click.echo(for_terminal("\n".join(texts)))
