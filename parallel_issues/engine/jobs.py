"""Offering tasks their next job, following live jobs, and recording the ones that have ended."""

from functools import partial

from parallel_issues.engine import branch_names, issue_changes, rewrites, target
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.job_request import base_of_job, next_job_id
from parallel_issues.engine.report import notify
from parallel_issues.lifecycle import crews, steering
from parallel_issues.lifecycle.capacity import MOST_LIMITS, limit_pause, wants_agent
from parallel_issues.lifecycle.events import JobEnded, JobMissing, JobProgressed, MayStart
from parallel_issues.lifecycle.model_choice import next_model
from parallel_issues.lifecycle.transitions import goes_first
from parallel_issues.model.job import LASTING_REFUSALS, PASSING_REFUSALS, Ending, Outcome, Role
from parallel_issues.model.reasons import JobFault
from parallel_issues.model.stages import SETTLED, AwaitingAgent, Reviewing, RunningJob, Verifying
from parallel_issues.model.state import Attempt, TaskState
from parallel_issues.render import pauses
from parallel_issues.render.reasons import job_fault
from parallel_issues.structs import replace

LOOK_EVERY = 1


class Jobs:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self._limits_in_a_row = 0

    def start(self) -> None:
        ctx = self.ctx
        for task in ctx.ordered():
            self.start_one(task)
        capacity = ctx.capacity()
        if not capacity.limited_for():
            ctx.put_run(replace(ctx.run, limited_until=None))
        elif not (ctx.halt or capacity.out_of_budget()) and any(map(_will_need_agent, ctx.ordered())):
            ctx.wake_in(capacity.limited_for())

    def observe(self, *, only_unwanted: bool = False) -> None:
        for task in self.ctx.ordered():
            if not (only_unwanted and (isinstance(task.stage, RunningJob) or steering.is_open(task))):
                self.follow(task)

    def follow(self, task: TaskState) -> None:
        if task.job:
            self.ctx.attempt(f"follow {task.key}", partial(self._observe, task, task.job))

    def start_one(self, task: TaskState) -> None:
        if task.job is None and isinstance(task.stage, AwaitingAgent | Verifying | Reviewing):
            self.ctx.attempt(f"start {task.key}", partial(self._offer_start, task), task.key)

    def _offer_start(self, task: TaskState) -> None:
        ctx, share = self.ctx, None
        if wants_agent(task):
            capacity = ctx.capacity()
            if not capacity.may_start():
                return
            share = capacity.share()
            if capacity.free_panes() <= 0 or share == 0:
                ctx.wake_in(LOOK_EVERY)
                return
            starting = [other for other in ctx.ordered() if isinstance(other.stage, AwaitingAgent)]
            if task in starting and not issue_changes.before_start(ctx, task, starting):
                return
        # Reading the base may take the network, which a repair or a review can do without unless its code is pushed.
        if (ctx.settings.temporal or not goes_first(task)) and not target.may_go_on(ctx, task):
            return
        overlap = None if goes_first(task) else works.overlap_with_landed(ctx, task)
        base = task.work.base if task.work and task.work.files else ctx.base(task)
        newer_base = works.newer_base(ctx, task) if isinstance(task.stage, Verifying) else None
        branch_names.name_before_first_build(ctx, task)
        model = next_model(ctx.plan.by_key[task.key], task, ctx.settings)
        ctx.send(task.key, MayStart(next_job_id(ctx, task), base, overlap, share, newer_base, model))

    def _observe(self, task: TaskState, job: Attempt) -> None:
        ctx = self.ctx
        is_first_look = task.key not in ctx.progress and isinstance(task.stage, RunningJob)
        is_outdated = is_first_look and rewrites.must_not_reach_workers(ctx, job.start)
        if is_outdated:
            ctx.runner.stop(job.id)
        seen = ctx.runner.observe(job.id) or (Outcome(Ending.STOPPED, agent_started=False) if is_outdated else None)
        if isinstance(seen, Outcome):
            self._record(task, job, seen)
            return
        if seen is None:
            ctx.send(task.key, JobMissing())
        else:
            seen = ctx.ports.diffs.masked(seen)
            ctx.progress[task.key] = replace(seen, active_at=seen.active_at and ctx.from_wall_time(seen.active_at))
            ctx.send(task.key, JobProgressed(seen))
        ctx.wake_in(LOOK_EVERY)

    def _record(self, task: TaskState, job: Attempt, outcome: Outcome) -> None:
        ctx, work = self.ctx, None
        outcome = ctx.ports.diffs.masked(outcome)
        if job.role is Role.BUILD and outcome.head:
            work = works.read(ctx.git, outcome.head, base_of_job(task))
        if outcome.ended_at:
            outcome = replace(outcome, ended_at=min(ctx.from_wall_time(outcome.ended_at), ctx.now()))
        if job.role and isinstance(task.stage, RunningJob):
            self._halt_if_others_would_fail(task, job, outcome)
        begins_pause = self._note_limit(outcome)
        ctx.progress.pop(task.key, None)
        ctx.send(task.key, JobEnded(outcome, work))
        if begins_pause:
            notify(ctx, "run_limited")

    def _halt_if_others_would_fail(self, task: TaskState, job: Attempt, outcome: Outcome) -> None:
        ctx, member = self.ctx, crews.member_of(task, job)
        fault = job_fault(JobFault.of(outcome))
        if outcome.ending in LASTING_REFUSALS and not member.second_opinion:
            ctx.stop_agents = True
            pause = pauses.CAPPED if outcome.ending is Ending.CAPPED else pauses.NO_LOGIN
            ctx.halt = pause.fill(ctx.run, fault=fault, agent=member.agent)
        elif outcome.ending is Ending.UNSAVED:
            pause = pauses.WORKTREE_KEPT if outcome.kept_worktree else pauses.UNSAVED
            ctx.halt = pause.fill(ctx.run, task=ctx.name(task.key), fault=fault, worktree=outcome.kept_worktree)

    def _note_limit(self, outcome: Outcome) -> bool:
        """Pause all starts until a usage limit or an overload ends. True if this begins a pause."""
        ctx, now = self.ctx, self.ctx.now()
        if outcome.ending is Ending.DONE:
            self._limits_in_a_row = 0
        if outcome.ending not in PASSING_REFUSALS:
            return False
        until = ctx.run.limited_until or 0
        begins = until < now
        if begins:
            self._limits_in_a_row += 1
            until = now + limit_pause(outcome, self._limits_in_a_row)
        if self._limits_in_a_row > MOST_LIMITS:
            ctx.halt = pauses.LASTING_LIMIT.fill(ctx.run, fault=job_fault(JobFault.of(outcome)))
            return False
        if outcome.reset_at:
            until = max(until, ctx.from_wall_time(outcome.reset_at))
        ctx.put_run(replace(ctx.run, limited_until=until))
        return begins


def _will_need_agent(task: TaskState) -> bool:
    return task.phase not in SETTLED and crews.next_member(task) is not None
