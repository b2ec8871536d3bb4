"""The base judge in a calibration: where it is comparable, what it is asked, and what it means if it cannot answer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from gate.calibration.limit_checks import base_labels_check
from gate.calibration.report import Check, Notice
from gate.calibration.results import NoBase, case_results
from gate.calibration.rules import apply_rules
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labelled, Labels
from gate.changes.base import Base, BaseCase, LabelEdit
from gate.changes.notices import warning
from gate.config.chat_judge import ChatMethod
from gate.config.code_judge import CodeMethod, origin_of, with_origins
from gate.config.judge import Judge
from gate.config.policy import ANY_FALL, Policy
from gate.config.scale import Mark, Scale, normalise_level
from gate.errors import MeasureError, NoModelError, OutageError, RequestError
from gate.judges.ask import Asking, Judged, Results, ask, is_over, labelled_queries, queries
from gate.judges.code.stored import StoredResults
from gate.judges.verdict import NOT_ASKED, Query
from gate.llm.calls import CallOptions
from gate.llm.request import Reply


def why_not_comparable(setup: CalibrationSetup, base: Base | None) -> dict[str, NoBase]:
    """Returns the reason for each criterion that cannot be compared with a base that exists. A new one has none."""
    if base and base.problem:
        return dict.fromkeys(setup.judge.criteria, NoBase("unloadable", error=base.problem))
    if not (base and base.judge):
        return {}
    removed = [name for name in base.judge.criteria if name not in setup.judge.criteria]
    reasons = {}
    for name, labels in setup.dataset.checked.items():
        if name not in base.judge.criteria:
            if removed:
                reasons[name] = NoBase("criterion_replaced", by_change=True, names=removed)
        elif not _has_same_levels(base.judge, setup.judge, name):
            reasons[name] = NoBase("levels_changed", by_change=True)
        elif base.judge.verdict_columns and not _keeps_most_cases(base, setup, name):
            reasons[name] = NoBase("cases_replaced", by_change=True)
        elif gone := _absent_columns(base.judge, _as_the_base_has_them(base, name, labels)):
            reasons[name] = NoBase("columns_removed", by_change=True, names=gone)
    return reasons


def base_to_ask(base: Base, head: Judge, options: CallOptions) -> Judge:
    """Returns the base's judge, without any stored results that the same code gave beside the head's other files.

    A `check` without `--base` leaves such results, and they say nothing about the base.
    """
    assert base.judge, "only a base that loads is asked"
    if not (base.changed_around and _has_same_code(base, head)):
        return base.judge
    if StoredResults(base.judge, options.store).ran_with_any_of(base.changed_around):
        assert isinstance(base.judge.method, CodeMethod)
        return with_origins(base.judge, origin_of("base", base.judge.method.code.surroundings()))
    return base.judge


def why_not_run(setup: CalibrationSetup, base: Base, asking: Asking) -> NoBase | None:
    """Returns the reason not to run a base whose packages differ and whose results are mostly missing, or None."""
    if base.packages == "none" or len(asking.missing) <= len(asking.reused):
        return None
    policy, is_upgrade = setup.requirements.policy, base.packages == "imported"
    # Run with the head's packages, the base shows a fall that the code causes, but hides one that the packages cause.
    # That is of no use where the code is the same, and is not enough for a team's own limit or for the ratchet.
    if _has_same_code(base, setup.judge) or (is_upgrade and (policy.ratchet or policy.max_kappa_drop is not None)):
        return NoBase("other_packages", by_change=is_upgrade)
    return None


def _has_same_code(base: Base, head: Judge) -> bool:
    old, new = base.judge and base.judge.method, head.method
    return isinstance(old, CodeMethod) and isinstance(new, CodeMethod) and old.digest == new.digest


def base_queries(base: Base, cases: Mapping[str, Labels], not_compared: Collection[str]) -> list[Query]:
    """Returns the queries that ask the base about the head's cases, on each criterion that can be compared."""
    assert base.judge, "only a base that loads is asked"
    chosen = {}
    for name, labels in cases.items():
        if name in base.judge.criteria and name not in not_compared:
            own = _as_the_base_has_them(base, name, labels)
            if not _absent_columns(base.judge, own):
                chosen[name] = own
    return queries(chosen)


def refuse_empty_replies(base: Results, head: Mapping[str, Reply], policy: Policy) -> None:
    """Raises an error if too many of the base's replies are empty. They would lower its kappa, and hide a fall."""
    if base.replies.items() <= head.items():
        return  # Both judges are read from the same replies, so an outage favours neither.
    for judged in base.judged.values():
        empty = sum(_is_empty(each, base.judge) for each in judged)
        if is_over(empty, len(judged), policy.max_unreadable):
            raise OutageError(f"{empty:,} of its replies are empty, as in an outage. Run again.")


def require_base(setup: CalibrationSetup, base: Asking, error: MeasureError, *, offline: bool) -> None:
    """Raises an error for a base that could not be asked, unless its settings are at fault or any fall is allowed."""
    if setup.requirements.allows_any_fall:
        return
    if offline or not _is_broken(base, setup.judge, error):
        raise MeasureError(
            "The base could not be asked, so a fall in kappa would go unseen. If it can no longer be asked, first "
            f"merge `policy.max_kappa_drop: {ANY_FALL}`, which allows any fall, in a change of its own. {error}",
            code="base_not_measured",
        ) from None


def cases_to_compare_on(setup: CalibrationSetup, base: Base | None) -> dict[str, Sequence[BaseCase]]:
    """Returns the base's own cases, for each criterion on which both judges must be asked about them."""
    if not (base and base.judge) or setup.requirements.allows_any_fall:
        return {}
    return {
        name: cases
        for name, cases in base.cases.items()
        if cases
        and _keeps_the_levels(base.judge.criteria[cases[0].criterion].scale, setup.judge.criteria[name].scale)
        # Where most cases with recorded verdicts are gone, there is too little to compare.
        and (not base.judge.verdict_columns or 2 * sum(each.for_head is not None for each in cases) > len(cases))
    }


def checks_on_base_labels(setup: CalibrationSetup, base: Base | None, head: Results, before: Results) -> list[Check]:
    """Compares the two judges on the base's cases and labels. A case that the head cannot be given is its miss."""
    from gate.calibration.metrics import LevelCodes, agreement_metrics, compare_with_base  # It loads numpy.

    checks = []
    for name, cases in cases_to_compare_on(setup, base).items():
        criterion, old_name = setup.judge.criteria[name], cases[0].criterion
        old_scale = before.judge.criteria[old_name].scale
        labelled = [_on_scale(each.labelled, old_scale, criterion.scale) for each in cases]
        verdicts = {each.case.id: NOT_ASKED for each in labelled} | head.verdicts(name)
        old_verdicts = before.verdicts(old_name)
        results = []
        for result, each in zip(case_results(labelled, verdicts), cases, strict=True):
            was = old_verdicts[result.case.id]
            was = replace(was, mark=was.mark and _same_level(was.mark, old_scale, criterion.scale))
            label_before = None if result.tally.split else _same_level(each.labelled.label, old_scale, criterion.scale)
            results.append(replace(result, before=was, label_before=label_before))
        codes = LevelCodes.of(results, criterion.scale)
        own = []
        for weighting in setup.requirements.weightings_of(criterion):
            change = compare_with_base(results, codes, quadratic=weighting == "quadratic")
            metrics = agreement_metrics(codes, criterion.scale, weighting)
            metrics = metrics.model_copy(update={"base": change, "cases": len(cases)})
            for found in apply_rules(metrics, setup.requirements, name):
                if found.rule.check == "kappa_drop" and found.result != "skip":
                    own.append(base_labels_check(found, metrics, sum(each.for_head is None for each in cases)))
        checks += sorted(own, key=lambda check: check.result != "fail")[:1]
    return checks


def _keeps_the_levels(old: Scale, new: Scale) -> bool:
    return old.pairwise == new.pairwise and all(map(new.mark, old.levels))


def _same_level(mark: Mark, old: Scale, new: Scale) -> Mark:
    """Returns a mark of the base's scale as the level of that name on the head's."""
    return new.mark(old.levels[mark.level]) or mark


def _on_scale(labelled: Labelled, old: Scale, new: Scale) -> Labelled:
    """Returns a label on the head's scale. One that is a score is read by the head's threshold."""
    split = tuple(_same_level(mark, old, new) for mark in labelled.tally.split)
    label = _same_level(labelled.label, old, new)
    if labelled.label.number is not None and old.range == new.range:
        label = new.mark(repr(labelled.label.number)) or label
    return replace(labelled, label=label, tally=labelled.tally._replace(split=split))


def edited_label_queries(judge: Judge, edits: Sequence[LabelEdit]) -> list[Query]:
    """Returns a query for each case whose label the change edits, or none if the judge cannot read those cases."""
    if _absent_columns(judge, [edit.case for edit in edits]):
        return []
    return [Query(edit.criterion_of(judge).name, edit.case) for edit in edits]


def label_edit_notices(judge: str, base: Base, on_edits: Sequence[Results], options: CallOptions) -> list[Notice]:
    """Says how many labels a change edits, how many of those a judge had wrong, and the base's kappa before."""
    missed = set()
    for results in on_edits:
        verdicts = {name: results.verdicts(name) for name in results.judge.criteria}
        for index, edit in enumerate(base.edits):
            criterion = edit.criterion_of(results.judge)
            if edit.was_missed(verdicts[criterion.name][edit.case.id], criterion.scale):
                missed.add(index)
    removed = sum(edit.removed for edit in base.edits)
    edited = warning(
        "labels_edited",
        judge=judge,
        changed=len(base.edits) - removed,
        removed=removed,
        missed=len(missed) if on_edits else None,
    )
    return [edited, *_kappa_on_own_labels(judge, base, options)]


def _kappa_on_own_labels(judge: str, base: Base, options: CallOptions) -> list[Notice]:
    """Reports the base's kappa before the edits, which may be what makes both judges look good.

    It makes no call: the comparison has stored the replies, unless it failed.
    """
    from gate.calibration.metrics import gated_kappa  # It loads numpy.

    assert base.setup, "only labels that load can be edited"
    edited = {edit.criterion for edit in base.edits if edit.is_checked and edit.new_name not in base.cases}
    labels = {name: own.cases for name, own in base.setup.dataset.checked.items() if name in edited}
    asking = ask(base.setup.judge, labelled_queries(labels), options)
    if asking.missing:
        return []
    results, notices = asking.results(), []
    for name, own in labels.items():
        kappa = gated_kappa(case_results(own, results.verdicts(name)), results.judge.criteria[name])
        notices.append(warning("base_on_own_labels", judge=judge, criterion=name, cases=len(own), kappa=kappa))
    return notices


def _as_the_base_has_them(base: Base, criterion: str, labels: Labels) -> list[Case]:
    """Returns the head's cases. Where the base's verdicts are recorded, each has the base's own row."""
    cases = [each.case for each in labels.cases]
    if not (base.judge and base.judge.verdict_columns and base.setup):
        return cases
    rows = {each.case.key: each.case.row for each in base.setup.dataset.cases(criterion)}
    return [replace(case, row=rows.get(case.key, case.row)) for case in cases]


def _keeps_most_cases(base: Base, head: CalibrationSetup, criterion: str) -> bool:
    if base.setup is None:
        return False
    before = {each.case.key for each in base.setup.dataset.cases(criterion)}
    return 2 * sum(each.case.key in before for each in head.dataset.cases(criterion)) > len(before)


def _absent_columns(judge: Judge, cases: Sequence[Case]) -> list[str]:
    return [column for column in judge.shown if any(column not in case.row for case in cases)]


def _has_same_levels(base: Judge, head: Judge, name: str) -> bool:
    old = [normalise_level(level) for level in base.criteria[name].scale.levels]
    new = [normalise_level(level) for level in head.criteria[name].scale.levels]
    return old == new and base.pairwise == head.pairwise


def _is_empty(judged: Judged, judge: Judge) -> bool:
    cause = judged.verdict.cause
    if cause == "empty":
        return True
    # A judge's code that catches an outage returns no verdict, where an endpoint returns no text.
    return bool(cause) and isinstance(judge.method, CodeMethod) and any(reply.is_withheld for reply in judged.replies)


def _is_broken(asked: Asking, head: Judge, error: MeasureError) -> bool:
    """Tells whether the base's own settings are at fault: it answered no call, for a reason that will not pass."""
    if isinstance(error, OutageError) or any(reply.ending == "stop" for reply in asked.made.values()):
        return False
    if isinstance(error, RequestError):
        return True
    base = asked.judge
    if not isinstance(base.method, ChatMethod):
        return False
    has_lost_its_model = base.model != head.model and isinstance(error, NoModelError)
    return has_lost_its_model or _endpoint(base) != _endpoint(head)


def _endpoint(judge: Judge) -> str | None:
    return judge.method.model.endpoint if isinstance(judge.method, ChatMethod) else None
