"""Whether green work may land now, so that the target never fails the check by our hand."""

from collections.abc import Iterable

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.lifecycle import effects, time_limits
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Comparison, ConflictPrepared, Facts, MayLand
from parallel_issues.model import stages
from parallel_issues.model.forge import MergeRefusal
from parallel_issues.model.reasons import Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.stages import Ready, Work
from parallel_issues.model.state import Brief, Cause, Retests, TaskState
from parallel_issues.structs import replace

MOST_REFUSALS = 3
MOST_RETESTS = 3  # more are allowed until `ci_timeout` has passed too


def has_consent(task: TaskState, settings: Settings) -> bool:
    return settings.merge is MergeMode.AUTO or task.permissions.merge


def is_exclusive(task: TaskState) -> bool:
    return isinstance(task.stage, stages.Delivering) and task.stage.exclusive


def is_next(task: TaskState, moving: Iterable[TaskState], settings: Settings) -> bool:
    """Whether it may land before the other builders that are `moving`."""
    others = [other for other in moving if other.key != task.key]
    if is_exclusive(task) or any(map(is_exclusive, others)):
        return is_exclusive(task)
    return _goes_alone(task, settings) or not any(
        other.wave == task.wave and other.position < task.position and not isinstance(other.stage, stages.InMergeQueue)
        for other in others
    )


def is_wave_complete(task: TaskState, moving: Iterable[TaskState], settings: Settings) -> bool:
    """A wave's tasks are proved together, so they wait for those of its builders that are still `moving`."""
    return _goes_alone(task, settings) or not any(
        other.wave == task.wave and not isinstance(other.stage, stages.InMergeQueue) for other in moving
    )


def _goes_alone(task: TaskState, settings: Settings) -> bool:
    return settings.rolling or task.permissions.out_of_turn


def try_to_land(task: TaskState, stage: Ready, event: MayLand, facts: Facts) -> TaskState | effects.Effect:
    work, comparison, settings = stage.work, event.comparison, facts.settings
    if stage.proving or not has_consent(task, settings):
        return task
    if _is_untested(task, settings):
        return to.hold(task, Problem(ProblemKind.NOTHING_PROVES_IT))
    if decided := if_unmergeable(task, work, comparison, facts):
        return decided
    if comparison.adds_nothing:
        return effects.ConfirmLanded(work, comparison.tip)
    if not (event.must_update and comparison.is_behind):
        return effects.LandWork(work, comparison.tree, event.followers)
    if has_retested_too_long(task, comparison.tip, facts):
        return to.hold(task, Problem(ProblemKind.BASE_KEEPS_MOVING))
    return effects.MergeBaseIn(work, comparison, retest=True)


def base_merged_in(task: TaskState, work: Work, facts: Facts, *, retest: bool) -> TaskState:
    """For a retest the check has already passed on this tree, and only CI is left."""
    if retest:
        return to.enter(retested(task, work.base, facts), stages.Publishing(work, exclusive=True))
    return to.enter(task, stages.Verifying(work, to.goes_first(task)))


def if_unmergeable(
    task: TaskState, work: Work, comparison: Comparison, facts: Facts
) -> TaskState | effects.Effect | None:
    """What happens to work that must not be merged with its base as it is. None if it may be."""
    if comparison.overlap:
        return to.postpone(task, work, comparison.overlap, facts)
    if comparison.rewritten:  # merging would bring back the commits that were taken off the target
        return effects.SetWorkAside(work, Problem(ProblemKind.BASE_REWRITTEN))
    if not comparison.conflicts:
        return None
    if to.can_repair(task, facts):
        return effects.PrepareConflict(work, comparison)
    return to.repair(task, Problem(ProblemKind.CONFLICT, comparison.conflicts), facts)


def hand_over_conflict(task: TaskState, stage: stages.Delivering, event: ConflictPrepared, facts: Facts) -> TaskState:
    problem = Problem(ProblemKind.CONFLICT, event.files)
    brief = Brief(Cause.CONFLICT, problem, patch=event.patch, patch_branch=event.branch, unresolved=event.work.head)
    return to.repair_with(to.enter(task, replace(stage, work=event.work)), brief, problem, facts)


def delayed(task: TaskState, stage: Ready, wait: Wait, kind: MergeRefusal | None, facts: Facts) -> TaskState:
    if _is_untested(task, facts.settings):
        return to.hold(task, Problem(ProblemKind.NOTHING_PROVES_IT))
    last = stage.obstacle or stages.Obstacle(wait, facts.now)
    if time_limits.starts_anew(last.wait, wait, facts.settings):
        last = replace(last, since=facts.now)
    if time_limits.has_no_limit(wait, facts.settings):
        task = replace(task, retests=None)
    refusals = last.refusals + (kind is MergeRefusal.OTHER)
    if refusals >= MOST_REFUSALS:
        return to.hold(task, Problem(ProblemKind.MERGE_REFUSED, detail=wait.detail))
    if time_limits.has_run_out(wait, facts.now - last.since, facts.settings):
        return to.hold(task, TimedOut(wait))
    passing = kind in (MergeRefusal.MOVED, MergeRefusal.OTHER)
    obstacle = stages.Obstacle(wait, last.since, refusals, passing)
    return to.enter(task, replace(stage, obstacle=obstacle, exclusive=stage.exclusive and passing))


def enqueued(task: TaskState, stage: Ready, pr: int, facts: Facts) -> TaskState:
    """With a check set it stays exclusive, as the next task has to be tested together with it."""
    task = replace(task, publication=replace(task.publication, enqueued=True))
    return to.enter(task, stages.InMergeQueue(stage.work, pr, facts.now, bool(facts.settings.check)))


def _is_untested(task: TaskState, settings: Settings) -> bool:
    return task.lacks_ci and not (settings.merge_without_ci or task.permissions.ci_waived or task.permissions.merge)


def retested(task: TaskState, tip: str, facts: Facts) -> TaskState:
    retests = task.retests or Retests(facts.now)
    return replace(task, retests=replace(retests, tips=retests.tips | {tip}))


def has_retested_too_long(task: TaskState, tip: str, facts: Facts) -> bool:
    """Each new commit on the target starts the test again, which must not go on for ever."""
    retests = task.retests
    if retests is None or tip in retests.tips:
        return False
    return len(retests.tips) >= MOST_RETESTS and facts.now - retests.since > facts.settings.ci_timeout
