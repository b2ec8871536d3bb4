"""Finds the commit to decide on, from what GitHub says now: an event is a snapshot, and a re-run replays an old one."""

from dataclasses import replace

from gate.action.events import AfterOutsiderRun, Command, Skip, TargetCommit
from gate.github.client import Client, RefusedError
from gate.github.permission import can_write
from gate.github.pulls import Pull, open_pulls_at, read_pull

_CLOSED = Skip("The pull request is closed.")


class CommitFinder:
    """Turns a trigger into a commit, with its pull request and its present base branch."""

    def __init__(self, client: Client, default_branch: str, *, release: bool) -> None:
        self._client = client
        self._default_branch = default_branch
        self._release = release

    def find(self, trigger: TargetCommit | AfterOutsiderRun | Command) -> TargetCommit | Skip:
        if isinstance(trigger, Command):
            return self._approved_by(trigger)
        if isinstance(trigger, TargetCommit):
            if trigger.pull is None:
                return self.as_of_now(trigger)
            pull = read_pull(self._client, trigger.pull)
            # Once merged it differs from its target in nothing, and would pass whatever it did.
            return self._of(pull, trigger.commit, may_spend=trigger.may_spend) if pull.is_open else _CLOSED
        target = self.headed_by(trigger.commit, trigger.source)
        return target or Skip("That commit is no longer the head of an open pull request.")

    def headed_by(self, commit: str, source: str) -> TargetCommit | None:
        """The open pull request that a finished run was for. `source` is OWNER:BRANCH."""
        pulls = open_pulls_at(self._client, commit, source=source)
        if not pulls:
            return None
        return self._of(min(pulls, key=lambda pull: pull.target != self._default_branch), commit, may_spend=False)

    def as_of_now(self, target: TargetCommit) -> TargetCommit:
        if target.pull is not None:
            return self._of(read_pull(self._client, target.pull), target.commit, may_spend=target.may_spend)
        if target.is_tag and self._release:
            return replace(target, unreviewed=self._may_head_a_pull(target.commit))
        return target

    def _approved_by(self, command: Command) -> TargetCommit | Skip:
        if not can_write(self._client, command.commenter):
            return Skip(f"`/calibrate` needs write access, which {command.commenter} does not have.")
        pull = read_pull(self._client, command.pull)
        if not pull.is_open:
            return _CLOSED
        if not pull.head.startswith(command.digits):
            return Skip(f"{command.digits} is not the head commit. Review it, then comment `/calibrate {pull.head}`.")
        return self._of(pull, pull.head, may_spend=True)

    def _of(self, pull: Pull, commit: str, *, may_spend: bool) -> TargetCommit:
        # A status belongs to a commit, so a pass against a laxer branch would open the default branch too.
        is_contested = pull.target != self._default_branch and bool(
            open_pulls_at(self._client, commit, target=self._default_branch)
        )
        return TargetCommit(commit, pull.target, pull.number, may_spend, unreviewed=is_contested)

    def _may_head_a_pull(self, commit: str) -> bool:
        try:
            return bool(open_pulls_at(self._client, commit))
        except RefusedError:  # a workflow for tags alone need not read pull requests
            return True
