"""Changing a run that has begun: more tasks, other text, other settings. Each is one transaction of the caller's."""

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.engine.context import Context
from parallel_issues.errors import UserError
from parallel_issues.lifecycle import events, replanning
from parallel_issues.lifecycle.model_choice import with_models
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.run import Revision
from parallel_issues.model.task import Plan
from parallel_issues.render import warnings
from parallel_issues.structs import replace


class RunRevised(Exception):
    """The ports were made for other settings, so the run has to go on in a new engine."""


def revise(ctx: Context, revision: Revision) -> None:
    """One that no longer fits the run, as another came first, changes nothing. Its command sees that and says so."""
    if any(state.key in ctx.plan.by_key for state in revision.added) or (revision.added and ctx.run.cancelling):
        return
    started = {key for key, state in ctx.tasks.items() if not replanning.is_unstarted(state)}
    tasks = [ctx.plan.by_key[task.key].with_text_of(task) if task.key in started else task for task in revision.tasks]
    try:
        plan = replanning.with_tasks(ctx.snapshot(), tasks)
    except UserError as error:
        ctx.ports.operator.warn(warnings.PLAN_UNCHANGED.format(error=error))
        return
    if revision.settings:
        changed = {name: getattr(revision.settings, name) for name in revision.changed}
        _replace_settings(ctx, replace(ctx.settings, **changed))
    if revision.flags:
        ctx.put_run(ctx.run.with_flags(revision.flags))
    if revision.task_folder and not ctx.run.task_folder:
        ctx.put_run(replace(ctx.run, task_folder=revision.task_folder))
        ctx.is_outdated = True
    if revision.planning_usd:
        ctx.put_run(replace(ctx.run, planning_usd=(ctx.run.planning_usd or 0) + revision.planning_usd))
    ctx.put_run(replace(ctx.run, exports=tuple(dict.fromkeys((*ctx.run.exports, *revision.exports)))))
    ctx.put_run(replace(ctx.run, notices=tuple(dict.fromkeys((*ctx.run.notices, *revision.notices)))))
    skipped = {each.key: each for each in (*plan.skipped, *revision.skipped) if each.key not in plan.by_key}
    _put_plan(ctx, with_models(replace(plan, skipped=tuple(skipped.values())), ctx.settings), revision)


def withdraw_approvals(ctx: Context) -> None:
    for task in ctx.ordered():
        ctx.send(task.key, events.ApprovalWithdrawn())


def _put_plan(ctx: Context, plan: Plan, revision: Revision) -> None:
    old, ctx.plan = ctx.plan, plan
    ctx.store.save_plan(ctx.run.id, plan)
    for state in revision.added:
        ctx.add(replace(state, wave=plan.wave_of[state.key], position=_position(plan, state.key)))
    for task in old.tasks:
        now, wave = plan.by_key[task.key], plan.wave_of[task.key]
        is_moved = (now.claims, now.depends_on, wave) != (task.claims, task.depends_on, old.wave_of[task.key])
        if is_moved and task.key in ctx.tasks:
            ctx.send(task.key, events.Replanned(now.claims, wave, _position(plan, task.key)))


def _position(plan: Plan, key: str) -> int:
    return plan.waves[plan.wave_of[key] - 1].index(key)


def _replace_settings(ctx: Context, settings: Settings) -> None:
    old = ctx.settings
    if settings == old:
        return
    ctx.put_run(replace(ctx.run, settings=settings))
    ctx.is_outdated = True
    if settings.merge is MergeMode.NEVER and old.merge is not MergeMode.NEVER:
        withdraw_approvals(ctx)
    if settings.agent != old.agent:
        for task in ctx.ordered():
            ctx.send(task.key, events.AgentReplaced(old.agent))
    if any(getattr(settings, name) != getattr(old, name) for name in ("check", "setup", "copy")):
        _drop_proofs(ctx)
        for task in ctx.ordered():
            ctx.send(task.key, events.CheckReplaced())


def _drop_proofs(ctx: Context) -> None:
    run = ctx.run
    for proof in run.running_proofs:
        ctx.runner.stop(proof.job)
    dropped = run.dropped_proofs + len(run.proofs)
    ctx.put_run(replace(run, proofs=(), dropped_proofs=dropped, base_check=BaseCheck.PENDING, has_new_check=True))
