"""What many cases cost the saving of a vote, and what many votes cost a check."""

import statistics
import time
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

from benchmarks.speed import workload
from benchmarks.speed.measure import Bench, check
from gate.config.project import open_local_project
from gate.config.scale import Mark
from gate.labelling.assignment import Answer, Assignment, cases_to_label
from gate.labelling.server import make_app
from gate.labelling.session import LabellingSession
from tests.support.judge_server import JudgeServer

FEW, MANY, SAVES = 100, 100_000, 90
ANNOTATORS = ("first", "second", "third")


def saving(bench: Bench) -> list[dict]:
    """Times the page's request that saves a vote and gets the next case. The sizes take turns, to share any noise."""
    folders = {cases: _project(bench, cases) for cases in (FEW, MANY)}
    pages = {cases: _page() for cases in folders}
    times = {cases: [] for cases in pages}
    for _ in range(SAVES):
        for cases, page in pages.items():
            with chdir(folders[cases]):
                times[cases].append(next(page))
    medians = {cases: statistics.median(own) for cases, own in times.items()}
    return [
        {"Cases": f"{cases:,}", "One vote": f"{1000 * each:.2f} ms", f"× {FEW} cases": f"{each / medians[FEW]:.2f}"}
        for cases, each in medians.items()
    ]


def checking(bench: Bench) -> list[dict]:
    folder = _project(bench, MANY)
    rows = []
    with JudgeServer(workload.answer) as server:
        for name in ("first", "warm"):
            run = bench.measure(check(), folder, server)
            rows.append(
                {
                    "Run": name,
                    "Calls": run.requests,
                    "Time": f"{run.seconds:.1f} s",
                    "Memory": f"{run.megabytes:.0f} MB",
                }
            )
    return rows


def _project(bench: Bench, cases: int) -> Path:
    folder = bench.folder(cases)
    workload.write_configs(folder, "", None)
    # In a process of its own, since a child's peak memory starts at its parent's.
    with get_context("spawn").Pool(1) as pool:
        pool.apply(_vote_on_all, [folder])
    return folder


def _vote_on_all(folder: Path) -> None:
    """Three people vote on every case, and the third differs on one in five."""
    with chdir(folder):
        assignment = _assignment("")
        for name in ANNOTATORS:
            answers = []
            for case in assignment.cases:
                number = int(case.id[1:])
                differs = name == ANNOTATORS[-1] and number % 5 == 0
                answers.append(Answer(case, "correct", Mark((number + differs) % 2)))
            assignment.save("vote", answers, name)


def _assignment(annotator: str) -> Assignment:
    project = open_local_project(Path("kappa-gate.yml"))
    return Assignment(project, project.judge("bench"), annotator)


def _page():
    """Opens the project in the working folder, and yields the time of each vote that the first annotator changes."""
    assignment = _assignment(ANNOTATORS[0])
    task = cases_to_label(assignment)
    client = make_app(LabellingSession(assignment, task)).test_client()
    session = client.get("/api/setup").json["session"]
    for case, _ in task.asked:
        step = {
            "session": session,
            "label": {"case": case.key, "criterion": "correct", "value": "pass"},
            "stay": case.key,
        }
        started = time.perf_counter()
        response = client.post("/api/step", json=step, headers={"Origin": "http://localhost"})
        seconds = time.perf_counter() - started
        if response.status_code != 200:
            raise SystemExit(f"A vote was refused: {response.text}")
        yield seconds
