"""Giving green work its turn to land, and under `--merge ask` asking for consent first."""

from functools import partial

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import merge_gate
from parallel_issues.lifecycle.events import MayLand, MergeApproved
from parallel_issues.model.run import Answer
from parallel_issues.model.stages import Landed, Ready
from parallel_issues.model.state import TaskState

ANSWER_POLL = 0.1


def land_next(ctx: Context) -> None:
    """One task a tick, so that no freed pane waits behind a row of merges. A wave's local commits go together."""
    for task in _candidates(ctx):
        if not merge_gate.is_next(task, ctx.capacity().moving_builders(), ctx.settings):
            continue
        was_tried = ctx.attempt(f"land {task.key}", partial(_land, ctx, task), task.key)
        stage = ctx.tasks[task.key].stage
        if isinstance(stage, Landed) and ctx.lander.is_instant and not ctx.settings.rolling:
            continue
        if was_tried and isinstance(stage, Ready) and stage.obstacle and not stage.obstacle.passing:
            continue
        ctx.landing = True
        return


def _candidates(ctx: Context) -> list[TaskState]:
    """An exclusive one is first. The others go in merge order, or under `--rolling` as they turned green."""
    ranked = [
        (not task.stage.exclusive, task.stage.since if ctx.settings.rolling else 0, place, task)
        for place, task in enumerate(ctx.ordered())
        if isinstance(task.stage, Ready) and merge_gate.has_consent(task, ctx.settings)
    ]
    return [task for *_, task in sorted(ranked)]


def _land(ctx: Context, task: TaskState) -> None:
    if task.work and ctx.lander.confirm_ready(task):
        with ctx.store.landing():
            ctx.tips.clear()
            ctx.send(task.key, MayLand(works.compare(ctx, task, task.work), ctx.lander.must_update(task)))


class MergeQuestion:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self._declined = False  # a No holds until the next `resume`
        self._put_off: set[str] = set()
        self._asked: list[TaskState] = []  # as they were shown
        self._may_wait = False

    def ask(self, *, is_final: bool = False) -> None:
        """At the end of each wave, or under `--rolling` as each task turns green. Agents go on meanwhile."""
        ctx = self.ctx
        if not self._asked:
            self._asked = self._due(is_final)
            self._may_wait = ctx.settings.rolling and not is_final
        if not self._asked:
            return
        decision = ctx.ports.operator.decide(ctx.snapshot(), [task.key for task in self._asked], self._may_wait)
        if decision is None:
            ctx.landing = True
            ctx.wake_in(ANSWER_POLL)
            return
        asked, self._asked = self._asked, []
        ctx.changed = True
        self._declined = decision.answer is Answer.NO
        for task in asked:
            if decision.answer is Answer.LATER:
                self._put_off.add(task.key)
            elif decision.answer is Answer.MERGE:
                ctx.send(task.key, MergeApproved(task.head, decision.message))

    def _due(self, is_final: bool) -> list[TaskState]:
        ctx = self.ctx
        if ctx.settings.merge is not MergeMode.ASK or self._declined:
            return []
        green = [task for task in ctx.ordered() if isinstance(task.stage, Ready) and not task.permissions.merge]
        if ctx.settings.rolling:
            return [task for task in green if is_final or task.key not in self._put_off][:1]
        return [] if ctx.capacity().moving() else green
