"""`kappa-gate import`."""

from pathlib import Path

import click

from gate.cli.options import FILE, config_option
from gate.config.judge import Judge
from gate.config.project import chosen_judge, open_local_project
from gate.errors import InputError
from gate.importers import no_labels_error, read_export
from gate.importers.imported import config_advice, describe_import, describe_skips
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
        _say(*describe_skips(imported))
        raise no_labels_error(export, imported)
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
    _say(*describe_import(imported, output), "", *config_advice(imported, output, config, target))


def _judge(config: Path, name: str | None) -> Judge | None:
    """Returns the judge that is named, or the only one. There may be none, as an import may come before any config."""
    if name is None and not config.exists():
        return None
    project = open_local_project(config)
    if name or len(project.config.judges) == 1:
        return project.judge(chosen_judge(project, name))
    return None


def _say(*texts: str) -> None:
    click.echo(for_terminal("\n".join(texts)))
