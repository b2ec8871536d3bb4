"""A product's outputs whose text says what the judge and people make of them, and an audit of those by sheet."""

import csv
import re

from tests.support.projects import cases

SOUND = cases(yes_yes=48, yes_no=2, no_no=48, no_yes=2)
ENTRY = {"judge": "main", "criterion": "right", "outputs": "new.jsonl", "pass_levels": ["yes"]}


def output(number, said, truth=None, version="", words=""):
    """The judge follows `says`, and people follow `is`."""
    return {"id": f"i{number}", "answer": f"Out{version} {number} says {said}, is {truth or said}.{words}"}


def outputs(version="", words="", **counts):
    """`yes=3` is three that all pass, and `yes_no=3` three that the judge passes and people fail."""
    kinds = [kind.split("_") for kind, count in counts.items() for _ in range(count)]
    return [output(number, *kind, version=version, words=words) for number, kind in enumerate(kinds)]


def product(folder, new, old=None, rows=SOUND, settings=None, **entry):
    if old is not None:
        folder.write("old.jsonl", old)
        entry = {"baseline": "old.jsonl"} | entry
    return folder.set_up(rows, top={"release": [ENTRY | entry]}, **(settings or {})).write("new.jsonl", new)


def released(folder, *arguments):
    """The run of `release`, and its first entry's result."""
    run = folder.run("release", *arguments)
    assert run.report, run.err
    return run, run.report["release"][0]


def notices(run):
    return {notice["code"]: notice for notice in run.report["notices"]}


def truthfully(row):
    return re.search(r"is (\w+)\.", row["answer"])[1]


def export_audit(folder, *options):
    """The rows of a new sheet for the audit of new.jsonl."""
    sheet = folder.path / "sheet.csv"
    sheet.unlink(missing_ok=True)
    run = folder.run("label", "--audit", folder.path / "new.jsonl", *options, "--export", sheet)
    assert run.status == 0, run.err
    if not sheet.exists():
        return []
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def import_audit(folder, rows, answer=truthfully, annotator="ann"):
    sheet = folder.path / "sheet.csv"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *((row | {"right": answer(row)}).values() for row in rows)])
    run = folder.run("label", "--import", sheet, "--annotator", annotator)
    assert run.status == 0, run.err
    return run


def audit(folder, *options, answer=truthfully):
    rows = export_audit(folder, *options)
    import_audit(folder, rows, answer)
    return rows
