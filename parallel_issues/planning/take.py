"""`--take N`: up to N ready tasks that can all run at once."""

from collections.abc import Sequence

from parallel_issues.model.task import Priority, Skipped, SkipReason, Task
from parallel_issues.planning.constraints import Constraints
from parallel_issues.planning.names import capitalised, task_name
from parallel_issues.planning.scheduler import merge_order
from parallel_issues.structs import Struct
from parallel_issues.text import counted, listing


class Taken(Struct, frozen=True):
    tasks: tuple[Task, ...]
    reasons: dict[str, str]
    skipped: tuple[Skipped, ...]
    spare: tuple[str, ...]  # ready and free of conflicts, but beyond the number asked for


def take(tasks: Sequence[Task], most: int) -> Taken:
    """By priority, then whatever unblocks most, then whatever rules out fewest others."""
    ordered = merge_order(tasks)
    constraints = Constraints(ordered)
    excluded = [constraints.excluded_by(frozenset({task})) for task in range(len(ordered))]
    free = {task for task, needs in enumerate(constraints.needs) if not needs}
    chosen: set[int] = set()

    def rank(task: int) -> tuple[int, ...]:
        return list(Priority).index(ordered[task].priority), -constraints.chain[task], len(excluded[task] & free), task

    while free and len(chosen) < most:
        best = min(free, key=rank)
        chosen.add(best)
        free -= {best, *excluded[best]}

    position = {task.key: number for number, task in enumerate(ordered)}
    skipped = []
    for task in tasks:
        if needs := constraints.needs[position[task.key]]:
            blockers = listing(task_name(ordered[other]) for other in sorted(needs))
            skipped.append(Skipped(task.key, SkipReason.DEP_BLOCKED, f"Waits for {blockers}.", task.title))
        elif conflicting := excluded[position[task.key]] & chosen:
            skipped.append(_ruled_out(task, ordered[min(conflicting)]))
    picked = tuple(task for task in tasks if position[task.key] in chosen)
    reasons = {task.key: _reason(task, sum(task.key in other.depends_on for other in tasks)) for task in picked}
    return Taken(picked, reasons, tuple(skipped), constraints.keys(free))


def _ruled_out(task: Task, other: Task) -> Skipped:
    if common := task.claims.common(other.claims):
        detail = f"Shares {listing(common)} with {task_name(other)}."
        return Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
    if task.alone:
        return Skipped(task.key, SkipReason.OPAQUE, "Names no file, so it would have to run alone.", task.title)
    return Skipped(task.key, SkipReason.FILE_CONFLICT, capitalised(f"{task_name(other)} must run alone."), task.title)


def _reason(task: Task, dependants: int) -> str:
    facts = ["Ready"]
    if task.priority is not Priority.NONE:
        facts.append(f"{task.priority} priority")
    if dependants:
        facts.append(f"unblocks {counted(dependants, 'task')}")
    facts.append("no file in common with the others" if task.names_files else "files unknown")
    return ", ".join(facts) + "."
