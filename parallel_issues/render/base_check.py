"""What is said of the check of the base."""

from parallel_issues.lifecycle import base_check
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.reasons import ProblemKind
from parallel_issues.model.run import Run
from parallel_issues.render import pauses
from parallel_issues.text import listing

_MOST_LINES = 40


def red_base_pause(run: Run, mended_by: str = "") -> pauses.Pause:
    """`mended_by` names unmerged work with which the check passes."""
    proof = base_check.red_proof(run)
    assert proof and proof.failure
    problem = proof.failure.problem
    what = "the check is red" if problem.names == ("check",) else f"the check ({listing(problem.names)}) is red"
    if problem.kind is ProblemKind.SETUP_FAILED:
        what = "`setup` fails"
    pause = pauses.RED_BASE_MENDED if mended_by else pauses.RED_BASE
    return pause.fill(run, what=what, target=run.target.origin, commit=proof.commit[:10], ready=mended_by)


def red_base_output(run: Run) -> str | None:
    """The end of what it printed, for as long as the run is held up by it."""
    proof = base_check.red_proof(run)
    if not (proof and proof.failure and run.base_check is BaseCheck.RED):
        return None
    return "\n".join(proof.failure.output.splitlines()[-_MOST_LINES:])


def red_base_warning(run: Run) -> str:
    pause = red_base_pause(run)
    return f"{pause.reason[0].upper()}{pause.reason[1:]}.\n{red_base_output(run)}\n{pause.advice}"
