"""From a batch of tasks to a verified plan."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Batch, Plan, Task
from parallel_issues.planning.owners import with_owner
from parallel_issues.planning.scheduler import waves
from parallel_issues.planning.verify import verify


def make_plan(batch: Batch, settings: Settings, base: str, hubs: Mapping[str, float] = {}) -> Plan:
    plan = Plan(
        base=base, skipped=batch.skipped, origin=batch.origin, repo=batch.repo, panes=settings.panes,
        warnings=batch.warnings,
    )  # fmt: skip
    return replan(plan, with_owner(batch.tasks, settings.owned))


def replan(plan: Plan, tasks: Sequence[Task]) -> Plan:
    plan = replace(plan, tasks=tuple(tasks), waves=waves(tasks, plan.panes or len(tasks)))
    verify(plan)
    return plan
