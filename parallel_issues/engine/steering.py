"""Carrying out the requests of `tell`, `open` and `resume --fresh`."""

from contextlib import suppress

from parallel_issues.engine import branch_names
from parallel_issues.engine.context import Context
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import events
from parallel_issues.model.run import Ask, Request
from parallel_issues.model.stages import Phase, Stopped, Work
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

ASKS = (Ask.TELL, Ask.OPEN, Ask.FRESH)


def has_stopped(task: TaskState) -> bool:
    return isinstance(task.stage, Stopped) and task.job is None


def take(ctx: Context, number: str, request: Request, work: Work | None) -> None:
    """The request goes in the transaction that acts on it, so it is acted on once."""
    task = ctx.tasks[request.value]
    event: events.Event = events.FreshAsked(work)
    if request.ask is Ask.TELL:
        progress = ctx.progress.get(task.key)
        event = events.Told(request.text, work, progress.messages if progress else 0)
    elif request.ask is Ask.OPEN:
        event = events.OpenAsked(request.text, work.base if work else _first_base(ctx, task), work)
    with ctx.store.transaction():
        after = ctx.send(task.key, event)
        if after.job or after.phase is Phase.QUEUED:
            ctx.put_run(replace(ctx.run, cancelling=False))
        ctx.store.drop_request(number)
    ctx.changed = True


def _first_base(ctx: Context, task: TaskState) -> str:
    """A person can work while the forge is out of reach. The gates bring their work up to date."""
    if task.job:
        return task.job.start
    with suppress(Outage, Refusal):
        branch_names.name_before_first_build(ctx, task)
        return ctx.base(task)
    return ctx.run.seen_tips.get(ctx.base_branch(task), (ctx.plan.base,))[-1]
