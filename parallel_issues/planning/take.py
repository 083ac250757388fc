"""`--take N`: up to N ready tasks that can all run at once."""

from collections.abc import Sequence

from parallel_issues.model.task import Priority, Skipped, SkipReason, Task
from parallel_issues.planning.constraints import Board
from parallel_issues.planning.names import capitalised, task_name
from parallel_issues.planning.overlap import positions
from parallel_issues.planning.scheduler import merge_order
from parallel_issues.structs import Struct
from parallel_issues.text import counted, listing

_RANK = list(Priority).index


class Taken(Struct, frozen=True):
    tasks: tuple[Task, ...]
    reasons: dict[str, str]
    skipped: tuple[Skipped, ...]
    spare: tuple[str, ...]  # ready and free of conflicts, but beyond the number asked for


def take(tasks: Sequence[Task], most: int) -> Taken:
    """By priority, then whatever unblocks most, then whatever rules out fewest others."""
    board = Board(merge_order(tasks))
    ready = sum(1 << number for number, needs in enumerate(board.needs) if not needs)
    chosen, free = 0, ready
    while free and chosen.bit_count() < most:
        *_, best = min(
            (_RANK(board.tasks[task].priority), -board.chain[task], (board.excludes[task] & free).bit_count(), task)
            for task in positions(free)
        )
        chosen |= 1 << best
        free &= ~(board.excludes[best] | 1 << best)

    position = {task.key: number for number, task in enumerate(board.tasks)}
    skipped = []
    for task in tasks:
        number = position[task.key]
        if board.needs[number]:
            blockers = listing(task_name(board.tasks[other]) for other in positions(board.needs[number]))
            skipped.append(Skipped(task.key, SkipReason.DEP_BLOCKED, f"Waits for {blockers}.", task.title))
        elif rivals := board.excludes[number] & chosen:
            skipped.append(_ruled_out(task, board.tasks[next(positions(rivals))]))
    picked = tuple(task for task in tasks if chosen >> position[task.key] & 1)
    reasons = {task.key: _reason(task, sum(task.key in other.depends_on for other in tasks)) for task in picked}
    return Taken(picked, reasons, tuple(skipped), board.keys(free))


def _ruled_out(task: Task, rival: Task) -> Skipped:
    if common := task.claims.common(rival.claims):
        detail = f"Shares {listing(common)} with {task_name(rival)}."
        return Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
    if task.alone:
        return Skipped(task.key, SkipReason.OPAQUE, "Names no file, so it would have to run alone.", task.title)
    return Skipped(task.key, SkipReason.FILE_CONFLICT, capitalised(f"{task_name(rival)} must run alone."), task.title)


def _reason(task: Task, dependants: int) -> str:
    facts = ["Ready"]
    if task.priority is not Priority.NONE:
        facts.append(f"{task.priority} priority")
    if dependants:
        facts.append(f"unblocks {counted(dependants, 'task')}")
    facts.append("no file in common with the others" if task.names_files else "files unknown")
    return ", ".join(facts) + "."
