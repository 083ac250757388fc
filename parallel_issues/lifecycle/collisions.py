"""Stopping an agent early when the Iron Rule is bound to have its work done again."""

from collections.abc import Collection, Iterable, Sequence

from parallel_issues.lifecycle import iron_rule
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.iron_rule import Change
from parallel_issues.lifecycle.stacks import are_stacked
from parallel_issues.model.job import Ending, Outcome, Role, StoppedBy
from parallel_issues.model.reasons import Overlap
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import AwaitingAgent, Building, Delivering, Queued
from parallel_issues.model.state import Cause, TaskState
from parallel_issues.paths import Claims
from parallel_issues.structs import replace

LASTS_FOR = 3  # seconds; an agent often touches a file and puts it back


def may_be_stopped(task: TaskState) -> bool:
    """Its builder is at work on a change that has not passed the Iron Rule."""
    is_builder = task.job is not None and task.job.role is Role.BUILD
    stage = task.stage
    return is_builder and isinstance(stage, Building) and not (stage.goes_first or stage.agent_exited or task.cut_short)


def winners_over(task: TaskState, snapshot: Snapshot, stopping: Collection[str]) -> list[TaskState]:
    """The tasks that would go on if they had a file in common with this one, whose builder is at work."""
    began, rolling = task.history[-1].started_at, snapshot.run.settings.rolling

    def wins(other: TaskState) -> bool:
        if other.landed_at is not None:
            return other.landed_at > began
        if not (other.holds_claims and other.builds) or other.cancelling or other.cut_short or other.key in stopping:
            return False
        return to.goes_first(other) or rank(other, rolling=rolling) < rank(task, rolling=rolling)

    return [other for other in snapshot.tasks if other.key != task.key and not are_stacked(task, other) and wins(other)]


def rank(task: TaskState, *, rolling: bool) -> tuple[float, int, int, str]:
    return task.builds[-1].started_at if rolling else 0, task.wave, task.position, task.key


def overlap(task: TaskState, others: Iterable[TaskState], snapshot: Snapshot) -> Overlap | None:
    """By what agents are seen to have changed at this moment, and not by their claims, which only grow."""

    def seen(each: TaskState) -> Change:
        progress = snapshot.progress.get(each.key) if isinstance(each.stage, Building) else None
        return Change(each.key, progress.changed_files if progress else each.changed_files)

    return iron_rule.overlap(seen(task), map(seen, others))


def built(task: TaskState, outcome: Outcome, facts: Facts) -> TaskState:
    """`task` is what the end of a build makes of it otherwise. Queued work always goes back to its agent."""
    if task.cut_short is None:
        return task
    was_stopped = outcome.ending is Ending.STOPPED and outcome.stopped_by is not StoppedBy.CTRL_C
    if not (was_stopped and isinstance(task.stage, AwaitingAgent)):  # it had ended by itself
        return replace(task, cut_short=None)
    if task.brief.cause is Cause.CONTINUE:
        task = replace(task, brief=replace(task.brief, why=task.cut_short, output=""))
    return to.to_later_wave(task, Queued(task.work, task.cut_short), facts)


def with_needless_claims(tasks: Sequence[TaskState]) -> list[TaskState]:
    """Those that have finished, and by a file that they did not change after all may keep a stopped task waiting."""
    awaited = {key for task in tasks if task.cut_short for key in task.cut_short.tasks}
    finished = (task for task in tasks if task.key in awaited and isinstance(task.stage, Delivering))
    return [task for task in finished if narrowed(task) != task]


def narrowed(task: TaskState) -> TaskState:
    return replace(task, claims=Claims(frozenset(task.changed_files)), claims_are_exact=True)


def stopped_in_wave(snapshot: Snapshot) -> list[TaskState]:
    """The tasks that have left the wave under way while the agent that they gave way to is still at work."""
    at_work = {task.key for task in snapshot.tasks if task.wave == snapshot.run.wave and task.job}
    queued = (task for task in snapshot.tasks if isinstance(task.stage, Queued))
    return [task for task in queued if task.cut_short and not at_work.isdisjoint(task.cut_short.tasks)]
