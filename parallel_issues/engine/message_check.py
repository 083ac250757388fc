"""Having the commit-msg hook judge each message before it lands. Hooks are the repository's code, so that is a job."""

from functools import partial

from parallel_issues.engine.context import Context
from parallel_issues.engine.job_request import next_job_id
from parallel_issues.lifecycle.events import MessageDue
from parallel_issues.model.stages import AwaitingCi, Ready
from parallel_issues.render.message import landing_choices


def start_those_due(ctx: Context) -> None:
    """Only now is the whole message known, with the number of its pull request."""
    for task in ctx.ordered():
        if task.wording.has_hook and task.job is None and isinstance(task.stage, AwaitingCi | Ready):
            choices = landing_choices(ctx.plan.by_key[task.key], task)
            if choices[0] != task.wording.judged:
                due = MessageDue(next_job_id(ctx, task), choices)
                ctx.attempt(f"check the message of {task.key}", partial(ctx.send, task.key, due), task.key)
