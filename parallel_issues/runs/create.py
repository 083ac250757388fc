"""Recording a new run, unless an unfinished one already has its work."""

from collections.abc import Callable, Collection

from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import Staffing, first_states
from parallel_issues.model.run import Run
from parallel_issues.model.stages import DONE, Phase
from parallel_issues.model.task import Origin, Plan, SkipReason, Task
from parallel_issues.planning.names import task_name
from parallel_issues.system.store import Store, encode
from parallel_issues.text import listing


def found(store: Store, run: Run, plan: Plan, staffing: Staffing, claim: Callable[[], None]) -> None:
    states = first_states(run.id, plan, run.settings, staffing)
    with store.transaction():
        refuse_repeats(store, plan=plan)
        store.create(run, plan, states)
    # After the run is on record, so that a crash cannot leave task files claimed by no run.
    try:
        claim()
    except UserError:
        store.drop_run(run.id)
        raise
    crews = {state.key: [member.name for member in state.crew] for state in states}
    kinds = {task.key: {"kind": task.kind, "risk": task.risk, "crew": crews[task.key]} for task in plan.tasks}
    routed = {skipped.key: skipped.detail for skipped in plan.skipped if skipped.reason is SkipReason.ROUTED}
    store.keep(run.id, "classification.json", encode({"tasks": kinds, "routed": routed}))
    if any(state.full_crew for state in states):
        store.keep(run.id, "consent.json", encode({"reviewer": staffing.reviewer, "consent": staffing.consent}))


def refuse_repeats(
    store: Store, *, plan: Plan | None = None, issues: Collection[int] = (), repo: str | None = None
) -> None:
    wanted = {_issue(repo, number) for number in issues}
    if plan:
        wanted |= {_identity(plan, task) for task in plan.tasks if not task.closing}
        # An issue that is skipped for its open pull request may well have it from us.
        wanted |= {_issue(plan.repo, int(s.key)) for s in plan.skipped if s.reason is SkipReason.HAS_PR}
    for run_id in store.ids(unfinished=True):
        theirs = store.plan(run_id)
        left = (theirs.by_key[s.key] for s in store.tasks(run_id) if s.phase not in DONE | {Phase.CANCELLED})
        if same := [task_name(task) for task in left if _identity(theirs, task) in wanted]:
            how = (
                "Follow it with `parallel-issues status"
                if store.is_live(run_id)
                else "Go on with `parallel-issues resume"
            )
            raise UserError(
                f"Run {run_id} is unfinished, and already has {listing(same)}. {how} {run_id}`, or end it with "
                f"`parallel-issues cancel {run_id}`."
            )


def _identity(plan: Plan, task: Task) -> str:
    if task.issue:
        return _issue(plan.repo, task.issue)
    # A task file's own claim keeps two runs apart, but a saved plan could still name it twice.
    return f"{task.key} {task.title}" if plan.origin is Origin.TASK_FILES else f"{task.title} {task.body}"


def _issue(repo: str | None, number: int) -> str:
    return f"{(repo or '').lower()}#{number}"
