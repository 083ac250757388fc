"""What the guard's objections mean for a task, and the leave that a person gives."""

from collections.abc import Iterable

from parallel_issues.config.settings import Land
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import DiffGuarded, Facts
from parallel_issues.model.diff import FOR_THE_AGENT, GuardRule, Objection
from parallel_issues.model.reasons import Problem, ProblemKind, Reason, underlying
from parallel_issues.model.stages import OverlapCheck, Publishing, Verifying
from parallel_issues.model.state import Brief, Cause, TaskState
from parallel_issues.structs import replace

# New work passes one of these before it is pushed, handed to a reviewer or landed.
Guarded = Verifying | OverlapCheck | Publishing


def is_due(task: TaskState) -> bool:
    return isinstance(task.stage, Guarded) and task.job is None and task.guarded != task.head


def judged(task: TaskState, stage: Guarded, event: DiffGuarded, facts: Facts) -> TaskState:
    task = to.enter(replace(task, guarded=None, needs_leave=()), replace(stage, work=event.work))
    rules = {objection.rule for objection in event.objections}
    if rules & FOR_THE_AGENT:
        return send_back(task, event.objections, facts)
    task = replace(task, guarded=event.work.head, needs_leave=event.objections)
    # A draft shows the lines where people read them. A push would run the changed CI files, with CI's secrets.
    may_be_drafted = facts.settings.land is Land.PR and GuardRule.CI_FILE not in rules
    return task if may_be_drafted else hold_for_leave(task)


def send_back(task: TaskState, objections: tuple[Objection, ...], facts: Facts) -> TaskState:
    return to.repair(task, Problem(ProblemKind.UNFIT_DIFF, objections=objections), facts)


def hold_for_leave(task: TaskState) -> TaskState:
    """Unchanged if it needs none."""
    if not task.needs_leave:
        return task
    problem = Problem(ProblemKind.NEEDS_LEAVE, objections=task.needs_leave)
    return to.hold(replace(task, guarded=None, needs_leave=(), brief=Brief(Cause.REPAIR, problem)), problem)


def given(task: TaskState, keys: Iterable[str]) -> TaskState:
    return replace(task, leave=task.leave.union(keys), guarded=None)


def objections_in(why: Reason | None) -> tuple[Objection, ...]:
    problem = underlying(why)
    return problem.objections if isinstance(problem, Problem) else ()


def keys_of(objections: Iterable[Objection]) -> frozenset[str]:
    return frozenset(key for objection in objections for key in objection.keys)
