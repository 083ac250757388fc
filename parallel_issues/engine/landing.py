"""Giving green work its turn to land."""

from functools import partial

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import merge_gate
from parallel_issues.lifecycle.events import TurnToLand
from parallel_issues.model.stages import Landed, Ready
from parallel_issues.model.state import TaskState


def land_next(ctx: Context) -> None:
    """One task a tick, so that no freed pane waits behind a row of merges. A wave's local commits go together."""
    for task in _candidates(ctx):
        if not merge_gate.is_next(task, ctx.capacity().moving_builders(), ctx.settings):
            continue
        was_tried = ctx.attempt(f"land {task.key}", partial(_land, ctx, task), task.key)
        stage = ctx.tasks[task.key].stage
        if isinstance(stage, Landed) and ctx.lander.is_instant and not ctx.settings.rolling:
            continue
        if was_tried and isinstance(stage, Ready) and stage.obstacle and not stage.obstacle.passing:
            continue
        ctx.landing = True
        return


def _candidates(ctx: Context) -> list[TaskState]:
    """The one that holds the turn is first. The others go in merge order, or under `--rolling` as they turned green."""
    ranked = [
        (not task.stage.has_turn, task.stage.since if ctx.settings.rolling else 0, place, task)
        for place, task in enumerate(ctx.ordered())
        if isinstance(task.stage, Ready) and merge_gate.has_consent(task, ctx.settings)
    ]
    return [task for *_, task in sorted(ranked)]


def _land(ctx: Context, task: TaskState) -> None:
    if task.work and ctx.lander.last_look(task):
        with ctx.store.landing():
            ctx.tips.clear()
            ctx.send(task.key, TurnToLand(works.compare(ctx, task, task.work), ctx.lander.must_update(task)))
