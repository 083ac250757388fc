"""Whether green work may be merged: by `--merge`, or by asking."""

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine import capacity
from parallel_issues.engine.context import Context
from parallel_issues.model.run import Answer, Phase, Step, TaskState
from parallel_issues.structs import replace

ANSWER_POLL = 0.1


class Consent:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.declined = False  # a No stands until the next `resume`
        self._later: set[str] = set()
        self._question: tuple[tuple[TaskState, ...], bool] | None = None

    def given(self, state: TaskState) -> bool:
        return self.ctx.settings.merge is MergeMode.AUTO or state.approved

    def ask(self, *, last_call: bool = False) -> None:
        """At the end of each wave, or under `--rolling` as each task turns green. Agents go on meanwhile."""
        ctx = self.ctx
        if self._question is None and (states := self._due(last_call)):
            self._question = tuple(states), ctx.settings.rolling and not last_call
        if self._question is None:
            return
        asked, may_wait = self._question
        decision = ctx.parts.operator.decide(ctx.snapshot(), [state.key for state in asked], may_wait)
        if decision is None:
            ctx.landing = True
            ctx.wake_in(ANSWER_POLL)
            return
        self._question, ctx.changed = None, True
        self.declined = decision.answer is Answer.NO
        for shown in asked:
            state = ctx.states[shown.key]
            if decision.answer is Answer.LATER:
                self._later.add(state.key)
            elif decision.answer is Answer.MERGE and state.head == shown.head:
                ctx.put(replace(state, approved=True, message=decision.message or state.message))

    def _due(self, last_call: bool) -> list[TaskState]:
        ctx = self.ctx
        if ctx.settings.merge is not MergeMode.ASK or self.declined:
            return []
        green = [s for s in ctx.ordered() if s.phase is Phase.READY and s.step is Step.LAND and not s.approved]
        if ctx.settings.rolling:
            return [state for state in green if last_call or state.key not in self._later][:1]
        return [] if any(capacity.in_flight(ctx, state) for state in ctx.states.values()) else green
