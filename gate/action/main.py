"""The Action's entry point: it connects the parts, and sees that every way of ending is reported."""

import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from gate.action.code_job import has_run_code, plan, require_first_job
from gate.action.events import (
    AfterOutsiderRun,
    AfterOwnRun,
    CommitFinder,
    Skip,
    SupersededError,
    TargetCommit,
    checks_out_commit,
    default_branch,
    trigger_of,
)
from gate.action.inputs import Inputs, Runner, read_inputs, read_runner
from gate.action.measure import measure
from gate.action.publish import (
    Publisher,
    Result,
    failed,
    skipped,
    write_outputs,
    write_summary,
)
from gate.action.runner import Log, debug_logging
from gate.action.status import GateStatus, SharedStatusError
from gate.errors import GateError, InputError
from gate.github.client import Client
from gate.interrupt import Stopped, stop_on_signals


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
        if inputs.only_plans:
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

    def to_the_end(self) -> int:
        """Decides, publishes the result however the run ends, and returns the exit status."""
        try:
            with stop_on_signals():
                try:
                    result = self._decide()
                except GateError as error:
                    result = self._failure(str(error), error.exit_status)
                # The status comes before the HTML page, which can be slow to write.
                result, is_published = self._publish(result)
                if is_published:
                    self.publisher = None
                write_summary(result, self.environ, self.log)
                write_outputs(result, self.environ, self.inputs, self.runner.workspace, self.log)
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

    def _publish(self, result: Result) -> tuple[Result, bool]:
        """Writes the comment and the status. Returns the result that they show, and whether the status was set."""
        if self.publisher is None:
            return result, True
        try:
            return result, self.publisher.finish(result)
        except SharedStatusError as error:
            result = self._failure(str(error), error.exit_status)
            return result, self.publisher.finish(result)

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
        if target.by_dependabot and has_run_code(self.inputs.code_job):
            target = replace(target, may_spend=True)
            publisher = self._publish_on(target)
        result = self._measure(publisher)
        if isinstance(trigger, AfterOutsiderRun) and trigger.failed and result.verdict == "pass":
            return self._clear_up(trigger.failed, finder)
        if result.verdict == "pending" and publisher.status.is_taken():
            publisher.status.restore_verdict()
            return skipped("This commit has been measured, or is being measured. See its status.")
        return result

    def _measure(self, publisher: Publisher) -> Result:
        try:
            return measure(publisher, self.environ)
        except SupersededError as error:
            publisher.status.abandon(self.runner.run_url, str(error))
            return skipped(str(error))
        except InputError:
            if not publisher.has_begun and not checks_out_commit(self.runner.event):
                # A run with a checkout may have measured what this one cannot read, and that verdict must be kept.
                self._publish_on(replace(publisher.target, may_spend=False))
            raise

    def _clear_up(self, trigger: AfterOwnRun, finder: CommitFinder) -> Result:
        """Sets `error` for an earlier run that ended without a verdict."""
        run_url = f"{self.runner.runs_url}/{trigger.run_id}"
        reason = "The job ended before it had a verdict. Run it again."
        if GateStatus(self.client, trigger.commit, self.inputs.context, self.inputs.configs).abandon(run_url, reason):
            return skipped("That run left its status pending; it is now an error.")
        if trigger.was_cancelled:
            return skipped("That run was cancelled, most likely to make way for a newer one.")
        if trigger.source and (target := finder.headed_by(trigger.commit, trigger.source)):
            status = Publisher(self.client, target, self.inputs, self.runner, self.log).status
            if status.answer_for_silent_run(run_url, reason):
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
            write_outputs(result, self.environ, self.inputs, self.runner.workspace, self.log)
        except OSError as error:
            self.log.say(f"Error: the report could not be written: {error}.")
        return result.exit_status
