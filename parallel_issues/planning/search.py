"""Cutting tasks into waves: a few greedy layouts, then single moves and swaps while they lower the expected cost."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations, product
from math import ceil
from operator import or_

from parallel_issues.planning.constraints import Board
from parallel_issues.planning.graph import topological_order
from parallel_issues.planning.overlap import positions

_TOLERANCES = (1, 0.5, 0.25)
# Likelihoods are rough, so an added wave must bring the expected cost down to this share. One busy file is firmer
# ground than many small risks.
_CLEARLY, _CLEARLY_FOR_A_HUB = 0.85, 0.95
_EFFORT = 15_000  # waves costed in one search; a count rather than a time, so that a plan can be repeated


def best_waves(board: Board, panes: int, first: int) -> list[int]:
    layouts = [_greedy(board, panes, first, None)]
    if not any(risk > 1e-9 for risk in board.risks.exposure):
        return layouts[0]
    layouts += [_greedy(board, panes, first, tolerance) for tolerance in _TOLERANCES]
    fewest = min(map(len, layouts))
    margin = _CLEARLY
    if board.risks.busiest > fewest:
        margin = _CLEARLY_FOR_A_HUB
        layouts.append(_greedy(board, min(panes, ceil(len(board.tasks) / board.risks.busiest)), first, 1))

    def cost(waves: list[int]) -> float:
        return board.risks.cost(waves, panes) / (margin if len(waves) > fewest else 1)

    best = min(layouts, key=cost)
    if any(task.not_before for task in board.tasks):  # a person is arranging this plan, so it should not jump about
        return min(layouts, key=lambda waves: (_displacement(board, waves, first), cost(waves)))
    lowest, effort, has_chains = cost(best), _EFFORT, any(board.chain)
    while effort > 0:
        start = best
        for waves in _neighbours(board, start, panes):
            effort -= len(waves)
            if effort <= 0:
                break
            if (not has_chains or board.in_order(waves)) and (found := cost(waves)) < lowest * 0.9999:
                best, lowest = waves, found
                fewest = min(fewest, len(waves))
        if best is start:
            break
    return best


def _greedy(board: Board, panes: int, first: int, tolerance: float | None) -> list[int]:
    waves: list[int] = []
    left, done = board.order, 0
    while left:
        pending = ~done
        ready = [task for task in left if not board.needs[task] & pending]
        if not ready:
            topological_order(board.tasks)  # names the cycle
            ready = [task for task in left if board.tasks[task].closing][:1]  # the Zero-Conflict Check will object
        # Where everything is being held back, the earliest goes: no wave is empty.
        now = max(first + len(waves), min(board.tasks[task].not_before for task in ready))
        wave = board.fill([task for task in ready if board.tasks[task].not_before <= now], panes, tolerance=tolerance)
        waves.append(wave)
        done |= wave
        left = [task for task in left if not wave >> task & 1]
    return waves


def _displacement(board: Board, waves: list[int], first: int) -> int:
    return sum(
        abs(number - wanted)
        for number, wave in enumerate(waves, first)
        for task in positions(wave)
        if (wanted := board.tasks[task].not_before)
    )


def _neighbours(board: Board, waves: list[int], panes: int) -> Iterator[list[int]]:
    """Layouts one step away in which no claims meet. A step may empty a wave, or open one after the builders' last."""
    opening = sum(not wave & board.closing for wave in waves)
    waves = [*waves[:opening], 0, *waves[opening:]]
    for early, late in combinations(range(opening + 1), 2):
        one, other = waves[early], waves[late]
        steps = [(1 << task, 0) for task in positions(one) if other.bit_count() < panes]
        steps += [(0, 1 << task) for task in positions(other) if one.bit_count() < panes]
        steps += [(1 << a, 1 << b) for a, b in product(positions(one), positions(other))]
        for down, up in [*steps, (one, other)]:
            if not (_excluded(board, down) & other & ~up or _excluded(board, up) & one & ~down):
                changed = list(waves)
                changed[early], changed[late] = one & ~down | up, other & ~up | down
                yield list(filter(None, changed))


def _excluded(board: Board, tasks: int) -> int:
    return reduce(or_, (board.excludes[task] for task in positions(tasks)), 0)
