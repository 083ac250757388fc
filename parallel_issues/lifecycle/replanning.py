"""Fitting tasks into the plan of a run that has begun."""

from collections.abc import Collection, Sequence

from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import DONE, Blocked, Queued
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan, Task
from parallel_issues.planning import scheduler
from parallel_issues.planning.planner import arranged
from parallel_issues.structs import replace


def is_unstarted(task: TaskState) -> bool:
    return isinstance(task.stage, Queued | Blocked) and not task.history


def with_tasks(snapshot: Snapshot, tasks: Sequence[Task]) -> Plan:
    """The run's plan with these tasks, which are new or take the place of others. It passes the Zero-Conflict Check.

    New ones are placed, as are all that have not started if the files or dependencies of any have changed.
    """
    old = snapshot.plan
    by_key = {**old.by_key, **{task.key: task for task in tasks}}
    moving = {task.key for task in tasks} - old.by_key.keys()
    if any(_constraints(task) != _constraints(by_key[task.key]) for task in old.tasks):
        moving |= {state.key for state in snapshot.tasks if is_unstarted(state)}
    if not moving:
        return replace(old, tasks=tuple(by_key.values()))
    closing = [key for key, task in by_key.items() if task.closing]
    waves = [[key for key in wave if key not in moving and key not in closing] for wave in old.waves]
    for task in _in_order([task for key, task in by_key.items() if key in moving and not task.closing]):
        _place(task, waves, by_key, snapshot, moving)
    while waves and not waves[-1]:
        waves.pop()
    plan = arranged(old, list(by_key.values()), tuple(map(tuple, [*waves, closing] if closing else waves)))
    placement = {key: why if key in moving else old.placement.get(key, why) for key, why in plan.placement.items()}
    for key in moving.intersection(waves[snapshot.run.wave] if 0 < snapshot.run.wave < len(waves) else ()):
        if not by_key[key].depends_on and not any(by_key[key].claims.meets(task.claims) for task in old.tasks):
            placement[key] = "Joins the next wave."
    return replace(plan, placement=placement)


def _constraints(task: Task) -> object:
    return task.claims, frozenset(task.depends_on)


def _in_order(tasks: Sequence[Task]) -> list[Task]:
    """As they would run by themselves. A cycle among them is a UserError."""
    by_key = {task.key: task for task in tasks}
    alone = [replace(task, depends_on=tuple(key for key in task.depends_on if key in by_key)) for task in tasks]
    alone = [replace(task, not_before=0) for task in alone]
    return [by_key[key] for wave in scheduler.waves(alone, max(len(alone), 1)) for key in wave]


def _place(
    task: Task, waves: list[list[str]], by_key: dict[str, Task], snapshot: Snapshot, moving: Collection[str]
) -> None:
    """In the first wave with room, after what it depends on and the run's unfinished tasks that share a file."""
    panes = min(snapshot.plan.panes or snapshot.run.settings.panes, snapshot.run.settings.panes)
    unfinished = [state for state in snapshot.tasks if state.phase not in DONE and state.key not in moving]
    before = [state.wave for state in unfinished if state.key in task.depends_on or state.claims.meets(task.claims)]
    before += [number for number, wave in enumerate(waves, 1) if not set(wave).isdisjoint(task.depends_on)]
    index = max([snapshot.run.wave, task.not_before - 1, *before])

    def has_room(wave: list[str]) -> bool:
        others = (by_key[key] for key in wave)
        fits = not any(task.alone or other.alone or task.claims.meets(other.claims) for other in others)
        return fits and len(wave) < panes and not any(task.is_declared_apart(by_key[key]) for key in wave)

    while index < len(waves) and not has_room(waves[index]):
        index += 1
    waves += [[] for _ in range(index + 1 - len(waves))]
    waves[index].append(task.key)
