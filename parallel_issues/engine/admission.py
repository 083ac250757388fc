"""Admitting queued tasks and finished diffs under the Iron Rule, with the repository's other runs locked out."""

from collections.abc import Sequence
from functools import partial

from parallel_issues.engine import target
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.other_runs import OtherRuns
from parallel_issues.lifecycle import admission, base_check, closing, collisions, events, iron_rule
from parallel_issues.lifecycle.branches import task_branch
from parallel_issues.lifecycle.capacity import wants_agent
from parallel_issues.lifecycle.iron_rule import Change
from parallel_issues.lifecycle.stacks import Stacks
from parallel_issues.lifecycle.staffing import first_state
from parallel_issues.lifecycle.transitions import goes_first
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.model.stages import Deferred, OverlapCheck, Phase, Unadmitted
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace


def admit(ctx: Context, other_runs: OtherRuns) -> None:
    _update_closing_task(ctx)
    queued = [task for task in ctx.ordered() if isinstance(task.stage, Unadmitted)]
    if not queued:
        ctx.put_run(replace(ctx.run, waits_for=()))
        return
    capacity = ctx.capacity()
    if not capacity.may_start():
        queued = [task for task in queued if isinstance(task.stage, Deferred) and not ctx.halt and ctx.may_move(task)]
    if base_check.holds_up_admission(capacity.snapshot, capacity.panes):
        # Finished work meets a new check beside the base, as the first wave did.
        queued = [task for task in queued if isinstance(task.stage, Deferred) and ctx.run.has_new_check]
    if queued and not capacity.panes:
        ctx.wake_in(1)
        return
    moving = capacity.moving()
    wave_goes_on = moving or ctx.landing or ctx.changed or capacity.limited_for()
    stopped = [] if ctx.settings.rolling else collisions.stopped_in_wave(capacity.snapshot)
    if moving and not ctx.settings.rolling:
        _rejoin(ctx, other_runs, [task for task in queued if task.steering.rejoins])
        queued = [task for task in queued if isinstance(ctx.tasks[task.key].stage, Unadmitted)]
    if not queued or (wave_goes_on and not (ctx.settings.rolling or stopped)):
        ctx.put_run(replace(ctx.run, waits_for=()))
        return
    other_runs.find_stale_claims()
    with ctx.store.transaction():
        claimants = other_runs.claimants()
        waits = admission.waits(ctx.snapshot(), queued, claimants)
        queued = [ctx.send(task.key, events.WaitChecked(waits.get(task.key))) for task in queued]
        if free := [task for task in queued if task.key not in waits]:
            for key in _next_to_roll(ctx, free) if ctx.settings.rolling else _next_in_waves(ctx, free, stopped):
                _take_claims(ctx, ctx.tasks[key])
    other_runs.wait_for(queued, claimants)


def _take_claims(ctx: Context, task: TaskState) -> None:
    """The closing task stands on the unmerged tasks whose notes it applies."""
    planned, stacks = ctx.plan.by_key[task.key], Stacks(ctx.snapshot())
    notes = tuple(closing.notes(ctx.snapshot(), planned)) if planned.closing else ()
    noted = () if task.changed_files else notes
    ctx.send(task.key, events.ClaimsTaken(notes, stacks.wanted_by(task, noted)))


def _rejoin(ctx: Context, other_runs: OtherRuns, sent_on: Sequence[TaskState]) -> None:
    """A person who has answered should not have to wait for the other agents of the wave."""
    for task in sent_on:
        with ctx.store.transaction():
            if admission.may_rejoin(task, ctx.snapshot(), other_runs.claimants(), ctx.runner.panes()):
                last = max((other.position for other in ctx.ordered() if other.wave == ctx.run.wave), default=0)
                ctx.send(task.key, events.Placed(ctx.run.wave, last + 1))
                _take_claims(ctx, task)


def _next_to_roll(ctx: Context, free: Sequence[TaskState]) -> Sequence[str]:
    slots = ctx.capacity().free_panes() - sum(map(wants_agent, ctx.ordered()))
    keys = admission.rolling(ctx.snapshot(), free, slots) if slots > 0 else ()
    ctx.put_run(replace(ctx.run, wave=max([ctx.run.wave, *(ctx.tasks[key].wave for key in keys)])))
    return keys


def _next_in_waves(ctx: Context, free: Sequence[TaskState], stopped: Sequence[TaskState]) -> Sequence[str]:
    if not stopped:
        return _next_wave(ctx, free)
    keys = admission.in_place_of(stopped, ctx.snapshot(), free, ctx.runner.panes())
    last = max(task.position for task in ctx.ordered() if task.wave == ctx.run.wave)
    for position, key in enumerate(keys, last + 1):
        ctx.send(key, events.Placed(ctx.run.wave, position))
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
    elif closing.notes(snapshot, planned).keys() - {*task.applied, *task.applying}:
        ctx.send(task.key, events.NotesArrived(f"{task_branch(ctx.run.id, task.key)}-{len(task.history)}"))
    elif closing.is_needless(snapshot, planned, task):
        ctx.drop(task.key)


def check_diffs(ctx: Context, other_runs: OtherRuns) -> None:
    waiting = [task for task in ctx.ordered() if isinstance(task.stage, OverlapCheck)]
    if ctx.settings.rolling:
        waiting.sort(key=lambda task: task.history[-1].ended_at or 0)
    for task in waiting:
        if earlier := iron_rule.undecided_before(task, ctx.capacity().moving_builders(), ctx.settings):
            ctx.send(task.key, events.WaitChecked(Wait(Awaited.EARLIER_TASKS, tasks=earlier)))
        else:
            ctx.attempt(f"check the diff of {task.key}", partial(_check_diff, ctx, other_runs, task), task.key)


def _check_diff(ctx: Context, other_runs: OtherRuns, task: TaskState) -> None:
    if not target.may_go_on(ctx, task):  # may fetch, so it comes before other runs are locked out
        return
    ours, theirs = works.landed_since(ctx, task)
    duplicated = works.duplicated_migrations(ctx, task.work) if task.work else ()
    other_runs.find_stale_claims()
    with ctx.store.transaction():
        ours += map(Change.of, iron_rule.ahead_of(task, ctx.ordered(), ctx.settings))
        ours += map(Change.of, Stacks(ctx.snapshot()).held_beside(task))
        theirs += [Change.of(other) for _, other in other_runs.claimants() if goes_first(other)]
        wave = iron_rule.wave_of(task, ctx.ordered(), ctx.plan.by_key[task.key].depends_on, ctx.settings)
        ctx.send(task.key, events.OverlapChecked(iron_rule.overlap(Change.of(task), ours, theirs), wave, duplicated))
