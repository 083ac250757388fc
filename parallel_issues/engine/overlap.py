"""Applying the Iron Rule to finished diffs, together with the repository's other runs."""

from functools import partial

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.other_runs import OtherRuns
from parallel_issues.lifecycle import iron_rule
from parallel_issues.lifecycle.events import EarlierTasksPending, OverlapChecked
from parallel_issues.lifecycle.transitions import goes_first
from parallel_issues.model.stages import OverlapCheck
from parallel_issues.model.state import TaskState


def check_diffs(ctx: Context, other_runs: OtherRuns) -> None:
    waiting = [task for task in ctx.ordered() if isinstance(task.stage, OverlapCheck)]
    if ctx.settings.rolling:
        waiting.sort(key=lambda task: task.history[-1].ended_at or 0)
    for task in waiting:
        if earlier := iron_rule.undecided_before(task, ctx.capacity().moving_builders(), ctx.settings):
            ctx.send(task.key, EarlierTasksPending(earlier))
        else:
            ctx.attempt(f"check the diff of {task.key}", partial(_check, ctx, other_runs, task), task.key)


def _check(ctx: Context, other_runs: OtherRuns, task: TaskState) -> None:
    ours, theirs = works.landed_since(ctx, task)  # may fetch, so it comes before other runs are locked out
    other_runs.look_for_void_claims()
    with ctx.store.transaction():
        ours += iron_rule.ahead_of(task, ctx.ordered(), ctx.settings)
        theirs += [other for _, other in other_runs.claimants() if goes_first(other)]
        wave = iron_rule.wave_of(task, ctx.ordered(), ctx.plan.by_key[task.key].depends_on, ctx.settings)
        ctx.send(task.key, OverlapChecked(iron_rule.overlap(task.changed_files, ours, theirs), wave))
