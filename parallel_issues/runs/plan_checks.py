"""Why a plan may not become a run, or be added to one."""

from collections.abc import Collection

from parallel_issues.errors import UserError
from parallel_issues.model.stages import DONE, Phase
from parallel_issues.model.task import Origin, Plan, SkipReason, Task
from parallel_issues.planning.names import task_name
from parallel_issues.runs import conventions, query
from parallel_issues.runs.services import Services
from parallel_issues.system.store import Store
from parallel_issues.text import listing


def refuse_unfit(services: Services, store: Store, plan: Plan) -> None:
    refuse_repeats(store, plan)
    builder = next((task for task in plan.tasks if task.builds), None)
    if builder and (problem := conventions.branch_problem(services, builder)):
        raise UserError(problem)


def refuse_if_all_missing(plan: Plan) -> None:
    if not plan.tasks and {skipped.reason for skipped in plan.skipped} == {SkipReason.MISSING}:
        raise UserError(f"None of these is an issue{f' of {plan.repo}' if plan.repo else ''}. Check the numbers.")


def refuse_repeats(store: Store, plan: Plan, issues: Collection[int] = ()) -> None:
    """Raises if an unfinished run has a task of the plan, or one of these issues of the plan's repository."""
    # An issue that is skipped for its open pull request may well have it from us.
    skipped = [int(one.key) for one in plan.skipped if one.reason is SkipReason.HAS_PR]
    wanted = {f"{(plan.repo or '').lower()}#{number}" for number in (*issues, *skipped)}
    wanted |= {_identity(plan, task) for task in plan.tasks if not task.closing}
    for snapshot in query.all_runs(store, store.ids(unfinished=True)):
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
        return f"{(plan.repo or '').lower()}#{task.issue}"
    # A task file's own claim keeps two runs apart, but a saved plan could still name it twice.
    return f"{task.key} {task.title}" if plan.origin is Origin.TASK_FILES else f"{task.title} {task.body}"
