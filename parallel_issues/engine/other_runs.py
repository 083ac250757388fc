"""The claims of the repository's other runs, and whether they are worth waiting for."""

from collections.abc import Sequence
from contextlib import suppress

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import admission
from parallel_issues.model.forge import PullState
from parallel_issues.model.run import RunState
from parallel_issues.model.stages import SETTLED
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

LOOK_EVERY, LOOK_AT_WATCH_EVERY = 0.5, 5


class OtherRuns:
    def __init__(self, ctx: Context) -> None:
        self.ctx, self.store = ctx, ctx.store
        self._is_stale: dict[tuple[str, str, str | None], bool] = {}  # by run, task and head

    def claimants(self) -> list[admission.Claimant]:
        found = self.store.claimants(self.ctx.run.id)
        return [(run_id, task) for run_id, task in found if not self._is_stale.get((run_id, task.key, task.head))]

    def find_stale_claims(self) -> None:
        """People merge and close what a finished run left ready, and that run never hears of it."""
        ours = [task.claims for task in self.ctx.ordered() if task.phase not in SETTLED]
        for run_id, task in self.store.claimants(self.ctx.run.id):
            entry = run_id, task.key, task.head
            if entry not in self._is_stale and any(map(task.claims.meets, ours)) and not self.store.is_live(run_id):
                is_finished = self.store.run(run_id).state is RunState.FINISHED
                self._is_stale[entry] = is_finished and not self._is_unmerged(run_id, task)

    def wait_for(self, queued: Sequence[TaskState], claimants: Sequence[admission.Claimant]) -> None:
        """Only a run with an orchestrator will let go of its claims, and not if it waits for ours or for people."""
        ctx = self.ctx
        holders = {run_id for run_id, holder in claimants for task in queued if task.claims.meets(holder.claims)}
        if ctx.is_idle or not holders:
            ctx.put_run(replace(ctx.run, waits_for=tuple(sorted(holders))))
        if any(self._will_move(run_id, {ctx.run.id}) for run_id in holders):
            ctx.wake_in(LOOK_EVERY)
        elif ctx.settings.watch and any(
            self.store.is_live(each) and self.store.run(each).is_resting for each in holders
        ):
            ctx.wake_in(LOOK_AT_WATCH_EVERY)

    def _is_unmerged(self, run_id: str, task: TaskState) -> bool:
        ctx = self.ctx
        theirs, ours = self.store.plan(run_id).by_key[task.key], ctx.plan.by_key.get(task.key)
        if task.work is None or (ours and ours.title == theirs.title):  # this run does it again
            return False
        if task.pr and ctx.ports.forge:
            with suppress(Outage, Refusal):
                if pull := ctx.ports.forge.pulls([task.pr]).get(task.pr):
                    return pull.state is PullState.OPEN
        tips = filter(None, (ctx.plan.base, ctx.git.tip(self.store.run(run_id).target.branch)))
        is_merged = any(works.is_within(ctx.git, task.work.head, tip) for tip in tips)
        return not is_merged and ctx.git.tip(str(task.branch)) is not None

    def _will_move(self, run_id: str, waiting: set[str]) -> bool:
        if run_id in waiting or not self.store.is_live(run_id) or self.store.run(run_id).is_resting:
            return False
        others = self.store.run(run_id).waits_for
        # A run that waits for a paused one is about to end, and may let go of its claims then.
        return not others or any(
            not self.store.is_live(other) or self._will_move(other, waiting | {run_id}) for other in others
        )
