"""A task is ready only once its work has passed on a fresh checkout. What a proof's start and end mean for it."""

from parallel_issues.lifecycle import base_check, merge_gate
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.effects import ConfirmLanded, Effect, MergeBaseIn
from parallel_issues.lifecycle.events import Comparison, Facts, ProofFailed, ProofStarted
from parallel_issues.model.proof import BaseCheck, CheckFailure
from parallel_issues.model.reasons import Awaited, JobFault, Problem, ProblemKind, Wait
from parallel_issues.model.stages import Deferred, Ready, Work
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace


def green(work: Work, facts: Facts, *, has_passed_ci: bool = False) -> Ready:
    """CI is a fresh checkout too."""
    needs_proof = facts.settings.check and not has_passed_ci
    return Ready(work, facts.now, proving=Wait(Awaited.PROOF) if needs_proof else None)


def compared(task: TaskState, stage: Ready, comparison: Comparison, facts: Facts) -> TaskState | Effect:
    """Work that cannot be merged with the target leaves its batch. Work that failed goes back to its agent."""
    if decided := merge_gate.if_unmergeable(task, stage.work, comparison, facts):
        return decided
    if comparison.adds_nothing:
        return ConfirmLanded(stage.work, comparison.tip)
    if stage.failure is None or facts.base_check is BaseCheck.PENDING:
        return task
    if facts.base_check is BaseCheck.RED:
        return to.hold(task, base_check.RED)
    if comparison.is_behind and to.can_repair(task, facts):  # the agent has to see the failure
        return MergeBaseIn(stage.work, comparison)
    return send_back(task, stage, stage.work, stage.failure, facts)


def send_back(task: TaskState, stage: Ready, work: Work, failure: CheckFailure, facts: Facts) -> TaskState:
    return to.repair(to.enter(task, replace(stage, work=work)), failure.problem, facts, failure.output)


def started(task: TaskState, stage: Ready, event: ProofStarted, facts: Facts) -> TaskState:
    if event.tip:
        if merge_gate.has_retested_too_long(task, event.tip, facts):
            return to.hold(task, Problem(ProblemKind.BASE_KEEPS_MOVING))
        task = merge_gate.retested(task, event.tip, facts)
    others = tuple(key for key in event.tasks if key != task.key)
    proving = Wait(Awaited.MERGE_CHECK, tasks=others) if task.key in event.tasks else Wait(Awaited.BISECTION)
    return to.enter(task, replace(stage, proving=proving))


def passed(task: TaskState, stage: Ready, facts: Facts) -> TaskState:
    if stage.failure is None:
        return to.enter(task, replace(stage, proving=None))
    # It fails only together with unmerged work, which cannot be put into its base before that has landed.
    why = Wait(Awaited.CLASHING_TASKS, tasks=stage.fails_after)
    return to.to_later_wave(task, Deferred(stage.work, why, stage.fails_after), facts)


def failed(task: TaskState, stage: Ready, event: ProofFailed) -> TaskState:
    failure = event.failure
    if failure.problem.kind is ProblemKind.CHECK_FAILED:
        is_alone = event.tree == stage.work.tree
        kind = ProblemKind.FRESH_CHECK_FAILED if is_alone else ProblemKind.MERGE_CHECK_FAILED
        failure = replace(failure, problem=replace(failure.problem, kind=kind))
    blamed = replace(stage, proving=Wait(Awaited.REST_OF_BATCH), failure=failure, fails_after=event.after)
    return to.enter(task, replace(blamed, exclusive=False, obstacle=None))


def broke_off(task: TaskState, why: Problem | JobFault) -> TaskState:
    if isinstance(why, Problem) and why.kind is ProblemKind.CTRL_C:
        return to.hold(task, why)
    return to.fail(task, why)
