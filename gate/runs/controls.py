"""Control cases: labelled cases that a code judge is asked again, past the store, to see that it is still that judge.

No list of files covers all that decides such a judge's verdicts. Packages, variables, ignored files, an error that it
swallows and state that its calls share all show in the same way: it no longer gets right what it got right before.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice, zip_longest
from math import prod
from typing import NamedTuple, NoReturn

from gate.calibration.numbers import exact
from gate.calibration.report import JudgeReport
from gate.calibration.results import CaseResult, case_results, matrix_of
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.config.code_judge import CodeMethod, origin_of, with_origins
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale
from gate.errors import MeasureError, OutageError
from gate.judges.ask import Asking, Results, ask
from gate.judges.code.stored import StoredResults
from gate.judges.verdict import Query
from gate.llm.calls import CallOptions, Resources
from gate.llm.request import Reply
from gate.llm.store import Store
from gate.runs.own_cache import possible_caches, refuse_own_cache
from gate.stats.kappa import kappa
from gate.text import quoted

_log = logging.getLogger(__name__)

OFFLINE_NOTE = "This run is offline, so no control case has shown that the code still gives its stored results."
CONTROL_CASES = 20
_SIGN_OF_A_CHANGE = 3
_FEWEST_TO_LOOK_ALIKE = 10
_MOST_CHANCE = 0.0001
_OUTPUTS_BETWEEN_CHECKS = 1_000
_MOST_CHECKS_OF_OUTPUTS = 10
_MOST_RAISED_PERCENT = 50
_MISSES_IF_IN_DOUBT = 10
_MISSES_AFTER_A_CHANGE = 5

# By criterion.
CaseResults = Mapping[str, Sequence[CaseResult]]


class Control(NamedTuple):
    """A control case, and the level that the judge gave it. For a pair, that is the level in the first order."""

    criterion: str
    case: Case
    level: int


class Observation(NamedTuple):
    """What asking again showed, on the criterion that it went worst for.

    `is_stuck` means that cases on which the judge had given several levels now all got one result.
    """

    differ: int
    cases: int
    is_stuck: bool

    @property
    def suggests_a_change(self) -> bool:
        return self.differ >= _SIGN_OF_A_CHANGE

    @property
    def half_differ(self) -> bool:
        return self.suggests_a_change and 2 * self.differ >= self.cases


def choose_controls(results: CaseResults, misses: int = 0) -> list[Control]:
    """Returns 20 cases, spread evenly over the levels: up to this many that the judge missed, and the rest right.

    They are development cases, unless it has been asked about none.
    """
    usable = [
        (name, each) for name, own in results.items() for each in own if each.verdict.mark and not each.tally.split
    ]
    usable = [(name, each) for name, each in usable if not each.case.held_out] or usable
    right = [(name, each) for name, each in usable if each.agrees]
    wrong = [(name, each) for name, each in usable if not each.agrees]
    missed = _in_turn(wrong)[:misses]
    chosen = list(dict.fromkeys([*missed, *_in_turn(right)]))[:CONTROL_CASES]
    controls = [_control(name, each) for name, each in right if each.case.key in chosen]
    controls += [_control(name, each) for name, each in wrong if each.case.key in missed]
    return sorted(controls, key=lambda control: chosen.index(control.case.key))


def misses_in_a_row(results: CaseResults) -> list[Control]:
    """Returns some misses from a run of cases that all got one result, if they are too many to be chance.

    An outage that was swallowed leaves such a run, even if it was over before the control cases were asked.
    """
    for name, own in results.items():
        labels = Counter(each.label.level for each in own)
        missed_as = Counter(each.verdict.mark for each in own if not each.agrees)
        for mark, run in groupby(own, key=lambda each: each.verdict.mark):
            misses = [each for each in run if not each.agrees]
            if mark is None or len(misses) < _SIGN_OF_A_CHANGE:
                continue
            elsewhere = len(own) - labels[mark.level] - len(misses)
            rate = (missed_as[mark] - len(misses) + 1) / (elsewhere + 2)
            if len(own) * rate ** len(misses) < _MOST_CHANCE:
                return [_control(name, each) for each in misses[: CONTROL_CASES // 2]]
    return []


def unlikely_run(marks: Sequence[Mark | None]) -> int:
    """Returns the length of a run of one result that is too long to be chance in a random order, or else 0."""
    longest: dict[Mark, int] = {}
    for mark, run in groupby(marks):
        if mark:
            longest[mark] = max(longest.get(mark, 0), len(list(run)))
    counts, total = Counter(marks), len(marks)
    for mark, length in longest.items():
        others = total - counts[mark]
        # The other results leave `others + 1` gaps, and this is the chance that a given one is so long.
        chance = prod((total - others - step) / (total - step) for step in range(length))
        if length >= _FEWEST_TO_LOOK_ALIKE and (others + 1) * chance < _MOST_CHANCE:
            return length
    return 0


def as_recorded(controls: Iterable[Control]) -> dict[str, dict[str, int]]:
    """Returns control cases as a report keeps them."""
    recorded: dict[str, dict[str, int]] = {}
    for control in controls:
        recorded.setdefault(control.criterion, {})[control.case.key] = control.level
    return recorded


def recorded_controls(report: JudgeReport, setup: CalibrationSetup) -> list[Control]:
    """Returns a report's control cases, or none if the labelled cases no longer have them all."""
    controls = []
    for name, levels in (report.control_cases or {}).items():
        cases = {each.case.key: each.case for each in setup.dataset.cases(name)}
        if not levels.keys() <= cases.keys():
            return []
        controls += [Control(name, cases[key], level) for key, level in levels.items()]
    return controls


def observe(judge: Judge, controls: Sequence[Control], marks: Sequence[Mark | None]) -> Observation:
    """Compares each control case with the mark that it has now."""
    observations = []
    # Each criterion is counted alone, or the noise of several would add up to a false alarm.
    for name, criterion in judge.criteria.items():
        own = [
            (control.level, mark) for control, mark in zip(controls, marks, strict=True) if control.criterion == name
        ]
        differ = sum(_differs(level, mark, criterion.scale) for level, mark in own)
        levels, results = {level for level, _ in own}, {mark for _, mark in own}
        observations.append(Observation(differ, len(own), differ > 1 and len(levels) > 1 and len(results) == 1))
    return max(observations, key=lambda each: (each.is_stuck, each.half_differ, each.differ))


def labelled_results(setup: CalibrationSetup, asking: Asking) -> dict[str, list[CaseResult]]:
    """Pairs the verdicts that this ask has so far with the setup's labels."""
    results = asking.results()
    return {name: case_results(setup.dataset.cases(name), results.verdicts(name)) for name in setup.judge.criteria}


def runs_code(judge: Judge, options: CallOptions) -> bool:
    """Tells whether this is a code judge that the run may ask, and so one that gets control cases."""
    return isinstance(judge.method, CodeMethod) and options.run_code and not options.offline


def for_outputs(judge: Judge, control_cases: Mapping[str, Mapping[str, int]] | None, *, inherit: bool) -> Judge:
    """Returns the judge, with its results on outputs kept under the control cases that vouch for them.

    No label could show that such a result is stale. So a calibration that finds other control cases, as it does after
    a change, has the outputs scored again. With `inherit`, results for which nothing vouches are used too.
    """
    if not (isinstance(judge.method, CodeMethod) and control_cases):
        return judge
    origin = origin_of(judge.method.dependencies, control_cases)
    return with_origins(judge, origin, *judge.method.origins) if inherit else with_origins(judge, origin)


class Observer:
    """Asks one judge its control cases, and decides from them which of its results are kept.

    It does nothing unless the run `runs_code` for that judge. `calls` counts the calls that it has made.
    """

    def __init__(self, judge: Judge, options: CallOptions) -> None:
        self.calls = 0
        self.has_dropped = False
        self.is_needed = runs_code(judge, options)
        self._judge = judge
        self._options = options
        # Listed now, since a cache that starts empty in this run holds nothing from before a change.
        self._possible_caches = possible_caches(judge, options.store) if self.is_needed else []

    async def check_stored(self, setup: CalibrationSetup, labelled: Asking, others: Sequence[Asking]) -> None:
        """Drops the judge's stored results if its control cases differ, and has these asks start again."""
        if not self.is_needed:
            return
        labelled.refresh()  # An earlier calibration of this run may have stored or dropped some.
        results = labelled_results(setup, labelled)
        # Cases that it got right cannot show that a judge has been mended, and a failure must not outlast its cause.
        misses = 0
        if self._unchecked(labelled) or _misses_min_kappa(setup, results):
            misses = _MISSES_IF_IN_DOUBT
        elif self._stored().is_after_a_change():
            misses = _MISSES_AFTER_A_CHANGE
        if (await self.look(choose_controls(results, misses))).suggests_a_change:
            self.drop()
            labelled.refresh()
        for asking in others:
            asking.refresh()

    async def check_new(self, setup: CalibrationSetup, labelled: Asking, others: Sequence[Asking] = ()) -> None:
        """Checks the results that these asks have fetched. `labelled` is the one that asks about the setup's cases."""
        if not self.is_needed:
            return
        new: dict[str, Reply] = {}
        for asking in (labelled, *others):
            new |= self._unchecked(asking)
        if not new:
            return
        results = labelled_results(setup, labelled)
        if _all_alike(results):
            if labelled.missing:
                return  # A shard's few cases may be alike by chance. The run that has them all checks them.
            self._reject_new_results("one_result", "gave one and the same result on all its labelled cases")
        suspects = misses_in_a_row(results)
        if suspects:  # From here on in new processes, since this one may remember its answers.
            self._options = replace(self._options, resources=Resources())
        seen = await self._require_steady(choose_controls(results))
        # These come last, because they show an outage only once it is over.
        if (await self.look(suspects)).half_differ:
            cases = "a run of cases that it had given one result"
            self._reject_new_results("controls_differ", f"was asked again and changed its verdict on {cases}")
        self._stored().confirm(new)
        self._stored().note_conditions(is_steady=not seen.differ)

    async def fetch_outputs(
        self, asking: Asking, controls: Sequence[Control], known: Mapping[str, Reply] | None = None
    ) -> Results:
        """Makes the calls on outputs in batches, and keeps each batch only if the control cases then hold.

        Those get a new process, in which the judge cannot remember them.
        """
        if not self.is_needed:
            return await asking.fetch(known)
        asking.take(known or {})
        asking.shuffle()
        size = max(_OUTPUTS_BETWEEN_CHECKS, len(asking.missing) // _MOST_CHECKS_OF_OUTPUTS)
        while batch := list(islice(asking.missing, size)):
            await self.refuse_own_cache([control.case for control in controls])
            await asking.fetch(known, only=set(batch).__contains__)
            # In the order in which they were sent, since one verdict may be quicker to give than another.
            for judged in asking.judged_in_turn(batch).values():
                if length := unlikely_run([each.verdict.replies[0].mark for each in judged]):
                    outputs = f"{length:,} outputs in a row, and others before or after"
                    self._reject_new_results("one_result", f"gave one and the same result on {outputs}")
            await self._require_steady(controls)
            self._stored().confirm({key: asking.made[key] for key in batch if key in asking.made})
        return asking.results()

    async def look(self, controls: Sequence[Control]) -> Observation:
        """Asks the control cases. If they all get one result, it raises an error and leaves checked results alone."""
        asked = [Query(control.criterion, control.case, "control") for control in controls]
        try:
            results = await self._ask_past_the_store(asked, self._options, _MOST_RAISED_PERCENT)
        except MeasureError as error:
            if error.code != "too_many_raised":
                raise
            last = str(error).partition("\n")[2]
            raise MeasureError(
                f"The judge {quoted(self._judge.name)} raised an exception on most of its control cases. "
                f"Fix the cause and run again.\n{last}".strip(),
                code=error.code,
            ) from None
        verdicts = {name: results.verdicts(name) for name in self._judge.criteria}
        seen = observe(self._judge, controls, [verdicts[each.criterion][each.case.id].mark for each in controls])
        if controls:
            _log.info("Judge %s: %d of %d control cases differ.", self._judge.name, seen.differ, seen.cases)
        if seen.is_stuck:
            self._reject_new_results("one_result", "gave one and the same result on all its control cases")
        return seen

    def drop(self) -> None:
        _log.info("Judge %s no longer gives its stored results, so they are dropped.", self._judge.name)
        self._stored().drop()
        self.has_dropped = True

    async def refuse_own_cache(self, cases: Sequence[Case]) -> None:
        """Looks for a cache of the judge's own, once, with made-up copies of the first of these cases."""

        async def ask_about(case: Case) -> Results:
            # In a process of its own even in the Python API, since a cache may be written only at exit.
            options = replace(self._options, resources=Resources())
            return await self._ask_past_the_store([Query(next(iter(self._judge.criteria)), case, "control")], options)

        paths, self._possible_caches = self._possible_caches, []
        if paths and cases:
            await refuse_own_cache(self._judge, paths, cases[0], ask_about)

    async def _require_steady(self, controls: Sequence[Control]) -> Observation:
        seen = await self.look(controls)
        if seen.half_differ:
            cases = f"{seen.differ} of {seen.cases} cases that it had got right"
            self._reject_new_results("controls_differ", f"was asked again and changed its verdict on {cases}")
        return seen

    async def _ask_past_the_store(self, asked: list[Query], options: CallOptions, most_raised: float = 100) -> Results:
        asking = ask(self._judge, asked, replace(options, store=Store(None)), max_unreadable=most_raised)
        try:
            return await asking.fetch()
        finally:
            self.calls += len(asking.made)

    def _reject_new_results(self, code: str, what_it_did: str) -> NoReturn:
        self._stored().drop_unchecked()
        raise OutageError(
            f"The judge {quoted(self._judge.name)} {what_it_did}, so this run's new results are not kept. "
            "If it catches errors, such as an outage, and returns a fixed result, have it raise them. "
            "If its calls share an object or a file, run it with `--concurrency 1`.",
            code=code,
        )

    def _unchecked(self, asking: Asking) -> dict[str, Reply]:
        """Returns this ask's results that no control case has followed: new ones, and those of a killed run."""
        stored = self._stored()
        replies = asking.made | {key: reply for key, reply in asking.reused.items() if stored.checked(key) is None}
        return {key: reply for key, reply in replies.items() if reply.ending != "raised"}

    def _stored(self) -> StoredResults:
        return StoredResults(self._judge, self._options.store)


def _in_turn(results: Iterable[tuple[str, CaseResult]]) -> list[str]:
    """Returns the cases' keys, taking one from each level of each criterion in turn."""
    groups = defaultdict(list)
    for name, each in results:
        groups[name, each.label.level].append(each.case.key)
    rounds = zip_longest(*(sorted(groups[group]) for group in sorted(groups)))
    return list(dict.fromkeys(filter(None, chain.from_iterable(rounds))))


def _control(criterion: str, result: CaseResult) -> Control:
    mark = result.verdict.replies[0].mark
    assert mark, "a verdict is readable only if each of its replies is"
    return Control(criterion, result.case, mark.level)


def _differs(level: int, now: Mark | None, scale: Scale) -> bool:
    """Tells whether a verdict has changed. On four or more ordered levels, one step is within a judge's noise."""
    leeway = 1 if scale.ordered and len(scale.levels) >= 4 else 0
    return now is None or abs(now.level - level) > leeway


def _all_alike(results: CaseResults) -> bool:
    """Tells whether cases with different labels all got one result. An unreadable one has a check of its own."""
    if any(len({each.verdict.mark for each in own}) > 1 for own in results.values()):
        return False
    readable = ([each.label.level for each in own if each.verdict.mark] for own in results.values())
    return any(len(labels) >= _FEWEST_TO_LOOK_ALIKE and len(set(labels)) > 1 for labels in readable)


def _misses_min_kappa(setup: CalibrationSetup, results: CaseResults) -> bool:
    for name, own in results.items():
        criterion = setup.judge.criteria[name]
        value = kappa(matrix_of(own, criterion.scale), quadratic=criterion.kappa == "quadratic")
        if value is not None and value < exact(setup.requirements.policy.min_kappa):
            return True
    return False
