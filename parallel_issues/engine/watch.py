"""`--watch`: staying while a task waits for a person, telling them once, and sleeping until the next look."""

import math
from functools import partial

from parallel_issues.engine.context import Context
from parallel_issues.engine.merge_question import MergeQuestion
from parallel_issues.engine.report import Reporter, notify
from parallel_issues.lifecycle.events import Resumed
from parallel_issues.lifecycle.hearing import is_hold_label
from parallel_issues.lifecycle.issue_changes import stopping_change
from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.reasons import ProblemKind
from parallel_issues.model.stages import Held, Phase
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.render import pauses
from parallel_issues.structs import replace
from parallel_issues.text import listing

LISTEN_EVERY = 0.5  # seconds between looks for a request from another terminal
_FEW_TRIES = 3  # so few say nothing of how long an outage lasts, as the machine may have slept between them


class Watch:
    def __init__(self, ctx: Context, question: MergeQuestion, reporter: Reporter) -> None:
        self.ctx, self.question, self.reporter = ctx, question, reporter
        self.may_stay = False  # a command that takes over for a moment, such as `merge`, does not
        self._reported: tuple[TaskState, ...] = ()  # as the report last showed them
        self._run_needs: set[str] = set()  # those that have been told of and have not passed

    @property
    def is_on(self) -> bool:
        return self.may_stay and self.ctx.settings.watch and not self.ctx.run.cancelling

    def before_tick(self) -> None:
        self.ctx.faults.time_limit = math.inf if self.is_on else self.ctx.settings.ci_timeout

    def after_tick(self) -> None:
        """Keeps the run going while a person is waited for."""
        ctx = self.ctx
        ctx.put_run(replace(ctx.run, is_resting=self.is_on and ctx.is_idle))
        if not self.is_on:
            return
        self._tell_task_needs()
        self._tell_run_needs()
        if ctx.halt or not self._waiting():
            return
        if ctx.is_idle:
            self._rest()
        ctx.lander.keep_watch()

    def reason(self) -> str | None:
        ctx = self.ctx
        if not (self.is_on and (waiting := self._waiting())) or ctx.capacity().moving():
            return None
        if self._lacks_budget():
            return pauses.OUT_OF_BUDGET.fill(ctx.run, budget=ctx.settings.budget, spent=ctx.capacity().spent()).reason
        return pauses.WATCHING.format(tasks=listing((ctx.name(task.key) for task in waiting), 3))

    def sleep_until(self, moment: float) -> None:
        """With no job to follow, a tick is needed sooner only for a request or an answer."""
        ctx = self.ctx
        while (left := moment - ctx.now()) > 0 and not (ctx.changed or ctx.store.requests(ctx.run.id)):
            ctx.ports.clock.sleep(min(left, LISTEN_EVERY))
            self.question.take_answer()

    def _waiting(self) -> list[TaskState]:
        return [task for task in self.ctx.ordered() if waits_for(task, self.ctx.settings)]

    def _lacks_budget(self) -> bool:
        return self.ctx.capacity().out_of_budget() and any(task.phase is Phase.QUEUED for task in self.ctx.ordered())

    def _rest(self) -> None:
        """Nothing moves without a person, who may come by long before the run ends."""
        ctx = self.ctx
        if ctx.ports.forge:
            ctx.attempt("read the labels again", partial(self._look_at_labels, ctx.ports.forge), vital=False)
        if self._reported != ctx.ordered():
            self._reported = ctx.ordered()
            ctx.finish_if_all_settled()
            self.reporter.write()

    def _look_at_labels(self, forge: Forge) -> None:
        ctx = self.ctx
        for task in ctx.ordered():
            change, issue = stopping_change(task), ctx.plan.by_key[task.key].issue
            if issue and isinstance(task.stage, Held) and change and change.kind is ProblemKind.ISSUE_LABELLED:
                status = forge.issue_statuses([issue]).get(issue)
                if status and not any(is_hold_label(label, ctx.settings.hold_labels) for label in status.labels):
                    ctx.send(task.key, Resumed())

    def _tell_task_needs(self) -> None:
        """A need is news again only after the agent has worked. Other phases are announced as they begin."""
        ctx = self.ctx
        for task in self._waiting():
            need = f"{task.key}:{len(task.builds)}:{waits_for(task, ctx.settings)}"
            if task.phase in (Phase.READY, Phase.CHECKING) and need not in ctx.run.needs_told:
                ctx.put_run(replace(ctx.run, needs_told=(*ctx.run.needs_told, need)))
                notify(ctx, "task_needs_person", task)

    def _tell_run_needs(self) -> None:
        """Without `--watch`, each of these would have paused the run."""
        ctx = self.ctx
        faults = [fault for fault in ctx.faults.open.values() if fault.vital]
        outages = [fault for fault in faults if not fault.needs_login]
        found = {
            "login": any(fault.needs_login for fault in faults),
            "outage": any(fault.count > _FEW_TRIES and fault.lasted >= ctx.settings.ci_timeout for fault in outages),
            "budget": self._lacks_budget() and bool(self._waiting()) and not ctx.capacity().moving(),
            "base": ctx.run.base_check is BaseCheck.RED and bool(self._waiting()),
        }
        known, self._run_needs = self._run_needs, {name for name, is_so in found.items() if is_so}
        if self._run_needs - known:
            notify(ctx, "run_needs_person")
