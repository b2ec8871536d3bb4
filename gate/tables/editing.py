"""Changes to a cases file that leave every other byte of it alone."""

from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from gate.errors import InputError
from gate.tables import Table, file_format, read_table
from gate.tables.csv_files import edit_csv
from gate.tables.json_files import edit_json
from gate.tables.table import Edit, UnfitTextError
from gate.tables.xlsx_files import edit_xlsx, empty_workbook

__all__ = ["Edit", "UnfitTextError", "apply_edit", "new_file", "write_new"]


def apply_edit(data: bytes, table: Table, wanted: Collection[str], edit: Edit) -> tuple[bytes, Table]:
    """Returns a file's content after an edit, and its new table. `table` is what `data` holds."""
    kind = file_format(table.path)
    if kind == "json":
        edited = edit_json(data, table, edit)
    elif kind == "xlsx":
        edited = edit_xlsx(data, table, wanted, edit)
    else:
        edited = edit_csv(data, table, wanted, edit)
    # Read back as `check` reads, so that a fault in an editor is a refusal and never a damaged file.
    result = read_table(edited, table.path, wanted, ".".join(table.array_keys) if table.array_keys else None)
    expected = [{**row.cells, **edit.labels.get(row.number, {})} for row in table.rows] + list(edit.rows)
    if [_filled(row.cells) for row in result.rows] != [_filled(cells) for cells in expected]:
        if edit.rows:
            raise UnfitTextError(f"{table.path}: some of the new text would not be read back the same from this file.")
        raise InputError(
            f"{table.path}: saving would change other cells, so the file is untouched. "
            "Save it again from the program that made it, or as .jsonl."
        )
    return edited, result


def new_file(path: str, edit: Edit) -> bytes:
    """Returns the content of a file that holds only the edit's rows, in the format that `path` names."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".xlsx":
        blank = empty_workbook()
    elif suffix in (".csv", ".tsv"):
        # Excel needs the byte order mark to take the file for UTF-8. A quoted header says that TSV cells are quoted.
        blank = b"\xef\xbb\xbf" + (b"id\n" if suffix == ".csv" else b'"id"\n')
    elif suffix in (".jsonl", ".json"):
        blank = b"[\n]\n" if suffix == ".json" else b""
    else:
        raise InputError(
            f"{path}: cases must be in a .csv, .tsv, .jsonl, .json or .xlsx file. Name one of those.",
            code="unknown_format",
        )
    table = read_table(blank, path, edit.columns) if blank else Table(path, "line", (), [])
    return apply_edit(blank, table, edit.columns, edit)[0]


def write_new(file: Path, content: bytes) -> None:
    """Creates a file, or raises FileExistsError. Half a file would pass for a smaller whole, so none is left."""
    file.parent.mkdir(parents=True, exist_ok=True)
    stream = file.open("xb")
    try:
        with stream:
            stream.write(content)
    except BaseException:
        file.unlink()
        raise


def _filled(cells: Mapping[str, str]) -> dict[str, str]:
    return {column: text for column, text in cells.items() if text}
