"""A person's changes to a plan. Each gives a verified plan, or a UserError that says why not."""

from collections.abc import Iterable, Iterator, Sequence

from parallel_issues.errors import UserError
from parallel_issues.model.task import Evidence, Plan, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.inferred import stated_blockers, without_inferred_cycles
from parallel_issues.planning.names import capitalised, key_name, key_names, task_name
from parallel_issues.planning.planner import arranged, replan, without_blocked
from parallel_issues.planning.scheduler import Waves, merge_order
from parallel_issues.planning.verify import violations
from parallel_issues.structs import replace

_BY_HAND = "added by hand"


def drop(plan: Plan, key: str) -> Plan:
    """Whatever waits for the task is skipped with it."""
    warning = capitalised(f"{task_name(_adjustable_task(plan, key))} was dropped by hand.")
    rest = tuple(task for task in plan.tasks if task.key != key)
    plan = without_blocked(replace(plan, tasks=rest, warnings=(*plan.warnings, warning)))
    return replan(plan, () if all(task.closing for task in plan.tasks) else plan.tasks)


def move(plan: Plan, key: str, wave: int) -> Plan:
    """Nothing else moves, but for one task that may have to make room. A wave that is left empty is removed."""
    task = _adjustable_task(plan, key)
    layout = [[other for other in keys if other != key] for keys in plan.waves]
    last = sum(not any(plan.by_key[other].closing for other in keys) for keys in plan.waves)
    if not 1 <= wave <= len(plan.waves) + 1:
        raise UserError(f"There is no wave {wave}. Choose one from 1 to {last}, or {last + 1} for a new one.")
    wave = min(wave, last + 1)  # the closing task stays last
    layout.insert(last, [])
    layout[wave - 1].append(key)

    refusal = capitalised(f"{task_name(task)} cannot move to wave {wave}.")
    if found := violations(replace(plan, waves=tuple(map(tuple, layout)), panes=None)):
        rule = " Two tasks that change one file never share a wave (the Iron Rule)."
        shared = any(task.claims.meets(plan.by_key[other].claims) for other in layout[wave - 1][:-1])
        raise UserError(f"{refusal} {found[0]}{rule if shared else ''} Choose another wave.")
    for option in _ways_to_make_room(plan, layout, wave - 1):
        moved = replace(plan, waves=_in_merge_order(plan, filter(None, option)))
        if not violations(moved):
            tasks = [
                replace(other, not_before=moved.wave_of[other.key]) if other.not_before or other is task else other
                for other in plan.tasks
            ]
            return arranged(plan, tasks, moved.waves)
    raise UserError(f"{refusal} It is full, and none of its tasks can make room. Move one of them out first.")


def add_claims(plan: Plan, key: str, claims: Claims) -> Plan:
    task = _adjustable_task(plan, key)
    if not claims:
        raise UserError(f"That adds no file to {task_name(task)}. Name a file, folder or glob inside the repository.")
    files, patterns = sorted(claims.files.difference(task.files)), sorted(claims.patterns.difference(task.patterns))
    changed = replace(
        task,
        files=(*task.files, *files),
        patterns=(*task.patterns, *patterns),
        predicted_files=tuple(path for path in task.predicted_files if path not in claims.files),
        likelihoods={path: chance for path, chance in task.likelihoods.items() if path not in files},
        file_evidence=(*task.file_evidence, *(Evidence(entry, _BY_HAND) for entry in (*files, *patterns))),
        alone=task.alone and (task.names_files or task.declared_alone),
    )
    return _with_task(plan, changed)


def add_dependency(plan: Plan, key: str, on: str) -> Plan:
    task, blocker = _adjustable_task(plan, key), _adjustable_task(plan, on)
    if on in stated_blockers(task):
        return _with_task(plan, task)
    others = (link for link in task.dependency_evidence if link.subject != on)
    evidence = (*others, Evidence(on, _BY_HAND, title=blocker.title))
    changed = replace(task, depends_on=tuple(dict.fromkeys((*task.depends_on, on))), dependency_evidence=evidence)
    tasks, dropped = without_inferred_cycles([changed if other is task else other for other in plan.tasks])
    return _with_task(replace(plan, tasks=tasks, warnings=(*plan.warnings, *dropped)), tasks[plan.tasks.index(task)])


def _adjustable_task(plan: Plan, key: str) -> Task:
    task, name = plan.by_key.get(key), capitalised(key_name(plan, key))
    if task is None:
        raise UserError(f"{name} is not in the plan. Choose from {key_names(plan, plan.by_key, 12)}.")
    if task.closing:
        raise UserError(f"{name} applies the others' notes and always runs last. Change `owned` instead.")
    return task


def _with_task(plan: Plan, changed: Task) -> Plan:
    """The waves stay as they are if they are still valid."""
    plan = replace(plan, tasks=tuple(changed if task.key == changed.key else task for task in plan.tasks))
    if violations(plan):
        return replan(plan, plan.tasks)
    return arranged(plan, plan.tasks, _in_merge_order(plan, plan.waves))


def _in_merge_order(plan: Plan, layout: Iterable[Sequence[str]]) -> Waves:
    return tuple(tuple(task.key for task in merge_order([plan.by_key[key] for key in keys])) for keys in layout)


def _ways_to_make_room(plan: Plan, layout: Sequence[list[str]], target: int) -> Iterator[Sequence[list[str]]]:
    """Ways to fit the `target` wave, whose last task is new to it, to the panes. Those that add no wave come first."""
    if plan.panes is None or len(layout[target]) <= plan.panes:
        yield layout
        return
    movable = [key for key in reversed(layout[target][:-1]) if not plan.by_key[key].not_before]
    spare = [number for number, keys in enumerate(layout) if len(keys) < plan.panes]
    for number in spare:
        for key in movable:
            option = [[other for other in keys if other != key] for keys in layout]
            option[number].append(key)
            yield option
