"""The moves that events of many kinds have in common."""

from parallel_issues.lifecycle.events import Facts
from parallel_issues.model import reasons, stages
from parallel_issues.model.notices import Notice
from parallel_issues.model.reasons import Problem
from parallel_issues.model.stages import Stage, Step, Work
from parallel_issues.model.state import Brief, Cause, TaskState, Verdict
from parallel_issues.paths import Claims
from parallel_issues.structs import replace


def enter(task: TaskState, stage: Stage) -> TaskState:
    """A task claims every file that its work changes."""
    files = stage.work.files if stage.work else ()
    return replace(claim(task, files), stage=stage)


def claim(task: TaskState, files: tuple[str, ...]) -> TaskState:
    if task.claims.files.issuperset(files):
        return task
    return replace(task, claims=task.claims | Claims(frozenset(files)))


def stand_on(task: TaskState, keys: tuple[str, ...]) -> TaskState:
    return replace(task, stack=replace(task.stack, wanted=keys))


def notice(task: TaskState, *notices: Notice) -> TaskState:
    return replace(task, notices=tuple(dict.fromkeys((*task.notices, *notices))))


def goes_first(task: TaskState) -> bool:
    """Whether its change has passed the Iron Rule, and so wins any collision from now on."""
    if isinstance(task.stage, stages.Producing):
        return task.stage.goes_first
    return isinstance(task.stage, stages.Reviewing | stages.Delivering)


def step_of(stage: Stage) -> Step:
    if isinstance(stage, stages.Stopped | stages.Cancelling | stages.Blocked):
        return stage.during
    if isinstance(stage, stages.Deferred | stages.Verifying | stages.AwaitingBase | stages.OverlapCheck):
        return Step.CHECK
    if isinstance(stage, stages.Reviewing):
        return Step.REVIEW
    return Step.DELIVER if isinstance(stage, stages.Delivering | stages.InParent) else Step.BUILD


def hold(task: TaskState, why: reasons.Hold) -> TaskState:
    """A cancellation that is under way stands."""
    return task if task.cancelling else enter(task, stages.Held(task.work, step_of(task.stage), why))


def hold_unresolved(task: TaskState) -> TaskState:
    """For work that still lacks the part that conflicted."""
    return hold(task, Problem(reasons.ProblemKind.CONFLICT_UNRESOLVED, detail=task.brief.patch_branch or ""))


def fail(task: TaskState, why: reasons.Failure) -> TaskState:
    verdict = Verdict.FAILED if task.full_crew else task.verdict
    return enter(replace(task, verdict=verdict), stages.Failed(task.work, step_of(task.stage), why))


def cancel(task: TaskState) -> TaskState:
    return enter(task, stages.Cancelled(task.work, step_of(task.stage), Problem(reasons.ProblemKind.CANCELLED)))


def can_repair(task: TaskState, facts: Facts) -> bool:
    allowed = max(facts.settings.repairs, task.tries.granted_repairs)
    return task.tries.repairs < allowed and not task.permissions.doubts_overruled


def repair(task: TaskState, problem: Problem | reasons.StoredText, facts: Facts, output: str = "") -> TaskState:
    return repair_with(task, Brief(Cause.REPAIR, problem, output), problem, facts)


def repair_with(task: TaskState, brief: Brief, problem: Problem | reasons.StoredText, facts: Facts) -> TaskState:
    """Back to its builder with its claims kept, or held if it has no repair left."""
    task = replace(task, brief=brief)
    if not can_repair(task, facts):
        return hold(task, reasons.OutOfRepairs(problem, task.tries.repairs))
    task = replace(task, tries=replace(task.tries, repairs=task.tries.repairs + 1))
    return enter(task, stages.AwaitingAgent(task.work, goes_first(task), problem))


def postpone(task: TaskState, work: Work, overlap: reasons.Overlap, facts: Facts) -> TaskState:
    """It lost a collision, and waits for a later wave with its patch saved."""
    task = to_later_wave(task, stages.Deferred(work, replace(overlap, postponed=True)), facts)
    return claim(task, overlap.migrations)  # so that it waits until those have landed or are given up


def to_later_wave(task: TaskState, stage: stages.Unadmitted, facts: Facts) -> TaskState:
    wave = task.wave if facts.settings.rolling else max(facts.wave, task.wave)
    task = replace(without_approval(task), wave=wave + 1, position=-1)
    return _defer(task, stage) if isinstance(stage, stages.Deferred) else enter(task, stage)


def requeue(task: TaskState, work: Work | None, facts: Facts, *, needs_agent: bool) -> TaskState:
    """Take up a task that had stopped. It let go of its claims, so its change passes the Iron Rule anew."""
    if not facts.settings.rolling:
        task = replace(task, wave=facts.wave + 1, position=-1)
    if needs_agent or not (work and work.files):
        return enter(task, stages.Queued(work))
    return _defer(task, stages.Deferred(work, reasons.Wait(reasons.Awaited.NEW_LOOK)))


def without_approval(task: TaskState) -> TaskState:
    return replace(task, permissions=replace(task.permissions, merge=False, out_of_turn=False))


def _defer(task: TaskState, stage: stages.Deferred) -> TaskState:
    return replace(task, stage=stage, claims=Claims(frozenset(stage.work.files)), claims_are_exact=True)
