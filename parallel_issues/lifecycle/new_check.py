"""What a replaced check means for a task. No verdict of the old one counts, and no agent starts to find out."""

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model import stages as s
from parallel_issues.model.job import Ending
from parallel_issues.model.reasons import Problem, ProblemKind, Reason, kind_of, underlying
from parallel_issues.model.state import Brief, TaskState
from parallel_issues.structs import replace

_OF_THE_CHECK = {
    ProblemKind.CHECK_FAILED,
    ProblemKind.FRESH_CHECK_FAILED,
    ProblemKind.MERGE_CHECK_FAILED,
    ProblemKind.SETUP_FAILED,
    ProblemKind.CHECK_RED_ON_BASE,
    ProblemKind.CHECK_NOT_RUN,
    ProblemKind.NOTHING_PROVES_IT,
}


def replaced(task: TaskState, facts: Facts) -> TaskState:
    if task.phase in s.DONE or task.undone:
        return task
    stage, work = task.stage, task.work
    task = replace(task, tested=None, gates=(), guarded=None)
    if task.job:
        return replace(task, history=(*task.history[:-1], replace(task.job, has_old_check=True)))
    if not (work and work.files) or stage.why == Problem(ProblemKind.OPENED):  # a person chose to keep it held
        return task
    was_turned_down = _is_of_the_check(task.brief.why) and _is_finished(task)
    if was_turned_down:
        task = replace(task, brief=Brief(), tries=replace(task.tries, repairs=0))
    match stage:
        case s.Held() | s.Failed() if was_turned_down or _is_of_the_check(stage.why) or _broke_off(stage):
            return to.requeue(replace(task, tries=replace(task.tries, retries=0)), work, facts, needs_agent=False)
        case s.Queued() if was_turned_down:
            return to.requeue(task, work, facts, needs_agent=False)
        case s.Deferred() if stage.fails_after:
            return to.requeue(task, work, facts, needs_agent=False)
        case s.AwaitingAgent() if not was_turned_down:
            return task
    if isinstance(stage, s.AwaitingAgent | s.AwaitingBase | s.OverlapCheck | s.Delivering):
        return to.enter(task, s.Verifying(work, to.goes_first(task)))
    return task


def _is_of_the_check(why: Reason | None) -> bool:
    return kind_of(underlying(why)) in _OF_THE_CHECK


def _broke_off(stage: s.Held | s.Failed) -> bool:
    """Once the agent is done, only the jobs that run the check can fail a task."""
    return isinstance(stage, s.Failed) and stage.during in (s.Step.CHECK, s.Step.DELIVER)


def _is_finished(task: TaskState) -> bool:
    """A repair that broke off has left half an edit, which passing a check does not make whole."""
    has_ended = all(build.ending in (Ending.DONE, Ending.BLOCKED) for build in task.builds[-1:])
    return has_ended and not task.hearing.round
