"""Giving green work its turn to land."""

from functools import partial

from parallel_issues.engine import issue_changes, prover, target
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import merge_gate, proofs
from parallel_issues.lifecycle.events import MayLand, TargetCompared
from parallel_issues.lifecycle.stacks import may_be_merged
from parallel_issues.model.stages import Landed, Ready, Work
from parallel_issues.model.state import TaskState


def land_next(ctx: Context) -> None:
    """Land what can land. Failing that, prove what waits to be ready, or else send back what broke its batch."""
    if _is_proving(ctx):
        ctx.landing = True
        return
    is_landing = _offer_turns(ctx)
    if ctx.settings.check:
        is_landing = is_landing or _prove_waiting(ctx)
        is_landing = _send_back(ctx, others_are_landing=is_landing) or is_landing
    ctx.landing = ctx.landing or is_landing


def _offer_turns(ctx: Context) -> bool:
    """One task a tick, so that no freed pane waits behind a row of merges. A wave's local commits go together."""
    passed_over: set[str] = set()
    while candidates := [task for task in _with_consent(ctx) if task.key not in passed_over]:
        task, *later = candidates
        passed_over.add(task.key)
        if not merge_gate.is_next(task, ctx.capacity().moving_builders(), ctx.settings):
            continue
        was_tried = ctx.attempt(f"land {task.key}", partial(_land, ctx, task, later), task.key)
        stage = ctx.tasks[task.key].stage
        if isinstance(stage, Landed) and ctx.lander.is_instant and not ctx.settings.rolling:
            continue
        is_obstructed = isinstance(stage, Ready) and stage.obstacle and not stage.obstacle.passing
        if was_tried and is_obstructed and not _is_proving(ctx):
            continue
        return True
    return False


def _is_proving(ctx: Context) -> bool:
    return any(proof.heads for proof in ctx.run.running_proofs)


def _with_consent(ctx: Context) -> list[TaskState]:
    green = filter(ctx.may_move, _green(ctx))
    return [task for task in green if merge_gate.has_consent(task, ctx.settings) and may_be_merged(task)]


def _green(ctx: Context) -> list[TaskState]:
    """An exclusive one is first. The others go in merge order, or under `--rolling` as they turned green."""
    ranked = [
        (not task.stage.exclusive, task.stage.since if ctx.settings.rolling else 0, place, task)
        for place, task in enumerate(ctx.ordered())
        if isinstance(task.stage, Ready) and not proofs.is_blamed(task)
    ]
    moving = ctx.capacity().moving_builders() if ranked and ctx.settings.check else []
    return [task for *_, task in sorted(ranked) if merge_gate.is_wave_complete(task, moving, ctx.settings)]


def _land(ctx: Context, task: TaskState, later: list[TaskState]) -> None:
    if not (task.work and ctx.lander.confirm_ready(task) and issue_changes.before_merge(ctx, task)):
        return
    with ctx.store.landing():
        ctx.tips.clear()
        followers: dict[str, str] = {}
        if ctx.settings.check:
            batch = [ctx.tasks[task.key], *filter(ctx.lander.may_follow, _with_base_of(task, later))]
            followers = prover.to_land(ctx, batch)
            if followers.pop(task.key, None) is None:
                return
        elif not target.may_go_on(ctx, task):
            return
        ctx.send(task.key, MayLand(works.compare(ctx, task, task.work), ctx.lander.must_update(task), followers))


def _with_base_of(task: TaskState, tasks: list[TaskState]) -> list[TaskState]:
    return [other for other in tasks if other.stack.base == task.stack.base]


def _prove_waiting(ctx: Context) -> bool:
    """Work that is ready already is part of the batch, so that all that waits to be merged has passed together."""
    green = _green(ctx)
    task = next(filter(proofs.is_unproved, green), None)
    if task:
        ctx.attempt(f"prove {task.key}", partial(prover.to_be_ready, ctx, _with_base_of(task, green)), task.key)
    return task is not None


def _send_back(ctx: Context, *, others_are_landing: bool) -> bool:
    """The others go first, so that the agent finds their work in its base. Under `--rolling`, only those before it."""
    blamed = [(task, task.stage) for task in ctx.ordered() if isinstance(task.stage, Ready) and task.stage.failure]
    if blamed and any(map(merge_gate.is_exclusive, ctx.capacity().moving())):
        others_are_landing = True
    for task, stage in blamed:
        if all(ctx.tasks[key].commit for key in stage.fails_after):
            if ctx.settings.rolling or not others_are_landing:
                ctx.attempt(f"send {task.key} back", partial(_compare, ctx, task, stage.work), task.key)
        elif not (others_are_landing or _is_proving(ctx)):  # they are not going to land now, so does it fail alone?
            ctx.attempt(f"prove {task.key}", partial(prover.to_be_ready, ctx, [task]), task.key)
    return bool(blamed)


def _compare(ctx: Context, task: TaskState, work: Work) -> None:
    ctx.send(task.key, TargetCompared(works.compare(ctx, task, work)))
