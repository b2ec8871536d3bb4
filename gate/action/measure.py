"""From a subject's files to a result."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

from gate.action.events import TargetCommit
from gate.action.inputs import Inputs
from gate.action.result import Result, decided, skipped, waiting
from gate.action.sources import Sources
from gate.calibration.report import Report
from gate.changes.review import Change, review_change, whole_project
from gate.config.project import Project, open_project
from gate.errors import InputError
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.jobs import run_check, run_release, run_shard
from gate.runs.shard import Shard
from gate.text import counted


@dataclass(frozen=True)
class Measurement:
    """`begin` is called before the model is asked."""

    subject: TargetCommit
    sources: Sources
    inputs: Inputs
    environ: Mapping[str, str]
    run_url: str
    open_store: Callable[[], AbstractContextManager[Store]]
    begin: Callable[[], None]

    def run(self) -> Result:
        if self.inputs.shard:
            return self._fill_shard()
        return self._release() if self.inputs.release else self._check()

    def _check(self) -> Result:
        change = self._change()
        if not change.setups:
            return decided(Report(verdict="pass").with_notices(change.notices), self.subject.commit, 0, self.run_url)
        if not self.subject.may_spend:
            return waiting(self.subject.commit, change)
        self.begin()
        with self.open_store() as store:
            report = run_check(change, CallOptions(store, self.environ), fail_fast=self.inputs.fail_fast)
        return decided(report, self.subject.commit, change.samples, self.run_url)

    def _release(self) -> Result:
        project, base = self._project(), self._target_project()
        if not self.subject.may_spend:
            return waiting(self.subject.commit, None)
        self.begin()
        with self.open_store() as store:
            report = run_release(project, CallOptions(store, self.environ), base=base)
        samples = min(each.config.samples for each in (project, base) if each)
        return decided(report, self.subject.commit, samples, self.run_url)

    def _fill_shard(self) -> Result:
        shard = Shard.parse(self.inputs.shard)
        if not self.subject.may_spend:
            return skipped("This run may not spend the key.")
        self.begin()
        change = self._change()
        with self.open_store() as store:
            calls = run_shard(change, CallOptions(store, self.environ), shard)
        return skipped(f"Shard {self.inputs.shard} made {counted(calls.made, 'call')} and reused {calls.reused:,}.")

    def _change(self) -> Change:
        if self.sources.base is None:
            return whole_project(self._project())
        return review_change(self.inputs.config, head=self.sources.head, base=self.sources.base, tip=self.sources.tip)

    def _project(self) -> Project:
        project = open_project(self.sources.head, self.inputs.config)
        if project is None:
            raise InputError(
                f"There is no config file {self.inputs.config} at this commit. "
                "The `config` input names it from the repository's root."
            )
        return project

    def _target_project(self) -> Project | None:
        """A broken config on the target branch must not block the change that fixes it."""
        try:
            return open_project(self.sources.tip, self.inputs.config) if self.sources.tip else None
        except InputError:
            return None
