"""Which tasks start together, and in what order they merge."""

import re
from collections.abc import Collection, Sequence

from parallel_issues.model.task import Priority, Task
from parallel_issues.planning.graph import chain_lengths, topological_order
from parallel_issues.planning.overlap import colliders

Waves = tuple[tuple[str, ...], ...]
_RANK = {priority: rank for rank, priority in enumerate(Priority)}


def merge_order(tasks: Sequence[Task]) -> list[Task]:
    def rank(task: Task) -> tuple[object, ...]:
        natural = [part.zfill(30) if part.isdigit() else part for part in re.split(r"([0-9]+)", task.key)]
        return task.closing, _RANK[task.priority], not task.names_files, len(task.files), natural, task.key

    return sorted(tasks, key=rank)


def admit(queued: Sequence[Task], done: Collection[str], live: Sequence[Task], slots: int) -> tuple[str, ...]:
    if slots <= 0 or any(task.alone for task in live):
        return ()
    chain = chain_lengths(queued)
    degree = {task.key: others.bit_count() for task, others in zip(queued, colliders(queued), strict=True)}
    last = not live and all(task.closing for task in queued)
    chosen: list[Task] = []
    for task in sorted(merge_order(queued), key=lambda task: (-chain[task.key], -degree[task.key])):
        others = [*live, *chosen]
        if (task.closing and not last) or (task.alone and others) or not all(key in done for key in task.depends_on):
            continue
        if not any(task.claims.meets(other.claims) for other in others):
            chosen.append(task)
            if task.alone or len(chosen) == slots:
                break
    return tuple(task.key for task in merge_order(chosen))


def waves(tasks: Sequence[Task], panes: int, first: int = 1) -> Waves:
    done = {key for task in tasks for key in task.depends_on} - {task.key for task in tasks}
    found = []
    while queued := [task for task in tasks if task.key not in done]:
        wave = admit(queued, done, (), panes)
        if not wave:
            topological_order(queued)
        found.append(wave)
        done.update(wave)
    return tuple(found)


def reschedule(
    queued: Sequence[Task],
    planned: Sequence[Sequence[str]],
    seen: Sequence[tuple[Task, tuple[str, ...]]],
    panes: int,
    first: int,
) -> Waves:
    if sorted(key for wave in planned for key in wave) == sorted(task.key for task in queued):
        return tuple(tuple(wave) for wave in planned if wave)
    return waves(queued, panes, first)
