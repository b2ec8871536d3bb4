"""Lines of a votes file, as `kappa-gate label` writes them."""

import json

from gate.cases.votes import digests_of


def vote(value, criterion="right", kind="vote", minute=0, compare=None, **saw):
    """`saw` has the text of each column that the person saw."""
    record = {"format": 1, "kind": kind, "criterion": criterion, "value": value, "compare": compare}
    record["saw"] = {column: digests_of([text]) for column, text in saw.items()}
    return json.dumps(record | {"time": f"2026-03-01T09:{minute:02}:00.000000Z"}) + "\n"
