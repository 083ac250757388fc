"""What the proofs so far say about a batch of tasks, and which part of it to prove next."""

from collections.abc import Mapping, Sequence

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import jobs
from parallel_issues.model.job import Ending, Outcome, StoppedBy
from parallel_issues.model.proof import CheckFailure, Proof
from parallel_issues.model.reasons import JobFault, Problem, ProblemKind
from parallel_issues.model.stages import Delivering, Landed, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.structs import Struct, replace


class Prove(Struct, frozen=True):
    count: int  # of the batch's first tasks


class Blame(Struct, frozen=True):
    index: int  # of the first task that breaks the batch
    failure: CheckFailure


def passed_count(trees: Sequence[str], proofs: Sequence[Proof]) -> int:
    """How many of a batch's first tasks have passed together. `trees` has the result of merging each in turn."""
    passed = {proof.tree for proof in proofs if proof.passed}
    return max((count for count, tree in enumerate(trees, 1) if tree in passed), default=0)


def next_step(trees: Sequence[str], proofs: Sequence[Proof]) -> Prove | Blame:
    """For a batch that has not passed as a whole: all of it at first, and after a failure a bisection."""
    good = passed_count(trees, proofs)
    for index in range(good, len(trees)):
        if failure := _failure_of(earlier_tries(trees[index], proofs)):
            return Blame(index, failure) if index == good else Prove((good + index + 1) // 2)
    return Prove(len(trees))


def earlier_tries(tree: str, proofs: Sequence[Proof]) -> list[Proof]:
    return [proof for proof in proofs if proof.heads and proof.tree == tree and not proof.is_outdated]


def lasting_fault(tries: Sequence[Proof]) -> Problem | JobFault | None:
    """Why a job that keeps ending without a verdict is not to be tried again. The limits are those of any job."""
    faults = [proof.fault for proof in tries if proof.fault]
    if problem := next((fault for fault in faults if isinstance(fault, Problem)), None):
        return problem
    of_jobs = [fault for fault in faults if isinstance(fault, JobFault)]
    losses = [fault for fault in of_jobs if fault.ending is Ending.LOST]
    if len(losses) > jobs.MOST_LOSSES:
        return replace(losses[-1], times=len(losses))
    others = [fault for fault in of_jobs if fault.ending not in (Ending.LOST, Ending.STOPPED)]
    return others[-1] if len(others) > jobs.MOST_RETRIES else None


def ended(proof: Proof, outcome: Outcome, settings: Settings) -> Proof:
    if outcome.stopped_by is StoppedBy.CTRL_C:
        return replace(proof, fault=Problem(ProblemKind.CTRL_C))
    if failure := jobs.check_failure(outcome):
        return replace(proof, failure=failure)
    if outcome.ending is not Ending.DONE:
        return replace(proof, fault=JobFault.of(outcome))
    if jobs.has_unreported_gates(outcome, settings):
        return replace(proof, fault=Problem(ProblemKind.CHECK_NOT_RUN))
    return replace(proof, passed=True)


def is_current(proof: Proof, tasks: Mapping[str, TaskState]) -> bool:
    """Whether each of its tasks is still on its way with the same work, or has landed."""
    return all(
        key in tasks and isinstance(tasks[key].stage, Delivering | Landed) and tasks[key].head == head
        for key, head in proof.heads.items()
    )


def without_outdated(proofs: Sequence[Proof], tasks: Mapping[str, TaskState]) -> tuple[Proof, ...]:
    """A task that comes back is proved anew even on the same tree, since a check may fail by chance."""
    return tuple(
        proof
        if proof.passed or proof.is_running or proof.is_outdated or is_current(proof, tasks)
        else replace(proof, is_outdated=True, failure=proof.failure and replace(proof.failure, output=""))
        for proof in proofs
    )


def is_blamed(task: TaskState) -> bool:
    return isinstance(task.stage, Ready) and task.stage.failure is not None


def is_unproved(task: TaskState) -> bool:
    return isinstance(task.stage, Ready) and task.stage.proving is not None


def _failure_of(tries: Sequence[Proof]) -> CheckFailure | None:
    """`setup` has to fail twice, as it mostly needs the network."""
    failures = [proof.failure for proof in tries if proof.failure]
    is_in_doubt = len(failures) == 1 and failures[0].problem.kind is ProblemKind.SETUP_FAILED
    return failures[-1] if failures and not is_in_doubt else None
