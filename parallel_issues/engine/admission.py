"""Admitting queued tasks and finished diffs under the Iron Rule, with the repository's other runs locked out."""

from collections.abc import Sequence
from functools import partial

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.other_runs import OtherRuns
from parallel_issues.lifecycle import admission, closing, events, iron_rule
from parallel_issues.lifecycle.branches import task_branch
from parallel_issues.lifecycle.capacity import wants_agent
from parallel_issues.lifecycle.staffing import first_state
from parallel_issues.lifecycle.transitions import goes_first
from parallel_issues.model.stages import GIVEN_UP, Blocked, Deferred, OverlapCheck, Phase, Queued, Unadmitted
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace


def check_dependencies(ctx: Context) -> None:
    """Done anew each tick, so a dependency that lands after all frees its dependants."""
    for task in ctx.ordered():
        if isinstance(task.stage, Queued | Blocked):
            needed = (ctx.tasks[key] for key in ctx.plan.by_key[task.key].depends_on)
            broken = {other.key: other.phase.value for other in needed if other.phase in GIVEN_UP}
            ctx.send(task.key, events.DependenciesChecked(broken))


def admit(ctx: Context, other_runs: OtherRuns) -> None:
    _update_closing_task(ctx)
    capacity = ctx.capacity()
    queued = [task for task in ctx.ordered() if isinstance(task.stage, Unadmitted)]
    if not capacity.may_start():
        queued = [task for task in queued if isinstance(task.stage, Deferred) and not ctx.halt]
    if queued and not capacity.panes:
        ctx.wake_in(1)
        return
    wave_goes_on = capacity.moving() or ctx.landing or ctx.changed or capacity.limited_for()
    if not queued or (wave_goes_on and not ctx.settings.rolling):
        ctx.put_run(replace(ctx.run, waits_for=()))
        return
    other_runs.look_for_void_claims()
    with ctx.store.transaction():
        claimants = other_runs.claimants()
        waits = admission.waits(ctx.snapshot(), queued, claimants)
        queued = [ctx.send(task.key, events.ClaimsChecked(waits.get(task.key))) for task in queued]
        if free := [task for task in queued if task.key not in waits]:
            for key in _next_to_roll(ctx, free) if ctx.settings.rolling else _next_wave(ctx, free):
                planned = ctx.plan.by_key[key]
                ctx.send(key, events.Admitted(tuple(closing.notes(ctx.snapshot(), planned)) if planned.closing else ()))
    other_runs.wait_for(queued, claimants)


def _next_to_roll(ctx: Context, free: Sequence[TaskState]) -> Sequence[str]:
    slots = ctx.capacity().free_panes() - sum(map(wants_agent, ctx.ordered()))
    keys = admission.rolling(ctx.snapshot(), free, slots) if slots > 0 else ()
    ctx.put_run(replace(ctx.run, wave=max([ctx.run.wave, *(ctx.tasks[key].wave for key in keys)])))
    return keys


def _next_wave(ctx: Context, free: Sequence[TaskState]) -> Sequence[str]:
    number = ctx.run.wave + 1
    waves = admission.remaining_waves(ctx.snapshot(), free, max(ctx.runner.panes(), 1))
    for offset, wave in enumerate(waves):
        for position, key in enumerate(wave):
            ctx.send(key, events.Placed(number + offset, position))
    for task in ctx.ordered():
        if task.key not in waves[0] and task.wave <= number:
            ctx.send(task.key, events.Placed(number + 1, position=-1))
    ctx.put_run(replace(ctx.run, wave=number))
    return waves[0]


def _update_closing_task(ctx: Context) -> None:
    """Leave it out when no notes came in, and bring it back for the notes of a task that landed late."""
    planned = next((task for task in ctx.plan.tasks if task.closing), None)
    if planned is None:
        return
    snapshot, task = ctx.snapshot(), ctx.tasks.get(planned.key)
    if task is None:
        if closing.notes(snapshot, planned) or closing.notes(snapshot, planned, Phase.READY):
            ctx.add(first_state(ctx.run.id, planned, ctx.run.wave + 1, -1, ctx.settings))
    elif closing.has_new_notes(snapshot, planned, task):
        ctx.send(task.key, events.NotesArrived(f"{task_branch(ctx.run.id, task.key)}-{len(task.history)}"))
    elif closing.is_needless(snapshot, planned, task):
        ctx.drop(task.key)


def check_diffs(ctx: Context, other_runs: OtherRuns) -> None:
    waiting = [task for task in ctx.ordered() if isinstance(task.stage, OverlapCheck)]
    if ctx.settings.rolling:
        waiting.sort(key=lambda task: task.history[-1].ended_at or 0)
    for task in waiting:
        if earlier := iron_rule.undecided_before(task, ctx.capacity().moving_builders(), ctx.settings):
            ctx.send(task.key, events.EarlierTasksPending(earlier))
        else:
            ctx.attempt(f"check the diff of {task.key}", partial(_check_diff, ctx, other_runs, task), task.key)


def _check_diff(ctx: Context, other_runs: OtherRuns, task: TaskState) -> None:
    ours, theirs = works.landed_since(ctx, task)  # may fetch, so it comes before other runs are locked out
    other_runs.look_for_void_claims()
    with ctx.store.transaction():
        ours += iron_rule.ahead_of(task, ctx.ordered(), ctx.settings)
        theirs += [other for _, other in other_runs.claimants() if goes_first(other)]
        wave = iron_rule.wave_of(task, ctx.ordered(), ctx.plan.by_key[task.key].depends_on, ctx.settings)
        ctx.send(task.key, events.OverlapChecked(iron_rule.overlap(task.changed_files, ours, theirs), wave))
