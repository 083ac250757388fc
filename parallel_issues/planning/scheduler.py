"""Which tasks start together, and in what order they merge."""

import re
from collections.abc import Collection, Sequence

from parallel_issues.model.task import Priority, Task
from parallel_issues.planning.constraints import Board
from parallel_issues.planning.overlap import positions
from parallel_issues.planning.risk import Risks, learn
from parallel_issues.planning.search import best_waves

Waves = tuple[tuple[str, ...], ...]
_RANK = {priority: rank for rank, priority in enumerate(Priority)}
_NUMBER = re.compile(r"([0-9]+)")


def merge_order(tasks: Sequence[Task]) -> list[Task]:
    """By priority, then fewer files, then key.

    Of two that collide the later one runs again, so a task whose files are unknown comes after those that name theirs.
    """

    def rank(task: Task) -> tuple[object, ...]:
        natural = [(len(part), part) if index % 2 else (0, part) for index, part in enumerate(_NUMBER.split(task.key))]
        return task.closing, _RANK[task.priority], not task.names_files, len(task.files), natural

    return sorted(tasks, key=rank)


def admit(queued: Sequence[Task], done: Collection[str], live: Sequence[Task], slots: int) -> tuple[str, ...]:
    """The keys to start now, in merge order."""
    met = set(done)
    last = not live and all(task.closing for task in queued)
    startable = {task.key for task in queued if met.issuperset(task.depends_on) and (last or not task.closing)}
    if slots <= 0 or not startable:
        return ()
    # A live task may belong to another run, whose keys can be the same as ours.
    board = Board([*live, *merge_order(queued)])
    ready = [task for task in board.order if task >= len(live) and board.tasks[task].key in startable]
    # There are no waves to count here, so a task that a person put off only waits for the rest to have their turn.
    running = (1 << len(live)) - 1
    wave = board.fill([task for task in ready if board.tasks[task].not_before <= 1], slots, live=running)
    return board.keys(wave | board.fill(ready, slots - wave.bit_count(), live=running | wave))


def waves(tasks: Sequence[Task], panes: int, first: int = 1) -> Waves:
    """The waves from number `first` on. Dependencies on keys outside `tasks` count as met."""
    if panes < 1 and tasks:
        raise ValueError(f"No task can run on {panes} panes.")
    board = Board(merge_order(tasks))
    return tuple(map(board.keys, best_waves(board, panes, first)))


def reschedule(
    queued: Sequence[Task],
    planned: Sequence[Sequence[str]],
    seen: Sequence[tuple[Task, tuple[str, ...]]],
    panes: int,
    first: int,
) -> Waves:
    """The waves that remain: as `planned` and approved while those hold, else afresh with what was `seen`."""
    by_key = {task.key: task for task in queued}
    kept = tuple(filter(None, (tuple(key for key in wave if key in by_key) for wave in planned)))
    if sorted(key for wave in kept for key in wave) == sorted(by_key) and _holds(kept, Board(queued), panes):
        return kept
    return waves(learn(queued, seen), panes, first)


def expected_reruns(tasks: Sequence[Task], layout: Waves) -> float:
    by_key = {task.key: task for task in tasks}
    return sum(sum(Risks([by_key[key] for key in wave]).reruns((1 << len(wave)) - 1)) for wave in layout)


def _holds(layout: Waves, board: Board, panes: int) -> bool:
    position = {task.key: number for number, task in enumerate(board.tasks)}
    cut = [sum(1 << position[key] for key in keys) for keys in layout]
    collides = any(board.excludes[task] & wave for wave in cut for task in positions(wave))
    return not collides and all(len(keys) <= panes for keys in layout) and board.in_order(cut)
