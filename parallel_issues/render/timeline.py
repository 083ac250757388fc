"""Who ran when, waited and reran."""

from enum import StrEnum
from itertools import pairwise

from parallel_issues.model.job import Role
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import Attempt, Cause
from parallel_issues.render.run_facts import task_end
from parallel_issues.structs import Struct

_PROOF = "proof"  # stands for a job, since a proof belongs to no one task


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


def spans(snapshot: Snapshot) -> dict[str, list[Span]]:
    """By task, from its first start to its end, without gaps. They are read from the run's log."""
    origin = snapshot.run.started_at
    changes: dict[str, list[tuple[float, str | None]]] = {state.key: [] for state in snapshot.tasks}
    for entry in snapshot.log:
        theirs = changes.setdefault(entry.task, [])
        last_at, last_job = theirs[-1] if theirs else (origin, None)
        is_being_proved = isinstance(entry.why, Wait) and entry.why.on is Awaited.MERGE_CHECK
        job = entry.job or (_PROOF if is_being_proved else None)
        if job != last_job:
            theirs.append((max(entry.at, last_at), job))

    found: dict[str, list[Span]] = {}
    for state in snapshot.tasks:
        kinds = {attempt.id: _kind(attempt) for attempt in state.history} | {_PROOF: (Activity.CHECK, "proof")}
        moments = changes[state.key] + ([(task_end(snapshot, state), None)] if state.history else [])
        found[state.key] = [
            Span(*kinds.get(job or "", (Activity.WAIT, "waiting")), start - origin, max(start, end) - origin)
            for (start, job), (end, _) in pairwise(moments)
            if job or end > start
        ]
    return found


def _kind(attempt: Attempt) -> tuple[Activity, str]:
    if attempt.role in (None, Role.REVIEW):
        return Activity.CHECK, attempt.role or "check"
    if attempt.cause is Cause.FIRST:
        return Activity.WORK, str(attempt.role)
    return Activity.AGAIN, attempt.cause
