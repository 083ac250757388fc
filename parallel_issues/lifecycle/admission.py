"""Which queued tasks take up their claims: a wave at a time, or one by one under `--rolling`."""

from collections.abc import Collection, Sequence
from itertools import groupby

import networkx as nx

from parallel_issues.lifecycle.stacks import Stacks
from parallel_issues.lifecycle.steering import is_taken_over
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import DONE, SETTLED, Deferred
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan, Task
from parallel_issues.planning import scheduler
from parallel_issues.structs import replace

Claimant = tuple[str, TaskState]  # a task of another run, after that run's id


def waits(snapshot: Snapshot, queued: Sequence[TaskState], foreign: Sequence[Claimant]) -> dict[str, Wait]:
    """By key, for those that wait for more than a pane or each other."""
    stacks = Stacks(snapshot)
    bases = stacks.bases()
    holders: list[tuple[str | None, TaskState]] = [(None, task) for task in _holders(snapshot, bases)]
    found = {
        task.key: Wait(Awaited.CLAIM, task.claims.common(holder.claims), (holder.key,), run)
        for task in queued
        for run, holder in [*holders, *foreign]
        if task.claims.meets(holder.claims) and (run or task.key not in holder.stack.keys)
    }
    unsettled = [
        each for each in snapshot.tasks if stacks.carrier(each.key).phase not in SETTLED and each.key not in bases
    ]
    unmerged = {task.key for _, task in holders}
    for task in queued:
        planned = snapshot.plan.by_key[task.key]
        if planned.closing and any(task.key not in (other.key, *other.stack.keys) for other in unsettled):
            found[task.key] = Wait(Awaited.OTHER_TASKS)
        clashing = task.stage.fails_after if isinstance(task.stage, Deferred) else ()
        if clashing and unmerged.issuperset(clashing):
            found[task.key] = Wait(Awaited.CLASHING_TASKS, tasks=clashing)
        parents = stacks.awaited_by(task) if snapshot.run.settings.stack else ()
        if any(key in task.stack.keys or key not in planned.depends_on for key in parents):
            found[task.key] = Wait(Awaited.PARENTS, tasks=parents)

    done = {task.key for task in snapshot.tasks if task.phase in DONE} | bases
    awaited = Awaited.PARENTS if snapshot.run.settings.stack else Awaited.DEPENDENCY
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_edges_from((key, task.key) for task in queued for key in snapshot.plan.by_key[task.key].depends_on)
    startable = {task.key for task in queued} - found.keys()
    for key in nx.topological_sort(graph):
        missing = [other for other in graph.predecessors(key) if other not in done and other not in startable]
        if missing and key in startable:
            startable.remove(key)
            found[key] = Wait(awaited, tasks=(missing[-1],))
    return found


def rolling(snapshot: Snapshot, free: Sequence[TaskState], slots: int) -> tuple[str, ...]:
    """The keys to admit now."""
    bases, keys = Stacks(snapshot).bases(), {task.key for task in free}
    done = {task.key for task in snapshot.tasks if task.phase in DONE} | bases
    live = [_with_claims(snapshot.plan, task) for task in _holders(snapshot, bases) if keys.isdisjoint(task.stack.keys)]
    return scheduler.admit([_with_claims(snapshot.plan, task) for task in free], done, live, slots)


def in_place_of(stopped: Sequence[TaskState], snapshot: Snapshot, free: Sequence[TaskState], panes: int) -> list[str]:
    """The keys that join the wave under way, in the panes that the `stopped` tasks have left."""
    plan, number = snapshot.plan, snapshot.run.wave
    members = [task for task in snapshot.tasks if task.wave == number]
    done = {task.key for task in snapshot.tasks if task.phase in DONE and task.wave < number}
    taken = [_with_claims(plan, task) for task in (*members, *stopped)]
    fresh = [task for task in free if task.work is None and plan.by_key[task.key].not_before <= number]
    slots = min(len(stopped), panes - len(members))
    return list(
        scheduler.admit([_with_claims(plan, task) for task in fresh if task not in stopped], done, taken, slots)
    )


def may_rejoin(task: TaskState, snapshot: Snapshot, foreign: Sequence[Claimant], panes: int) -> bool:
    """Whether a task that a person has sent on fits into the wave under way."""
    number, planned = snapshot.run.wave, snapshot.plan.by_key[task.key]
    members = [other for other in snapshot.tasks if other.wave == number and (other.holds_claims or other.commit)]
    if len(members) >= panes or planned.not_before > number or waits(snapshot, [task], foreign):
        return False
    if any(planned.is_declared_apart(snapshot.plan.by_key[other.key]) for other in members):
        return False
    return not any(other.key in planned.depends_on or task.claims.meets(other.claims) for other in members)


def remaining_waves(snapshot: Snapshot, free: Sequence[TaskState], panes: int) -> scheduler.Waves:
    plan, number = snapshot.plan, snapshot.run.wave + 1
    placed = [task for task in free if task.wave >= number and task.position >= 0]
    planned = [[task.key for task in wave] for _, wave in groupby(placed, lambda task: task.wave)]
    if panes > (plan.panes or panes):  # workers that have joined since the plan was made would stand idle under it
        planned = []
    seen = [(plan.by_key[task.key], task.changed_files) for task in snapshot.tasks if task.changed_files]
    return scheduler.reschedule([_with_claims(plan, task) for task in free], planned, seen, panes, number)


def _holders(snapshot: Snapshot, bases: Collection[str]) -> list[TaskState]:
    """The tasks whose claims keep others waiting. Work that can be built on keeps nobody waiting."""
    return [task for task in snapshot.tasks if (task.holds_claims or is_taken_over(task)) and task.key not in bases]


def _with_claims(plan: Plan, state: TaskState) -> Task:
    """The task as planned, with the claims that it has now."""
    task = plan.by_key[state.key]
    if state.claims == task.claims and not state.claims_are_exact:
        return task
    files = tuple(sorted(state.claims.files))
    likelihoods = dict.fromkeys(files, 1.0)
    if not state.claims_are_exact:
        likelihoods = {**task.likelihoods, **likelihoods}
    patterns = tuple(sorted(state.claims.patterns))
    return replace(task, files=files, predicted_files=(), patterns=patterns, likelihoods=likelihoods)
