"""Whose words go into a task's commit and pull request, and what follows when a rule refuses them."""

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.title_checks import is_title_check
from parallel_issues.model import commit_messages, stages
from parallel_issues.model.forge import Check, CheckState, Pull
from parallel_issues.model.job import Outcome
from parallel_issues.model.reasons import Problem, ProblemKind, kind_of
from parallel_issues.model.stages import Held, MessageCheck, Publishing, Step, Stopped, Work
from parallel_issues.model.state import Brief, Cause, TaskState
from parallel_issues.model.wording import RefusedTitle
from parallel_issues.structs import replace

_REFUSALS = (ProblemKind.COMMIT_REFUSED, ProblemKind.MESSAGE_REFUSED, ProblemKind.TITLE_REFUSED)
# A commit of any other start speaks only for a repair.
_WHOLE_CHANGE = (Cause.FIRST, Cause.RETRY, Cause.CONTINUE, Cause.RERUN, Cause.FRESH)


def after_build(task: TaskState, outcome: Outcome) -> TaskState:
    wording, result, found = task.wording, outcome.result, outcome.message
    own = commit_messages.split(found.own)
    if own.subject and (task.brief.cause is Cause.TITLE or (task.brief.cause in _WHOLE_CHANGE and not wording.title)):
        wording = replace(wording, title=own.subject, commit_body=own.body or wording.commit_body)
    wording = replace(
        wording,
        title=result.title or wording.title,
        description=result.description or wording.description,
        has_hook=wording.has_hook or found.has_hook,
    )
    if found.refusal is not None:
        wording = replace(wording, refused_head=outcome.head, refusal=found.refusal)
    return replace(task, wording=wording)


def if_commit_refused(task: TaskState) -> TaskState | None:
    """A branch's own commits land too, by a merge or a rebase, so one that the hook refuses is never pushed."""
    if task.head is None or task.head != task.wording.refused_head:
        return None
    return _refused(task, Problem(ProblemKind.COMMIT_REFUSED, detail=task.wording.refusal))


def message_checked(task: TaskState, stage: MessageCheck, outcome: Outcome) -> TaskState:
    found = outcome.message
    if found.refusal is not None:
        return _refused(task, Problem(ProblemKind.MESSAGE_REFUSED, detail=found.refusal))
    wording = replace(task.wording, judged=stage.messages[0], passed=found.passed or stage.messages[0])
    return to.enter(replace(task, wording=wording), Publishing(stage.work))


def title_check_failed(task: TaskState, checks: tuple[Check, ...], output: str, *, of_commits: bool) -> TaskState:
    refused = RefusedTitle(str(task.head), task.wording.shown_title, checks, of_commits)
    task = replace(task, wording=replace(task.wording, refused_title=refused))
    return _refused(task, Problem(ProblemKind.TITLE_REFUSED, tuple(check.name for check in checks), output))


def must_reword(task: TaskState) -> bool:
    """Whether a build is to replace pushed commits, as they may have the refused message and a rebase would land it.

    What people have written or reviewed is never replaced.
    """
    why, by_ci = task.brief.why, task.wording.refused_title
    if task.brief.cause is not Cause.TITLE or task.publication.has_human_commits or task.hearing.reviewed:
        return False
    if kind_of(why) is ProblemKind.MESSAGE_REFUSED:
        return task.pr is not None
    return by_ci is not None and by_ci.of_commits and by_ci.head == task.head


def sending_title(task: TaskState, title: str) -> TaskState:
    """Saved before the forge is told, so that after a crash neither title is taken for a person's edit."""
    sent = (*(each for each in task.wording.sent_titles if each != title), title)
    return replace(task, wording=replace(task.wording, sent_titles=sent))


def title_seen(task: TaskState, pull: Pull, facts: Facts) -> TaskState:
    wording, shown = task.wording, pull.title
    if not shown or shown in wording.sent_titles[:-1] or task.phase in stages.DONE:
        return task
    if shown in wording.sent_titles:
        return replace(task, wording=replace(wording, sent_titles=(shown,)))
    failed = tuple(check for check in pull.checks if check.state is CheckState.FAILED and is_title_check(check))
    if failed and not (wording.refused_title and wording.refused_title.head == pull.head):
        wording = replace(wording, refused_title=RefusedTitle(pull.head, wording.shown_title, failed))
    message = task.message and "\n".join([shown, *task.message.split("\n")[1:]])
    task = replace(task, message=message, wording=replace(wording, edited_title=shown, sent_titles=(shown,)))
    if _held_for(task) in (ProblemKind.MESSAGE_REFUSED, ProblemKind.TITLE_REFUSED) and task.job is None:
        return to.requeue(replace(task, brief=Brief()), task.work, facts, needs_agent=False)
    return _to_be_judged(task)


def message_approved(task: TaskState, message: str | None) -> TaskState:
    return _to_be_judged(replace(task, message=message)) if message and message != task.message else task


def taken_up(task: TaskState, stage: Stopped, work: Work | None, *, is_retry: bool) -> TaskState:
    """By `--retry` or `--accept`, perhaps after a person has given the branch's commit a better subject."""
    wording = task.wording
    if is_retry and not (_held_for(task) and stage.during is Step.BUILD):  # that one goes straight to its agent
        wording = replace(wording, asked_again=False)
    if _held_for(task):
        wording = replace(wording, edited_title="") if is_retry else wording
        if work and work.subject and work.head != task.head:
            wording = replace(wording, title=work.subject, edited_title="")
    return replace(task, wording=wording)


def _refused(task: TaskState, problem: Problem) -> TaskState:
    """The agent gets one start for a new title. It is no repair, and it cannot overrule a person's words."""
    wording = task.wording
    if problem.kind is ProblemKind.MESSAGE_REFUSED and task.message:
        return to.hold(replace(to.without_approval(task), message=None), problem)
    if wording.edited_title and problem.kind is not ProblemKind.COMMIT_REFUSED:
        return to.hold(task, problem)
    task = replace(task, brief=Brief(Cause.TITLE, problem, problem.detail))
    if wording.asked_again:
        return to.hold(task, problem)
    task = replace(task, wording=replace(wording, asked_again=True))
    return to.enter(task, stages.AwaitingAgent(task.work, to.goes_first(task), problem))


def _to_be_judged(task: TaskState) -> TaskState:
    if task.wording.has_hook and isinstance(task.stage, stages.AwaitingCi | stages.Ready):
        return to.enter(task, Publishing(task.stage.work))
    return task


def _held_for(task: TaskState) -> ProblemKind | None:
    kind = kind_of(task.stage.why)
    return kind if isinstance(task.stage, Held) and kind in _REFUSALS else None
