"""`--take N`: up to N ready tasks that can all run at once."""

from parallel_issues.model.task import Plan, Priority, Skipped, SkipReason, Task
from parallel_issues.planning.constraints import Constraints
from parallel_issues.planning.names import capitalised, key_names, task_name
from parallel_issues.planning.scheduler import PRIORITY_RANK, merge_order
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing


def take(plan: Plan, most: int) -> Plan:
    """Choose by priority, then whatever unblocks most, then whatever rules out fewest others. Not yet verified."""
    tasks = [task for task in plan.tasks if not task.closing]
    ordered = merge_order(tasks)
    constraints = Constraints(ordered)
    excluded = [constraints.excluded_by(task) for task in range(len(ordered))]
    free = {task for task, needs in enumerate(constraints.needs) if not needs}
    chosen: set[int] = set()

    def rank(task: int) -> tuple[int, ...]:
        return PRIORITY_RANK[ordered[task].priority], -constraints.chain[task], len(excluded[task] & free), task

    while free and len(chosen) < most:
        best = min(free, key=rank)
        chosen.add(best)
        free -= {best, *excluded[best]}

    position = {task.key: number for number, task in enumerate(ordered)}
    picked, skipped, reasons = [], list(plan.skipped), {}
    for task in tasks:
        if position[task.key] in chosen:
            picked.append(task)
            reasons[task.key] = _reason(task, sum(task.key in other.depends_on for other in tasks))
        elif needs := constraints.needs[position[task.key]]:
            detail = f"Waits for {key_names(plan, constraints.keys(needs))}."
            skipped.append(Skipped(task.key, SkipReason.DEP_BLOCKED, detail, task.title))
        elif conflicting := excluded[position[task.key]] & chosen:
            skipped.append(_ruled_out(task, ordered[min(conflicting)]))

    keys, width = constraints.keys(chosen), plan.panes or most
    waves = [keys[start : start + width] for start in range(0, len(keys), width)]
    if closing := [task for task in plan.tasks if task.closing and picked]:
        waves.append(tuple(task.key for task in closing))
    if spare := key_names(plan, constraints.keys(free), 10):
        plan = replace(plan, warnings=(*plan.warnings, f"Also ready, but beyond --take {most}: {spare}."))
    return replace(plan, tasks=(*picked, *closing), waves=tuple(waves), skipped=tuple(skipped), placement=reasons)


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
