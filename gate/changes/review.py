"""Which judges a change touches, and the rules that they are held to. A change cannot weaken its own gate."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from gate.calibration.report import Notice
from gate.cases.case import generator_names
from gate.cases.setup import CalibrationSetup, load_setup, load_setups
from gate.changes import notices as change_notices
from gate.changes.base import Base, base_without_config, former_names, if_loadable, load_base, requirements_in, version
from gate.config.policy import loosened
from gate.config.project import Project, open_project
from gate.config.requirements import Requirements
from gate.config.selection import chosen_judges
from gate.errors import InputError
from gate.files.tree import Tree


@dataclass(frozen=True)
class Change:
    """The judges to calibrate, what the reviewer must be told, and how many cases a comment may quote."""

    setups: tuple[CalibrationSetup, ...]
    notices: tuple[Notice, ...]
    samples: int
    bases: Mapping[str, Base] = field(default_factory=dict)


def whole_project(project: Project, only: Collection[str] = ()) -> Change:
    return Change(load_setups(project, chosen_judges(project, only)), (), project.config.samples)


def review_change(
    config_path: str, *, head: Tree, base: Tree, tip: Tree | None = None, always: Collection[str] = ()
) -> Change:
    """`base` is the merge base, and `tip` the target branch as it is now.

    With `always`, exactly those judges are calibrated, whether they changed or not.
    """
    new = open_project(head, config_path)
    old = if_loadable(lambda: open_project(base, config_path))
    latest = if_loadable(lambda: open_project(tip, config_path)) if tip and tip is not base else None
    if not (new or latest or base.version(config_path)):
        raise InputError(f"There is no config file {config_path}. Add one with `kappa-gate init`, or set `config`.")
    setups, bases, notices = [], {}, []
    formers = former_names(old, new) if old and new else {}
    for name in dict.fromkeys(always or (new.config.judges if new else ())):
        assert new, "only a config has judges"
        former = formers.get(name)
        kept = old if former == name and not always else None
        if kept and _is_untouched(name, kept, new):
            continue
        setup = load_setup(new, name)
        before = load_base(old, former, setup) if old else base_without_config(base, config_path, setup)
        # New rules alone must be free to merge, or no limit could ever be lowered.
        was = before.setup
        only_rules = bool(kept and was and _measured(was) == _measured(setup))
        notices += change_notices.about_judge(setup, before, only_rules=only_rules)
        if only_rules and was and not _is_harder(setup.requirements, was.requirements):
            continue
        if not only_rules:
            setup = setup.under(before.requirements).under(requirements_in(latest, former or name) if latest else None)
        setups.append(_with_former_generators(setup, old, former, was))
        bases[name] = before
    if old:
        notices += change_notices.about_project(old, new, head, formers)
    elif base.version(config_path):
        notices.append(change_notices.BROKEN_BASE)
    if latest:
        notices += change_notices.about_stale_branch(latest, old, new, head, base, measured=bases)
    samples = min((project.config.samples for project in (new, old, latest) if project), default=0)
    distinct = tuple(notice for index, notice in enumerate(notices) if notice not in notices[:index])
    return Change(tuple(setups), distinct, samples, bases)


def _is_untouched(name: str, old: Project, new: Project) -> bool:
    """Decided from blob ids where it can be, and never from the cases, which may be large."""
    if old.entry(name) != new.entry(name) or old.policy(name) != new.policy(name):
        return False
    if str(old.entry(name).params) != str(new.entry(name).params):  # The order of a schema's keys counts.
        return False
    edited = {path for path in new.files(name) if new.tree.version(path) != version(old.tree, path)}
    if not edited or new.path(new.entry(name).cases) in edited:
        return not edited
    before, after = if_loadable(lambda: old.judge(name)), new.judge(name)
    return before is not None and (before.fingerprint, old.requirements(before)) == (
        after.fingerprint,
        new.requirements(after),
    )


def _measured(setup: CalibrationSetup) -> object:
    """All that decides the figures."""
    recorded = setup.judge.verdict_columns
    labels = {
        name: {(one.case.key, one.label, *map(one.case.row.get, recorded)) for one in group.cases}
        for name, group in setup.labels.items()
    }
    return setup.judge.fingerprint, setup.generators, labels


def _is_harder(new: Requirements, old: Requirements) -> bool:
    hardest = old.at_least(new)
    tightened = loosened(new.policy, old.policy).keys() - {"max_calls"}
    return bool(tightened) or (hardest.probes, hardest.weightings) != (old.probes, old.weightings)


def _with_former_generators(
    setup: CalibrationSetup, old: Project | None, former: str | None, was: CalibrationSetup | None
) -> CalibrationSetup:
    """Otherwise one change could make the generator the judge, and rename the generator to hide it."""
    if not (old and former) or old.entry(former).model == setup.judge.models:
        return setup
    remaining = []
    if was:
        keys = {each.case.key for labels in setup.labels.values() for each in labels.cases}
        remaining = [each.case for labels in was.labels.values() for each in labels.cases if each.case.key in keys]
        if not remaining:
            return setup
    return replace(
        setup, generators=setup.generators | generator_names(old.entry(former).generator, remaining) - {"unknown"}
    )
