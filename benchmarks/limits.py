"""What it costs to refuse input past each stated limit, and to load a large file within them.

    python benchmarks/limits.py [WORD]

Each input is read in a process of its own, and its processor time and peak memory are printed.
WORD picks the inputs whose name holds it. Exits 1 if any input takes over 1 GB, or a refusal takes longer than
loading 100,000 cases from a workbook, the slowest format, does in the same run. Linux only.
"""

import io
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import openpyxl

from gate.files import limits

MOST_MEGABYTES = 1000
SLOWEST_LOAD = "load xlsx: 100,000 cases of 1 KB"

CONFIG = """\
version: 1
judges:
  j:
    model: m
    prompt: {prompt}
    cases: {cases}
    generator: human
    reply: {{ok: {{field: ok, levels: [no, yes]}}}}
"""

READER = r"""
import json, pathlib, re, sys, time
from gate.cases.loading import load_setup
from gate.errors import GateError
from gate.config.project import open_local_project
try:
    dataset = load_setup(open_local_project(pathlib.Path(sys.argv[1])), 'j').dataset
    result = f"{len(dataset.cases('ok')):,} cases"
except GateError as error:
    result = "refused: " + str(error).split(": ", 1)[1]
peak = int(re.search(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1])
print(json.dumps([time.process_time(), peak * 1024 / 1e6, result]))
"""


def answer(number, size):
    return (f"Case {number} isn’t long, " + "and it has some plain words " * (size // 28 + 1))[:size]


def csv(count, size, last=""):
    return "answer,ok\n" + "".join(f'"{answer(n, size)}",yes\n' for n in range(count)) + last


def records(count, size):
    return [json.dumps({"answer": answer(n, size), "ok": "yes"}, ensure_ascii=False) for n in range(count)]


def jsonl(count, size, last=""):
    return "\n".join([*records(count, size), last])


def array(count, size):
    return "[" + ",\n".join(records(count, size)) + "]"


def wide_record(width):
    return json.dumps({"answer": "text", "ok": "yes"} | {f"c{n}": "xy" for n in range(width - 2)})


def wide_csv(count, width):
    header = ",".join(["answer", "ok", *(f"c{n}" for n in range(width - 2))])
    return header + "\n" + ("text,yes" + ",xy" * (width - 2) + "\n") * count


def xlsx_row(*texts):
    return "<row>" + "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts) + "</row>"


def xlsx(rows, **parts):
    blank, packed = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(blank)
    source = zipfile.ZipFile(blank)
    files = {name: source.read(name) for name in source.namelist()}
    files["xl/worksheets/sheet1.xml"] = (
        '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><dimension ref="A1"/>'
        f"<sheetData>{xlsx_row('answer', 'ok')}{rows}</sheetData></worksheet>"
    )
    files |= {f"xl/{name}.xml": content for name, content in parts.items()}
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def xlsx_cases(count, size):
    return xlsx("".join(xlsx_row(answer(n, size), "yes") for n in range(count)))


def alias_bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


ROWS, FIELD = limits.ROWS + 1, "x" * (limits.FIELD_CHARACTERS + 1)
DEEP = "[" * 100_000

REFUSED = {
    "config: bytes": ("kappa-gate.yml", lambda: "#" * (limits.YAML_FILE_BYTES + 1)),
    "config: values": ("kappa-gate.yml", lambda: "a: [" + "x, " * 80_000 + "]"),
    "config: nesting": ("kappa-gate.yml", lambda: DEEP),
    "config: alias bomb": ("kappa-gate.yml", alias_bomb),
    "prompt: bytes": ("prompt.md", lambda: "x" * (limits.PROMPT_FILE_BYTES + 1)),
    "prompt: placeholders": ("prompt.md", lambda: "{{answer}}" * 49_000),
    "prompt: nesting": ("prompt.py", lambda: "PROMPT = " + "-" * 400_000 + "1"),
    "csv: bytes": ("cases.csv", lambda: b"x" * (limits.DATA_FILE_BYTES + 1)),
    "csv: rows": ("cases.csv", lambda: csv(ROWS, 30)),
    "csv: rows, in a full file": ("cases.csv", lambda: csv(ROWS, 580)),
    "csv: empty rows": ("cases.csv", lambda: "answer,ok" + "\n" * 100_000_000),
    "csv: columns": ("cases.csv", lambda: wide_csv(10, 300_000)),
    "csv: cells": ("cases.csv", lambda: wide_csv(40_000, limits.COLUMNS)),
    "csv: field": ("cases.csv", lambda: csv(10, 30, f"{FIELD},yes")),
    "csv: field, last in a full file": ("cases.csv", lambda: csv(140_000, 1000, f"{FIELD},yes")),
    "csv: record": ("cases.csv", lambda: "answer,ok\n" + ('"\n"' + "," * 1_000_000) * 100),
    "tsv: rows, in a full file": ("cases.tsv", lambda: csv(ROWS, 580).replace('",', '"\t').replace("r,o", "r\to")),
    "jsonl: rows, in a full file": ("cases.jsonl", lambda: jsonl(ROWS, 560)),
    "jsonl: empty rows": ("cases.jsonl", lambda: "{}" + "\n" * 100_000_000),
    "jsonl: columns": ("cases.jsonl", lambda: wide_record(200_000)),
    "jsonl: cells": ("cases.jsonl", lambda: (wide_record(limits.COLUMNS) + "\n") * 10_000),
    "jsonl: field, last in a full file": ("cases.jsonl", lambda: jsonl(140_000, 1000, json.dumps({"a": FIELD}))),
    "jsonl: brackets": ("cases.jsonl", lambda: '{"a": [' + "[]," * 45_000_000),
    "jsonl: nesting": ("cases.jsonl", lambda: '{"a": ' + DEEP),
    "json: rows, in a full file": ("cases.json", lambda: array(ROWS, 560)),
    "json: brackets": ("cases.json", lambda: '[{"a": [' + "[]," * 45_000_000),
    "json: nesting": ("cases.json", lambda: DEEP),
    "xlsx: zip bomb": ("cases.xlsx", lambda: xlsx("", styles=b" " * (limits.DATA_FILE_BYTES + 1))),
    "xlsx: styles": ("cases.xlsx", lambda: xlsx("", styles="<styleSheet>" + "<xf/>" * 20_000_000)),
    "xlsx: rows, in a full file": ("cases.xlsx", lambda: xlsx_cases(ROWS + 100, 480)),
    "xlsx: empty rows": ("cases.xlsx", lambda: xlsx('<row r="2000000000"></row>')),
    "xlsx: cells": ("cases.xlsx", lambda: xlsx(("<row>" + "<c><v>1</v></c>" * 1000 + "</row>") * 9000)),
    "xlsx: field": ("cases.xlsx", lambda: xlsx(xlsx_row(FIELD * 20, "yes"))),
    "xlsx: field, last in a full file": (
        "cases.xlsx",
        lambda: xlsx(xlsx_row(answer(0, 1000), "yes") * 130_000 + xlsx_row(FIELD, "yes")),
    ),
}
LOADED = {
    f"load {suffix}: {count:,} cases of 1 KB": (f"cases.{suffix}", lambda write=write, count=count: write(count, 1000))
    for suffix, write in {"csv": csv, "jsonl": jsonl, "json": array, "xlsx": xlsx_cases}.items()
    for count in (400, 100_000)
}
# One emoji makes Python hold a whole text in four bytes a character.
LOADED["load json: the same, with an emoji"] = ("cases.json", lambda: array(100_000, 1000).replace("Case", "🙂", 1))


def measure(file, content):
    prompt = "prompt.py:PROMPT" if file == "prompt.py" else "prompt.md"
    config = CONFIG.format(prompt=prompt, cases=file if file.startswith("cases") else "cases.csv")
    files = {"kappa-gate.yml": config, "prompt.md": "{{ answer }}", "cases.csv": csv(1, 30), file: content}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data if isinstance(data, bytes) else data.encode())
        command = [sys.executable, "-c", READER, f"{folder}/kappa-gate.yml"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main(word=""):
    file, write = LOADED[SLOWEST_LOAD]
    slowest, missed = measure(file, write()), 0
    for name, (file, write) in (REFUSED | LOADED).items():
        if word in name:
            seconds, megabytes, result = slowest if name == SLOWEST_LOAD else measure(file, write())
            refused = result.startswith("refused")
            good = megabytes <= MOST_MEGABYTES and (
                refused and seconds <= slowest[0] if name in REFUSED else not refused
            )
            missed += not good
            print(
                f"{'' if good else 'MISSED':7}{name:36}{seconds:6.2f} s{megabytes:5.0f} MB  {result[:70]}", flush=True
            )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
