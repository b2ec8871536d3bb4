"""The cases that a new judge starts with. None carries a label, because only people may give one."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from gate.init.columns import PREFERENCE, is_answer, source_column
from gate.tables import Table
from gate.tables.cells import cell_value

SAMPLE_SIZE = 500
COLUMNS = ("question", "source", "answer")
BLIND_NAMES = dict(zip(PREFERENCE, ("answer_a", "answer_b"), strict=True))
ORIGINAL_CHOICE = "original choice"

# Model-written. Each is a question, a source, an answer and a rival answer.
_STARTERS = (
    (
        "How long do I have to return a jacket?",
        "Clothing can be returned within 30 days of delivery if its tags are still attached.",
        "You have 30 days from delivery, as long as the tags are still on.",
        "You can return it whenever you like.",
    ),
    (
        "Is the museum open on Mondays?",
        "The museum opens Tuesday to Sunday, from 10:00 to 17:00.",
        "Yes, it is open every day from 10:00 to 17:00.",
        "No. It opens from Tuesday to Sunday.",
    ),
    (
        "Can I export my invoices?",
        "Invoices can be exported as CSV from the Billing page.",
        "Yes, as CSV or PDF from the Billing page, and a copy is emailed to you each month.",
        "Yes, as CSV from the Billing page.",
    ),
    (
        "Does the kettle come with a warranty?",
        "The kettle holds 1.7 litres and switches off when the water boils.",
        "The product description does not mention a warranty.",
        "Yes, it has a two-year warranty.",
    ),
)


def starter_cases(columns: Sequence[str], compare: tuple[str, str] | None, label: str) -> str:
    """Each column gets the kind of text that its name suggests."""
    cases = []
    for number, (question, source, answer, rival) in enumerate(_STARTERS, 1):
        cells = {name: answer if is_answer(name) else source if source_column([name]) else question for name in columns}
        cases.append({"id": f"model-written-{number}", **cells, **({compare[1]: rival} if compare else {})})
    return _unlabelled_lines(cases, label)


def as_blind_pairs(table: Table) -> Table:
    """Preference data, with `chosen` and `rejected` under neutral names and on random sides."""
    chance, rows = random.Random(0), []
    for row in table.rows:
        choice = chance.choice("ab")
        sides = PREFERENCE if choice == "a" else PREFERENCE[::-1]
        cells = {name: cell for name, cell in row.cells.items() if name not in PREFERENCE}
        cells |= {new: row.cells.get(old, "") for new, old in zip(BLIND_NAMES.values(), sides, strict=True)}
        rows.append(replace(row, cells=cells | {ORIGINAL_CHOICE: choice}))
    return replace(
        table, columns=(*(BLIND_NAMES.get(name, name) for name in table.columns), ORIGINAL_CHOICE), rows=rows
    )


def sampled_cases(table: Table, columns: Sequence[str], label: str) -> str:
    """In random order, so that whoever labels the first hundred has labelled a fair sample."""
    cases: dict[str, dict[str, object]] = {}
    for row in random.Random(0).sample(table.rows, min(len(table.rows), SAMPLE_SIZE)):
        name = row.cells.get("id", "").strip()
        if not name or name in cases:
            name = f"{table.unit}-{row.number}"
        while name in cases:
            name += "+"
        values = {column: cell_value(row.cells.get(column, "")) for column in columns if column != "id"}
        cases[name] = {"id": name} | values
    return _unlabelled_lines(cases.values(), label)


def _unlabelled_lines(cases: Iterable[Mapping[str, object]], label: str) -> str:
    return "".join(json.dumps({**case, label: None}, ensure_ascii=False) + "\n" for case in cases)
