"""What `resume` and `cancel` do to a task."""

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.diff_guard import leave
from parallel_issues.lifecycle.effects import LookForPush
from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.model_choice import on_larger_model
from parallel_issues.model import stages
from parallel_issues.model.reasons import (
    Hold,
    OutOfRepairs,
    ProblemKind,
    StoredText,
    TimedOut,
    kind_of,
    underlying,
)
from parallel_issues.model.stages import Held, Step, Stopped, Work
from parallel_issues.model.state import Brief, Cause, TaskState, Tries
from parallel_issues.structs import replace

# Holds that can clear with no agent, so that a plain `resume` checks the task again.
RECHECKED_ON_RESUME = {
    ProblemKind.PUSH_HOOK_NOT_RUN,
    ProblemKind.PULL_CLOSED,
    ProblemKind.RETARGETED,
    ProblemKind.PARENTS_CONFLICT,
    ProblemKind.PARENT_REWRITTEN,
    ProblemKind.PARENT_GONE,
    ProblemKind.ISSUE_ASSIGNED,
    ProblemKind.ISSUE_LABELLED,
    ProblemKind.OTHER_PULL,
    ProblemKind.LEFT_QUEUE,
    ProblemKind.REMARK_IGNORED,
    ProblemKind.BASE_RED,
    ProblemKind.CHECK_RED_ON_BASE,
    ProblemKind.BASE_KEEPS_MOVING,
    ProblemKind.MERGE_REFUSED,
    ProblemKind.RULE_NOT_MET,
    ProblemKind.MESSAGE_REFUSED,
    ProblemKind.TITLE_REFUSED,
    ProblemKind.REFUSED,
}


def resumed(task: TaskState, facts: Facts) -> TaskState | LookForPush:
    """The time that no orchestrator was there does not count against `ci_timeout`."""
    stage = task.stage
    if isinstance(stage, Held):
        return _recheck(task, stage, facts)
    task = replace(task, retests=None)
    if isinstance(stage, stages.AwaitingCi | stages.InMergeQueue):
        return to.enter(task, replace(stage, since=facts.now))
    if isinstance(stage, stages.Ready):
        return to.enter(task, replace(stage, obstacle=None))
    return task


def cancel(task: TaskState) -> TaskState:
    if task.phase in stages.DONE:
        return task
    if task.job and task.holds_claims:
        return to.enter(task, stages.Cancelling(task.work, to.step_of(task.stage)))
    return to.cancel(task)


def with_model_for_retry(task: TaskState) -> TaskState:
    stage = task.stage
    builder_failed = isinstance(stage, stages.Failed) and stage.during is Step.BUILD
    return on_larger_model(task) if builder_failed or isinstance(stage.why, OutOfRepairs) else task


def retry(task: TaskState, stage: Stopped, work: Work | None, facts: Facts) -> TaskState:
    task = with_model_for_retry(task)
    permissions = replace(task.permissions, doubts_overruled=False)
    task = replace(without_closed_pull(task), tries=Tries(), retests=None, permissions=permissions, verdict=None)
    turned_down = stage.during is Step.BUILD or (stage.during is Step.REVIEW and isinstance(stage, Held))
    if work and work.files and not (turned_down or leave.objections_in(stage.why)):
        return to.requeue(replace(task, tries=Tries(granted_repairs=1)), work, facts, needs_agent=False)
    if task.builds and task.brief.cause is Cause.FIRST:
        task = replace(task, brief=Brief(Cause.RETRY, stage.why))
    opinions = tuple(opinion for opinion in task.opinions if opinion.failure is None)
    return to.requeue(replace(task, opinions=opinions), work, facts, needs_agent=True)


def accept(task: TaskState, stage: Stopped, work: Work | None, facts: Facts) -> TaskState:
    if not (work and work.files):
        return retry(task, stage, work, facts)
    if work.head == task.brief.unresolved:
        return to.hold_unresolved(task)
    if objections := leave.objections_in(stage.why):
        # The person has answered the guard alone. Reviewers are still heard, and a red check is still repaired.
        task = replace(leave.given(without_closed_pull(task), leave.keys_of(objections)), brief=Brief(), retests=None)
        return to.requeue(task, work, facts, needs_agent=False)
    permissions = replace(
        task.permissions, doubts_overruled=True, ci_waived=task.permissions.ci_waived or task.lacks_ci
    )
    task = replace(without_closed_pull(task), permissions=permissions, brief=Brief(), retests=None)
    return to.requeue(task, work, facts, needs_agent=False)


def _recheck(task: TaskState, stage: Held, facts: Facts) -> TaskState | LookForPush:
    why = stage.why
    if task.job or _is_closed(task):
        return task
    if leave.objections_in(why):
        return LookForPush() if task.pr else task
    if _is_out_of_repairs(why) and kind_of(underlying(why)) is not ProblemKind.PUSH_REFUSED:  # a hook may be at fault
        if task.pr is None:
            return task
        if stage.during is not Step.DELIVER:  # the agent's last try was never pushed, but a person's fix may have been
            return LookForPush()
    elif not (_is_out_of_repairs(why) or _may_have_cleared(why)):
        return task
    return to.requeue(replace(task, retests=None), stage.work, facts, needs_agent=stage.during is Step.BUILD)


def _is_out_of_repairs(why: Hold) -> bool:
    return isinstance(why, OutOfRepairs) or (isinstance(why, StoredText) and why.out_of_repairs)


def _may_have_cleared(why: Hold) -> bool:
    if isinstance(why, StoredText):
        return why.recheck_on_resume
    return isinstance(why, TimedOut) or kind_of(why) in RECHECKED_ON_RESUME


def _is_closed(task: TaskState) -> bool:
    return task.pr is not None and task.pr == task.publication.closed_pr


def without_closed_pull(task: TaskState) -> TaskState:
    if not _is_closed(task):
        return task
    return replace(task, publication=replace(task.publication, pr=None, url=None, enqueued=False))
