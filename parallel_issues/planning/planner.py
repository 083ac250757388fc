"""From a batch of tasks to a verified plan that says why each task is in its wave."""

from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nlargest

import networkx

from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.errors import UserError
from parallel_issues.model.task import Batch, OwnerHint, Plan, Priority, Skipped, SkipReason, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.constraints import Constraints
from parallel_issues.planning.graph import ConflictGraph, blocked_by, dependency_graph
from parallel_issues.planning.inferred import stated_blockers, without_inferred_cycles, without_inferred_on
from parallel_issues.planning.names import capitalised, key_name, key_names, task_name
from parallel_issues.planning.owners import ownable, with_owner
from parallel_issues.planning.risk import chance_by_keywords, chances, collision_chance
from parallel_issues.planning.scheduler import PRIORITY_RANK, Waves, expected_reruns, merge_order, waves
from parallel_issues.planning.verify import verify
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing

_MOST_HINTS = 3
_LEAST_REPORTED_CHANCE = 0.1


def make_plan(batch: Batch, settings: Settings, base: str, hubs: Mapping[str, float] = {}) -> Plan:
    """`hubs` holds each file's share of recent changes."""
    acyclic, dropped = without_inferred_cycles(batch.tasks)
    plan = Plan(
        base=base, tasks=acyclic, skipped=batch.skipped, origin=batch.origin, repo=batch.repo,
        panes=settings.panes, warnings=(*batch.warnings, *dropped),
    )  # fmt: skip
    if repeated := [key for key, count in Counter(task.key for task in batch.tasks).items() if count > 1]:
        raise UserError(f"More than one task has the key {key_names(plan, repeated)}. Give each its own.")
    dependency_graph(plan.tasks)  # a stated cycle is an error even among tasks that would be skipped
    plan = without_blocked(_apply_unknown_setting(plan, settings.unknown))
    tasks = with_owner(plan.tasks, settings.owned)
    if settings.take is not None:
        return _take(replace(plan, tasks=tuple(tasks)), settings.take)
    plan = replan(plan, tasks)
    return replace(plan, owner_hints=_owner_hints(plan, hubs))


def replan(plan: Plan, tasks: Sequence[Task]) -> Plan:
    """The plan for these tasks instead of its own."""
    return arranged(plan, tasks, waves(tasks, plan.panes or len(tasks)))


def arranged(plan: Plan, tasks: Sequence[Task], layout: Waves) -> Plan:
    """The plan with these tasks in these waves, verified and explained."""
    plan = replace(plan, tasks=tuple(tasks), waves=layout)
    verify(plan)
    conflicts = ConflictGraph(tasks)
    placement = {
        task.key: _why_this_wave(plan, task, [tasks[other] for other in sorted(conflicts.colliding_with(position))])
        for position, task in enumerate(tasks)
    }
    return replace(plan, placement=placement, expected_reruns=round(expected_reruns(tasks, layout), 2))


def without_blocked(plan: Plan) -> Plan:
    """Skip whatever waits, directly or not, for a task that is not in the plan. An inferred link is dropped."""
    absent = sorted({key for task in plan.tasks for key in task.depends_on} - plan.by_key.keys())
    blocked = blocked_by(plan.tasks, absent)
    details = {key: f"Waits for {key_name(plan, blocker)}, which is left out." for key, blocker in blocked.items()}
    rest = _skip(plan, SkipReason.DEP_BLOCKED, details)
    tasks, dropped = without_inferred_on(rest.tasks, {*absent, *blocked}, plan.tasks)
    return replace(rest, tasks=tasks, warnings=(*plan.warnings, *dropped))


def _apply_unknown_setting(plan: Plan, unknown: Unknown) -> Plan:
    without_files = {task.key for task in plan.tasks if not task.claims and task.builds}
    if unknown is Unknown.SKIP:
        detail = "Names no file. Name its files, or pass --unknown predict."
        return _skip(plan, SkipReason.OPAQUE, dict.fromkeys(without_files, detail))
    if unknown is Unknown.ALONE:
        tasks = (replace(task, alone=True) if task.key in without_files else task for task in plan.tasks)
        return replace(plan, tasks=tuple(tasks))
    return plan


def _skip(plan: Plan, reason: SkipReason, details: Mapping[str, str]) -> Plan:
    skipped = (Skipped(task.key, reason, details[task.key], task.title) for task in plan.tasks if task.key in details)
    kept = tuple(task for task in plan.tasks if task.key not in details)
    return replace(plan, tasks=kept, skipped=(*plan.skipped, *skipped))


def _owner_hints(plan: Plan, hubs: Mapping[str, float]) -> tuple[OwnerHint, ...]:
    builders = [task for task in plan.tasks if not task.closing]
    writers = [task for task in builders if task.builds]
    owned = Claims.of(entry for task in plan.tasks if task.closing for entry in (*task.files, *task.patterns))
    logs = [path for path in sorted(hubs) if ownable(path) and not owned.covers(path)]
    hints = []
    for path in nlargest(_MOST_HINTS, logs, key=hubs.__getitem__):
        # Each task that changes the file takes a wave, whether the plan predicts it or the diff check finds it.
        changers = sum(1 if task.claims.covers(path) else hubs[path] for task in writers)
        if changers < 2:
            continue
        with_it = waves(with_owner(builders, [path]), plan.panes or len(builders))
        saved = max(len(plan.waves), round(changers) + bool(owned)) - len(with_it)
        if saved > 0:
            hints.append(OwnerHint(path, round(hubs[path], 2), saved))
    return tuple(hints)


def _why_this_wave(plan: Plan, task: Task, conflicting: Sequence[Task]) -> str:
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
    if apart := [other.key for other in plan.tasks if task.is_declared_apart(other)]:
        reasons.append(f"Declared to conflict with {key_names(plan, apart)}.")
    if task.alone and task.declared_alone:
        reasons.append("Runs alone, as its file says that it is not parallel.")
    elif task.alone:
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
    chance, key = max(((chance_by_keywords(task, other), other.key) for other in previous), default=(0, ""))
    if chance >= _LEAST_REPORTED_CHANCE:
        return f"Kept apart from {key_name(plan, key)}: their texts are alike, so they may change a common file."
    if len(previous) == plan.panes:
        return "The wave before is full."
    if any(other.alone for other in previous):
        return "The wave before holds a task that runs alone."
    return "Placed here to keep the waves few and reruns unlikely."


def _take(plan: Plan, most: int) -> Plan:
    """`--take`: ready tasks with no file in common, by priority, then most unblocked, then fewest ruled out.

    A task that waits only by inferred links is ready too. It is chosen last, and follows those of them that are taken.
    """
    tasks = [task for task in plan.tasks if not task.closing]
    ordered = merge_order(tasks)
    constraints = Constraints(ordered)
    excluded = [constraints.excluded_by(task) for task in range(len(ordered))]
    free = {number for number, task in enumerate(ordered) if not stated_blockers(task)}
    chosen: set[int] = set()

    def rank(task: int) -> tuple[int, ...]:
        needs, priority = constraints.needs[task], PRIORITY_RANK[ordered[task].priority]
        return bool(needs - chosen), bool(needs), priority, -constraints.chain[task], len(excluded[task] & free), task

    while free and len(chosen) < most:
        best = min(free, key=rank)
        chosen.add(best)
        free -= {best, *excluded[best]}

    position = {task.key: number for number, task in enumerate(ordered)}
    skipped = list(plan.skipped)
    for task in (task for task in tasks if position[task.key] not in chosen):
        if blockers := stated_blockers(task):
            detail = f"Waits for {key_names(plan, blockers)}."
            skipped.append(Skipped(task.key, SkipReason.DEP_BLOCKED, detail, task.title))
        elif conflicting := excluded[position[task.key]] & chosen:
            skipped.append(_ruled_out(task, ordered[min(conflicting)]))

    left = position.keys() - constraints.keys(chosen)
    picked, dropped = without_inferred_on([task for task in tasks if task.key not in left], left, tasks)
    plan = replace(plan, warnings=(*plan.warnings, *dropped))
    layout = _in_waves(merge_order(picked), plan.panes or most)
    if closing := [task for task in plan.tasks if task.closing and picked]:
        layout.append(tuple(task.key for task in closing))
    if spare := key_names(plan, constraints.keys(free), 10):
        plan = replace(plan, warnings=(*plan.warnings, f"Also ready, but beyond --take {most}: {spare}."))
    plan = arranged(replace(plan, skipped=tuple(skipped)), [*picked, *closing], tuple(layout))
    dependants = Counter(key for task in tasks for key in task.depends_on)
    reasons = {task.key: _why_taken(task, dependants[task.key]) for task in picked if not task.depends_on}
    return replace(plan, placement={**plan.placement, **reasons})


def _in_waves(tasks: Sequence[Task], width: int) -> list[tuple[str, ...]]:
    """Tasks that have no file in common, each after those that it waits for."""
    layout = []
    for generation in networkx.topological_generations(dependency_graph(tasks)):
        keys = tuple(tasks[position].key for position in sorted(generation))
        layout += [keys[start : start + width] for start in range(0, len(keys), width)]
    return layout


def _ruled_out(task: Task, other: Task) -> Skipped:
    if common := task.claims.common(other.claims):
        detail = f"Shares {listing(common)} with {task_name(other)}."
        return Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
    if task.is_declared_apart(other):
        return Skipped(task.key, SkipReason.FILE_CONFLICT, f"Declared to conflict with {task_name(other)}.", task.title)
    if task.alone and (task.names_files or task.declared_alone):
        return Skipped(task.key, SkipReason.FILE_CONFLICT, "Must run alone.", task.title)
    if task.alone:
        return Skipped(task.key, SkipReason.OPAQUE, "Names no file, so it would have to run alone.", task.title)
    return Skipped(task.key, SkipReason.FILE_CONFLICT, capitalised(f"{task_name(other)} must run alone."), task.title)


def _why_taken(task: Task, dependants: int) -> str:
    facts = ["Ready"]
    if task.priority is not Priority.NONE:
        facts.append(f"{task.priority} priority")
    if dependants:
        facts.append(f"unblocks {counted(dependants, 'task')}")
    facts.append("no file in common with the others" if task.names_files else "files unknown")
    return ", ".join(facts) + "."
