"""Whether a judge differs from its base in a way that could change its result."""

from gate.cases.setup import CalibrationSetup
from gate.changes.judge_files import if_loadable, version
from gate.config.policy import loosened
from gate.config.project import Project
from gate.config.requirements import Requirements


def possible_difference(name: str, old: Project, new: Project) -> str | None:
    """What may have changed, for the log, or None. It never reads the cases, which may be large."""
    if name not in old.config.judges:
        return "the base has no judge of this name"
    before, after = old.entry(name), new.entry(name)
    if before != after or str(before.params) != str(after.params):  # The order of a schema's keys counts.
        return "its entry in the config differs"
    if old.policy(name) != new.policy(name):
        return "its limits differ"
    files = set(new.files(name))
    if files != set(if_loadable(lambda: old.files(name)) or ()):
        return "it has gained or lost a file"
    edited = sorted(path for path in files if new.tree.version(path) != version(old.tree, path))
    if not edited or (set(edited).isdisjoint(new.data_files(name)) and _is_same_judge(name, old, new)):
        return None
    return f"these files differ: {', '.join(edited)}"


def what_differs(old: CalibrationSetup | None, new: CalibrationSetup) -> str | None:
    """For the log. None where the judge, the cases and the labels are the same, whatever the limits."""
    if old is None:
        return "it is new, or its base cannot be loaded"
    if old.judge.fingerprint != new.judge.fingerprint:
        return "its fingerprint differs"
    if old.generators != new.generators:
        return "its generators differ"
    return None if _labelled(old) == _labelled(new) else "its cases, labels or recorded verdicts differ"


def is_stricter(new: Requirements, old: Requirements) -> bool:
    """Whether a judge that meets `old` could fail `new`."""
    both = old.at_least(new)
    tightened = loosened(new.policy, old.policy).keys() - {"max_calls", "ratchet"}
    return bool(tightened) or (both.probes, both.weightings, both.slices) != (old.probes, old.weightings, old.slices)


def _is_same_judge(name: str, old: Project, new: Project) -> bool:
    before, after = if_loadable(lambda: old.judge(name)), new.judge(name)
    if before is None or before.fingerprint != after.fingerprint:
        return False
    return old.requirements(before) == new.requirements(after)


def _labelled(setup: CalibrationSetup) -> object:
    recorded = setup.judge.verdict_columns
    return [
        {
            name: {(one.case.key, one.label, *map(one.case.row.get, recorded)) for one in group.cases}
            for name, group in side.items()
        }
        for side in (setup.labels, setup.development)
    ]
