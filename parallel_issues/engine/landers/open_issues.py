"""Closing the issues of landed work, where a closing keyword has not."""

from functools import partial

from parallel_issues.engine.context import Context
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle.events import IssueClosed
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.render import warnings


def close_those_left_open(ctx: Context, forge: Forge) -> None:
    for task in ctx.ordered():
        if task.commit and task.publication.issue_is_left_open:
            ctx.attempt(f"close the issue of {task.key}", partial(_close, ctx, forge, task))


def _close(ctx: Context, forge: Forge, task: TaskState) -> None:
    issue = ctx.plan.by_key[task.key].issue
    try:
        if issue:
            forge.close_issue(issue, landed_on=ctx.run.target.branch)
    except Refusal as error:
        ctx.ports.operator.warn(warnings.ISSUE_LEFT_OPEN.format(issue=issue, error=error))
    ctx.send(task.key, IssueClosed())
