"""Seeing that the target still has what the run builds on, and what it calls landed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from parallel_issues.engine import recommit, restack, rewrites
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle import events, landings
from parallel_issues.lifecycle.stacks import Stacks
from parallel_issues.model.commit import Commit
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import DONE, Landed, Phase
from parallel_issues.model.state import TaskState
from parallel_issues.render import warnings
from parallel_issues.structs import replace
from parallel_issues.system.process import CommandError


def may_go_on(ctx: Context, task: TaskState) -> bool:
    """Before a task starts, is pushed or lands. False if it has been sent back or stopped instead."""
    rewrites.refuse_to_push_dropped(ctx)
    if any(ctx.tasks[key].commit for key in (*ctx.plan.by_key[task.key].depends_on, *task.stack.keys)):
        _check_landings(ctx)
    for lower in Stacks(ctx.snapshot()).layers_for(task) if ctx.settings.stack else ():
        if lower.head and rewrites.dropped_in(ctx, lower.head):
            _mend_base(ctx, ctx.tasks[lower.key])
    _mend_base(ctx, ctx.tasks[task.key])
    return ctx.tasks[task.key].stage == task.stage


def check_dependencies(ctx: Context) -> None:
    """Done anew each tick, so a dependency that lands after all frees its dependants."""
    # A task that went back to the queue can come after its dependants, which must not go on for a tick without it.
    for _ in ctx.tasks:
        before = ctx.ordered()
        _check_dependencies_once(ctx)
        if ctx.ordered() is before:
            break


def _check_dependencies_once(ctx: Context) -> None:
    stacks = None
    for task in ctx.ordered():
        is_blocked = task.phase is Phase.BLOCKED  # its last dependency may have been taken out of the plan
        if (is_blocked or ctx.plan.by_key[task.key].depends_on or task.stack.layers) and task.phase not in DONE:
            stacks = stacks or Stacks(ctx.snapshot())
            if ctx.send(task.key, events.DependenciesChecked(stacks.blockers(task))) != task:
                stacks = None


def check_before_ending(ctx: Context) -> None:
    """The report must be true, and no work is left ready that would bring dropped commits back."""
    if not ctx.run.cancelling and any(task.commit or task.undone or task.holds_claims for task in ctx.ordered()):
        ctx.attempt(f"look at {ctx.run.target.branch}", partial(_check_all, ctx))


def _check_all(ctx: Context) -> None:
    try:
        ctx.tip(ctx.run.target.branch)
    except Refusal as error:  # people delete a target once they have merged it, which is no reason to pause
        ctx.ports.operator.warn(warnings.LANDINGS_UNCHECKED.format(error=error))
        return
    _check_landings(ctx)
    for task in ctx.ordered():
        _mend_base(ctx, ctx.tasks[task.key])
    if dropped := rewrites.dropped_from_base(ctx):
        notice = Notice(NoticeKind.TARGET_HAS_DROPPED, (ctx.run.target.base,), dropped[:10])
        for task in ctx.ordered():
            if task.commit:
                ctx.send(task.key, events.Noticed(notice))


def _mend_base(ctx: Context, task: TaskState) -> None:
    work = task.work
    if work and task.holds_claims and not task.job and (dropped := rewrites.dropped_under(ctx, task, work)):
        ctx.send(task.key, events.BaseRewritten(dropped, recommit.onto_same_files(ctx, task, work, dropped)))
    if ctx.settings.stack:
        restack.update_base(ctx, ctx.tasks[task.key])


def _check_landings(ctx: Context) -> None:
    tasks = [task for task in ctx.ordered() if task.commit or task.undone]
    if not tasks:
        return
    tip = ctx.tip(ctx.run.target.branch)
    commits = ctx.git.history(ctx.plan.base, tip)
    for task in tasks:
        found = _find(ctx, replace(task, stage=task.undone or task.stage), commits, tip)
        if isinstance(found, Problem) and task.commit:
            _keep_branch(ctx, task)
        if found != task.commit:
            if task.commit:
                ctx.note_dropped(ctx.run.target.branch, task.commit)
            with ctx.store.transaction():  # or a crash could leave its dependants to go on without it
                ctx.send(task.key, events.LandingChecked(found))
                check_dependencies(ctx)


def _find(ctx: Context, task: TaskState, commits: Sequence[Commit], tip: str) -> str | Problem:
    """The commit that has the task's work, or why there is none."""
    commit = str(task.commit)
    if all(other.id != commit for other in commits) and not ctx.git.contains(tip, commit):
        is_accepted = isinstance(task.stage, Landed) and task.stage.accepted
        carriers = works.carriers(ctx.git, task, commits)
        if carriers and landings.is_whole(carriers, task):
            commit = next((each for each in reversed(carriers) if task.branch in each.tasks), carriers[-1]).id
        elif is_accepted or (task.work and works.is_within(ctx.git, task.work.head, tip)):
            commit = tip
        else:
            return Problem(ProblemKind.LANDING_DROPPED, detail=commit[:10])
    revert = works.reverted_by(ctx.git, task, commits, {other.commit for other in ctx.ordered() if other.commit})
    return Problem(ProblemKind.LANDING_REVERTED, detail=revert[:10]) if revert else commit


def _keep_branch(ctx: Context, task: TaskState) -> None:
    """It was removed when the work landed. The commit may have been pruned since."""
    if task.branch and task.head and ctx.git.tip(task.branch) is None:
        with suppress(CommandError):
            ctx.git.set_branch(task.branch, task.head)
