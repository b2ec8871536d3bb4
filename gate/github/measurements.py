"""A pull request's measurements, kept as commit statuses, which nobody can edit or delete.

They are set on the default branch's first commit. Unlike the head, no push, rebase or new target changes that commit.
"""

import re
from collections.abc import Sequence

from gate.calibration.measurement import Measurement
from gate.github.client import Client
from gate.github.history import first_commit
from gate.github.pulls import read_pull
from gate.github.status import Status, own_statuses, set_status

# All pull requests share that commit, and a hundred statuses cost a request.
_MOST_READ = 1_000
_NUMBER = r"-?\d\.\d+"
_DESCRIPTION = re.compile(
    rf"v1 (\w+) (\w+) (\w+) (\w+) (\w+) (fresh|stored) ({_NUMBER}) ({_NUMBER}) (\w+) ({_NUMBER}|none)"
)


def add_measurements(
    client: Client, number: int, default_branch: str, new: Sequence[Measurement], run_url: str
) -> list[Measurement]:
    """Keeps these, and gives all of the pull request's, oldest first. Writing first lets two runs see each other."""
    commit, prefix = first_commit(client, default_branch), f"kappa-gate/measurements/{number}/"
    for each in new:
        # GitHub takes 1,000 statuses under one name, so each push has its own.
        set_status(client, commit, prefix + each.commit, Status("success", _described(each), run_url))
    since = read_pull(client, number).created
    statuses = own_statuses(client, commit, lambda name: name.startswith(prefix), since=since, most=_MOST_READ)
    # A request that seemed to fail may have worked, and the listing may not show the newest yet.
    descriptions = dict.fromkeys([*(status.description for _, status in reversed(statuses)), *map(_described, new)])
    return [_parsed(match) for match in map(_DESCRIPTION.fullmatch, descriptions) if match]


def _described(each: Measurement) -> str:
    replies, drop = "fresh" if each.is_fresh else "stored", "none" if each.drop is None else f"{each.drop:.12f}"
    return (
        f"v1 {each.run} {each.commit} {each.name} {each.series} {each.verdicts} {replies} "
        f"{each.kappa:.12f} {each.value:.12f} {each.base} {drop}"
    )


def _parsed(match: re.Match[str]) -> Measurement:
    run, commit, name, series, verdicts, replies, kappa, value, base, drop = match.groups()
    fall = None if drop == "none" else float(drop)
    return Measurement(run, commit, name, series, verdicts, replies == "fresh", float(kappa), float(value), base, fall)
