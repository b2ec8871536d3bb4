"""The text of docs/formats.md, from docstrings, from types, and from the `#:` comments beside fields and limits."""

import dataclasses
import inspect
import re
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from gate import tables
from gate.calibration import report
from gate.cases import audits, samples, votes
from gate.compare import ranking
from gate.files import limits
from gate.judges.code import stored
from gate.llm import store
from gate.render.tables import TITLES
from gate.runs.score import Score
from gate.tables import csv_files, json_files, xlsx_files

# These have a section of their own. Any other type is described beside the key that holds it.
_HEADINGS = {
    report.JudgeReport: "A judge",
    report.Check: "A check",
    report.Metrics: "A criterion",
    report.Scope: "A criterion's scope",
    report.ThresholdResult: "A release entry",
    ranking.Rank: "A place in the ranking",
    votes._VoteRecord: "Votes",
    samples._SampleRecord: "Samples",
    audits.Draw: "Audits",
}


def format_reference():
    blocks = [
        "# Formats",
        "<!-- Written by `make generate`. -->",
        "What you stored with one release opens in every later one. New keys may be added.",
        "## Files of cases",
        _details(tables),
        "\n".join(f"- {one_line(reader).removeprefix('Reads ')}" for reader in (csv_files, json_files, xlsx_files)),
        "## Limits",
        inspect.getdoc(limits),
        table(["What", "At most"], [(what, _limit(name)) for name, what in _comments(limits).items()]),
        "## The report",
        inspect.getdoc(report.Report),
        _details(report),
        "Each list starts with the keys that need no description. `key[]` is a list of objects, and `key.NAME` has an "
        "object for each name.",
        _keys(report.Report),
        *_section(report.JudgeReport),
        *_section(report.Check),
        table(["`name`", "Its row in the comment"], [(f"`{name}`", title) for name, title in TITLES.items()]),
        *_section(report.Metrics),
        *_section(report.Scope),
        *_section(report.ThresholdResult),
        "## Scores",
        f"{summary(Score)} `score` writes each as a line of JSON.",
        _keys(Score),
        _details(Score),
        "## The comparison",
        "`compare --json` writes this file. It is not a report, so `score` cannot use it.",
        *_described(ranking.ComparisonReport),
        *_section(ranking.Rank),
        "## The labels folder",
        "`kappa-gate label` keeps this folder beside the cases: `cases.labels/` for `cases.csv`.",
        *_section(votes._VoteRecord),
        *_section(samples._SampleRecord),
        *_section(audits.Draw),
        "## Stored replies",
        inspect.getdoc(store),
        _details(stored),
        f"After making calls, `check`, `compare` and `release` remove the oldest files. They keep at most "
        f"{store.MOST_FILES:,} files, and {_size(store.MOST_UNUSED_BYTES)} of replies that the run did not use.",
    ]
    return "\n\n".join(blocks) + "\n"


def table(header, rows):
    first, *others = (f"| {' | '.join(row)} |" for row in [header, *rows])
    return "\n".join([first, "|---" * len(header) + "|", *others])


def summary(documented):
    return inspect.getdoc(documented).partition("\n\n")[0]


def one_line(documented):
    return " ".join(inspect.getdoc(documented).split())


def in_words(names, conjunction):
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def _details(documented):
    return inspect.getdoc(documented).partition("\n\n")[2]


def _comments(source):
    return dict(re.findall(r"(?m)^ *(\w+)\b.*  #: (.+)$", inspect.getsource(source)))


def _limit(name):
    value = getattr(limits, name)
    return _size(value) if name.endswith("_BYTES") else f"{value:,}"


def _size(count):
    return f"{count // limits.MEGABYTE} MB" if count >= limits.MEGABYTE else f"{count // 1000} KB"


def _section(model):
    return [f"### {_HEADINGS[model]}", *_described(model)]


def _described(model):
    """Returns a model's docstring and its keys. A line about a field that is not written to the file is left out."""
    unwritten = tuple(f"`{name}`" for name in model.model_fields if name not in _types(model))
    lines = [line for line in inspect.getdoc(model).splitlines() if not line.startswith(unwritten)]
    return ["\n".join(lines), _keys(model)]


def _keys(model):
    """Returns a list of a model's keys. Those with nothing to be said of them share its first item."""
    comments = _comments(model)
    plain = []
    items = []
    first_holders = {}
    for key, annotation in _types(model).items():
        name = _with_choices(key, annotation)
        if part := _part_in(annotation):
            holder = first_holders.setdefault(part, key)
            first, *rest = _about_part(part) if holder == key else [f"As in `{holder}`."]
            sentences = filter(None, [first, comments.get(key), *rest])
            items.append(f"`{key}{_shape(annotation)}`: {' '.join(sentences)}")
        elif key in comments:
            items.append(f"{name}: {comments[key]}")
        else:
            plain.append(name)
    return "\n".join(f"- {item}" for item in [", ".join(plain), *items] if item)


def _types(model):
    """Returns the type of each key that is written to the file."""
    if dataclasses.is_dataclass(model):
        return {field.name: field.type for field in dataclasses.fields(model)}
    return {name: field.annotation for name, field in model.model_fields.items() if not field.exclude}


def _about_part(part):
    """Returns a link to the part's section, or else what it is and then its keys."""
    if heading := _HEADINGS.get(part):
        anchor = heading.lower().replace("'", "").replace(" ", "-")
        return [f"[{heading}](#{anchor})."]
    keys = ", ".join(_with_choices(key, annotation) for key, annotation in _types(part).items())
    return [one_line(part), f"Keys: {keys}."]


def _part_in(annotation):
    """Returns the model or dataclass that a type holds, if there is one."""
    if inspect.isclass(annotation) and (dataclasses.is_dataclass(annotation) or issubclass(annotation, BaseModel)):
        return annotation
    return next(filter(None, map(_part_in, get_args(annotation))), None)


def _shape(annotation):
    return {dict: ".NAME", list: "[]", tuple: "[]"}.get(get_origin(annotation), "")


def _with_choices(key, annotation):
    """Returns a key's name, followed by its values if its type lists them."""
    for each in (annotation, *get_args(annotation)):
        if get_origin(each) is Literal:
            return f"`{key}` ({in_words(get_args(each), 'or')})"
    return f"`{key}`"
