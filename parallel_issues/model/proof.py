"""Runs of `setup` and the check on a fresh checkout, with no agent. They belong to the run and not to one task."""

from collections.abc import Mapping
from enum import StrEnum

from parallel_issues.model.reasons import JobFault, Problem
from parallel_issues.structs import Struct, field


class CheckFailure(Struct, frozen=True):
    problem: Problem
    output: str = ""


class Proof(Struct, frozen=True):
    job: str
    base: str  # the target's commit
    commit: str  # that, with the tasks' work merged in
    tree: str
    started_at: float
    heads: Mapping[str, str] = field(default_factory=dict)  # by task, in merge order; none in a check of the base
    # One of these three is set once the job has ended. A job that was stopped ends with a fault too.
    passed: bool = False
    failure: CheckFailure | None = None
    fault: Problem | JobFault | None = None
    is_outdated: bool = False  # it did not pass, and one of its tasks has since been sent back or stopped

    @property
    def is_running(self) -> bool:
        return not (self.passed or self.failure or self.fault)


class BaseCheck(StrEnum):
    PENDING = "pending"
    CLEAR = "clear"  # it passed, or is not to be run
    RED = "red"
    IN_DOUBT = "in-doubt"  # it never passed, but work has landed on it, or `resume` went on regardless
