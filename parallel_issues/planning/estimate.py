"""The time and cost of a plan, by what tasks took in the repository's finished runs."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import mean, median

from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import ACTIVE, DONE, Phase
from parallel_issues.model.task import Complexity, Estimate, Plan, Task
from parallel_issues.structs import Struct

_ENOUGH = 3  # tasks, for those of one kind to speak for it


class PastTask(Struct, frozen=True):
    run: str
    complexity: Complexity
    model: str | None
    seconds: float  # in which it was built and checked, with its retries, repairs and reruns
    cost_usd: float | None


def past_tasks(snapshot: Snapshot) -> list[PastTask]:
    """Those that an agent saw through. The snapshot needs its log."""
    found = []
    for state in snapshot.tasks:
        task = snapshot.plan.by_key[state.key]
        if state.phase in DONE | {Phase.READY, Phase.FAILED} and any(job.agent_started for job in state.history):
            entries = [entry for entry in snapshot.log if entry.task == state.key]
            seconds = sum(max(then.at - entry.at, 0) for entry, then in pairwise(entries) if entry.phase in ACTIVE)
            found.append(PastTask(snapshot.run.id, task.complexity, task.model, seconds, state.cost_usd))
    return found


def estimate(plan: Plan, tasks: Sequence[Task], past: Sequence[PastTask]) -> Estimate | None:
    """For those of the plan's tasks. Times are medians, as a task's log also counts a night with no orchestrator."""
    tasks = [task for task in tasks if not task.closing]
    if not (past and tasks):
        return None
    longest: dict[int, float] = {}
    for task in tasks:
        wave = plan.wave_of[task.key]
        longest[wave] = max(longest.get(wave, 0), median(each.seconds for each in _like(task, past)))
    priced = [each for each in past if each.cost_usd is not None]
    cost = sum(mean(each.cost_usd or 0 for each in _like(task, priced)) for task in tasks) if priced else None
    runs = len({each.run for each in past})
    return Estimate(round(sum(longest.values()), 1), cost and round(cost, 4), len(past), runs)


def _like(task: Task, past: Sequence[PastTask]) -> Sequence[PastTask]:
    tests: list[Callable[[PastTask], bool]] = [
        lambda each: each.complexity is task.complexity and each.model == task.model,
        lambda each: each.model == task.model,
        lambda each: each.complexity is task.complexity,
    ]
    kinds = (list(filter(test, past)) for test in tests)
    return next((kind for kind in kinds if len(kind) >= _ENOUGH), past)
