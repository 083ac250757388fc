"""Who ran when, waited and reran."""

from enum import StrEnum

from parallel_issues.model.job import Role
from parallel_issues.model.run import Attempt, Cause, Snapshot, TaskState
from parallel_issues.render.progress import run_end, task_end
from parallel_issues.structs import Struct


class Activity(StrEnum):
    WORK = "working"
    AGAIN = "running again"
    CHECK = "check or review"
    WAIT = "waiting"  # for CI, its turn, a free pane or a person


class Span(Struct, frozen=True):
    """In seconds since the run began."""

    activity: Activity
    label: str
    start: float
    end: float


def spans(snapshot: Snapshot, state: TaskState) -> list[Span]:
    """From its first start to its end, without gaps."""
    origin = snapshot.run.started_at
    found: list[Span] = []

    def wait_until(moment: float) -> None:
        if found and moment > found[-1].end:
            found.append(Span(Activity.WAIT, "waiting", found[-1].end, moment))

    for attempt in state.history:
        start = max(0, attempt.started_at - origin)
        end = run_end(snapshot) if attempt.ended_at is None else attempt.ended_at
        wait_until(start)
        found.append(Span(*_kind(attempt), start, max(start, end - origin)))
    if found:
        wait_until(task_end(snapshot, state) - origin)
    return found


def _kind(attempt: Attempt) -> tuple[Activity, str]:
    if attempt.role in (None, Role.REVIEW):
        return Activity.CHECK, attempt.role or "check"
    if attempt.cause is Cause.FIRST:
        return Activity.WORK, str(attempt.role)
    return Activity.AGAIN, attempt.cause
