"""The reconcile loop. Each tick observes the world, and sends each task its events. Resuming is the same loop."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from parallel_issues.config.settings import Land
from parallel_issues.engine import (
    admission,
    base_check,
    effects,
    ending,
    guard,
    landing,
    message_check,
    proof_jobs,
    requests,
    stacks,
    target,
)
from parallel_issues.engine.collisions import Collisions
from parallel_issues.engine.context import Context, Ports
from parallel_issues.engine.jobs import Jobs
from parallel_issues.engine.lander import Lander
from parallel_issues.engine.landers.local import LocalLander
from parallel_issues.engine.landers.pull_request import PullRequestLander
from parallel_issues.engine.merge_question import MergeQuestion
from parallel_issues.engine.other_runs import OtherRuns
from parallel_issues.engine.report import Reporter, announce, update_task_file
from parallel_issues.engine.revisions import RunRevised
from parallel_issues.engine.watch import Watch
from parallel_issues.lifecycle.events import ActionDue
from parallel_issues.lifecycle.machine import pending_effect
from parallel_issues.lifecycle.named_merge import on_their_way
from parallel_issues.lifecycle.steering import is_open
from parallel_issues.model.job import Ending
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Publishing
from parallel_issues.model.state import TaskState
from parallel_issues.render import pauses
from parallel_issues.render.base_check import red_base_pause
from parallel_issues.structs import replace
from parallel_issues.text import one_line

CANCEL_SECONDS = 15  # how long a cancellation waits out a fault, since somebody is at the terminal
MERGE_SLEEP = 0.2
SHORTEST_SLEEP, LONGEST_SLEEP = 0.01, 1  # the second, so that a request from another terminal is seen soon


class Engine:
    """The caller holds the run's lock."""

    def __init__(self, ports: Ports, run_id: str) -> None:
        self.ctx = ctx = Context(ports, run_id, _lander, effects.carry_out)
        self.jobs = Jobs(ctx)
        self.collisions = Collisions(ctx)
        self.other_runs = OtherRuns(ctx)
        self.question = MergeQuestion(ctx)
        self.reporter = Reporter(ctx)
        self.watch = Watch(ctx, self.question, self.reporter)

    def drive(self) -> Snapshot:
        """Until nothing more can happen without a person."""
        ctx = self.ctx
        self.watch.may_stay = True
        self._catch_up()
        for task in filter(is_open, ctx.ordered()):  # its `open` may have been killed, and a request may be about it
            self.jobs.follow(task)
        self._take_requests()
        if not ctx.run.cancelling:
            base_check.go_on_regardless(ctx)
            ctx.attempt("look at the proofs", partial(proof_jobs.stop_those_of_dropped_commits, ctx), vital=False)
            requests.look_again(ctx, ctx.ordered())
        while True:
            self._tick()
            if ctx.is_idle:
                target.check_before_ending(ctx)
            if ctx.is_idle:
                self.question.ask(is_final=True)
            self.watch.after_tick()
            all_stopped = ctx.stop_agents and not ctx.has_jobs
            if all_stopped or not self._sleep():
                return ending.end(ctx, self.reporter)

    def merge(self, keys: frozenset[str]) -> Snapshot:
        """For a run that has no orchestrator: see these tasks through their gates, and start no agent."""
        ctx = self.ctx
        ctx.only_merging = keys
        self._catch_up()
        requests.look_again(ctx, [task for task in ctx.ordered() if task.holds_claims])
        self._tick()
        while ctx.changed or (ctx.wake_at is not None and on_their_way(ctx.snapshot(), keys)):
            if not ctx.changed:
                ctx.runner.wait(MERGE_SLEEP)
            self._tick()
        ctx.finish_if_all_settled()
        return ending.end(ctx, self.reporter, is_partial=True)

    def apply_requests(self) -> None:
        """For a run that has no orchestrator. It stays as it is but for what they change, and nobody is notified."""
        ctx = self.ctx
        requests.take_requests(ctx)
        for task in ctx.ordered():
            update_task_file(ctx, task)
        ctx.pause(pauses.NO_ORCHESTRATOR.fill(ctx.run))

    def close(self) -> None:
        """Without ending the run, so that another engine can go on."""
        self.ctx.ports.close()

    def pause_after(self, error: Exception) -> Snapshot:
        """End as paused, after an error that no one task is to blame for, such as a full disk."""
        self.ctx.halt = pauses.ERROR.fill(self.ctx.run, error=one_line(str(error), 600))
        return ending.end(self.ctx, self.reporter)

    def apply_cancellations(self) -> Snapshot:
        """Carry out cancellations for a run that has no orchestrator, and start nothing."""
        ctx = self.ctx
        ctx.faults.time_limit = min(ctx.faults.time_limit, CANCEL_SECONDS)
        self._catch_up()
        while True:
            ctx.begin_tick()
            requests.take_requests(ctx)
            self.jobs.observe(only_unwanted=True)
            proof_jobs.observe(ctx, only_unwanted=True)
            target.check_dependencies(ctx)
            stacks.withdraw_from_cancelled(ctx)
            announce(ctx)
            self._do_pending_effects(task for task in ctx.ordered() if not task.holds_claims)
            if not self._sleep():
                return ending.end(ctx, self.reporter, is_partial=True)

    def _catch_up(self) -> None:
        """Learn what happened while the run had no orchestrator."""
        ctx = self.ctx
        ctx.store.save_run(ctx.run)
        ctx.lander.catch_up()
        for task in ctx.ordered():
            update_task_file(ctx, task)

    def _take_requests(self) -> None:
        requests.take_requests(self.ctx)
        if self.ctx.is_outdated:
            self.ctx.ports.operator.withdraw_question()
            raise RunRevised

    def _tick(self) -> None:
        ctx = self.ctx
        ctx.begin_tick()
        self._take_requests()
        self.watch.before_tick()
        announce(ctx)  # a task that is tried again takes its file back before it starts
        self.jobs.observe()
        self.collisions.cut_short()
        proof_jobs.observe(ctx)
        base_check.advance(ctx)
        if ctx.settings.rolling:
            self._start()  # before anything that waits for the network
        ctx.lander.observe()
        stacks.reconcile(ctx)
        guard.guard_diffs(ctx)
        admission.check_diffs(ctx, self.other_runs)
        self._do_pending_effects(ctx.ordered())
        message_check.start_those_due(ctx)
        self.question.ask()
        landing.land_next(ctx)
        self._start()
        ctx.put_run(replace(ctx.run, reason=self._why_waiting()))
        ctx.ports.operator.show(ctx.snapshot())
        announce(ctx)
        self.reporter.show_progress()

    def _start(self) -> None:
        target.check_dependencies(self.ctx)
        admission.admit(self.ctx, self.other_runs)
        self.jobs.start()

    def _do_pending_effects(self, tasks: Iterable[TaskState]) -> None:
        for task in filter(pending_effect, tasks):
            to_hold = task.key if isinstance(task.stage, Publishing) else None
            self.ctx.attempt(f"update {task.key} on the forge", partial(self.ctx.send, task.key, ActionDue()), to_hold)

    def _sleep(self) -> bool:
        """Sleep until there may be more to do. False if there never will be."""
        ctx = self.ctx
        if ctx.is_idle and not ctx.run.cancelling:
            ctx.finish_if_all_settled()
        if ctx.wake_at is not None and self.watch.is_on and not ctx.has_jobs:
            self.watch.sleep_until(max(ctx.wake_at, ctx.now() + SHORTEST_SLEEP))
        elif not ctx.changed and ctx.wake_at is not None:
            ctx.runner.wait(min(max(ctx.wake_at - ctx.now(), SHORTEST_SLEEP), LONGEST_SLEEP))
        return not ctx.is_idle

    def _why_waiting(self) -> str | None:
        ctx, capacity = self.ctx, self.ctx.capacity()
        if capacity.limited_for():
            is_overload = any(task.history[-1].ending is Ending.OVERLOADED for task in ctx.ordered() if task.history)
            pause = pauses.OVERLOAD if is_overload else pauses.USAGE_LIMIT
            return pause.format(until=datetime.fromtimestamp(ctx.run.limited_until or 0))
        if not capacity.panes:
            return pauses.NO_WORKER
        if fault := max(ctx.faults.open.values(), key=lambda fault: fault.retry_at, default=None):
            return pauses.TRYING_AGAIN.format(fault=fault.message)
        if ctx.halt:
            return ctx.halt.reason
        if ctx.run.base_check is BaseCheck.RED:
            return red_base_pause(ctx.run).reason
        return pauses.CHECKING_BASE if any(not proof.heads for proof in ctx.run.running_proofs) else self.watch.reason()


def _lander(ctx: Context) -> Lander:
    forge, remote = ctx.ports.forge, ctx.ports.remote
    if ctx.settings.land is not Land.PR:
        return LocalLander(ctx)
    return PullRequestLander(ctx, forge, remote) if forge and remote else Lander()
