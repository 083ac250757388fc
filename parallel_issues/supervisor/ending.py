"""The last steps of every job, whether its supervisor takes them or whoever finds the supervisor dead."""

import time
from contextlib import suppress

from parallel_issues.model.job import Ending, Outcome
from parallel_issues.structs import replace
from parallel_issues.supervisor.workspace import WORKTREE_ERRORS, Workspace
from parallel_issues.system.process import CommandError
from parallel_issues.text import one_line

_HOOK_REFUSED = "a commit hook refused the change"


def complaint(error: Exception) -> str:
    return error.done.complaint if isinstance(error, CommandError) else str(error)


def with_work_saved(space: Workspace, outcome: Outcome) -> Outcome:
    try:
        saved = space.save()
    except WORKTREE_ERRORS as error:
        detail = one_line(complaint(error), 400)
        kept = str(space.tree.root)
        return replace(outcome, ending=Ending.UNSAVED, detail=detail, output=complaint(error), kept_worktree=kept)
    if saved is None:
        return outcome
    outcome = replace(outcome, head=saved.head)
    mistakes = "; the agent ".join(saved.mistakes)
    if saved.hook_refusal is not None:
        if outcome.ending is Ending.DONE:
            return replace(outcome, ending=Ending.HOOK_REFUSED, detail=_HOOK_REFUSED, output=saved.hook_refusal)
        return _with_remark(outcome, _HOOK_REFUSED)
    if not mistakes:
        return outcome
    if outcome.ending is Ending.DONE:
        return replace(outcome, ending=Ending.CRASHED, detail=f"it {mistakes}")
    return _with_remark(outcome, f"the agent {mistakes}")


def _with_remark(outcome: Outcome, remark: str) -> Outcome:
    return replace(outcome, detail=f"{outcome.detail}; {remark}" if outcome.detail else remark)


def with_worktree_removed(space: Workspace, outcome: Outcome) -> Outcome:
    if space.is_ours and not space.target:
        with suppress(OSError):  # nothing in it is needed, and `clean` will try again
            space.remove()
    if space.branch and outcome.head is None:
        with suppress(*WORKTREE_ERRORS):
            outcome = replace(outcome, head=space.repository.tip(space.branch))
    return replace(outcome, ended_at=time.time())
