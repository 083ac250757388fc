"""Pull requests that stay drafts until they are to be merged, and CI that starts only then."""

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.ci_gate import Green, Pending, Red, grace
from parallel_issues.lifecycle.events import Facts, PullPolled
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.model.stages import AwaitingCi, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

# Seconds. Each gives way to a longer `ci_grace` or a shorter `ci_timeout`.
CI_ON_DRAFT = 20  # for a check to appear on a draft, before it is taken to be waiting for the draft's end
CI_AFTER_DRAFT = 120  # for a workflow that waits for that end to show


def is_ours(task: TaskState) -> bool:
    """One that a person has turned back into a draft is theirs to mark ready."""
    return task.publication.draft is not None and task.publication.draft.ended_at is None


def seen(task: TaskState, pull: Pull, facts: Facts) -> TaskState:
    """Whoever has marked it ready, CI may start now."""
    draft, stage = task.publication.draft, task.stage
    if not (draft and is_ours(task)) or pull.draft or pull.state is not PullState.OPEN:
        return task
    draft = replace(draft, ended_at=facts.now, last_checks=pull.checks)
    task = replace(task, publication=replace(task.publication, draft=draft))
    if isinstance(stage, AwaitingCi | Ready):
        return to.enter(task, AwaitingCi(stage.work, pull.number, facts.now, Wait(Awaited.CI)))
    return task


def verdict(
    task: TaskState, found: Green | Red | Pending, event: PullPolled, waited: float, settings: Settings
) -> Green | Red | Pending:
    """What the CI gate has `found`, as it counts for a draft, or for one that has only just been marked ready."""
    draft = task.publication.draft
    if draft is None:
        return found
    if draft.ended_at is not None:
        left = grace(settings, CI_AFTER_DRAFT if draft.defers_ci else 0) - (event.at - draft.ended_at)
        is_early = isinstance(found, Green) and event.pull.checks == draft.last_checks and left > 0
        return Pending(Wait(Awaited.SLOWER_CHECKS), left) if is_early else found
    if not (isinstance(found, Pending) and found.wait.on in (Awaited.FIRST_CHECK, Awaited.REQUIRED_CHECKS)):
        return found
    if settings.merge is MergeMode.NEVER and not draft.defers_ci:
        return found
    left = grace(settings, 0 if draft.defers_ci else CI_ON_DRAFT) - waited
    return Pending(found.wait, left) if left > 0 else Green()  # the gate is passed again before it is merged
