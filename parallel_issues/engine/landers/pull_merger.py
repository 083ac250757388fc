"""Asking the forge to merge a green pull request, and waiting where it will not yet."""

from parallel_issues.config.settings import MergeMethod
from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import FIRST_PAUSE, PullWatcher
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle import events
from parallel_issues.model.forge import Merged, MergeRefusal, NotMerged
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.model.stages import Ready, Work
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.render.message import landing_message
from parallel_issues.text import listing


class PullMerger:
    def __init__(self, ctx: Context, forge: Forge, watcher: PullWatcher) -> None:
        self.ctx, self.forge, self.watcher = ctx, forge, watcher
        self._delayed: dict[str, float] = {}  # by task: the poll that showed an obstacle to its merge

    def awaits_next_poll(self, task: TaskState) -> bool:
        """Nothing has been heard since its merge met an obstacle."""
        is_obstructed = isinstance(task.stage, Ready) and task.stage.obstacle is not None
        return is_obstructed and self._delayed.get(task.key) == self.watcher.polled_at

    def merge(self, task: TaskState, work: Work) -> None:
        pull = self.watcher.latest[task.pr or 0]
        if pull.blocked and not pull.has_queue:  # an administrator's token would get past the rule, so we do not try
            self.delay(task, Wait(Awaited.BRANCH_RULE))
            return
        self.ctx.tips.clear()
        result: Merged | NotMerged | None
        if pull.has_queue:
            result = self.forge.enqueue(pull.number, work.head)
        else:
            title, _, body = landing_message(self.ctx.plan.by_key[task.key], task).partition("\n")
            result = self.forge.merge(pull.number, work.head, self._method(), title, body.strip())
        if result is None:
            self.ctx.send(task.key, events.Enqueued(pull.number))
            self.watcher.expect_change(pull.number)
        elif isinstance(result, Merged):
            self.ctx.send(task.key, events.WorkLanded(result.commit))
        else:
            self.delay(task, Wait(Awaited.MERGE_ALLOWED, detail=result.reason), result.kind)

    def _method(self) -> MergeMethod:
        allowed, wanted = self.watcher.rules().merge_methods, self.ctx.settings.merge_method
        for method in [wanted] if wanted else MergeMethod:
            if method in allowed:
                return method
        raise Refusal(f"{self.ctx.run.target.branch} allows only these merge methods: {listing(allowed) or 'none'}")

    def delay(self, task: TaskState, wait: Wait, refusal: MergeRefusal | None = None) -> None:
        stage = self.ctx.send(task.key, events.MergeDelayed(wait, refusal)).stage
        self._delayed[task.key] = self.watcher.polled_at
        if isinstance(stage, Ready) and stage.obstacle:
            left = stage.obstacle.since + self.ctx.settings.ci_timeout - self.ctx.now()
            self.watcher.poll_within(min(left, FIRST_PAUSE) if stage.obstacle.passing else left)
