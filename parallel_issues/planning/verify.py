"""The Zero-Conflict Check. It shares no code with the scheduler, so that it catches the scheduler's bugs."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from parallel_issues.errors import UserError
from parallel_issues.model.task import Plan
from parallel_issues.planning.names import capitalised, is_of_issues, key_name
from parallel_issues.text import label, listing

_MOST_SHOWN = 10


def verify(plan: Plan) -> None:
    found = violations(plan)
    if found:
        more = [f"There are {len(found) - _MOST_SHOWN} more."] if len(found) > _MOST_SHOWN else []
        lines = "".join(f"\n  {line}" for line in [*found[:_MOST_SHOWN], *more])
        raise UserError(f"The plan fails the Zero-Conflict Check:{lines}\nCorrect its waves, or plan again.")


def violations(plan: Plan) -> list[str]:
    return [capitalised(line) for line in _violations(plan)]


def _violations(plan: Plan) -> Iterator[str]:
    def name(key: str) -> str:
        # A saved plan is checked before its issues are fetched, when only its origin says that its keys are issues.
        return label(key) if is_of_issues(plan) else key_name(plan, key)

    wave_of = plan.wave_of
    placed = Counter(key for wave in plan.waves for key in wave)
    for key, count in Counter(task.key for task in plan.tasks).items():
        if count > 1:
            yield f"{count} tasks have the key {name(key)}."
        if not placed[key]:
            yield f"{name(key)} is in no wave."
    for key, count in placed.items():
        if key not in plan.by_key:
            yield f"Wave {wave_of[key]} holds {name(key)}, which is not among the tasks."
        elif count > 1:
            yield f"{name(key)} is in the waves {count} times."

    for number, wave in enumerate(plan.waves, 1):
        if plan.panes is not None and len(wave) > plan.panes:
            yield f"Wave {number} holds {len(wave)} tasks, but --panes is {plan.panes}."
        tasks = [plan.by_key[key] for key in dict.fromkeys(wave) if key in plan.by_key]
        for task in tasks:
            if task.alone and len(tasks) > 1:
                yield f"{name(task.key)} must run alone, but shares wave {number}."
            if task.closing and any(plan.waves[number:]):
                yield f"{name(task.key)} must run last, but is in wave {number}."
        for one, other in combinations(tasks, 2):
            if one.claims.meets(other.claims):
                common = listing(one.claims.common(other.claims))
                yield f"{name(one.key)} and {name(other.key)} both change {common} in wave {number}."
            elif one.is_declared_apart(other):
                yield f"{name(one.key)} and {name(other.key)} are declared to conflict, but share wave {number}."

    for task in plan.tasks:
        for key in task.depends_on:
            if key not in plan.by_key:
                yield f"{name(task.key)} depends on {name(key)}, which is not in the plan."
            elif task.key in wave_of and wave_of.get(key, 0) >= wave_of[task.key]:
                yield f"{name(task.key)} in wave {wave_of[task.key]} depends on {name(key)} in wave {wave_of[key]}."
