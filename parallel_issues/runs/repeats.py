"""Refusing work that an unfinished run already has."""

from collections.abc import Collection

from parallel_issues.errors import UserError
from parallel_issues.model.stages import DONE, Phase
from parallel_issues.model.task import Origin, Plan, SkipReason, Task
from parallel_issues.planning.names import task_name
from parallel_issues.runs.query import sound_runs
from parallel_issues.system.store import Store
from parallel_issues.text import listing


def refuse(store: Store, *, plan: Plan | None = None, issues: Collection[int] = (), repo: str | None = None) -> None:
    wanted = {_issue(repo, number) for number in issues}
    if plan:
        wanted |= {_identity(plan, task) for task in plan.tasks if not task.closing}
        # An issue that is skipped for its open pull request may well have it from us.
        wanted |= {_issue(plan.repo, int(s.key)) for s in plan.skipped if s.reason is SkipReason.HAS_PR}
    for snapshot in sound_runs(store, store.ids(unfinished=True)):
        run_id, theirs = snapshot.run.id, snapshot.plan
        left = (theirs.by_key[state.key] for state in snapshot.tasks if state.phase not in DONE | {Phase.CANCELLED})
        if same := [task_name(task) for task in left if _identity(theirs, task) in wanted]:
            how, command = ("Follow it", "status") if store.is_live(run_id) else ("Go on", "resume")
            raise UserError(
                f"Run {run_id} is unfinished, and already has {listing(same)}. {how} with "
                f"`parallel-issues {command} {run_id}`, or end it with `parallel-issues cancel {run_id}`."
            )


def _identity(plan: Plan, task: Task) -> str:
    if task.issue:
        return _issue(plan.repo, task.issue)
    # A task file's own claim keeps two runs apart, but a saved plan could still name it twice.
    return f"{task.key} {task.title}" if plan.origin is Origin.TASK_FILES else f"{task.title} {task.body}"


def _issue(repo: str | None, number: int) -> str:
    return f"{(repo or '').lower()}#{number}"
