"""Which tasks start together, and in what order they merge."""

import re
from collections.abc import Collection, Sequence

from parallel_issues.model.task import Priority, Task
from parallel_issues.planning.constraints import Constraints
from parallel_issues.planning.risk import Risks, with_observed_files
from parallel_issues.planning.search import best_waves
from parallel_issues.structs import replace

Waves = tuple[tuple[str, ...], ...]
PRIORITY_RANK = {priority: rank for rank, priority in enumerate(Priority)}
_NUMBER = re.compile(r"([0-9]+)")


def merge_order(tasks: Sequence[Task]) -> list[Task]:
    """By priority, then fewer files, then key.

    Of two that collide the later one runs again, so a task whose files are unknown comes after those that name theirs.
    """

    def rank(task: Task) -> tuple[object, ...]:
        natural = [(len(part), part) if index % 2 else (0, part) for index, part in enumerate(_NUMBER.split(task.key))]
        return task.closing, PRIORITY_RANK[task.priority], not task.names_files, len(task.files), natural

    return sorted(tasks, key=rank)


def admit(queued: Sequence[Task], done: Collection[str], live: Sequence[Task], slots: int) -> tuple[str, ...]:
    """The keys to start now, in merge order."""
    met = set(done)
    may_close = not live and all(task.closing for task in queued)
    startable = {task.key for task in queued if met.issuperset(task.depends_on) and (may_close or not task.closing)}
    if slots <= 0 or not startable:
        return ()
    # A live task may belong to another run, whose keys can be the same as ours.
    tasks = [*(replace(task, depends_on=()) for task in live), *merge_order(queued)]
    constraints, running = Constraints(tasks), frozenset(range(len(live)))
    ready = [task for task in constraints.by_urgency if task not in running and tasks[task].key in startable]
    # There are no waves to count here, so a task that a person moved to a later one only starts after the rest.
    chosen = constraints.fill([task for task in ready if tasks[task].not_before <= 1], slots, live=running)
    chosen |= constraints.fill(ready, slots - len(chosen), live=running | chosen)
    return constraints.keys(chosen)


def waves(tasks: Sequence[Task], panes: int, first: int = 1) -> Waves:
    """The waves from number `first` on. Dependencies on keys outside `tasks` count as met."""
    if panes < 1 and tasks:
        raise ValueError(f"No task can run on {panes} panes.")
    constraints = Constraints(merge_order(tasks))
    return tuple(map(constraints.keys, best_waves(constraints, panes, first)))


def reschedule(
    queued: Sequence[Task],
    planned: Sequence[Sequence[str]],
    seen: Sequence[tuple[Task, tuple[str, ...]]],
    panes: int,
    first: int,
) -> Waves:
    """The remaining waves: as `planned` and approved if still valid, else new ones that use the files `seen`."""
    position = {task.key: number for number, task in enumerate(queued)}
    kept = tuple(filter(None, (tuple(key for key in wave if key in position) for wave in planned)))
    if sorted(key for wave in kept for key in wave) == sorted(position):
        constraints = Constraints(queued)
        groups = [frozenset(position[key] for key in wave) for wave in kept]
        collides = any(constraints.excluded_by(task) & wave for wave in groups for task in wave)
        if not collides and all(len(wave) <= panes for wave in kept) and constraints.in_order(groups):
            return kept
    return waves(with_observed_files(queued, seen), panes, first)


def expected_reruns(tasks: Sequence[Task], layout: Waves) -> float:
    by_key = {task.key: task for task in tasks}
    return sum(sum(Risks([by_key[key] for key in wave]).reruns(frozenset(range(len(wave))))) for wave in layout)
