"""Posting an agent's replies, and asking reviewers to look again."""

from parallel_issues.engine.context import Context
from parallel_issues.lifecycle.events import RepliesPosted
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.render.remarks import reply_text


def post_replies(ctx: Context, forge: Forge, task: TaskState, number: int) -> TaskState:
    hearing = task.hearing
    for reply in hearing.replies:
        if reply.thread and forge.reply(number, reply.marker, reply.thread.id, reply_text(reply, in_thread=True)):
            continue
        if reply.text:
            forge.reply(number, reply.marker, None, reply_text(reply, in_thread=False))
    for person in hearing.to_ask:
        if person in hearing.objectors:  # or else they have looked already
            forge.ask_for_review(number, person)
    return ctx.send(task.key, RepliesPosted()) if hearing.replies or hearing.to_ask else task
