"""A folder, git ref or commit as a read-only tree of files, and the limits on their size."""
