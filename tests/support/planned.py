"""Tasks and plans in a few words."""

from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Batch, Origin, Task
from parallel_issues.paths import is_pattern
from parallel_issues.planning.planner import make_plan


def task(key, *claims, after=(), **fields):
    return Task(
        key=str(key),
        files=tuple(claim for claim in claims if not is_pattern(claim)),
        patterns=tuple(filter(is_pattern, claims)),
        depends_on=tuple(map(str, after)),
        **{"title": f"Task {key}", **fields},
    )


def issue(number, *claims, **fields):
    return task(number, *claims, issue=number, **fields)


def plan_of(*tasks, hubs=None, **settings):
    return make_plan(Batch(Origin.EXPORT, tasks), Settings(**settings), "abc", hubs or {})


def layout(waves):
    """`1 2 | 3` for two waves."""
    return " | ".join(" ".join(wave) for wave in waves)
