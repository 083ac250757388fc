"""Asking whether green work may be merged, under `--merge ask`."""

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle.events import MergeApproved
from parallel_issues.model.run import Answer
from parallel_issues.model.stages import Ready
from parallel_issues.model.state import TaskState

ANSWER_POLL = 0.1


class MergeQuestion:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self._declined = False  # a No stands until the next `resume`
        self._put_off: set[str] = set()
        self._asked: list[TaskState] = []  # as they were shown
        self._may_wait = False

    def ask(self, *, last_call: bool = False) -> None:
        """At the end of each wave, or under `--rolling` as each task turns green. Agents go on meanwhile."""
        ctx = self.ctx
        if not self._asked:
            self._asked, self._may_wait = self._due(last_call), ctx.settings.rolling and not last_call
        if not self._asked:
            return
        decision = ctx.ports.operator.decide(ctx.snapshot(), [task.key for task in self._asked], self._may_wait)
        if decision is None:
            ctx.landing = True
            ctx.wake_in(ANSWER_POLL)
            return
        asked, self._asked, ctx.changed = self._asked, [], True
        self._declined = decision.answer is Answer.NO
        for task in asked:
            if decision.answer is Answer.LATER:
                self._put_off.add(task.key)
            elif decision.answer is Answer.MERGE:
                ctx.send(task.key, MergeApproved(task.head, decision.message))

    def _due(self, last_call: bool) -> list[TaskState]:
        ctx = self.ctx
        if ctx.settings.merge is not MergeMode.ASK or self._declined:
            return []
        green = [task for task in ctx.ordered() if isinstance(task.stage, Ready) and not task.permissions.merge]
        if ctx.settings.rolling:
            return [task for task in green if last_call or task.key not in self._put_off][:1]
        return [] if ctx.capacity().moving() else green
