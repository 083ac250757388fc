"""What becomes of a stacked task when its base changes, or when a person merges it into that base."""

from parallel_issues.lifecycle import events as e
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts, MergedIntoBase, Restacked
from parallel_issues.model import stages
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.stages import AwaitingAgent, InParent, Step
from parallel_issues.model.state import LeftParent, Publication, TaskState
from parallel_issues.structs import replace


def decide(task: TaskState, event: e.Event, facts: Facts) -> TaskState | None:
    """None if the event does not apply."""
    is_idle, known = task.holds_claims and task.job is None, task.publication
    match task.stage, event:
        case _, Restacked() as moved if is_idle:
            return _restacked(task, moved)
        case _, e.ParentsAwaited() if is_idle:
            return _back_to_queue(task, facts)
        case InParent() as inside, e.FoundInParent(head):
            return to.enter(task, replace(inside, found_in=head))
        case InParent() as inside, e.LeftBehind(may_return) if task.job is None:
            task = _left_behind(task, facts)
            left = LeftParent(inside, known.url) if may_return else None
            return replace(task, publication=replace(task.publication, left_parent=left))
        case stages.Blocked() | stages.Deferred(), e.ParentReturned() if known.left_parent and task.job is None:
            return _back_in_parent(task, known.left_parent)
        case _, e.ClosedWithBase() if task.phase not in stages.DONE:
            return _for_new_pull(task, NoticeKind.CLOSED_WITH_BASE, facts)
        case InParent() | stages.Cancelled() | stages.Cancelling(), MergedIntoBase():
            return None
        case _, MergedIntoBase() as merged if task.phase not in stages.DONE and not task.undone:
            return _merged_into_base(task, merged, facts)
        case _, e.LandedWithOther(commit) if task.phase not in stages.DONE and not task.undone:
            task = replace(task, publication=replace(known, issue_is_left_open=task.pr is not None))
            return to.enter(task, stages.Landed(task.work, commit, facts.now))
        case stages.Ready() as ready, e.NativeStackSeen(True):
            return replace(task, stage=replace(ready, obstacle=None), publication=replace(known, in_native_stack=True))
        case _, e.NativeStackSeen(is_in_one):
            return replace(task, publication=replace(known, in_native_stack=is_in_one))
        case _, e.StackDescribed(note):
            return replace(task, publication=replace(known, stack_note=note))
        case _, e.IssueClosed():
            return replace(task, publication=replace(known, issue_is_left_open=False))
    return None


def _restacked(task: TaskState, event: Restacked) -> TaskState:
    """Work that git has moved is proved again. Handing a part of it back to its agent uses no repair."""
    old, work, known = task.stack.branch, event.work, task.publication
    if old != event.stack.branch and known.pushed:
        known = replace(known, earlier_bases=(*known.earlier_bases, event.old_branch))
    task = replace(task, stack=event.stack, publication=known)
    if work is None:
        return task
    known = replace(known, ci_is_deferred=False, rebased=work.head if event.is_rebased else known.rebased)
    task = replace(task, retests=None, lacks_ci=False, publication=known)
    if event.brief:
        return to.enter(replace(task, brief=event.brief), AwaitingAgent(work, to.goes_first(task), event.brief.why))
    if task.head and task.brief.unresolved == task.head:
        task = replace(task, brief=replace(task.brief, unresolved=work.head))
    if isinstance(task.stage, AwaitingAgent):
        return to.enter(task, replace(task.stage, work=work))
    return to.enter(task, stages.Verifying(work, to.goes_first(task)))


def _back_to_queue(task: TaskState, facts: Facts) -> TaskState:
    return to.requeue(task, task.work, facts, needs_agent=to.step_of(task.stage) is Step.BUILD)


def _merged_into_base(task: TaskState, event: MergedIntoBase, facts: Facts) -> TaskState:
    """A branch that only merges its parents never lands, so what is merged into that needs a new pull request."""
    if event.parent is None:
        # That branch has its commits now, so it needs another to be compared with.
        return _left_behind(replace(task, stack=replace(task.stack, branch=None)), facts)
    return to.enter(task, InParent(task.work, event.parent, event.commit))


def _left_behind(task: TaskState, facts: Facts) -> TaskState:
    """It was merged into a branch that will not bring it to the target."""
    return _for_new_pull(task, NoticeKind.MERGED_IN_VAIN, facts)


def _back_in_parent(task: TaskState, left: LeftParent) -> TaskState:
    """Unless it has gone its own way since. Otherwise its work would land twice."""
    if task.pr or task.work != left.stage.work:
        return task
    known = replace(task.publication, pr=task.publication.closed_pr, url=left.url, closed_pr=None, left_parent=None)
    notices = tuple(each for each in task.notices if each != Notice(NoticeKind.MERGED_IN_VAIN, detail=str(known.pr)))
    return to.enter(replace(task, publication=known, notices=notices), left.stage)


def _for_new_pull(task: TaskState, why: NoticeKind, facts: Facts) -> TaskState:
    old = task.publication
    if old.pr:
        task = to.notice(task, Notice(why, detail=str(old.pr)))
    task = replace(
        task, publication=Publication(old.pushed, old.has_human_commits, closed_pr=old.pr, rebased=old.rebased)
    )
    return task if task.job or task.phase in stages.GIVEN_UP else _back_to_queue(task, facts)
