"""The Action's entry point: it connects the parts, and sees that every way of ending is reported."""

import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from functools import partial

from gate.action.code_job import plan, require_first_job, require_stored_results
from gate.action.events import (
    AfterOutsiderRun,
    AfterOwnRun,
    CommitFinder,
    Skip,
    TargetCommit,
    checks_out_commit,
    default_branch,
    trigger_of,
)
from gate.action.inputs import Inputs, Runner, endpoint_environment, read_inputs, read_runner
from gate.action.publish import Publisher, Result, decided, failed, skipped, waiting, write_outputs, write_summary
from gate.action.runner import Log, debug_logging, open_store
from gate.action.status import GateStatus, SharedStatus, config_label
from gate.action.trees import Trees, change_in, code_part, open_trees, project_in, target_project
from gate.calibration.history import Measurement
from gate.calibration.report import new_report
from gate.errors import GateError, InputError
from gate.github.client import Client
from gate.interrupt import Stopped, run_interruptibly, stop_on_signals
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.runs.check import check, run_job
from gate.runs.reruns import EarlierRuns
from gate.runs.shard import Shard, fill_shard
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
        kept: list[Measurement] = []

        def keep(new: Sequence[Measurement]) -> Sequence[Measurement]:
            kept.extend(self.keep_measurements(new))
            return kept

        earlier = EarlierRuns(self.target.commit, keep)
        with self.open_store() as store:
            options = self._options(store)
            report = run_job(check(change, options, fail_fast=self.inputs.fail_fast, earlier_runs=earlier), options)
        return decided(report, self.target.commit, change.samples, self.runner.run_url, kept)

    def _release(self) -> Result:
        from gate.runs.release import decide_release  # It loads numpy.

        project = project_in(self.trees, self.inputs.config)
        base = target_project(self.trees, self.inputs.config, project)
        if not self.target.may_spend:
            return waiting(self.target.commit, None)
        self.begin()
        with self.open_store() as store:
            options = self._options(store)
            report = run_job(decide_release(project, options, base=base), options)
        samples = min(each.config.samples for each in (project, base) if each)
        return decided(report, self.target.commit, samples, self.runner.run_url)

    def _fill_shard(self) -> Result:
        shard = Shard.parse(self.inputs.shard)
        if not self.target.may_spend:
            return skipped("This run may not spend the key.")
        self.begin()
        change = change_in(self.trees, self.inputs.config)
        with self.open_store() as store:
            calls = run_interruptibly(fill_shard(change, self._options(store), shard))
        return skipped(f"Shard {self.inputs.shard} made {counted(calls.made, 'call')} and reused {calls.reused:,}.")

    def _options(self, store: Store) -> CallOptions:
        """The Action runs nothing from the repository, so a code judge's results must be in the store."""
        return CallOptions(store, self.environ, run_code=False)


def run_action(environ: Mapping[str, str], *, sleep: Callable[[float], None] = time.sleep) -> int:
    """Run once for the event in `environ`, and give the exit status. `sleep` waits between tries at GitHub."""
    log, inputs = Log(environ), read_inputs(environ)
    try:
        runner = read_runner(environ)
        if not inputs.token:
            raise InputError("The `github-token` input is empty. Leave it out to use the workflow's token.")
    except InputError as error:
        log.say(f"Error: {error}")
        return error.exit_status
    if inputs.plan:
        return plan(environ, sleep)
    client = Client(runner.api_url, runner.event.repository, inputs.token, sleep)
    with debug_logging(log, environ), closing(client):
        return _Run(environ, inputs, runner, client, log).to_the_end()


class _Run:
    """One run of the Action."""

    def __init__(self, environ: Mapping[str, str], inputs: Inputs, runner: Runner, client: Client, log: Log) -> None:
        self._environ = environ
        self._inputs = inputs
        self._runner = runner
        self._client = client
        self._log = log
        # Set as early as the commit is known, so that a failure from then on reaches its status.
        self._publisher: Publisher | None = None

    def to_the_end(self) -> int:
        try:
            with stop_on_signals():
                try:
                    result = self._decide()
                except GateError as error:
                    result = self._failure(str(error), error.exit_status)
                write_summary(result, self._environ, self._log)
                # The status comes before the HTML page, which can be slow to write.
                is_published = self._publisher is None or self._publisher.finish(result)
                self._publisher = None if is_published else self._publisher
                write_outputs(result, self._environ, self._runner.workspace, self._log)
                return result.exit_status or (0 if is_published else GateError.exit_status)
        except Stopped as stop:
            message = "The job was stopped before it had a verdict. Run it again."
            # The runner kills the container within seconds, so the comment is left alone.
            return self._break_off(self._failure(message, 128 + stop.signal), comment=False)
        except Exception as error:
            self._log.say(traceback.format_exc())
            message = f"Kappa Gate crashed ({type(error).__name__}). The job's log has the details; please report them."
            return self._break_off(self._failure(message, GateError.exit_status), comment=True)

    def _decide(self) -> Result:
        trigger = trigger_of(self._runner.event)
        if isinstance(trigger, Skip):
            return skipped(trigger.reason)
        finder = CommitFinder(self._client, default_branch(self._runner.event), release=self._inputs.release)
        if isinstance(trigger, AfterOwnRun):
            return self._clear_up(trigger, finder)
        if isinstance(trigger, TargetCommit):
            self._publish_on(trigger)
        elif isinstance(trigger, AfterOutsiderRun):
            self._publish_on(TargetCommit(trigger.commit, may_spend=False))
        target = finder.find(trigger)
        if isinstance(target, Skip):
            return skipped(target.reason)
        publisher = self._publish_on(target)
        if self._inputs.mistakes:
            raise InputError(" ".join(self._inputs.mistakes))
        if self._inputs.code_job:
            require_first_job(self._inputs.code_job)
        result = self._measure(target, publisher)
        if result.verdict == "pending" and publisher.status.is_taken():
            publisher.status.restore_verdict()
            return skipped("This commit has been measured, or is being measured. See its status.")
        if result.report and result.report.judges and finder.as_of_now(target) != target:
            reason = "The pull request's target changed during the run. Run the job again."
            publisher.status.abandon(self._runner.run_url, reason)
            return skipped(reason)
        return result

    def _measure(self, target: TargetCommit, publisher: Publisher) -> Result:
        inputs, runner = self._inputs, self._runner
        has_begun = False

        def begin() -> None:
            nonlocal has_begun
            has_begun = True
            publisher.begin()

        try:
            trees = open_trees(self._client, target, inputs, runner)
            store = partial(open_store, inputs, runner, trees.committed, self._log)
            environ = endpoint_environment(self._environ)
            return Job(target, trees, inputs, environ, runner, store, begin, publisher.keep_measurements).run()
        except InputError:
            if not has_begun and not checks_out_commit(runner.event):
                # A run with a checkout may have measured what this one cannot read, and that verdict must be kept.
                self._publish_on(replace(target, may_spend=False))
            raise

    def _clear_up(self, trigger: AfterOwnRun, finder: CommitFinder) -> Result:
        run_url, reason = (
            f"{self._runner.runs_url}/{trigger.run_id}",
            "The job ended before it had a verdict. Run it again.",
        )
        shared = SharedStatus(self._client, trigger.commit, self._inputs.context, config_label(self._inputs.config))
        if GateStatus(shared).abandon(run_url, reason):
            return skipped("That run left its status pending; it is now an error.")
        if trigger.source and (target := finder.headed_by(trigger.commit, trigger.source)):
            status = Publisher(self._client, target, self._inputs, self._runner, self._log).status
            if status.answer_for_silent_run(run_url, reason, was_cancelled=trigger.was_cancelled):
                return skipped("That run set no status; it is now an error.")
        return skipped("That run left nothing to clear up.")

    def _publish_on(self, target: TargetCommit) -> Publisher:
        publisher = Publisher(self._client, target, self._inputs, self._runner, self._log)
        self._publisher = None if self._inputs.shard and not self._inputs.release else publisher
        return publisher

    def _failure(self, message: str, status: int) -> Result:
        commit = self._publisher.target.commit if self._publisher else None
        return failed(self._log.redact(message), commit, status)

    def _break_off(self, result: Result, *, comment: bool) -> int:
        if self._publisher:
            self._publisher.finish(result, comment=comment)
        try:
            write_summary(result, self._environ, self._log)
            write_outputs(result, self._environ, self._runner.workspace, self._log)
        except OSError as error:
            self._log.say(f"Error: the report could not be written: {error}.")
        return result.exit_status
