"""Telling of a task's new phase: in its task file, and by the user's `notify` command or else the bell."""

import json

from parallel_issues.engine.context import Context
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.events import TaskFileTaken
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.render.reasons import advice, reason
from parallel_issues.render.run_json import run_json

_NOTIFIED = {Phase.FAILED: "task_failed", Phase.HELD: "task_held", Phase.WAITING: "task_waiting"}


def announce(ctx: Context) -> None:
    """Outside any transaction, because the user's command may be slow."""
    keys, ctx.unannounced = ctx.unannounced, {}
    for task in filter(None, map(ctx.tasks.get, keys)):
        update_task_file(ctx, task)
        if task.phase in _NOTIFIED:
            notify(ctx, _NOTIFIED[task.phase], task)


def update_task_file(ctx: Context, task: TaskState) -> None:
    if ctx.ports.board and ctx.plan.by_key[task.key].source_file:
        try:
            ctx.ports.board.record(task.key, task.phase, reason(ctx.snapshot(), task) or "")
        except UserError as error:
            ctx.ports.operator.warn(str(error))
            ctx.send(task.key, TaskFileTaken(str(error)))


def notify(ctx: Context, event: str, task: TaskState | None = None) -> None:
    if not ctx.settings.notify:
        ctx.ports.operator.ring()
        return
    snapshot = ctx.snapshot()
    message = {**run_json(snapshot), "event": event, "task": None}
    if task:
        message |= {"task": task.key, "reason": reason(snapshot, task), "advice": advice(snapshot, task)}
    if failure := ctx.ports.checkout.run_command(ctx.settings.notify, json.dumps(message) + "\n"):
        ctx.ports.operator.warn(f"The notify command ended with {failure}")
