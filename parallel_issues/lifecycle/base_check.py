"""The check of the base, and what its verdict means for a run and for a task whose own check has failed."""

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import BaseChecked, Facts
from parallel_issues.model.proof import BaseCheck, CheckFailure, Proof
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.run import Run, Snapshot
from parallel_issues.model.stages import SETTLED, AwaitingBase, Held, Phase, Verifying, Work
from parallel_issues.model.state import TaskState

RED = Problem(ProblemKind.CHECK_RED_ON_BASE)
FAILURES_TO_BE_RED = 2


def state_of(run: Run) -> BaseCheck:
    return run.base_check if run.settings.check and run.settings.check_base else BaseCheck.CLEAR


def tries(run: Run) -> list[Proof]:
    return [proof for proof in run.proofs if not proof.heads]


def red_proof(run: Run) -> Proof | None:
    """The try that settled that the base is red."""
    failed = [proof for proof in tries(run) if proof.failure]
    return failed[-1] if len(failed) >= FAILURES_TO_BE_RED else None


def is_in_doubt(run: Run, commit: str) -> bool:
    return run.base_check is BaseCheck.IN_DOUBT and any(proof.commit == commit for proof in tries(run))


def is_due(snapshot: Snapshot) -> bool:
    """Whether a verdict is still sought. Once begun, that goes on though the tasks fail, as it may say why they do."""
    run = snapshot.run
    if state_of(run) is not BaseCheck.PENDING or run.cancelling:
        return False
    over = {Phase.CANCELLED} if tries(run) else SETTLED
    return any(task.phase not in over and snapshot.plan.by_key[task.key].builds for task in snapshot.tasks)


def holds_up_admission(snapshot: Snapshot, panes: int) -> bool:
    run = snapshot.run
    if not is_due(snapshot):
        return state_of(run) is BaseCheck.RED
    if panes == 1:
        return True
    if not run.settings.rolling:
        return run.wave > 0
    # A freed pane does not wait for the verdict, unless something has failed already.
    has_failed = any(isinstance(task.stage, AwaitingBase) for task in snapshot.tasks)
    return has_failed or any(proof.failure for proof in tries(run))


def after_failure(task: TaskState, work: Work, failure: CheckFailure, facts: Facts) -> TaskState:
    """A repair is spent only once it is known that the base is not to blame."""
    if facts.base_check is BaseCheck.CLEAR:
        return to.repair(task, failure.problem, facts, failure.output)
    return to.enter(task, AwaitingBase(work, failure, to.goes_first(task)))


def checked(task: TaskState, stage: AwaitingBase, event: BaseChecked, facts: Facts) -> TaskState:
    if facts.base_check is BaseCheck.PENDING:
        return task
    if facts.base_check is BaseCheck.RED:
        return to.hold(task, RED)
    if event.has_newer_base:
        return to.enter(task, Verifying(stage.work, stage.goes_first))
    return to.repair(task, stage.failure.problem, facts, stage.failure.output)


def is_held_by_it(task: TaskState) -> bool:
    return isinstance(task.stage, Held) and task.stage.why == RED
