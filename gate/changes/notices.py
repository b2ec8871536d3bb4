"""What a reviewer must be told about a change to the gate itself."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gate.calibration.numbers import format_number
from gate.calibration.report import Notice
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import Base, is_edited, prompts_of
from gate.config.judge import Judge
from gate.config.policy import loosened
from gate.config.project import Project, Requirements
from gate.files.tree import Tree
from gate.text import counted, listed, quoted


def note(code: str, **details: Any) -> Notice:
    return Notice(result="info", code=code, message=_message(code, details), details=details)


def warning(code: str, **details: Any) -> Notice:
    return Notice(result="warn", code=code, message=_message(code, details), details=details)


def failure(code: str, **details: Any) -> Notice:
    return Notice(result="fail", code=code, message=_message(code, details), details=details)


def about_judge(setup: CalibrationSetup, before: Base, *, only_rules: bool) -> Iterator[Notice]:
    """Yields a warning for the limits, criteria and checks that the change takes from one judge."""
    name = setup.judge.name
    looser = _loosened(before.requirements, setup.requirements)
    if any(looser.values()):
        is_new = not (before.judge or before.problem)
        yield warning("limits_loosened", judge=name, is_new=is_new, only_rules=only_rules, **looser)
    if before.judge:
        if gone := [criterion for criterion in before.judge.criteria if criterion not in setup.judge.criteria]:
            yield warning("criteria_removed", judge=name, criteria=gone)
        if _quoting(before.judge) - _quoting(setup.judge) - set(gone):
            yield warning("quotes_unchecked", judge=name)
    if dropped := before.setup and sorted(before.setup.dataset.generators - setup.dataset.generators - {"unknown"}):
        yield warning("generators_removed", judge=name, generators=dropped)


def about_project(old: Project, new: Project | None, head: Tree, formers: Mapping[str, str]) -> Iterator[Notice]:
    """Yields a notice for what the change moves, removes or stops running. `formers` has the judges' base names."""
    if new is None:
        yield warning("config_removed", path=old.source.path)
    elif new.source.path != old.source.path:
        yield warning("config_moved", old=old.source.path, new=new.source.path)
    for name in old.config.judges:
        successors = [each for each, former in formers.items() if former == name]
        still_read = {reference for each in successors if new for reference in new.prompts(each)}
        edited = [each for each in prompts_of(old, name) if each not in still_read and is_edited(each, old.tree, head)]
        is_now_recorded = new and successors and all(new.entry(each).verdicts for each in successors)
        if is_now_recorded and not old.entry(name).verdicts:
            yield failure("judge_now_recorded", judge=name)
        elif edited and name in successors:
            yield warning("unread_prompt_edited", judge=name, files=edited)
        elif edited:
            yield failure("removed_judge_edited", judge=name, files=edited)
        elif not successors:
            yield warning("judge_removed", judge=name)
        elif name not in successors:
            yield warning("judge_renamed", judge=name, names=successors)


def _loosened(old: Requirements, new: Requirements) -> dict[str, Any]:
    probes = new.at_least(old).probes
    return {
        "limits": {key: [value, getattr(new.policy, key)] for key, value in loosened(old.policy, new.policy).items()},
        "probes": sorted({key[0] for key, limit in probes.items() if new.probes.get(key) != limit}),
        "slices": [column for column in new.at_least(old).slices if column not in new.slices],
        "weightings": {name: min(own) for name, own in new.weightings.items() if own != old.weightings.get(name, own)},
    }


def _quoting(judge: Judge) -> set[str]:
    return {name for name, criterion in judge.criteria.items() if criterion.reading.evidence}


_Details = Mapping[str, Any]

_TEMPLATES = {
    "base_config_broken": (
        "The base's config cannot be loaded, so this change may loosen rules unseen. Compare the two files."
    ),
    "config_removed": (
        "This change removes {path}. Remove the workflow and the required status too, "
        "or later pull requests will end in an error. To pause the gate, keep the file with `judges: {{}}`."
    ),
    "config_moved": (
        "This change moves {old} to {new}. Its judges keep their base and their limits. "
        "Check that the `config` input of every workflow names the new path."
    ),
    "criteria_removed": "This change removes {criteria} from {judge}, so it will no longer be measured.",
    "holdout_added": (
        "This change gives {judge} a holdout, so its checks now apply to fewer cases. "
        "Those could be seen until now, so they prove only later changes to the judge."
    ),
    "holdout_changed": (
        "This change removes or redraws the holdout of {judge}. The base's holdout applies until it is merged. "
        "After that, the checks may include cases that the prompt was written against."
    ),
    "quotes_unchecked": "This change stops checking the quotes of {judge}.",
    "generators_removed": "{judge} no longer names {generators} as a generator. Check who wrote its answers.",
    "unread_prompt_edited": (
        "This change edits {files}, which {judge} no longer reads. "
        "Check that production uses the prompt that was measured."
    ),
    "removed_judge_edited": (
        "This change removes the judge {judge} and also edits {files}, unmeasured. "
        "Keep the judge, or leave that file as it was."
    ),
    "judge_now_recorded": (
        "This change replaces the judge {judge} with recorded `verdicts`, and nothing shows that the judge gave them. "
        "Add them under a new name beside it. To stop running the judge, remove it in a later change."
    ),
    "judge_removed": "This change removes the judge {judge}. It will no longer be measured.",
    "judge_renamed": "This change renames {judge} to {names}, under the same limits.",
    "behind_judge_files": (
        "This change edits {files}, which {judge} reads on the target branch, perhaps under a new path. "
        "Update the branch, so that it is measured."
    ),
    "behind_judge_change": (
        "{judge} or its labels have also changed on the target branch, so what would merge has not been measured. "
        "Update the branch."
    ),
    "ratchet_passed": (
        "`policy.ratchet` lets this change merge, because it makes no check of {judges} worse. "
        "Scores stay unmeasured and releases are held until every check passes."
    ),
    "labels_added": (
        "This change may merge, because it only adds labels to {judges}, which failed before it too. "
        "Scores stay unmeasured and releases are held until every check passes."
    ),
    "ratchet_off": (
        "The base fails too, and this change makes no check of {judges} worse. To merge such steps, "
        "first set `policy.ratchet: true` in a change of its own, then update this branch."
    ),
    "threshold_moved": "This change moves the release threshold on {judge}, {criterion} from {old} to {new}.",
    "threshold_loosened": (
        "This change loosens or removes the release threshold on {judge}, {criterion}. "
        "The base's threshold applies until it is merged."
    ),
    "baseline_edited": (
        "This change edits the baseline for {judge}, {criterion}. The outputs are compared with the old one too."
    ),
    "first_outputs": "The base has no {outputs}, so {judge}, {criterion} is compared from the next change on.",
    "outputs_not_in_git": (
        "The base does not have {outputs} in git, so {judge}, {criterion} is not compared with it. "
        "Have an earlier step generate or fetch the base's outputs too, and name them as `baseline`."
    ),
    "nothing_to_compare": "{judge}, {criterion} has no `min_pass_rate`, and this run has no base, so it is left out.",
    "no_outputs_changed": "This change leaves no outputs to measure, so no call was made.",
    "other_audits": "Audits of other outputs are not used: {audits}.",
    "outdated_audits": (
        "This change adds {audits}, but its outputs have changed since that was drawn, so it is not used. "
        "Audit them again, or check that they no longer have the faults that people found."
    ),
}


def _message(code: str, details: _Details) -> str:
    if code in _WRITERS:
        return _WRITERS[code](details)
    shown = {key: listed(each) if isinstance(each, list) else quoted(each) for key, each in details.items()}
    return _TEMPLATES[code].format_map(shown)


def _limits_loosened(details: _Details) -> str:
    changes = [
        *(f"loosens `{key}` from {_setting(old)} to {_setting(new)}" for key, (old, new) in details["limits"].items()),
        *(f"loosens or removes the `{probe}` probe" for probe in details["probes"]),
        *(f"takes {quoted(column)} out of `slices`" for column in details["slices"]),
        *(f"gates {quoted(name)} on {weighting} kappa" for name, weighting in details["weightings"].items()),
    ]
    when = (
        "The judge is the same, and is held to that after the merge."
        if details["only_rules"]
        else "The stricter rule applies to this change; the new one applies after the merge."
    )
    who = quoted(details["judge"])
    if details["is_new"]:
        who = f"the new judge {who}"
    return f"For {who}, this change {' and '.join(changes)}. {when}"


def _behind_lower_limit(details: _Details) -> str:
    limits = " and ".join(f"`{key}` to {_setting(value)}" for key, value in details["limits"].items())
    return (
        f"For {quoted(details['judge'])}, the target branch has since loosened {limits}. "
        "This branch is still held to the old value. Update the branch to get the new one."
    )


def _labels_edited(details: _Details) -> str:
    changed, removed, missed = details["changed"], details["removed"], details["missed"]
    wrong = (
        "It is not known how many of those the judge had wrong."
        if missed is None
        else f"The judge had {missed:,} of those {changed + removed:,} wrong."
    )
    return (
        f"Labels of {quoted(details['judge'])}: {counted(changed, 'label')} changed and {removed:,} removed. {wrong} "
        "Check that the edits are right, and not just kind to the judge."
    )


def _base_on_own_labels(details: _Details) -> str:
    return (
        f"On the {counted(details['cases'], 'label')} that {quoted(details['criterion'])} had before this change, "
        f"the base of {quoted(details['judge'])} has κ {format_number(details['kappa'])}."
    )


def _stale_labels(details: _Details) -> str:
    return (
        f"This change gives {counted(details['cases'], 'case')} of {quoted(details['judge'])} a new answer, and keeps "
        "the label that people gave the old one. Clear those labels, then label the cases again with "
        "`kappa-gate label`. If the labels do hold for the new answers, give the cases new ids."
    )


def _threshold_dropped(details: _Details) -> str:
    return (
        f"This change drops the release threshold on {listed([details['judge'], details['criterion']])}, "
        f"which cannot be applied: {details['error']}"
    )


def _audit_incomplete(details: _Details) -> str:
    result = f"only its earlier draw of {details['used']:,} is used" if details["used"] else "it is not used"
    return (
        f"The audit in {quoted(details['audit'])} lacks {counted(details['left'], 'label')} on "
        f"{quoted(details['criterion'])}, so {result}. Finish it with `{details['command']}`."
    )


def _baseline_unusable(details: _Details) -> str:
    return (
        f"The outputs for {listed([details['judge'], details['criterion']])} are not compared with the base's, "
        f"which cannot be used: {details['error']}"
    )


def _setting(value: object) -> str:
    if value is None:
        return "unset"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


_WRITERS: dict[str, Callable[[_Details], str]] = {
    "limits_loosened": _limits_loosened,
    "behind_lower_limit": _behind_lower_limit,
    "labels_edited": _labels_edited,
    "base_on_own_labels": _base_on_own_labels,
    "stale_labels": _stale_labels,
    "threshold_dropped": _threshold_dropped,
    "audit_incomplete": _audit_incomplete,
    "baseline_unusable": _baseline_unusable,
    "measurements_unknown": lambda details: f"This run could not be added to the earlier ones. {details['error']}",
}
