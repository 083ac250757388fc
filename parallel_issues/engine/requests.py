"""Carrying out the requests that other commands have left in the store."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine import revisions, steering
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.guard import excuse_commits
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle.events import (
    AcceptAsked,
    CancelAsked,
    MergeAsked,
    Resumed,
    RetryAsked,
)
from parallel_issues.model.run import Ask, Request
from parallel_issues.model.stages import Phase, Stopped, Work
from parallel_issues.model.state import TaskState
from parallel_issues.render import warnings
from parallel_issues.structs import replace


def take_requests(ctx: Context) -> None:
    for number, request in ctx.store.requests(ctx.run.id):
        task = ctx.tasks.get(request.value)
        if task and request.ask in steering.ASKS:
            steering.take(ctx, number, request, _work_on_branch(ctx, task) if steering.has_stopped(task) else task.work)
            continue
        takes_up = task and request.ask in (Ask.RETRY, Ask.ACCEPT)
        work = _work_on_branch(ctx, task) if task and takes_up else None  # may fetch, so not in the transaction
        with ctx.store.transaction():
            if task and takes_up:
                _retry_or_accept(ctx, task, RetryAsked(work) if request.ask is Ask.RETRY else AcceptAsked(work))
            else:
                _carry_out(ctx, request)
            ctx.store.drop_request(number)
        ctx.changed = True
        if request.ask is Ask.LOOK_AGAIN:  # may fetch too
            look_again(ctx, [task for task in ctx.ordered() if task.phase is Phase.HELD])


def look_again(ctx: Context, tasks: Iterable[TaskState]) -> None:
    for task in tasks:
        ctx.attempt(f"look for a fix to {task.key}", partial(ctx.send, task.key, Resumed()), vital=False)


def _carry_out(ctx: Context, request: Request) -> None:
    match request:
        case Request(Ask.MERGE_MODE, mode) if ctx.run.target.read_only and mode != MergeMode.NEVER:
            ctx.ports.operator.warn(warnings.CANNOT_MERGE)
        case Request(Ask.MERGE_MODE, mode):
            run = ctx.run.with_flags({"merge": mode})
            ctx.put_run(replace(run, settings=replace(ctx.settings, merge=MergeMode(mode))))
            if mode == MergeMode.NEVER:
                revisions.withdraw_approvals(ctx)
        case Request(Ask.STACK):
            ctx.put_run(replace(ctx.run, settings=replace(ctx.settings, stack=True)))
        case Request(Ask.BUDGET, amount):
            run = ctx.run.with_flags({"budget": amount})
            ctx.put_run(replace(run, settings=replace(ctx.settings, budget=float(amount))))
        case Request(Ask.WATCH | Ask.STOP_WATCHING as ask):
            ctx.put_run(replace(ctx.run, settings=replace(ctx.settings, watch=ask is Ask.WATCH)))
        case Request(Ask.MERGE_TASK, key) if key in ctx.tasks:
            ctx.send(key, MergeAsked(request.head))
        case Request(Ask.REVISE) if request.revision:
            revisions.revise(ctx, request.revision)
        case Request(Ask.CANCEL, ""):
            ctx.put_run(replace(ctx.run, cancelling=True))
            for task in ctx.ordered():
                # A task that has stopped keeps its reason, unless its task file has to be given back.
                if not isinstance(task.stage, Stopped) or task.job or ctx.plan.by_key[task.key].source_file:
                    ctx.send(task.key, CancelAsked())
        case Request(Ask.CANCEL, key) if key in ctx.tasks:
            ctx.send(key, CancelAsked())


def _retry_or_accept(ctx: Context, task: TaskState, event: RetryAsked | AcceptAsked) -> None:
    if task.phase is Phase.QUEUED and isinstance(event, RetryAsked):
        ctx.put_run(replace(ctx.run, limited_until=None))
    elif ctx.send(task.key, event).phase is Phase.QUEUED:
        ctx.put_run(replace(ctx.run, cancelling=False))


def _work_on_branch(ctx: Context, task: TaskState) -> Work | None:
    """A person may have committed to its branch, or merged the target into it."""
    head = ctx.git.tip(task.branch) if task.branch else None
    if task.work is None or head is None or head == task.work.head:
        return task.work
    base = task.work.base
    with suppress(Outage, Refusal):
        base = ctx.base(task)
    work = works.read(ctx.git, head, base)
    if steering.has_stopped(task):
        excuse_commits(ctx, task, work)
    return work
