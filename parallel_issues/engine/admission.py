"""Which queued tasks take up their claims: a wave at a time, or one by one under `--rolling`."""

import time
from collections.abc import Sequence
from itertools import groupby

from parallel_issues.engine import capacity, clearance, closing, neighbours, work
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.run import DONE, GIVEN_UP, Phase, Step, TaskState
from parallel_issues.model.task import Task
from parallel_issues.planning import scheduler
from parallel_issues.structs import replace
from parallel_issues.text import listing


def block_dependants(ctx: Context) -> None:
    """Worked out anew each tick, so a dependency that lands after all frees its dependants."""
    for state in ctx.ordered():
        if state.admitted or state.phase not in (Phase.QUEUED, Phase.BLOCKED):
            continue
        broken = [key for key in ctx.plan.by_key[state.key].depends_on if ctx.states[key].phase in GIVEN_UP]
        if broken:
            reason = "it depends on " + listing(f"{ctx.name(key)} ({ctx.states[key].phase})" for key in broken)
            ctx.put(to.settle(state, Phase.BLOCKED, reason, f"It runs once that has landed; then {to.RESUME}."))
        elif state.phase is Phase.BLOCKED:
            ctx.put(replace(state, phase=Phase.QUEUED, reason=None, advice=None))


def admit(ctx: Context) -> None:
    closing.keep_current(ctx)
    queued = [state for state in ctx.ordered() if state.phase is Phase.QUEUED and not state.admitted]
    if not capacity.may_start(ctx):
        queued = [state for state in queued if state.step is not Step.BUILD and not ctx.halt]
    if queued and not ctx.parts.runner.panes():
        ctx.wake_in(1)
        return
    if not queued or not _has_room(ctx):
        ctx.put_run(replace(ctx.run, waits_for=()))
        return
    neighbours.check_claims(ctx)
    with ctx.store.transaction():
        foreign = neighbours.claimants(ctx)
        free = _unobstructed(ctx, queued, foreign)
        for state in _roll(ctx, free) if ctx.settings.rolling else _next_wave(ctx, free):
            ctx.put(closing.hand_notes(ctx, replace(to.advance(state, state.step), admitted=True)))
    neighbours.wait_for(ctx, queued, foreign)


def discard_outdated_work(ctx: Context, state: TaskState) -> TaskState:
    """Saved work goes on as it is, unless another task has landed one of its files meanwhile."""
    found = clearance.landed_over(ctx, state) if not state.cleared else []
    return work.start_over(ctx, state, clearance.explain(ctx, found)) if found else state


def as_task(ctx: Context, state: TaskState) -> Task:
    """The task with the claims that it has now."""
    task = ctx.plan.by_key[state.key]
    if state.claims == task.claims and not state.exact:
        return task
    files = tuple(sorted(state.claims.files))
    known = dict.fromkeys(files, 1.0)
    return replace(
        task, files=files, predicted_files=(), patterns=tuple(sorted(state.claims.patterns)),
        likelihoods=known if state.exact else {**task.likelihoods, **known},
    )  # fmt: skip


def _has_room(ctx: Context) -> bool:
    if ctx.settings.rolling:
        return True
    moving = any(capacity.in_flight(ctx, state) for state in ctx.states.values())
    return not (moving or ctx.landing or ctx.changed or capacity.limited_for(ctx))


def _unobstructed(ctx: Context, queued: Sequence[TaskState], foreign: Sequence[neighbours.Claimant]) -> list[TaskState]:
    """Those that wait for nothing but each other. The rest are told what they wait for."""
    holders = [(ctx.name(state.key), state) for state in ctx.states.values() if state.admitted]
    holders += [(f"run {run_id}", state) for run_id, state in foreign]
    stuck = {
        state.key: f"waiting for {name}, which holds {listing(state.claims.common(holder.claims), 3)}"
        for state in queued
        for name, holder in holders
        if state.claims.meets(holder.claims)
    }
    stuck |= {state.key: "waiting for the other tasks to settle" for state in queued if closing.must_wait(ctx, state)}
    coming = {state.key for state in queued}
    while more := {
        state.key: f"waiting for {ctx.name(key)} to land"
        for state in queued
        if state.key not in stuck
        for key in ctx.plan.by_key[state.key].depends_on
        if ctx.states[key].phase not in DONE and (key in stuck or key not in coming)
    }:
        stuck |= more
    for state in queued:
        if state.key in stuck or (state.reason or "").startswith("waiting for"):
            ctx.put(replace(state, reason=stuck.get(state.key)))
    return [ctx.states[state.key] for state in queued if state.key not in stuck]


def _roll(ctx: Context, free: Sequence[TaskState]) -> list[TaskState]:
    slots = capacity.free_panes(ctx) - sum(map(capacity.wants_agent, ctx.states.values()))
    if slots <= 0 or not free:
        return []
    done = {key for key, state in ctx.states.items() if state.phase in DONE}
    live = [as_task(ctx, state) for state in ctx.states.values() if state.admitted]
    chosen = scheduler.admit([as_task(ctx, state) for state in free], done, live, slots)
    states = [ctx.states[key] for key in chosen]
    ctx.put_run(replace(ctx.run, wave=max([ctx.run.wave, *(state.wave for state in states)])))
    return states


def _next_wave(ctx: Context, free: Sequence[TaskState]) -> list[TaskState]:
    if not free:
        return []
    number = ctx.run.wave + 1
    placed = [state for state in free if state.wave >= number and state.position >= 0]
    planned = [[state.key for state in wave] for _, wave in groupby(placed, lambda state: state.wave)]
    seen = [(ctx.plan.by_key[key], state.changed_files) for key, state in ctx.states.items() if state.changed_files]
    panes = max(ctx.parts.runner.panes(), 1)
    # Workers that have joined since the plan was made would stand idle under it.
    planned = planned if panes <= (ctx.plan.panes or panes) else []
    waves = scheduler.reschedule([as_task(ctx, state) for state in free], planned, seen, panes, number)
    for offset, wave in enumerate(waves):
        for position, key in enumerate(wave):
            ctx.put(replace(ctx.states[key], wave=number + offset, position=position))
    for state in ctx.ordered():
        if state.phase is Phase.QUEUED and not state.admitted and state.key not in waves[0] and state.wave <= number:
            ctx.put(replace(state, wave=number + 1, position=-1))
    ctx.put_run(replace(ctx.run, wave=number))
    return [ctx.states[key] for key in waves[0]]


def refresh_waits(ctx: Context) -> None:
    """The time that no orchestrator was there does not count against `--ci-timeout`."""
    for state in ctx.ordered():
        if state.admitted and state.step in (Step.CI, Step.QUEUE):
            ctx.put(replace(state, since=time.time()))
