"""Whether an agent may start now: panes, usage limits and the budget."""

import time

from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import crews
from parallel_issues.model.job import JobStage
from parallel_issues.model.run import ACTIVE, SETTLED, Step, TaskState

CENT = 0.01


def wants_agent(state: TaskState) -> bool:
    return state.admitted and state.job is None and crews.next_member(state) is not None


def in_flight(ctx: Context, state: TaskState) -> bool:
    """It will move on by itself soon, so others may wait for it."""
    if wants_agent(state):
        return may_start(ctx)
    return state.admitted and (state.phase in ACTIVE or state.step in (Step.BUILD, Step.QUEUE))


def may_start(ctx: Context) -> bool:
    return not (ctx.halt or limited_for(ctx) or out_of_budget(ctx))


def free_panes(ctx: Context) -> int:
    """A pane is free again once its agent has exited, though the check may still run."""
    checking = {key for key, progress in ctx.progress.items() if progress.stage is JobStage.CHECKING}
    busy = sum(1 for key, state in ctx.states.items() if state.job and state.job.role and key not in checking)
    return ctx.parts.runner.panes() - busy


def limited_for(ctx: Context) -> float:
    return max((ctx.run.limited_until or 0) - time.time(), 0)


def spent(ctx: Context) -> float:
    ended = (ctx.run.planning_usd or 0) + sum(state.cost_usd or 0 for state in ctx.states.values())
    return ended + sum(progress.cost_usd or 0 for progress in ctx.progress.values())


def out_of_budget(ctx: Context) -> bool:
    return ctx.settings.budget is not None and ctx.settings.budget - spent(ctx) < min(CENT, ctx.settings.budget)


def share(ctx: Context) -> float | None:
    """What the next agent may spend, such that all the caps together fit the budget. 0 means: wait for one to end."""
    if ctx.settings.budget is None:
        return None
    left = ctx.settings.budget - spent(ctx)
    for key, state in ctx.states.items():
        if state.job and state.job.role:
            progress = ctx.progress.get(key)
            if not (progress and progress.stage is JobStage.CHECKING and progress.cost_usd is not None):
                left -= max((state.job.budget_usd or 0) - ((progress and progress.cost_usd) or 0), 0)
    smallest = min(CENT, ctx.settings.budget)
    if left < smallest:
        return 0
    to_come = sum(1 for state in ctx.states.values() if not state.job and state.phase not in SETTLED)
    return max(round(left / max(min(free_panes(ctx), to_come), 1), 6), smallest)
