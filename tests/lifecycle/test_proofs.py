"""The bisection, and when a job that gives no verdict is given up."""

import math

import pytest

from parallel_issues.lifecycle.proofs import Blame, Prove, lasting_fault, next_step
from parallel_issues.model.job import Ending
from parallel_issues.model.proof import CheckFailure, Proof
from parallel_issues.model.reasons import JobFault, Problem, ProblemKind

RED = CheckFailure(Problem(ProblemKind.CHECK_FAILED), "It failed")
NO_SETUP = CheckFailure(Problem(ProblemKind.SETUP_FAILED))


def proof(tree="tree", **result):
    return Proof("job", "base", "commit", tree, 0, {"1": "head"}, **result)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 16])
def test_the_first_task_that_breaks_a_batch_is_found_in_few_runs(size):
    trees = [f"with {count}" for count in range(1, size + 1)]
    for culprit in range(size):
        done = []
        while isinstance(step := next_step(trees, done), Prove):
            tree = trees[step.count - 1]
            done.append(proof(tree, failure=RED) if step.count > culprit else proof(tree, passed=True))

        assert step == Blame(culprit, RED)
        assert len(done) <= 1 + math.ceil(math.log2(size))


def test_a_failure_that_a_task_has_answered_for_no_longer_counts():
    assert next_step(["tree"], [proof(failure=RED, is_outdated=True)]) == Prove(1)


def test_setup_has_to_fail_twice():
    assert next_step(["tree"], [proof(failure=NO_SETUP)]) == Prove(1)
    assert next_step(["tree"], [proof(failure=NO_SETUP)] * 2) == Blame(0, NO_SETUP)


@pytest.mark.parametrize(("ending", "allowed"), [(Ending.NO_WORKTREE, 1), (Ending.LOST, 5)])
def test_a_job_that_keeps_breaking_off_is_given_up(ending, allowed):
    stopped, broken = proof(fault=JobFault(Ending.STOPPED)), proof(fault=JobFault(ending))

    assert lasting_fault([stopped] * 9 + [broken] * allowed) is None
    assert lasting_fault([broken] * (allowed + 1)).ending is ending
