"""Dividing tasks into waves: a few greedy layouts, then single moves and swaps while they lower the expected cost."""

from collections.abc import Iterator
from itertools import combinations, product
from math import ceil

from parallel_issues.planning.constraints import Constraints
from parallel_issues.planning.graph import TaskSet

_TOLERANCES = (1, 0.5, 0.25)
# Likelihoods are rough, so an added wave must bring the expected cost down to this share. One file that many tasks
# change is better evidence than many small risks.
_MARGIN, _MARGIN_WITH_BUSY_FILE = 0.85, 0.95
_EFFORT = 15_000  # waves costed in one search; a count rather than a time, so that a plan can be repeated
_NO_TASKS: TaskSet = frozenset()


def best_waves(constraints: Constraints, panes: int, first: int) -> list[TaskSet]:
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
