"""Runs the check, release or shard that the inputs ask for, on one commit."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from gate.action.code_results import require_stored_results
from gate.action.events import TargetCommit, checks_out_commit
from gate.action.inputs import Inputs, Runner
from gate.action.projects import change_in, code_part, project_in, target_project
from gate.action.result import Result, decided, skipped, waiting
from gate.action.trees import Trees
from gate.calibration.measurement import Measurement
from gate.calibration.report import new_report
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.jobs import run_check, run_release, run_shard
from gate.runs.shard import Shard
from gate.text import counted


@dataclass(frozen=True)
class Job:
    """The work on one commit, from its files to a result. `begin` is called before the model is asked."""

    target: TargetCommit
    trees: Trees
    inputs: Inputs
    environ: Mapping[str, str]
    runner: Runner
    open_store: Callable[[], AbstractContextManager[Store]]
    begin: Callable[[], None]
    keep_measurements: Callable[[Sequence[Measurement]], Sequence[Measurement]]

    def run(self) -> Result:
        if self.inputs.shard:
            return self._fill_shard()
        return self._release() if self.inputs.release else self._check()

    def _check(self) -> Result:
        change = change_in(self.trees, self.inputs.config)
        if not change.setups:
            return decided(new_report("pass").with_notices(change.notices), self.target.commit, 0, self.runner.run_url)
        has_first_job = self.target.may_spend and checks_out_commit(self.runner.event)
        if not has_first_job and code_part(change).setups:
            with self.open_store() as store:
                require_stored_results(change, self._options(store))
        if not self.target.may_spend:
            return waiting(self.target.commit, change)
        self.begin()
        commit, fail_fast = self.target.commit, self.inputs.fail_fast
        with self.open_store() as store:
            if self.trees.base is None:
                report = run_check(change, self._options(store), fail_fast=fail_fast)
                return decided(report, commit, change.samples, self.runner.run_url)
            from gate.runs.change_check import check_change  # It loads numpy.

            report, kept = check_change(
                change, self._options(store), commit, self.keep_measurements, fail_fast=fail_fast
            )
        return decided(report, commit, change.samples, self.runner.run_url, kept)

    def _release(self) -> Result:
        project = project_in(self.trees, self.inputs.config)
        base = target_project(self.trees, self.inputs.config, project)
        if not self.target.may_spend:
            return waiting(self.target.commit, None)
        self.begin()
        with self.open_store() as store:
            report = run_release(project, self._options(store), base=base)
        samples = min(each.config.samples for each in (project, base) if each)
        return decided(report, self.target.commit, samples, self.runner.run_url)

    def _fill_shard(self) -> Result:
        shard = Shard.parse(self.inputs.shard)
        if not self.target.may_spend:
            return skipped("This run may not spend the key.")
        self.begin()
        change = change_in(self.trees, self.inputs.config)
        with self.open_store() as store:
            calls = run_shard(change, self._options(store), shard)
        return skipped(f"Shard {self.inputs.shard} made {counted(calls.made, 'call')} and reused {calls.reused:,}.")

    def _options(self, store: Store) -> CallOptions:
        """The Action runs nothing from the repository, so a code judge's results must be in the store."""
        return CallOptions(store, self.environ, run_code=False)
