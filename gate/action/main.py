"""The Action's entry point: it connects the parts, and sees that every way of ending is reported."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

from gate.action.code_job import has_run_code, plan, require_first_job, require_stored_results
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
from gate.action.trees import Trees, change_in, code_part, open_trees, release_in
from gate.calibration.report import new_report
from gate.errors import GateError, InputError
from gate.github.client import Client
from gate.interrupt import Stopped, run_interruptibly, stop_on_signals
from gate.llm.calls import CallOptions
from gate.runs.check import check, run_job
from gate.runs.reruns import EarlierRuns
from gate.runs.shard import Shard, fill_shard
from gate.text import counted


def run_action(environ: Mapping[str, str], *, sleep: Callable[[float], None] = time.sleep) -> int:
    """Runs once for the event in `environ`, and returns the exit status. `sleep` waits between tries at GitHub."""
    log, inputs = Log(environ), read_inputs(environ)
    try:
        runner = read_runner(environ)
        if not inputs.token:
            raise InputError("The `github-token` input is empty. Leave it out to use the workflow's token.")
    except InputError as error:
        log.say(f"Error: {error}")
        return error.exit_status
    client = Client(runner.api_url, runner.event.repository, inputs.token, sleep)
    with debug_logging(log, environ), closing(client):
        if inputs.plan:
            return plan(environ, inputs, runner, client, log)
        return _Run(environ, inputs, runner, client, log).to_the_end()


@dataclass
class _Run:
    """One run of the Action. `publisher` is set as soon as the commit is known, so that a failure is reported."""

    environ: Mapping[str, str] = field(repr=False)
    inputs: Inputs
    runner: Runner
    client: Client
    log: Log
    publisher: Publisher | None = None
    has_begun: bool = False

    def to_the_end(self) -> int:
        """Decides, publishes the result however the run ends, and returns the exit status."""
        try:
            with stop_on_signals():
                try:
                    result = self._decide()
                except GateError as error:
                    result = self._failure(str(error), error.exit_status)
                write_summary(result, self.environ, self.log)
                # The status comes before the HTML page, which can be slow to write.
                is_published = self.publisher is None or self.publisher.finish(result)
                if is_published:
                    self.publisher = None
                write_outputs(result, self.environ, self.runner.workspace, self.log)
                if not is_published:
                    return result.exit_status or GateError.exit_status
                return result.exit_status
        except Stopped as stop:
            message = "The job was stopped before it had a verdict. Run it again."
            # The runner kills the container within seconds, so the comment is left alone.
            return self._break_off(self._failure(message, 128 + stop.signal), comment=False)
        except Exception as error:
            self.log.say(traceback.format_exc())
            message = f"Kappa Gate crashed ({type(error).__name__}). The job's log has the details; please report them."
            return self._break_off(self._failure(message, GateError.exit_status), comment=True)

    def _decide(self) -> Result:
        """Finds the commit that the event is about, and measures it."""
        trigger = trigger_of(self.runner.event)
        if isinstance(trigger, Skip):
            return skipped(trigger.reason)
        finder = CommitFinder(self.client, default_branch(self.runner.event), release=self.inputs.release)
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
        if self.inputs.mistakes:
            raise InputError(" ".join(self.inputs.mistakes))
        if self.inputs.code_job:
            require_first_job(self.inputs.code_job)
        if isinstance(trigger, TargetCommit) and trigger.by_dependabot and has_run_code(self.inputs.code_job):
            target = replace(target, may_spend=True)
            publisher = self._publish_on(target)
        result = self._measure(target, publisher)
        if isinstance(trigger, AfterOutsiderRun) and trigger.failed and result.verdict == "pass":
            return self._clear_up(trigger.failed, finder)
        return self._unless_overtaken(result, publisher, finder)

    def _unless_overtaken(self, result: Result, publisher: Publisher, finder: CommitFinder) -> Result:
        """Returns the result, unless another run has measured the commit or its pull request has a new target."""
        target = publisher.target
        if result.verdict == "pending" and publisher.status.is_taken():
            publisher.status.restore_verdict()
            return skipped("This commit has been measured, or is being measured. See its status.")
        if result.report and result.report.judges and finder.as_of_now(target) != target:
            reason = "The pull request's target changed during the run. Run the job again."
            publisher.status.abandon(self.runner.run_url, reason)
            return skipped(reason)
        return result

    def _measure(self, target: TargetCommit, publisher: Publisher) -> Result:
        try:
            trees = open_trees(self.client, target, self.inputs, self.runner)
            if self.inputs.shard:
                return self._fill_shard(target, trees, publisher)
            if self.inputs.release:
                return self._release(target, trees, publisher)
            return self._check(target, trees, publisher)
        except InputError:
            if not self.has_begun and not checks_out_commit(self.runner.event):
                # A run with a checkout may have measured what this one cannot read, and that verdict must be kept.
                self._publish_on(replace(target, may_spend=False))
            raise

    def _check(self, target: TargetCommit, trees: Trees, publisher: Publisher) -> Result:
        change = change_in(trees, self.inputs.config)
        has_checkout = checks_out_commit(self.runner.event)
        has_first_job = target.may_spend and has_checkout
        if change.only_observed and not has_first_job:
            if not has_checkout and not target.is_from_fork and publisher.status.is_set():
                return skipped("Only the pull request's own run can ask a code judge's control cases. See its status.")
            change = change.without(change.only_observed)
        if not change.setups:
            return decided(new_report("pass").with_notices(change.notices), target.commit, 0, self.runner.run_url)
        if not has_first_job and code_part(change).setups:
            with self._call_options(trees) as options:
                require_stored_results(change, options)
        if not target.may_spend:
            return waiting(target.commit, change)
        self._begin(publisher)
        earlier = EarlierRuns(target.commit, publisher.keep_measurements)
        with self._call_options(trees) as options:
            report = run_job(check(change, options, fail_fast=self.inputs.fail_fast, earlier_runs=earlier), options)
        report = trees.private.hidden_in(report)
        return decided(report, target.commit, change.samples, self.runner.run_url, publisher.measurements)

    def _release(self, target: TargetCommit, trees: Trees, publisher: Publisher) -> Result:
        from gate.runs.release import decide_release  # A check should not wait for this import.

        release = release_in(trees, self.inputs.config)
        if not (release.entries or trees.base):
            return skipped(
                "No entry has a `min_pass_rate` or a `baseline`, and this commit has no base to compare with."
            )
        if not release.entries:
            report = new_report("pass").with_notices(release.change.notices)
            return decided(trees.private.hidden_in(report), target.commit, 0, self.runner.run_url)
        if not target.may_spend:
            return waiting(target.commit, None)
        self._begin(publisher)
        with self._call_options(trees) as options:
            report = run_job(decide_release(release, options), options)
        return decided(trees.private.hidden_in(report), target.commit, release.change.samples, self.runner.run_url)

    def _fill_shard(self, target: TargetCommit, trees: Trees, publisher: Publisher) -> Result:
        shard = Shard.parse(self.inputs.shard)
        if not target.may_spend:
            return skipped("This run may not spend the key.")
        self._begin(publisher)
        change = change_in(trees, self.inputs.config)
        with self._call_options(trees) as options:
            calls = run_interruptibly(fill_shard(change, options, shard))
        return skipped(f"Shard {self.inputs.shard} made {counted(calls.made, 'call')} and reused {calls.reused:,}.")

    def _begin(self, publisher: Publisher) -> None:
        self.has_begun = True
        publisher.begin()

    @contextmanager
    def _call_options(self, trees: Trees) -> Iterator[CallOptions]:
        """Opens the store. The Action runs nothing from the repository, so a code judge's results must be there."""
        with open_store(self.inputs, self.runner, trees.committed, self.log) as store, trees.private.hidden_in_errors():
            yield CallOptions(store, endpoint_environment(self.environ), run_code=False)

    def _clear_up(self, trigger: AfterOwnRun, finder: CommitFinder) -> Result:
        """Sets `error` for an earlier run that ended without a verdict."""
        run_url = f"{self.runner.runs_url}/{trigger.run_id}"
        reason = "The job ended before it had a verdict. Run it again."
        shared = SharedStatus(self.client, trigger.commit, self.inputs.context, config_label(self.inputs.config))
        if GateStatus(shared).abandon(run_url, reason):
            return skipped("That run left its status pending; it is now an error.")
        if trigger.source and (target := finder.headed_by(trigger.commit, trigger.source)):
            status = Publisher(self.client, target, self.inputs, self.runner, self.log).status
            if status.answer_for_silent_run(run_url, reason, was_cancelled=trigger.was_cancelled):
                return skipped("That run set no status; it is now an error.")
        return skipped("That run left nothing to clear up.")

    def _publish_on(self, target: TargetCommit) -> Publisher:
        publisher = Publisher(self.client, target, self.inputs, self.runner, self.log)
        if self.inputs.release or not self.inputs.shard:  # A shard has no verdict. With a release, it is a mistake.
            self.publisher = publisher
        return publisher

    def _failure(self, message: str, status: int) -> Result:
        commit = self.publisher.target.commit if self.publisher else None
        return failed(self.log.redact(message), commit, status)

    def _break_off(self, result: Result, *, comment: bool) -> int:
        if self.publisher:
            self.publisher.finish(result, comment=comment)
        try:
            write_summary(result, self.environ, self.log)
            write_outputs(result, self.environ, self.runner.workspace, self.log)
        except OSError as error:
            self.log.say(f"Error: the report could not be written: {error}.")
        return result.exit_status
