"""Under `--merge ask`, asking for consent to merge green work."""

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine.context import Context
from parallel_issues.engine.pace import LONGEST_IDLE_PAUSE
from parallel_issues.lifecycle import merge_gate, proofs
from parallel_issues.lifecycle.events import MergeApproved
from parallel_issues.model.run import Answer
from parallel_issues.model.stages import Ready
from parallel_issues.model.state import TaskState

ANSWER_POLL = 0.1


class MergeQuestion:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self._declined = False  # a No holds until the next `resume`
        self._left_out: set[str] = set()  # and so does one for a single task
        self._put_off: set[str] = set()
        self._asked: list[TaskState] = []  # as they were shown
        self._may_wait = False

    def ask(self, *, is_final: bool = False) -> None:
        """At the end of each wave, or under `--rolling` as each task turns green. Agents go on meanwhile."""
        ctx = self.ctx
        if not self._asked:
            self._asked = self._due(is_final)
            self._may_wait = ctx.settings.rolling and not is_final
        self.take_answer()

    def take_answer(self) -> None:
        ctx = self.ctx
        if not self._asked:
            return
        if not any(_lacks_consent(ctx, ctx.tasks.get(task.key)) for task in self._asked):  # settled elsewhere
            ctx.ports.operator.withdraw_question()
            self._asked, ctx.changed = [], True
            return
        decision = ctx.ports.operator.decide(ctx.snapshot(), [task.key for task in self._asked], self._may_wait)
        if decision is None:
            ctx.landing = True
            ctx.wake_in(LONGEST_IDLE_PAUSE if ctx.settings.watch else ANSWER_POLL)  # the watch listens as it sleeps
            return
        asked, self._asked = self._asked, []
        ctx.changed = True
        self._declined = decision.answer is Answer.NO
        self._left_out.update(decision.left_out)
        for task in (task for task in asked if task.key not in self._left_out):
            if decision.answer is Answer.LATER:
                self._put_off.add(task.key)
            elif decision.answer is Answer.MERGE:
                ctx.send(task.key, MergeApproved(task.head, decision.message))

    def _due(self, is_final: bool) -> list[TaskState]:
        ctx = self.ctx
        if ctx.settings.merge is not MergeMode.ASK or self._declined or ctx.only_merging:
            return []
        green = [task for task in ctx.ordered() if isinstance(task.stage, Ready) and not task.permissions.merge]
        green = [task for task in green if not task.publication.in_native_stack]
        green = [task for task in green if self._left_out.isdisjoint([task.key, *task.stack.keys])]
        if ctx.settings.rolling:
            proved = [task for task in green if not proofs.is_unproved(task)]
            return [task for task in proved if is_final or task.key not in self._put_off][:1]
        return [] if ctx.capacity().moving() or any(map(proofs.is_unproved, ctx.ordered())) else green


def _lacks_consent(ctx: Context, task: TaskState | None) -> bool:
    return task is not None and task.holds_claims and not merge_gate.has_consent(task, ctx.settings)
