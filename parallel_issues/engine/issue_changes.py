"""Reading a task's issue again, before its builder starts and before its work is merged."""

from collections.abc import Sequence
from functools import partial

from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Context
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle.events import IssueRead
from parallel_issues.model.state import TaskState
from parallel_issues.render import warnings

_ACTION = "read the issues again"


def before_start(ctx: Context, task: TaskState, starting: Sequence[TaskState]) -> bool:
    """Whether it may still start. The issues of all that are `starting` are read in one request.

    An agent does not wait for a forge that is down, since the issue is read once more before the merge.
    """
    if task.key not in ctx.issues_read:
        ctx.issues_read.update(each.key for each in starting)
        ctx.attempt(_ACTION, partial(_read, ctx, starting), vital=False)
    return ctx.tasks[task.key].holds_claims


def before_merge(ctx: Context, task: TaskState) -> bool:
    """Whether it may still be merged. Landing locally needs no network, so that does not wait for the forge."""
    if ctx.settings.land is Land.LOCAL:
        return before_start(ctx, task, [each for each in ctx.ordered() if each.phase is task.phase])
    _read(ctx, [task])
    return ctx.tasks[task.key].holds_claims


def _read(ctx: Context, tasks: Sequence[TaskState]) -> None:
    planned = [ctx.plan.by_key[task.key] for task in tasks]
    numbers = [task.issue for task in planned if task.issue]
    if not (numbers and ctx.ports.forge and ctx.plan.has_live_issues) or _ACTION in ctx.faults.refused:
        return
    try:
        found = ctx.ports.forge.issue_statuses(numbers)
    except Refusal as error:
        ctx.faults.refused.add(_ACTION)
        ctx.ports.operator.warn(warnings.ISSUES_UNREAD.format(error=error))
        return
    for task in planned:
        if task.issue and task.issue in found:
            ctx.send(task.key, IssueRead(found[task.issue], task.assignees))
