"""The wording of each notice, by its code."""

from collections.abc import Callable, Mapping
from typing import Any

from gate.calibration.report import Notice
from gate.render.numbers import format_number
from gate.text import counted, listed, quoted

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
    "ignored_params": (
        "{judge} sets {names} under `params`, but only the text of the first reply is read. "
        "If production uses more than that, measure its code with `python`."
    ),
    "message_list_as_prompt": (
        "The prompt of {judge} looks like a list of chat messages, and it is sent as one user message. "
        "To send each message with its role, name the file under `messages`."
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
    "behind_judge_change": "{judge} has also changed on the target branch. Update the branch to measure both.",
    "ratchet_passed": (
        "`policy.ratchet` lets this change merge, because it makes no check of {judges} worse. "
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
}


def worded_notice(notice: Notice) -> Notice:
    """A notice with any other code keeps the message that it has."""
    if notice.code in _TEMPLATES:
        shown = {key: listed(each) if isinstance(each, list) else quoted(each) for key, each in notice.details.items()}
        return notice.model_copy(update={"message": _TEMPLATES[notice.code].format_map(shown)})
    if notice.code in _WRITERS:
        return notice.model_copy(update={"message": _WRITERS[notice.code](notice.details)})
    return notice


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
    who = "the new judge " * details["is_new"] + quoted(details["judge"])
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
        f"the base of {quoted(details['judge'])} has κ {format_number(details['kappa'])}. "
        "The table compares the two judges only on the labels as they are now."
    )


def _threshold_dropped(details: _Details) -> str:
    return (
        f"This change drops the release threshold on {listed([details['judge'], details['criterion']])}, "
        f"which cannot be applied: {details['error']}"
    )


def _setting(value: object) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value).lower()


_WRITERS: dict[str, Callable[[_Details], str]] = {
    "limits_loosened": _limits_loosened,
    "behind_lower_limit": _behind_lower_limit,
    "labels_edited": _labels_edited,
    "base_on_own_labels": _base_on_own_labels,
    "threshold_dropped": _threshold_dropped,
    "measurements_unknown": lambda details: f"This run could not be added to the earlier ones. {details['error']}",
}
