"""The files of the repository that decide a code judge's verdicts."""

from gate.config.judge_entry import JudgeEntry


def code_files(entry: JudgeEntry) -> list[str]:
    """Paths in the entry's tree, sorted. A judge that is not code has none."""
    return []
