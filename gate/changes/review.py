"""Which judges a change touches, and the rules that they are held to. A change cannot weaken its own gate."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

from gate.calibration.report import Notice
from gate.cases.case import generator_names
from gate.cases.dataset import CalibrationSetup
from gate.cases.holdout import Holdout
from gate.cases.loading import load_setup, load_setups
from gate.changes.base import (
    Base,
    base_without_config,
    columns_of,
    holdout_in,
    holdouts_beside,
    if_loadable,
    load_base,
    requirements_in,
)
from gate.changes.differences import (
    actual_differences,
    is_stricter,
    possible_differences,
    with_changed_surroundings,
)
from gate.changes.labels import (
    answers_with_stale_labels,
    base_cases,
    is_same_judge,
    label_edits,
    with_base_hidden,
    with_base_split,
)
from gate.changes.moves import Configs, former_names, open_configs
from gate.changes.notices import about_judge, about_project, failure, warning
from gate.changes.stale_branch import about_stale_branch, without_stale_branch
from gate.config.project import Project, chosen_judges
from gate.files.tree import Tree

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    """The judges to calibrate, what the reviewer must be told, and how many cases a comment may quote.

    `bases` has one for each judge, even a new one. It is empty for a whole project that is compared with nothing.
    """

    setups: tuple[CalibrationSetup, ...]
    notices: tuple[Notice, ...]
    samples: int
    bases: Mapping[str, Base] = field(default_factory=dict)

    @property
    def only_observed(self) -> set[str]:
        """The code judges that are calibrated only if their control cases differ."""
        return {name for name, base in self.bases.items() if base.is_only_observed}

    @property
    def upgraded(self) -> set[str]:
        """The code judges that import a package whose version differs from the base's."""
        return {name for name, base in self.bases.items() if base.packages == "imported"}

    def without(self, names: Collection[str]) -> "Change":
        """Returns the change without these judges, which have not changed after all."""
        setups = tuple(setup for setup in self.setups if setup.judge.name not in names)
        return replace(self, setups=setups, notices=without_stale_branch(self.notices, names))


@dataclass(frozen=True)
class _JudgeReview:
    """What a change means for one judge. `setup` has the limits that apply, or is None if it needs no calibration."""

    base: Base
    notices: list[Notice]
    setup: CalibrationSetup | None


def whole_project(project: Project, only: Collection[str] = ()) -> Change:
    return Change(load_setups(project, chosen_judges(project, only)), (), project.config.samples)


def review_change(
    config_path: str,
    *,
    head: Tree,
    base: Tree,
    tip: Tree | None = None,
    always: Collection[str] = (),
    others: Collection[Project] = (),
) -> Change:
    """Compares a change with its merge base, and with the `tip` of the target branch as it is now.

    The judges that differ are calibrated. With `always`, exactly those judges are, whether they differ or not.
    """
    configs = open_configs(config_path, head, base, tip, others)
    new, old = configs.new, configs.old
    formers = former_names(old, new) if old and new else {}
    names = list(dict.fromkeys(always))
    if new and not always:
        names = [name for name in new.config.judges if _may_differ(name, configs)]

    setups, bases, notices = [], {}, []
    for name in names:
        review = _review_judge(name, formers.get(name), configs, base, always=bool(always))
        notices += review.notices
        if review.setup:
            setups.append(review.setup)
            bases[name] = review.base
    if old:
        notices += about_project(old, new, head, formers)
    elif configs.old_path:
        notices.append(warning("base_config_broken"))
    notices += about_stale_branch(configs, head, base, measured={formers.get(name, name): name for name in bases})

    samples = min((project.config.samples for project in (new, old, configs.latest) if project), default=0)
    return Change(tuple(setups), tuple(notices), samples, bases)


def _may_differ(name: str, configs: Configs) -> bool:
    new, old = configs.new, configs.old
    reasons = possible_differences(name, old, new) if old and new else ["the base has no config that loads"]
    if reasons:
        _log.info("Judge %s may have changed; %s.", name, "; ".join(reasons))
    else:
        _log.info("Judge %s has not changed: its entry, limits, prompts and labels are the base's.", name)
    return bool(reasons)


def _review_judge(name: str, former: str | None, configs: Configs, base: Tree, *, always: bool) -> _JudgeReview:
    """Loads one judge and its base, and sets the holdout and the limits that apply to it."""
    new, old, latest = configs.new, configs.old, configs.latest
    assert new, "only a config has judges"
    before = load_base(old, former) if old else None
    # Nor may a change show what another judge holds out, at the base or on the target branch.
    cases_file = new.path(new.entry(name).cases)
    hidden = holdouts_beside(old, former or name, cases_file) | holdouts_beside(latest, former or name, cases_file)
    load = partial(load_setup, new, name, hidden=hidden, also=before.columns if before else None)
    holdout = holdout_in(old, former)
    setup, notices = _under_base_holdout(load, name, holdout_in(new, name), holdout, before)
    before = before or base_without_config(base, configs.old_path, setup)

    reasons = actual_differences(before.setup, setup)
    if former not in (name, None):
        reasons.append("it has a new name")
    if always:
        before = replace(before, is_unchanged=not reasons)
        reasons.append("it was asked for")
    # A branch that is older than the target's holdout must not show its cases either.
    if not holdout and (newer := holdout_in(latest, former or name)):
        setup = if_loadable(partial(load, holdout=newer)) or setup

    setup, before = with_changed_surroundings(setup, before)
    if before.setup and not reasons and before.changed_around:
        reasons.append("files around its code differ, which may change its verdicts")
        before = replace(before, is_only_observed=not is_stricter(setup.requirements, before.setup.requirements))
    elif before.setup and not reasons:  # New rules alone must be free to merge, or no limit could ever be lowered.
        notices += about_judge(setup, before, only_rules=True)
        if is_stricter(setup.requirements, before.setup.requirements):
            _log.info("Judge %s is calibrated: it is the same, but its limits are stricter.", name)
            return _JudgeReview(before, notices, setup)
        _log.info("Judge %s needs no calibration: it has the same fingerprint and labels, and no stricter limit.", name)
        return _JudgeReview(before, notices, None)

    _log.info("Judge %s is calibrated: %s.", name, "; ".join(reasons))
    strictest = setup.under(before.requirements).under(requirements_in(latest, former or name) if latest else None)
    if old and former:
        strictest = _with_former_generators(strictest, old, former, before.setup)
        before = _with_label_edits(before, setup, old, new)
    notices += _about_stale_labels(before, setup)
    return _JudgeReview(before, [*notices, *about_judge(setup, before, only_rules=False)], strictest)


def _under_base_holdout(
    load: Callable[..., CalibrationSetup], name: str, own: Holdout | None, holdout: Holdout | None, before: Base | None
) -> tuple[CalibrationSetup, list[Notice]]:
    """Loads a judge with the base's `holdout` in place of its `own`, and says if the change would redraw that."""
    notices = []
    if holdout and holdout != own:
        notices = [warning("holdout_changed", judge=name)]
    elif own and before and before.judge and not holdout:
        notices = [warning("holdout_added", judge=name)]
    if not (before and before.setup):  # The base's holdout may be just what is wrong with it.
        return if_loadable(partial(load, holdout=holdout)) or load(), notices
    setup = load(holdout=holdout)
    restored = with_base_split(setup, before.setup)
    if restored and holdout:
        notices = [warning("holdout_changed", judge=name)]
    return with_base_hidden(restored or setup, before.setup), notices


def _with_label_edits(before: Base, setup: CalibrationSetup, old: Project, new: Project) -> Base:
    """Adds the labels that the change edits and, if it edits the judge too, the base's own cases to compare it on."""
    if before.setup is None:
        return before
    was, cases = before.setup, {}
    if not is_same_judge(before, setup):
        if not set(setup.judge.shown) <= set(was.judge.shown):
            was = if_loadable(partial(load_setup, old, was.judge.name, also=columns_of(new, setup.judge))) or was
        names = {name: name for name in setup.judge.criteria if name in was.judge.criteria}
        # A criterion that has a new name, but reads the same labels, has not come to mean something else.
        old_sources, new_sources = old.label_sources(was.judge), new.label_sources(setup.judge)
        for gone, added in product(old_sources.keys() - names.keys(), new_sources.keys() - names.keys()):
            if set(old_sources[gone]) & set(new_sources[added]):
                names[added] = gone
        cases = base_cases(was, setup, names)
    return replace(before, edits=tuple(label_edits(before.setup, setup)), cases=cases)


def _about_stale_labels(before: Base, setup: CalibrationSetup) -> list[Notice]:
    if before.setup is None:
        return []
    cases, are_too_many = answers_with_stale_labels(before.setup, setup)
    notice = failure if are_too_many else warning
    return [notice("stale_labels", judge=setup.judge.name, cases=cases)] if cases else []


def _with_former_generators(
    setup: CalibrationSetup, old: Project, former: str, was: CalibrationSetup | None
) -> CalibrationSetup:
    """Adds the base's generators, or one change could make the generator the judge and rename it to hide that."""
    if old.entry(former).model == setup.judge.models:
        return setup
    remaining = []
    if was:
        keys = {each.case.key for labels in setup.dataset.checked.values() for each in labels.cases}
        remaining = [
            each.case for labels in was.dataset.checked.values() for each in labels.cases if each.case.key in keys
        ]
        if not remaining:
            return setup
    earlier = generator_names(old.entry(former).generator, remaining) - {"unknown"}
    return replace(setup, dataset=replace(setup.dataset, generators=setup.dataset.generators | earlier))
