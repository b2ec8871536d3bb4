"""Control cases: labelled cases that a code judge is asked again, past the store, to see that it is still that judge.

No list of files covers all that decides such a judge's verdicts. Packages, variables, ignored files, an error that it
swallows and state that its calls share all show in the same way: it no longer gets right what it got right before.
"""

import logging
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from gate.calibration.numbers import exact
from gate.calibration.report import JudgeReport
from gate.calibration.results import CaseResult, case_results
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale
from gate.errors import MeasureError, OutageError
from gate.judges.ask import Asking, Results, ask
from gate.judges.code.stored import StoredResults
from gate.judges.code.workspace import ignored_paths, is_installed, size_and_time
from gate.judges.verdict import Query
from gate.llm.calls import CallOptions, Resources
from gate.llm.request import Reply
from gate.llm.store import Store
from gate.stats.kappa import kappa
from gate.tables.table import JsonCell
from gate.text import quoted

_log = logging.getLogger(__name__)

OFFLINE_NOTE = "This run is offline, so no control case has shown that the code still gives its stored results."
CONTROL_CASES = 20
_SIGN_OF_A_CHANGE = 3
_FEWEST_TO_LOOK_ALIKE = 10
_OUTPUTS_BETWEEN_CHECKS = 1_000
_MOST_CHECKS_OF_OUTPUTS = 10
_MOST_RAISED_PERCENT = 50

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


def choose_controls(results: CaseResults, *, with_misses: bool = False) -> list[Control]:
    """Returns 20 cases that the judge got right, spread evenly over the levels. `with_misses`, half are its misses.

    They are development cases, unless the judge has been asked about none.
    """
    usable = [
        (name, each)
        for name, own in results.items()
        for each in own
        if each.verdict.mark and (with_misses or each.agrees)
    ]
    usable = [(name, each) for name, each in usable if not each.case.held_out] or usable
    groups = defaultdict(list)
    for name, each in usable:
        groups[name, each.label.level, each.agrees].append(each.case.key)
    in_turn = chain.from_iterable(zip_longest(*(sorted(groups[group]) for group in sorted(groups))))
    chosen = list(islice(dict.fromkeys(filter(None, in_turn)), CONTROL_CASES))
    controls = []
    for name, each in usable:
        if each.case.key in chosen and (mark := each.verdict.replies[0].mark):
            controls.append(Control(name, each.case, mark.level))
    return sorted(controls, key=lambda control: chosen.index(control.case.key))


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
    observations = [Observation(0, 0, is_stuck=False)]
    # Each criterion is counted alone, or the noise of several would add up to a false alarm.
    for name, criterion in judge.criteria.items():
        own = [
            (control.level, mark) for control, mark in zip(controls, marks, strict=True) if control.criterion == name
        ]
        differ = sum(_differs(level, mark, criterion.scale) for level, mark in own)
        levels, results = {level for level, _ in own}, {mark for _, mark in own}
        observations.append(Observation(differ, len(own), differ > 1 and len(levels) > 1 and len(results) == 1))
    return max(observations, key=lambda each: (each.is_stuck, each.half_differ, each.differ))


def labelled_results(setup: CalibrationSetup, asks: Iterable[Asking]) -> dict[str, list[CaseResult]]:
    """Pairs the verdicts that these asks have so far with the setup's labels."""
    found: dict[str, list[CaseResult]] = {name: [] for name in setup.judge.criteria}
    for results in (asking.results() for asking in asks):
        for name in found:
            found[name] += case_results(setup.dataset.cases(name), results.verdicts(name))
    return found


def runs_code(judge: Judge, options: CallOptions) -> bool:
    """Tells whether this is a code judge that the run may ask, and so one that gets control cases."""
    return isinstance(judge.method, CodeMethod) and options.run_code and not options.offline


class Observer:
    """Asks one judge its control cases, and decides from them which of its results are kept.

    It does nothing unless the run `runs_code` for that judge. `calls` counts the calls that it has made.
    """

    def __init__(self, judge: Judge, options: CallOptions) -> None:
        self.calls = 0
        self.is_needed = runs_code(judge, options)
        self._judge = judge
        self._options = options
        # Listed now, since a cache that starts empty in this run holds nothing from before a change.
        self._possible_caches = _possible_caches(judge, options.store) if self.is_needed else []

    async def check_stored(self, setup: CalibrationSetup, labelled: Asking, others: Sequence[Asking] = ()) -> None:
        """Drops the judge's stored results if its control cases differ, and has these asks start again."""
        if not (self.is_needed and labelled.reused):
            return
        results = labelled_results(setup, [labelled])
        # Cases that it got right cannot show that a judge has been mended, and a failure must not outlast its cause.
        is_in_doubt = self._unchecked(labelled) or _misses_min_kappa(setup, results)
        if (await self.look(choose_controls(results, with_misses=bool(is_in_doubt)))).suggests_a_change:
            self.drop(labelled, *others)

    @asynccontextmanager
    async def checking_new(
        self, setup: CalibrationSetup, labelled: Sequence[Asking], others: Sequence[Asking] = ()
    ) -> AsyncIterator[None]:
        """Checks what these asks fetch in this context. `labelled` are those that ask about the setup's cases."""
        async with self._options.resources.held():
            yield
            if not self.is_needed:
                return
            new: dict[str, Reply] = {}
            for asking in (*labelled, *others):
                new |= self._unchecked(asking)
            if new:
                results = labelled_results(setup, labelled)
                if _all_alike(results):
                    raise self._stuck_error("labelled cases")
                await self._confirm(choose_controls(results), new)

    async def fetch_outputs(
        self, asking: Asking, controls: Sequence[Control], known: Mapping[str, Reply] | None = None
    ) -> Results:
        """Makes an ask's calls in batches, and checks each. No label could show that these results are wrong.

        The control cases get a new process, in which the judge cannot remember them.
        """
        if not self.is_needed:
            return await asking.fetch(known)
        asking.start_again()
        results = await asking.fetch(known, only=lambda _: False)
        size = max(_OUTPUTS_BETWEEN_CHECKS, len(asking.missing) // _MOST_CHECKS_OF_OUTPUTS)
        while batch := set(islice(asking.missing, size)):
            await self.refuse_own_cache([control.case for control in controls])
            results = await asking.fetch(known, only=batch.__contains__)
            await self._confirm(controls, {key: asking.made[key] for key in batch if key in asking.made})
        return results

    async def look(self, controls: Sequence[Control]) -> Observation:
        """Asks the control cases. Raises an error if they all get one result, which says nothing of stored ones."""
        asked = [Query(control.criterion, control.case, "control") for control in controls]
        results = await self._ask_past_the_store(asked, self._options, _MOST_RAISED_PERCENT)
        verdicts = {name: results.verdicts(name) for name in self._judge.criteria}
        seen = observe(self._judge, controls, [verdicts[each.criterion][each.case.id].mark for each in controls])
        _log.info("Judge %s: %d of %d control cases differ.", self._judge.name, seen.differ, seen.cases)
        if seen.is_stuck:
            raise self._stuck_error("control cases")
        return seen

    def drop(self, *asks: Asking) -> None:
        """Drops all of the judge's stored results, and has these asks start again."""
        _log.info("Judge %s no longer gives its stored results, so it is measured again.", self._judge.name)
        self._stored().drop()
        for asking in asks:
            asking.start_again()

    async def refuse_own_cache(self, cases: Sequence[Case]) -> None:
        """Refuses a judge that has a cache of its own among the ignored files, since it would answer from that.

        A cache changes when the judge meets a new case, and not when it meets one again. A log changes both times.
        """
        paths, self._possible_caches = self._possible_caches, []
        if not (paths and cases):
            return
        first, second = _unseen_copy(cases[0], self._judge, 1), _unseen_copy(cases[0], self._judge, 2)
        states = [list(map(size_and_time, paths))]
        for each in (first, second, first):
            # Each has a process of its own, since a cache may be written only at exit.
            options = replace(self._options, resources=Resources())
            await self._ask_past_the_store([Query(next(iter(self._judge.criteria)), each, "control")], options, 100)
            states.append(list(map(size_and_time, paths)))
            if states[0] == states[1]:
                return
        for path, _, after_first, after_second, after_repeat in zip(paths, *states, strict=True):
            if any(one < two == again for one, two, again in zip(after_first, after_second, after_repeat, strict=True)):
                raise MeasureError(
                    f"The judge {quoted(self._judge.name)} keeps its own cache of results in {path}, so it would "
                    "answer as it did before any change. Have it turn that cache off while the variable KAPPA_GATE "
                    "is set. Kappa Gate stores the results itself.",
                    code="own_cache",
                )

    async def _confirm(self, controls: Sequence[Control], new: Mapping[str, Reply]) -> None:
        """Stores new results as checked, if the control cases still hold."""
        try:
            seen = await self.look(controls)
        except MeasureError:
            self._stored().drop_unchecked()
            raise
        if seen.half_differ:
            self._stored().drop_unchecked()
            raise OutageError(
                f"Asked again, the judge {quoted(self._judge.name)} gave another verdict on {seen.differ} of "
                f"{seen.cases} cases that it had got right, so this run's results are not kept. If its calls share an "
                "object or a file, run it with `--concurrency 1`. If it catches errors, have it raise them.",
                code="controls_differ",
            )
        self._stored().confirm(new)

    async def _ask_past_the_store(self, asked: list[Query], options: CallOptions, most_raised: float) -> Results:
        asking = ask(self._judge, asked, replace(options, store=Store(None)), max_unreadable=most_raised)
        try:
            return await asking.fetch()
        finally:
            self.calls += len(asking.made)

    def _stuck_error(self, cases: str) -> OutageError:
        self._stored().drop_unchecked()
        return OutageError(
            f"The judge {quoted(self._judge.name)} gave one and the same result on all its {cases}, whose labels "
            "differ, so this run's results are not kept. It may be catching an error, such as an outage, and returning "
            "a fixed result: have it raise instead. Under `--concurrency`, its calls may share an object.",
            code="one_result",
        )

    def _unchecked(self, asking: Asking) -> dict[str, Reply]:
        """Returns this ask's results that no control case has followed: new ones, and those of a killed run."""
        stored = self._stored()
        made = {key: reply for key, reply in asking.made.items() if stored.checked(key) != reply}
        replies = made | {key: reply for key, reply in asking.reused.items() if stored.checked(key) is None}
        return {key: reply for key, reply in replies.items() if reply.ending != "raised"}

    def _stored(self) -> StoredResults:
        return StoredResults(self._judge, self._options.store)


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
        levels = len(criterion.scale.levels)
        confusion = [[0] * (levels + 1) for _ in range(levels)]
        for each in own:
            confusion[each.label.level][each.verdict.mark.level if each.verdict.mark else levels] += 1
        value = kappa(confusion, quadratic=criterion.kappa == "quadratic")
        if value is not None and value < exact(setup.requirements.policy.min_kappa):
            return True
    return False


def _possible_caches(judge: Judge, store: Store) -> list[Path]:
    """Returns what git ignores and the judge could keep results in: not packages, `.env` files or the store."""
    assert isinstance(judge.method, CodeMethod)
    checkout = judge.method.code.repository.checkout
    paths = [checkout / path for path in ignored_paths(checkout)] if checkout else []
    ours = store.folder and store.folder.resolve()
    return [
        path for path in paths if not (is_installed(path) or path.name.startswith(".env") or path.resolve() == ours)
    ]


def _unseen_copy(case: Case, judge: Judge, length: int) -> Case:
    """Returns the case with random white space after its texts, so that no cache has it."""
    spaces = "".join(secrets.choice(" \t") for _ in range(24 * length))
    texts = {column: case.row[column] + spaces for column in judge.shown if not isinstance(case.row[column], JsonCell)}
    return replace(case, row={**case.row, **texts})
