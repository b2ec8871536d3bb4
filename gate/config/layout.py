"""Where a judge's columns and labels are in its files. Column names are normalised, as in a row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """`renames` pairs each name in `columns` with its column or path. `rows` is the path to the array of cases."""

    renames: tuple[tuple[str, str], ...] = ()
    rows: str | None = None

    def source(self, name: str) -> str:
        """The file's own column or path for a name, which may itself be a path into a renamed column."""
        renames = dict(self.renames)
        if name in renames:
            return renames[name]
        head, _, rest = name.partition(".")
        # With `{input: input.question}`, `input.context` is still the file's own path.
        if head in renames and not renames[head].startswith(f"{head}."):
            return f"{renames[head]}.{rest}"
        return name


AS_STORED = Layout()


@dataclass(frozen=True)
class LabelSource:
    """One annotator's labels: a column of the cases or, with `path`, of a file whose `id` column names the case."""

    annotator: str
    column: str
    path: str | None = None
    id: str = "id"
    rows: str | None = None
