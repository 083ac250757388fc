"""Which job a task starts next, and from which commit."""

from parallel_issues.lifecycle import crews
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.effects import Effect, MergeBaseIn, SetWorkAside
from parallel_issues.lifecycle.events import Facts, MayStart, MessageDue, WorkSetAside
from parallel_issues.model import stages
from parallel_issues.model.job import (
    Role,
)
from parallel_issues.model.reasons import Overlap, Problem, ProblemKind, kind_of
from parallel_issues.model.stages import AwaitingAgent, Building, Reviewing, Verifying, Work
from parallel_issues.model.state import Attempt, BaseChange, Brief, Cause, Permissions, TaskState
from parallel_issues.structs import replace


def start_agent(task: TaskState, stage: AwaitingAgent, event: MayStart, facts: Facts) -> TaskState | SetWorkAside:
    member, work = crews.next_member(task), stage.work
    if member is None:
        return crews.conclude(task)
    cause = Cause.FIRST
    if member.role is Role.BUILD:
        if work and event.overlap:
            return SetWorkAside(work, event.overlap)
        cause = task.brief.cause
        # Starting afresh would take a force-push.
        if work and not work.files and cause is not Cause.CONFLICT and not task.hearing.reviewed:
            work = None
    start = work.head if work else event.base
    attempt = Attempt(event.job, member.role, cause, start, facts.now, event.budget_usd, member.name)
    if member.role is Role.BUILD:
        attempt = replace(attempt, model=event.model, base_change=_base_change(task.brief))
    return _launch(task, Building(work, stage.goes_first), attempt)


def start_review(task: TaskState, stage: Reviewing, event: MayStart, facts: Facts) -> TaskState:
    member = crews.next_member(task)
    if member is None:
        return crews.after_review(task, stages.Publishing(stage.work), facts)
    attempt = Attempt(event.job, member.role, Cause.FIRST, stage.work.head, facts.now, event.budget_usd, member.name)
    return _launch(task, Reviewing(stage.work), attempt)


def start_verifying(task: TaskState, stage: Verifying, event: MayStart, facts: Facts) -> TaskState | Effect:
    if event.overlap:
        return SetWorkAside(stage.work, event.overlap)
    if event.newer_base:
        return MergeBaseIn(stage.work, event.newer_base)
    if facts.settings.check and task.tested != stage.work.tree:
        return _launch(
            task, replace(stage, why=None), Attempt(event.job, None, Cause.FIRST, stage.work.head, facts.now)
        )
    return to.enter(task, stages.OverlapCheck(stage.work, stage.goes_first))


def start_message_check(task: TaskState, work: Work, event: MessageDue, facts: Facts) -> TaskState:
    attempt = Attempt(event.job, None, Cause.FIRST, work.head, facts.now)
    return _launch(task, stages.MessageCheck(work, event.messages), attempt)


def _launch(task: TaskState, stage: stages.Stage, attempt: Attempt) -> TaskState:
    attempt = replace(attempt, messages=len(task.steering.messages))
    task = replace(task, steering=replace(task.steering, rejoins=False))
    return to.enter(replace(task, history=(*task.history, attempt), cut_short=None), stage)


def start_over(task: TaskState, event: WorkSetAside) -> TaskState:
    """Send the agent to the new base in a new conversation, with its earlier patch at hand."""
    if kind_of(event.why) is ProblemKind.MERGED_DROPPED:
        task = replace(task, tries=replace(task.tries, dropped_merges=task.tries.dropped_merges + 1))
    why = event.why
    if isinstance(why, Overlap):
        with_parents = set(why.tasks) <= set(task.stack.keys) and not why.tasks_of_other_runs
        why = replace(why, unfinished=why.unfinished or bool(task.cut_short), with_parents=with_parents)
    brief = Brief(Cause.RERUN, why, patch=event.patch, patch_branch=event.branch)
    task = replace(task, brief=brief, session=None, permissions=Permissions())
    return to.enter(task, AwaitingAgent(why=event.why))


def _base_change(brief: Brief) -> BaseChange | None:
    if brief.cause not in (Cause.RERUN, Cause.CONFLICT):
        return None
    match brief.why:
        case Overlap(with_parents=True) | Problem(ProblemKind.PARENT_CHANGED | ProblemKind.PARENT_GONE):
            return BaseChange.PARENT
        case Problem() if brief.cause is Cause.RERUN:
            return BaseChange.COMMITS_REMOVED
    return None
