"""Putting each new diff before the guard."""

from collections.abc import Collection
from functools import cache, partial

from parallel_issues.config.settings import Settings
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle.diff_guard import judge, leave
from parallel_issues.lifecycle.diff_guard.check_scripts import check_scripts
from parallel_issues.lifecycle.events import DiffGuarded, LeaveGiven
from parallel_issues.model.diff import Objection
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.paths import Claims
from parallel_issues.ports import Diffs, VersionControl


def guard_diffs(ctx: Context) -> None:
    for task in ctx.ordered():
        if task.work and leave.is_due(task):
            ctx.attempt(f"guard the diff of {task.key}", partial(_guard, ctx, task, task.work), task.key)


def excuse_commits(ctx: Context, task: TaskState, theirs: Work) -> None:
    """A person's commits have made `theirs` of the task's work. What only they brought in needs no leave."""
    ours = [task.work] if task.work else []
    if (pushed := task.publication.pushed) and pushed != task.head:
        ours.append(works.read(ctx.git, pushed, theirs.base))
    before = leave.keys_of(objection for work in ours for objection in _objections(ctx, task, work))
    if keys := leave.keys_of(_objections(ctx, task, theirs)) - before:
        ctx.send(task.key, LeaveGiven(keys))


def objections(
    git: VersionControl,
    diffs: Diffs,
    work: Work,
    settings: Settings,
    requested: Collection[str],
    given: Collection[str],
) -> tuple[Objection, ...]:
    """All but secrets."""
    scripts = check_scripts((gate.command for gate in settings.check), cache(partial(git.read, work.base)))
    policy = judge.GuardPolicy(Claims.of(settings.protect), Claims.of(settings.unprotect), scripts, requested, given)
    in_base = cache(lambda path: bool(git.files(work.base, path)))
    return judge.objections(diffs.changes(work.base, work.head), policy, in_base)


def _objections(ctx: Context, task: TaskState, work: Work) -> tuple[Objection, ...]:
    planned = ctx.plan.by_key[task.key]
    is_unread = planned.outsider and ctx.settings.yes
    requested = () if is_unread else planned.requested_files
    return objections(ctx.git, ctx.ports.diffs, work, ctx.settings, requested, task.leave)


def _guard(ctx: Context, task: TaskState, work: Work) -> None:
    diffs, published = ctx.ports.diffs, [work.base, *filter(None, [task.publication.pushed])]
    leaks = diffs.leaks(work.head, published)
    if not leaks and (folded := diffs.fold(work.head, published)) != work.head:
        work = works.move_to(ctx, task, folded, work.base)
    leaky = {leak.path for leak in leaks}
    others = (objection for objection in _objections(ctx, task, work) if objection.path not in leaky)
    ctx.send(task.key, DiffGuarded(work, (*leaks, *others)))
