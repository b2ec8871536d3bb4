"""How many labelled cases `check` counts, and what keeps it from counting more."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.cases.setup import load_setup
from gate.config.project import Project, open_local_project
from gate.errors import InputError
from gate.labelling.assignment import Assignment
from gate.labelling.own_labels import OwnLabels
from gate.labelling.sources import labels_setting, sources_to_count
from gate.labelling.table_file import TableFile
from gate.tables import Table
from gate.text import quoted

Balance = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class Progress:
    """`done` of `goal`, in `unit`, for the criterion that is furthest behind.

    `balance` counts this annotator's own labels at each level, since the others' would give theirs away.
    """

    done: int
    goal: int
    unit: str
    balance: Mapping[str, Balance]
    advice: str = ""


def labelling_progress(assignment: Assignment, labels: OwnLabels) -> Progress:
    """Loads the config and the labels as `lint` does, so that the two always count alike."""
    name, project, advice = assignment.judge.name, assignment.project, ""
    balance = {criterion: _balance(assignment, labels, criterion) for criterion in assignment.own}
    try:
        project = open_local_project(Path(project.source.path))
        advice = _config_advice(project, assignment, labels.cases_table)
        setup = load_setup(project, name)
    except InputError as error:
        # The first label adds the column or the file that is missing until then.
        if not advice and any(count for levels in balance.values() for _, count in levels):
            advice = f"`check` cannot count the labels yet. {error}"
        return Progress(0, assignment.project.policy(name).min_cases, "labelled", balance, advice)
    done = min(len(each.cases) for each in setup.labels.values())
    unit = "held-out cases labelled" if setup.holdout else "labelled"
    return Progress(done, setup.requirements.policy.min_cases, unit, balance, advice)


def _balance(assignment: Assignment, labels: OwnLabels, criterion: str) -> Balance:
    scale, column = assignment.judge.criteria[criterion].scale, assignment.own_columns[criterion]
    counts: Counter[str] = Counter()
    for text, count in Counter(labels.text(key, column) for key in labels.cases).items():
        if mark := labels.read(text, criterion):
            counts[scale.levels[mark.level]] += count
    if not scale.pairwise:
        return [(level, counts[level]) for level in scale.levels]
    # Named counts would give away, with each label, which column had been shown as A.
    fewer, more = sorted((counts["a"], counts["b"]))
    return [("one column", more), ("the other", fewer), ("neither", counts["tie"])]


def _config_advice(project: Project, assignment: Assignment, cases: Table) -> str:
    """The lines that make `check` count every annotator, including any who started after the config was written."""
    configured = project.label_sources(assignment.judge)
    sources = [*assignment.own.values(), *(source for group in configured.values() for source in group)]
    tables: dict[str | None, Table] = {None: cases}
    for folder, suffix in {(Path(each.path).parent, Path(each.path).suffix) for each in sources if each.path}:
        for path in sorted(folder.glob(f"*{suffix}")):
            # The folder may hold other files, which need not be tables.
            with contextlib.suppress(InputError):
                table = TableFile(project.tree, path.as_posix(), ["id"]).table()
                if set(table.columns).isdisjoint(assignment.cases_file.wanted & set(cases.columns) - {"id"}):
                    tables[table.path] = table
    if not (needed := sources_to_count(configured, assignment.own, tables)):
        return ""
    return (
        f"`check` counts every annotator's labels once judge {quoted(assignment.judge.name)} in {project.source.path} "
        f"has this as its `labels`:\n\n{labels_setting(needed, project.source.path)}"
    )
