"""Reading a task that was stored in format 1 of the run state, which had flags and sentences in place of stages."""

from collections.abc import Mapping

from parallel_issues.model import stages
from parallel_issues.model.job import Finding, GateResult, Role, Session
from parallel_issues.model.reasons import Awaited, StoredText, Wait
from parallel_issues.model.run import LogEntry
from parallel_issues.model.stages import Phase, Stage, Step, Work
from parallel_issues.model.state import (
    Attempt,
    Brief,
    Cause,
    Member,
    Opinion,
    Permissions,
    Publication,
    TaskState,
    Tries,
    Verdict,
)
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct

_STEPS = {"build": Step.BUILD, "verify": Step.CHECK, "turn": Step.CHECK, "review": Step.REVIEW}
_UNCHANGED = (
    "key", "wave", "position", "branch", "claims", "crew", "full_crew", "verdict", "history", "session",
    "kept_worktree", "summary", "notes", "findings", "gates", "tested", "message", "applying", "applied",
)  # fmt: skip


class OldBrief(Struct, frozen=True):
    cause: Cause
    reason: str
    output: str
    patch: str
    patch_branch: str | None
    unresolved: str | None


class OldOpinion(Struct, frozen=True):
    member: str
    agent: str
    round: int
    summary: str
    findings: tuple[Finding, ...]
    failure: str | None


class OldTask(Struct, frozen=True):
    key: str
    wave: int
    position: int
    phase: Phase
    step: str
    since: float
    reason: str | None
    advice: str | None
    patient: bool
    exhausted: bool
    admitted: bool
    claims: Claims
    exact: bool
    crew: tuple[Member, ...]
    full_crew: bool
    opinions: tuple[OldOpinion, ...]
    history: tuple[Attempt, ...]
    brief: OldBrief
    retries: int
    repairs: int
    interruptions: int
    session: Session | None
    branch: str | None
    base: str | None
    head: str | None
    changed_files: tuple[str, ...]
    cleared: bool
    gates: tuple[GateResult, ...]
    tested: str | None
    summary: str
    notes: Mapping[str, str]
    findings: tuple[Finding, ...]
    added_packages: tuple[str, ...]
    kept_worktree: str | None
    pr: int | None
    pr_url: str | None
    pushed: str | None
    shared: bool
    answered_reviews: tuple[str, ...]
    closed_pr: int | None
    unproved: bool
    accepted: bool
    ci_waived: bool
    approved: bool
    message: str | None
    merging: bool
    applying: tuple[str, ...]
    applied: tuple[str, ...]
    cancelling: bool
    commit: str | None
    landed_at: float | None
    verdict: Verdict | None


def task_of(old: OldTask) -> TaskState:
    """Raises ValueError for a combination that format 1 never wrote."""
    brief, enqueued = old.brief, old.step == "queue"
    return TaskState(
        **{name: getattr(old, name) for name in _UNCHANGED},
        stage=_stage(old),
        claims_are_exact=old.exact,
        opinions=tuple(map(_opinion, old.opinions)),
        tries=Tries(old.retries, old.repairs, old.interruptions),
        brief=Brief(brief.cause, _text(brief.reason), brief.output, brief.patch, brief.patch_branch, brief.unresolved),
        publication=Publication(
            old.pushed, old.shared, old.pr, old.pr_url, old.closed_pr, old.answered_reviews, enqueued
        ),
        permissions=Permissions(old.approved, old.accepted, old.ci_waived),
    )


def log_of(task: TaskState) -> list[LogEntry]:
    """As much of a log as its jobs' times give."""
    entries = []
    for job in task.history:
        phase = Phase.CHECKING if job.role in (None, Role.REVIEW) else Phase.RUNNING
        entries.append(LogEntry(task.key, job.started_at, "MayStart", phase, job=job.id))
        if job.ended_at is not None:
            entries.append(LogEntry(task.key, job.ended_at, "JobEnded", Phase.CHECKING))
    if entries and task.job is None:
        entries.append(LogEntry(task.key, task.landed_at or entries[-1].at, "Upgraded", task.phase, task.stage.why))
    return entries


def _text(sentence: str | None) -> StoredText | None:
    return StoredText(sentence) if sentence else None


def _opinion(old: OldOpinion) -> Opinion:
    return Opinion(old.member, old.agent, old.round, old.summary, old.findings, _text(old.failure))


def _stage(old: OldTask) -> Stage:
    work = Work(old.base, old.head, "", old.changed_files, old.added_packages) if old.base and old.head else None
    during = _STEPS.get(old.step, Step.DELIVER)
    why = StoredText(old.reason or "", old.advice, old.patient, old.exhausted, old.unproved)
    match old.phase:
        case Phase.LANDED if old.commit:
            return stages.Landed(work, old.commit, old.landed_at or old.since, old.unproved)
        case Phase.REPORTED:
            return stages.Reported()
        case Phase.BLOCKED:
            return stages.Blocked(why)
        case Phase.HELD:
            return stages.Held(work, during, why)
        case Phase.FAILED:
            return stages.Failed(work, during, why)
        case Phase.CANCELLED:
            return stages.Cancelled(work, during, why)
    if old.cancelling:
        return stages.Cancelling(work, during)
    if during is Step.BUILD:
        return _building(old, work)
    if work is None:
        raise ValueError(f"no work at the step {old.step}")
    return _built(old, work)


def _question(old: OldTask) -> Wait | None:
    return Wait(Awaited.APPROVAL, detail=old.reason or "") if old.phase is Phase.WAITING else None


def _building(old: OldTask, work: Work | None) -> Stage:
    if not old.admitted:
        return stages.Queued(work, _text(old.reason))
    if old.history and old.history[-1].ending is None:
        return stages.Building(work, old.cleared, _question(old), old.phase is Phase.CHECKING)
    return stages.AwaitingAgent(work, old.cleared, _text(old.reason))


def _built(old: OldTask, work: Work) -> Stage:
    if not old.admitted:
        return stages.Deferred(work, _text(old.reason))
    match old.step:
        case "verify":
            return stages.Verifying(work, old.cleared)
        case "turn":
            return stages.OverlapCheck(work, old.cleared)
        case "review":
            return stages.Reviewing(work, _question(old))
        case "publish":
            return stages.Publishing(work, old.merging)
        case "ci" if old.pr:
            return stages.AwaitingCi(work, old.pr, old.since, Wait(Awaited.CI), old.merging)
        case "queue" if old.pr:
            return stages.InMergeQueue(work, old.pr, old.since, old.unproved, old.merging)
        case "land" | "combine":  # a check of the merged result that was under way is stopped, and done again
            return stages.Ready(work, old.since, old.unproved, old.merging)
    raise ValueError(f"no stage for the step {old.step}")
