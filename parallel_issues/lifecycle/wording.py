"""Whose words go into a task's commit and pull request, and what follows when a rule refuses them."""

from parallel_issues.model.job import Outcome
from parallel_issues.model.state import Cause, TaskState
from parallel_issues.reading import commit_messages
from parallel_issues.structs import replace

# A commit of any other start speaks only for a repair.
_WHOLE_CHANGE = (Cause.FIRST, Cause.RETRY, Cause.CONTINUE, Cause.RERUN)


def after_build(task: TaskState, outcome: Outcome) -> TaskState:
    wording, result = task.wording, outcome.result
    own = commit_messages.split(outcome.message.own)
    if own.subject and task.brief.cause in _WHOLE_CHANGE and not wording.title:
        wording = replace(wording, title=own.subject, commit_body=own.body)
    wording = replace(
        wording, title=result.title or wording.title, description=result.description or wording.description
    )
    return replace(task, wording=wording)


def sending_title(task: TaskState, title: str) -> TaskState:
    """Saved before the forge is told, so that after a crash neither title is taken for a person's edit."""
    sent = (*(each for each in task.wording.sent_titles if each != title), title)
    return replace(task, wording=replace(task.wording, sent_titles=sent))


def title_seen(task: TaskState, shown: str) -> TaskState:
    sent = task.wording.sent_titles
    if not shown or shown in sent[:-1]:
        return task
    if shown in sent:
        return replace(task, wording=replace(task.wording, sent_titles=(shown,)))
    message = task.message and "\n".join([shown, *task.message.split("\n")[1:]])
    return replace(task, message=message, wording=replace(task.wording, edited_title=shown, sent_titles=(shown,)))
