"""The claims of the repository's other runs."""

from contextlib import suppress

from parallel_issues.engine import work
from parallel_issues.engine.context import Context
from parallel_issues.errors import Outage, Refusal
from parallel_issues.model.forge import PullState
from parallel_issues.model.run import SETTLED, RunState, TaskState
from parallel_issues.structs import replace

Claimant = tuple[str, TaskState]  # a task, with its run


def claimants(ctx: Context) -> list[Claimant]:
    return [(run_id, state) for run_id, state in ctx.store.claimants(ctx.run.id) if not _is_void(ctx, run_id, state)]


def check_claims(ctx: Context) -> None:
    """People merge and close what a finished run left ready, and that run never hears of it. So look."""
    ours = [state.claims for state in ctx.states.values() if state.phase not in SETTLED]
    for run_id, state in ctx.store.claimants(ctx.run.id):
        entry = run_id, state.key, state.head
        if entry not in ctx.void_claims and any(map(state.claims.meets, ours)) and not ctx.store.is_live(run_id):
            run = ctx.store.run(run_id)
            ctx.void_claims[entry] = run.state is RunState.FINISHED and not _still_waits(ctx, run_id, state)


def wait_for(ctx: Context, queued: list[TaskState], foreign: list[Claimant]) -> None:
    """Only a run with an orchestrator will let go of its claims, and not if it waits for ours."""
    holders = sorted({run_id for run_id, holder in foreign for state in queued if state.claims.meets(holder.claims)})
    idle = not ctx.changed and ctx.wake_at is None
    if idle or not holders:
        ctx.put_run(replace(ctx.run, waits_for=tuple(holders)))
    if any(_will_move(ctx, run_id, {ctx.run.id}) for run_id in holders):
        ctx.wake_in(0.5)


def _is_void(ctx: Context, run_id: str, state: TaskState) -> bool:
    return ctx.void_claims.get((run_id, state.key, state.head), False)


def _still_waits(ctx: Context, run_id: str, state: TaskState) -> bool:
    theirs, ours = ctx.store.plan(run_id).by_key[state.key], ctx.plan.by_key.get(state.key)
    if ours and ours.title == theirs.title:  # this run does it again
        return False
    if state.pr:
        with suppress(Outage, Refusal):
            pull = ctx.parts.forge.pulls([state.pr]).get(state.pr) if ctx.parts.forge else None
            if pull:
                return pull.state is PullState.OPEN
    their_target = ctx.git.tip(ctx.store.run(run_id).target.branch)
    merged = any(tip and work.is_within(ctx.git, state, tip) for tip in (ctx.plan.base, their_target))
    return not merged and ctx.git.tip(str(state.branch)) is not None


def _will_move(ctx: Context, run_id: str, waiting: set[str]) -> bool:
    if run_id in waiting or not ctx.store.is_live(run_id):
        return False
    others = ctx.store.run(run_id).waits_for
    # A run that waits for a paused one is about to end, and may let go of its claims then.
    return not others or any(
        not ctx.store.is_live(other) or _will_move(ctx, other, waiting | {run_id}) for other in others
    )
