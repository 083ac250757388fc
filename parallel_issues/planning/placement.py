"""Why each task is in its wave, in words."""

from collections.abc import Sequence

from parallel_issues.model.task import Plan, Task
from parallel_issues.planning.graph import ConflictGraph
from parallel_issues.planning.names import key_name, key_names, task_name
from parallel_issues.planning.risk import chances, collision_chance
from parallel_issues.text import listing

_LEAST_REPORTED_CHANCE = 0.1


def placement(plan: Plan) -> dict[str, str]:
    conflicts = ConflictGraph(plan.tasks)
    return {
        task.key: _reason(plan, task, [plan.tasks[other] for other in sorted(conflicts.colliding_with(position))])
        for position, task in enumerate(plan.tasks)
    }


def _reason(plan: Plan, task: Task, conflicting: Sequence[Task]) -> str:
    wave = plan.wave_of[task.key]
    if task.closing:
        return "Runs last, to apply the others' notes to the owned files."
    if task.not_before == wave:
        return "Moved here by hand."
    reasons = []
    if task.depends_on:
        reasons.append(f"Waits for {key_names(plan, task.depends_on)}.")
    if earlier := [other for other in conflicting if plan.wave_of[other.key] < wave]:
        other = max(earlier, key=lambda other: plan.wave_of[other.key])
        common = listing(task.claims.common(other.claims), 3)
        reasons.append(f"Follows {task_name(other)}, which also changes {common}.")
    if task.alone:
        reasons.append("Runs alone." if task.names_files else "Runs alone, because its files are unknown.")
    if reasons:
        return " ".join(reasons)
    if wave > 1:
        return _why_not_earlier(plan, task, [plan.by_key[key] for key in plan.waves[wave - 2]])
    if later := [task_name(other) for other in plan.tasks if task.key in other.depends_on]:
        return f"Goes first, to unblock {listing(later, 3)}."
    return "Waits for nothing." if task.names_files else "Waits for nothing, but its files are unknown."


def _why_not_earlier(plan: Plan, task: Task, previous: Sequence[Task]) -> str:
    mine = chances(task)
    chance, key = max(((collision_chance(mine, chances(other)), other.key) for other in previous), default=(0, ""))
    if chance >= _LEAST_REPORTED_CHANCE:
        theirs = chances(plan.by_key[key])
        path = max(sorted(mine), key=lambda path: mine[path] * theirs.get(path, 0))
        return f"Kept apart from {key_name(plan, key)}: a {chance:.0%} chance of a common file, most likely {path}."
    if len(previous) == plan.panes:
        return "The wave before is full."
    if any(other.alone for other in previous):
        return "The wave before holds a task that runs alone."
    return "Placed here to keep the waves few and reruns unlikely."
