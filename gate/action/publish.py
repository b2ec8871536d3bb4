"""What the run leaves on GitHub: the status and the comment."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.action.events import TargetCommit, default_branch
from gate.action.inputs import Inputs, Runner
from gate.action.log import Log
from gate.action.result import Result
from gate.action.shared_status import SharedStatus, config_label
from gate.action.status import GateStatus
from gate.calibration.measurement import Measurement
from gate.github.client import Client, GitHubError, RefusedError
from gate.github.comment import GateComment, marker
from gate.github.measurements import add_measurements


@dataclass(frozen=True)
class Publisher:
    """Sets one commit's status and writes its pull request's comment."""

    client: Client
    target: TargetCommit
    inputs: Inputs
    runner: Runner
    log: Log

    @property
    def status(self) -> GateStatus:
        target, context = self.target, self.inputs.context
        other_target = None if target.base_branch == default_branch(self.runner.event) else target.base_branch
        context = f"{context}/branch" if target.unreviewed else context
        label = config_label(self.inputs.config)
        return GateStatus(SharedStatus(self.client, target.commit, context, label), other_target)

    def begin(self) -> None:
        """A failure here is met again, and told, when the verdict is set."""
        try:
            if not self.inputs.shard:
                self.status.begin(self.runner.run_url)
            elif self.target.pull is not None:  # the last job starts only after the slowest shard
                self.status.withdraw_stale_pass(self.runner.run_url)
        except GitHubError as error:
            self.log.say(f"Warning: {error}")

    def keep_measurements(self, new: Sequence[Measurement]) -> Sequence[Measurement]:
        """Adds these to the pull request's measurements, and gives them all. A merge queue's commit has no others."""
        if self.target.pull is None:
            return new
        branch = default_branch(self.runner.event)
        return add_measurements(self.client, self.target.pull, branch, new, self.runner.run_url)

    def finish(self, result: Result, *, comment: bool = True) -> bool:
        """False where the status should have been set and was not."""
        if result.state is None:
            return True
        try:
            if not self.target.may_spend and self.status.is_taken():
                self.status.restore_verdict()
                self.log.say("This commit has been measured, or is being measured. Its status stays as it is.")
                return True
            url = self._comment(result) if comment else None
            self.status.set(result.state, self.log.redact(result.headline), url or self.runner.run_url)
            if not self.target.may_spend and result.state != "success":
                self.status.restore_verdict()  # one may have arrived in the meantime
        except GitHubError as error:
            if self._is_expected(error):
                self.log.say("This run's token may not write. The companion workflow for forks sets the status.")
                return True
            self.log.say(f"Error: {error}")
            return False
        return True

    def _comment(self, result: Result) -> str | None:
        if self.target.pull is None:
            return None
        comment = GateComment(self.client, self.target.pull, marker(self.inputs.context, self.inputs.config))
        try:
            return comment.write(
                self.log.redact(result.markdown), commit=self.target.commit, create=result.worth_a_comment
            )
        except GitHubError as error:
            if not self._is_expected(error):
                self.log.say(f"Warning: {error} The report is in the job summary.")
            return None

    def _is_expected(self, error: GitHubError) -> bool:
        is_outsiders_run = not self.target.may_spend and self.runner.event.name.startswith("pull_request")
        return is_outsiders_run and isinstance(error, RefusedError)
