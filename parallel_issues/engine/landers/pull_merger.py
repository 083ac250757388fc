"""Asking the forge to merge a green pull request, and waiting where it will not yet."""

from parallel_issues.config.settings import MergeMethod
from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.engine.pace import FIRST_PAUSE
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle import events, merge_rules, time_limits
from parallel_issues.model.forge import Merged, MergeRefusal, MergeRule, NotMerged
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, Wait
from parallel_issues.model.stages import Ready, Work
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.render.merge_rules import no_merge_method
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

    def is_blocked(self, task: TaskState) -> bool:
        """An administrator's token would get past the rule, so such a merge is never tried."""
        pull = self.watcher.latest[task.pr or 0]
        return pull.blocked and not pull.has_queue

    def merge(self, task: TaskState, work: Work) -> None:
        pull = self.watcher.latest[task.pr or 0]
        # An administrator's token would get past any rule, so we try only once the forge says that none is in the way.
        if pull.undetermined and not pull.has_queue:
            self.delay(task, Wait(Awaited.MERGE_STATE), MergeRefusal.MOVED)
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
        rules, settings = self.watcher.rules(), self.ctx.settings
        if method := merge_rules.merge_method(rules, settings):
            return method
        raise Refusal(no_merge_method(self.ctx.run.target.branch, rules, settings))

    def name_the_rule(self, task: TaskState) -> None:
        """The forge says only that some rule blocks the merge. A missing review would have shown by itself."""
        ctx, rules = self.ctx, self.watcher.rules()
        unmet = merge_rules.unmet(rules, ctx.settings, signs_commits=ctx.git.signs_commits)
        if final := tuple(rule.value for rule in unmet if rule in merge_rules.NEVER_MET):
            ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.RULE_NOT_MET, final)))
        elif named := tuple(rule.value for rule in rules.demands if rule is not MergeRule.REVIEWS):
            self.delay(task, Wait(Awaited.NAMED_RULE, named, detail=listing(rules.environments)))
        else:
            self.delay(task, Wait(Awaited.BRANCH_RULE))

    def delay(self, task: TaskState, wait: Wait, refusal: MergeRefusal | None = None) -> None:
        stage = self.ctx.send(task.key, events.MergeDelayed(wait, refusal)).stage
        self._delayed[task.key] = self.watcher.polled_at
        if isinstance(stage, Ready) and stage.obstacle and not time_limits.has_no_limit(wait, self.ctx.settings):
            left = stage.obstacle.since + self.ctx.settings.ci_timeout - self.ctx.now()
            self.watcher.poll_within(min(left, FIRST_PAUSE) if stage.obstacle.passing else left)
