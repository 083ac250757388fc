"""Timing the overlaps between what running agents change, and stopping the later agent once one has lasted."""

from parallel_issues.engine.context import Context
from parallel_issues.engine.job_request import base_of_job
from parallel_issues.lifecycle import collisions
from parallel_issues.lifecycle.events import ClaimsNarrowed, OverlapLasted
from parallel_issues.model.state import TaskState


class Collisions:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self._since: dict[tuple[str, str], float] = {}  # by the later job and the other task

    def cut_short(self) -> None:
        ctx, snapshot = self.ctx, self.ctx.snapshot()
        known, self._since = self._since, {}
        running = [task for task in snapshot.tasks if collisions.may_be_stopped(task) and task.key in ctx.progress]
        stopping: set[str] = set()
        for task in sorted(running, key=lambda each: collisions.rank(each, rolling=ctx.settings.rolling)):
            lasting = []
            for other in collisions.winners_over(task, snapshot, stopping):
                if collisions.overlap(task, [other], snapshot) and not self._builds_on(task, other):
                    pair = task.history[-1].id, other.key
                    self._since[pair] = known.get(pair, snapshot.now)
                    if snapshot.now - self._since[pair] >= collisions.LASTS_FOR:
                        lasting.append(other)
            if overlap := collisions.overlap(task, lasting, snapshot):
                stopping.add(task.key)
                ctx.send(task.key, OverlapLasted(overlap))
        for task in collisions.with_needless_claims(ctx.ordered()):
            ctx.send(task.key, ClaimsNarrowed())

    def _builds_on(self, task: TaskState, other: TaskState) -> bool:
        """Then the two may well change the same file."""
        commits = filter(None, (other.commit, other.head if other.changed_files else None))
        return any(self.ctx.git.contains(base_of_job(task), commit) for commit in commits)
