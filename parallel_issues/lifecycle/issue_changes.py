"""What has happened to a task's issue since the plan was approved, and what that means for the task."""

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts, IssueRead
from parallel_issues.lifecycle.hearing import is_hold_label
from parallel_issues.model import stages
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

_KINDS = (ProblemKind.ISSUE_CLOSED, ProblemKind.ISSUE_ASSIGNED, ProblemKind.OTHER_PULL, ProblemKind.ISSUE_LABELLED)


def read(task: TaskState, event: IssueRead, facts: Facts) -> TaskState:
    status, known = event.status, event.assignees_at_approval
    ours = {task.pr, task.publication.closed_pr}
    if status.closed and ours.isdisjoint(status.merged_pulls) and "closed" not in task.accepted_changes:
        closed = Problem(ProblemKind.ISSUE_CLOSED, ("closed",))
        return to.enter(task, stages.Cancelled(task.work, to.step_of(task.stage), closed))
    changes = {}
    if known is not None:
        changes[ProblemKind.ISSUE_ASSIGNED] = [login for login in status.assignees if login not in known]
        changes[ProblemKind.OTHER_PULL] = [f"#{number}" for number in status.open_pulls if number not in ours]
    if isinstance(task.stage, stages.Ready):
        stopping = facts.settings.hold_labels
        changes[ProblemKind.ISSUE_LABELLED] = [label for label in status.labels if is_hold_label(label, stopping)]
    for kind, names in changes.items():
        if new := tuple(name for name in names if name not in task.accepted_changes):
            return to.hold(task, Problem(kind, new))
    return task


def stopping_change(task: TaskState) -> Problem | None:
    why = task.stage.why
    return why if isinstance(why, Problem) and why.kind in _KINDS else None


def accepted(task: TaskState, stage: stages.Stopped, work: stages.Work | None, facts: Facts) -> TaskState | None:
    """`--accept` overrules that one change, and nothing about the work. None if something else stopped the task."""
    if not (change := stopping_change(task)):
        return None
    task = replace(task, accepted_changes=(*task.accepted_changes, *change.names))
    return to.requeue(task, work, facts, needs_agent=stage.during is stages.Step.BUILD)
