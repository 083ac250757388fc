"""Following live jobs, and taking in the ones that have ended."""

import time
from functools import partial

from parallel_issues.engine import starting, work
from parallel_issues.engine.context import Context
from parallel_issues.engine.notify import notify
from parallel_issues.lifecycle import crews, outcomes
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.job import Ending, JobStage, Outcome, Progress, Role
from parallel_issues.model.run import SETTLED, Attempt, Phase, Step, TaskState
from parallel_issues.paths import Claims
from parallel_issues.structs import replace
from parallel_issues.text import one_line

LOOK_EVERY = 1
MOST_LIMITS, LONGEST_LIMIT_PAUSE = 24, 1800


def observe_jobs(ctx: Context, *, only_unwanted: bool = False) -> None:
    for state in ctx.ordered():
        if state.job and (not only_unwanted or state.cancelling or state.phase in SETTLED):
            ctx.attempt(f"follow {state.key}", partial(_observe, ctx, state, state.job))


def _observe(ctx: Context, state: TaskState, attempt: Attempt) -> None:
    runner = ctx.parts.runner
    seen = runner.observe(attempt.id)
    # A check costs nothing and may still land its task, so it goes on when the agents are stopped.
    spending = attempt.role and not (isinstance(seen, Progress) and seen.stage is JobStage.CHECKING)
    unwanted = state.cancelling or state.phase in SETTLED or bool(ctx.stop_agents and spending)
    if isinstance(seen, Outcome):
        _take_in(ctx, state, attempt, seen)
    elif seen is None and unwanted:
        _take_in(ctx, state, attempt, Outcome(Ending.STOPPED, agent_started=False))
    elif seen is None:
        runner.start(starting.job_for(ctx, state))
        ctx.wake_in(LOOK_EVERY)
    else:
        if unwanted:
            runner.stop(attempt.id)
        ctx.progress[state.key] = seen
        if state.phase not in SETTLED:
            ctx.put(_in_progress(state, attempt, seen))
        ctx.wake_in(LOOK_EVERY)


def _in_progress(state: TaskState, attempt: Attempt, progress: Progress) -> TaskState:
    if attempt.role is Role.BUILD and not state.claims.files.issuperset(progress.changed_files):
        state = replace(state, claims=state.claims | Claims(frozenset(progress.changed_files)))
    if progress.host != attempt.host:
        state = replace(state, history=(*state.history[:-1], replace(attempt, host=progress.host)))
    if progress.stage is JobStage.WAITING:
        advice = "Answer in its pane: `parallel-issues attach {run} {task}`."
        return replace(state, phase=Phase.WAITING, reason=one_line(progress.activity, 600), advice=advice)
    checking = state.step is not Step.BUILD or (progress.stage is JobStage.CHECKING and attempt.role is Role.BUILD)
    return replace(state, phase=Phase.CHECKING if checking else Phase.RUNNING, reason=None, advice=None)


def _take_in(ctx: Context, state: TaskState, attempt: Attempt, outcome: Outcome) -> None:
    ended = replace(
        attempt, ending=outcome.ending, ended_at=outcome.ended_at or time.time(), cost_usd=outcome.cost_usd,
        agent_started=outcome.agent_started, host=outcome.host or attempt.host,
    )  # fmt: skip
    state = replace(state, history=(*state.history[:-1], ended), kept_worktree=outcome.kept_worktree)
    if state.phase is not Phase.LANDED and attempt.role is Role.BUILD and outcome.head and state.base:
        state = work.with_head(ctx.git, state, outcome.head, state.base)
    if state.phase not in SETTLED:
        state = to.cancel(state) if state.cancelling else _next_state(ctx, state, attempt, outcome)
    with ctx.store.transaction():
        limited = _note_limit(ctx, outcome)
        ctx.put(state)
    ctx.progress.pop(state.key, None)
    if limited:
        notify(ctx.parts.operator, ctx.git.root, ctx.snapshot(), "run_limited")


def _next_state(ctx: Context, state: TaskState, attempt: Attempt, outcome: Outcome) -> TaskState:
    if attempt.role is None:
        return _after_check(ctx, state, attempt, outcome)
    member = next(member for member in state.crew if member.name == attempt.member)
    if outcome.ending is Ending.NO_LOGIN and not member.second_opinion:
        ctx.stop_agents = True
        ctx.halt = outcomes.describe(outcome), f"Log in to {member.agent}, or add credit, then run {to.RESUME}."
    if outcome.ending is Ending.UNSAVED:
        where = f"The work is still in {outcome.kept_worktree}. " if outcome.kept_worktree else ""
        ctx.halt = f"{ctx.name(state.key)}: {outcomes.describe(outcome)}", f"{where}Put that right, then {to.RESUME}."
    if attempt.role is Role.BUILD:
        state = outcomes.after_build(state, outcome, ctx.settings)
        passed = state.step is Step.TURN and ctx.settings.check
        return replace(state, tested=ctx.git.tree(str(state.head))) if passed else state
    return crews.after_member(state, member, outcome)


def _after_check(ctx: Context, state: TaskState, attempt: Attempt, outcome: Outcome) -> TaskState:
    combined = state.step is Step.COMBINE
    again = replace(state, step=Step.LAND) if combined else state
    if outcome.ending in outcomes.INTERRUPTIONS:
        return outcomes.interrupted(again, outcome)
    if outcome.ending is not Ending.DONE:
        return outcomes.faulted(again, outcome)
    what = f"the check fails once it is merged with {ctx.target.name}" if combined else "the check failed"
    state, tree = replace(state, gates=outcome.gates), ctx.git.tree(attempt.start)
    brief = outcomes.gate_failure(outcome.gates, what)
    if brief is None and outcomes.unreported(outcome, ctx.settings):
        return to.fail(again, "the check did not run")
    if brief is None:
        return to.advance(replace(state, tested=tree), Step.LAND if combined else Step.TURN)
    if combined and to.can_repair(state, ctx.settings):
        state = work.move(ctx.git, state, attempt.start, ctx.git.line("rev-parse", f"{attempt.start}^2"))
    return to.repair(state, brief, ctx.settings)


def _note_limit(ctx: Context, outcome: Outcome) -> bool:
    """Pause all starts until a usage limit ends. True if this begins a pause."""
    now = time.time()
    if outcome.ending is not Ending.LIMITED:
        ctx.limits = 0 if outcome.ending is Ending.DONE else ctx.limits
        return False
    begins = (ctx.run.limited_until or 0) < now
    ctx.limits += begins
    if ctx.limits > MOST_LIMITS:
        ctx.halt = outcomes.describe(outcome), f"Run {to.RESUME} once the limit is lifted."
        return False
    backoff = min((1 if outcome.reset_at else 30) * 2**ctx.limits, LONGEST_LIMIT_PAUSE)
    until = max(ctx.run.limited_until or 0, outcome.reset_at or 0, now + backoff if begins else 0)
    ctx.put_run(replace(ctx.run, limited_until=until))
    return begins
