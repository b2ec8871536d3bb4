"""The library runs inside someone else's program, so it leaves the process as it found it."""

import os
import subprocess
import sys

from tests.support.judge_server import JudgeServer
from tests.support.projects import obedient

PROGRAM = """
import csv, gc, logging, os, signal, sys, warnings
import numpy, openai, aiohttp  # These add warning filters of their own.

def state():
    loggers = [(list(each.handlers), each.level) for each in (logging.root, logging.getLogger("gate"))]
    signals = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    limits = csv.field_size_limit(), sys.getrecursionlimit(), gc.get_threshold(), gc.get_freeze_count()
    return loggers, signals, limits, gc.isenabled(), list(warnings.filters), os.getcwd(), dict(os.environ)

before = state()
import gate
judge = gate.load_judge()
assert judge.calibrate().verdict == "pass"
assert judge.score({"answer": "It says yes."})["right"].measured
assert [now for now, then in zip(state(), before) if now != then] == []
"""


def test_loading_calibrating_and_scoring_change_nothing_in_the_process(folder):
    folder.set_up(cases="cases.csv", system="app.py:SYSTEM", policy={"min_cases": 2})
    folder.write("app.py", r'SYSTEM = "A stray \d is kept."')
    folder.write("cases.csv", f"answer,right\nIt says yes.,yes\nIt says no {'x' * 200_000},no\n")
    with JudgeServer(obedient) as server:
        environ = os.environ | server.environ
        result = subprocess.run([sys.executable, "-c", PROGRAM], cwd=folder.path, env=environ, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
