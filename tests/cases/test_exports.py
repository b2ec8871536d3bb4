"""The settings and commands in examples/exports, on model-written samples in the shape of each tool's export."""

import csv
import io
import json
import re
import shlex
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli import main
from tests.importers import exports
from tests.support.configs import config, read, setup

PAGE = (Path(__file__).parents[2] / "examples/exports/README.md").read_text("utf-8")
BLOCKS = dict(re.findall(r"^### ([\w ]+)\n.*?```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
CASES = [("t1", "Capital of Peru?", "Lima", True), ("t2", "Of Chile?", "Quito", False), ("t3", "Of Mali?", "Gao", None)]


def langfuse(name, question, answer, good):
    """Follows `worker/src/features/database-read-stream` in `langfuse/langfuse`."""
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
    return {
        "id": name,
        "sessionId": None,
        "tags": [],
        "input": json.dumps({"messages": turns}),
        "output": json.dumps({"role": "assistant", "content": answer}),
        "correct": None if good is None else ["yes" if good else "no"],
    }


def langsmith(name, question, answer, good):
    """Follows the page "Run (span) data format", and the SDK's `Run` and `FeedbackStats`."""
    stats = None if good is None else {"correct": {"n": 1, "avg": float(good), "values": {}}}
    run = {"id": name, "run_type": "chain", "inputs": {"question": question}, "outputs": {"answer": answer}}
    return run | {"feedback_stats": stats}


def braintrust(name, question, answer, good):
    """Follows `ProjectLogsEvent` in `braintrustdata/braintrust-api-py`."""
    scores = {"Factuality": 0.6, "correct": None if good is None else int(good)}
    return {"id": name, "_xact_id": "1", "input": {"question": question}, "output": answer, "scores": scores}


def phoenix(name, question, answer, good):
    """Follows `ListDatasetExamplesData` and `DatasetExample` in Phoenix's source."""
    metadata = {} if good is None else {"correct": good}
    return {"id": name, "input": {"question": question}, "output": {"answer": answer}, "metadata": metadata}


def mlflow(name, question, answer, good):
    """Follows `Trace.to_pandas_dataframe_row` and `Assessment` in `mlflow/mlflow`."""
    given = [("correct", "LLM_JUDGE", not good), ("polite", "HUMAN", not good), ("correct", "HUMAN", good)]
    assessments = [
        {"assessment_name": title, "source": {"source_type": kind, "source_id": "x"}, "feedback": {"value": value}}
        for title, kind, value in given
        if value is not None
    ]
    return {"trace_id": name, "request": {"question": question}, "response": answer, "assessments": assessments}


def lines(records):
    return "\n".join(map(json.dumps, records))


def sheet(records):
    text = io.StringIO()
    cells = [[value if isinstance(value, str) else json.dumps(value) for value in each.values()] for each in records]
    csv.writer(text).writerows([list(records[0]), *cells])
    return text.getvalue()


@pytest.mark.parametrize(
    ("tool", "record", "file", "write"),
    [
        ("Langfuse", langfuse, "langfuse.jsonl", lines),
        ("Langfuse", langfuse, "langfuse.csv", sheet),
        ("LangSmith", langsmith, "langsmith.jsonl", lines),
        ("Braintrust", braintrust, "braintrust.json", lambda rows: json.dumps({"events": rows, "cursor": "c"})),
        ("Phoenix", phoenix, "phoenix.json", lambda rows: json.dumps({"data": {"dataset_id": "d", "examples": rows}})),
        ("MLflow", mlflow, "mlflow.jsonl", lines),
    ],
)
def test_an_export_is_read_as_it_is(tool, record, file, write):
    settings = re.sub(r"\w+\.jsonl?", file, BLOCKS[tool])
    judge = config(cases=None, reply="{correct: {field: ok, levels: [no, yes]}}") + textwrap.indent(settings, "    ")
    found = setup({"gate.yml": judge, file: write([record(*case) for case in CASES])})
    assert read(found, "correct") == [("t1", "Lima", "yes"), ("t2", "Quito", "no")]
    assert [one.case.row["question"] for one in found.dataset.checked["correct"].cases] == [
        "Capital of Peru?",
        "Of Chile?",
    ]
    assert found.dataset.checked["correct"].left_out == {"unlabelled": 1}


@pytest.mark.parametrize(
    ("tool", "export", "shown", "labels"),
    [
        ("Label Studio", [exports.task(1, exports.annotation(1, exports.choice("Yes")))], "answer", {"1": "yes"}),
        ("promptfoo", exports.results_file(exports.rated("So.", thumb=False)), "output", {"result-1": "no"}),
    ],
)
def test_an_import_prints_the_lines_that_read_its_labels(tool, export, shown, labels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (command,) = re.findall(r"(?m)^kappa-gate (.+)$", BLOCKS[tool])
    arguments = shlex.split(command, comments=True)
    Path(arguments[1]).write_text(json.dumps(export))
    exports.write_config(shown, "    cases: old.csv", "    generator: human")

    printed = exports.printed_lines(CliRunner().invoke(main, arguments).stdout)
    if not any("generator" in line for line in printed):
        printed.append("    generator: human")
    exports.write_config(shown, *printed)
    assert exports.levels_checked() == labels
