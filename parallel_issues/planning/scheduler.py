"""Which tasks start together, and in what order they merge."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product
from math import ceil

from parallel_issues.model.task import Priority, Task
from parallel_issues.planning.constraints import Constraints
from parallel_issues.planning.graph import TaskSet
from parallel_issues.planning.risk import Risks, with_observed_files
from parallel_issues.structs import replace

Waves = tuple[tuple[str, ...], ...]
PRIORITY_RANK = {priority: rank for rank, priority in enumerate(Priority)}
_NUMBER = re.compile(r"([0-9]+)")
_TOLERANCES = (1, 0.5, 0.25)  # the greatest chance of a collision with which a task joins a wave, one for each layout
# Likelihoods are rough, so an added wave must bring the expected cost down to this share. One file that many tasks
# change is better evidence than many small risks.
_MARGIN, _MARGIN_WITH_BUSY_FILE = 0.85, 0.95
_EFFORT = 15_000  # waves costed in one search; a count rather than a time, so that a plan can be repeated
_NO_TASKS: TaskSet = frozenset()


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
    return tuple(map(constraints.keys, _best_waves(constraints, panes, first)))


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


def _best_waves(constraints: Constraints, panes: int, first: int) -> list[TaskSet]:
    """The best of a few greedy layouts, then single moves and swaps while they lower the expected cost."""
    tasks, risks = constraints.tasks, constraints.risks
    layouts = [_greedy(constraints, panes, first, None)]
    if not any(conflicts > 1e-9 for conflicts in risks.expected_conflicts):
        return layouts[0]
    layouts += [_greedy(constraints, panes, first, tolerance) for tolerance in _TOLERANCES]
    fewest = min(map(len, layouts))
    margin = _MARGIN
    if risks.least_waves > fewest:
        margin = _MARGIN_WITH_BUSY_FILE
        layouts.append(_greedy(constraints, min(panes, ceil(len(tasks) / risks.least_waves)), first, 1))

    def cost(waves: list[TaskSet]) -> float:
        return risks.cost(waves, panes) / (margin if len(waves) > fewest else 1)

    def displacement(waves: list[TaskSet]) -> int:
        wave_of = {task: number for number, wave in enumerate(waves, first) for task in wave}
        return sum(abs(wave_of[task] - wave) for task, wave in moved.items())

    moved = {position: task.not_before for position, task in enumerate(tasks) if task.not_before}
    if moved:  # a person is arranging this plan, so it should change little
        return min(layouts, key=lambda waves: (displacement(waves), cost(waves)))
    best = min(layouts, key=cost)
    lowest, effort, has_dependencies = cost(best), _EFFORT, any(constraints.chain.values())
    while effort > 0:
        start = best
        for waves in _nearby_layouts(constraints, start, panes):
            effort -= len(waves)
            if effort <= 0:
                break
            if has_dependencies and not constraints.in_order(waves):
                continue
            if (found := cost(waves)) < lowest * 0.9999:
                best, lowest = waves, found
                fewest = min(fewest, len(waves))
        if best is start:
            break
    return best


def _greedy(constraints: Constraints, panes: int, first: int, tolerance: float | None) -> list[TaskSet]:
    tasks, left = constraints.tasks, constraints.by_urgency
    waves: list[TaskSet] = []
    done: set[int] = set()
    while left:
        ready = [task for task in left if constraints.needs[task] <= done]
        if not ready:  # a task waits for the closing one, which the Zero-Conflict Check will refuse
            ready = [task for task in left if tasks[task].closing][:1]
        # If every ready task was moved to a later wave, the earliest goes now, so that no wave is empty.
        now = max(first + len(waves), min(tasks[task].not_before for task in ready))
        wave = constraints.fill([task for task in ready if tasks[task].not_before <= now], panes, tolerance=tolerance)
        waves.append(wave)
        done |= wave
        left = [task for task in left if task not in wave]
    return waves


def _nearby_layouts(constraints: Constraints, waves: list[TaskSet], panes: int) -> Iterator[list[TaskSet]]:
    """Layouts without conflicts that are one exchange away. It may empty a wave, or add one before the closing task."""
    added = sum(not wave & constraints.closing for wave in waves)
    waves = [*waves[:added], _NO_TASKS, *waves[added:]]
    for early, late in combinations(range(added + 1), 2):
        for delayed, advanced in _exchanges(waves[early], waves[late], panes):
            stays_early, stays_late = waves[early] - delayed, waves[late] - advanced
            if constraints.excluded_by(*delayed) & stays_late or constraints.excluded_by(*advanced) & stays_early:
                continue
            changed = list(waves)
            changed[early], changed[late] = stays_early | advanced, stays_late | delayed
            yield list(filter(None, changed))


def _exchanges(early: TaskSet, late: TaskSet, panes: int) -> Iterator[tuple[TaskSet, TaskSet]]:
    """What each of two waves gives to the other: one task moves, two change places, or the whole waves do."""
    from_early = [frozenset({task}) for task in sorted(early)]
    from_late = [frozenset({task}) for task in sorted(late)]
    if len(late) < panes:
        yield from product(from_early, [_NO_TASKS])
    if len(early) < panes:
        yield from product([_NO_TASKS], from_late)
    yield from product(from_early, from_late)
    yield early, late
