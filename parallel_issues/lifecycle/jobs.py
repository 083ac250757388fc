"""What the progress and the end of a job mean for its task."""

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import base_check, collisions, crews, review_rounds, steering, wording
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.diff_guard import leave
from parallel_issues.lifecycle.events import Facts, JobEnded
from parallel_issues.lifecycle.model_choice import on_larger_model
from parallel_issues.model import stages
from parallel_issues.model.job import (
    LASTING_REFUSALS,
    MODEL_REFUSALS,
    Ending,
    JobStage,
    Outcome,
    Progress,
    Role,
    StoppedBy,
)
from parallel_issues.model.proof import CheckFailure
from parallel_issues.model.reasons import Awaited, JobFault, Problem, ProblemKind, StoredText, Wait
from parallel_issues.model.stages import AwaitingAgent, Building, Reviewing, Verifying, Work
from parallel_issues.model.state import Attempt, Brief, Cause, Member, Permissions, TaskState
from parallel_issues.structs import replace

MOST_RETRIES = 1
MOST_LOSSES = 5  # a job that keeps losing its supervisor is probably what kills it

FAULTS = {Ending.CRASHED, Ending.TIMED_OUT, Ending.STALLED, Ending.NO_WORKTREE}
# Not the task's fault, so it goes on later with no retry used.
INTERRUPTIONS = {*MODEL_REFUSALS, Ending.OVER_BUDGET, Ending.STOPPED, Ending.LOST, Ending.UNSAVED}


def is_wanted(task: TaskState, facts: Facts, progress: Progress | None = None) -> bool:
    """Whether its job should go on. A check costs nothing, so it does even when the agents are stopped."""
    if steering.is_open(task):
        return True
    if steering.must_stop_for_message(task, progress):
        return False
    has_agent = task.job and task.job.role and not (progress and progress.stage is JobStage.CHECKING)
    return isinstance(task.stage, stages.RunningJob) and not (has_agent and (facts.stop_agents or task.cut_short))


def progressed(task: TaskState, job: Attempt, progress: Progress) -> TaskState:
    stage = task.stage
    if not task.holds_claims:
        return task
    if progress.host != job.host:
        task = replace(task, history=(*task.history[:-1], replace(job, host=progress.host)))
    if job.role is Role.BUILD:
        task = to.claim(task, progress.changed_files)
    question = Wait(Awaited.APPROVAL, detail=progress.activity) if progress.stage is JobStage.WAITING else None
    if isinstance(stage, Building):
        agent_exited = progress.stage is JobStage.CHECKING and job.role is Role.BUILD
        return to.enter(task, replace(stage, why=question, agent_exited=agent_exited))
    if isinstance(stage, Reviewing):
        return to.enter(task, replace(stage, why=question))
    return task


def ended(task: TaskState, job: Attempt, event: JobEnded, facts: Facts) -> TaskState:
    return steering.job_ended(task, _ended(task, job, event, facts), event.outcome, facts)


def _ended(task: TaskState, job: Attempt, event: JobEnded, facts: Facts) -> TaskState:
    outcome = replace(event.outcome, gates=()) if job.has_old_check else event.outcome
    job = replace(
        job,
        ending=outcome.ending,
        ended_at=max(outcome.ended_at or facts.now, job.started_at),
        cost_usd=outcome.cost_usd,
        agent_started=outcome.agent_started and not job.by_person,
        messages=job.messages + outcome.messages,
        host=outcome.host or job.host,
    )
    task = replace(task, history=(*task.history[:-1], job), kept_worktree=outcome.kept_worktree)
    task = to.notice(task, *outcome.notices)
    if event.work and isinstance(task.stage, Building | stages.Cancelling | stages.Stopped | stages.Blocked):
        task = to.enter(task, replace(task.stage, work=event.work))
    match task.stage:
        case stages.Cancelling():
            return to.cancel(task)
        case Building() as stage if job.role is Role.BUILD:
            built = review_rounds.built(task, _after_build(task, stage, outcome, facts), job, outcome)
            return collisions.built(built, outcome, facts)
        case Building(work, goes_first):
            return _after_member(task, AwaitingAgent(work, goes_first), crews.member_of(task, job), outcome)
        case Reviewing(work):
            return _after_member(task, Reviewing(work), crews.member_of(task, job), outcome)
        case stages.MessageCheck() as stage:
            return _after_message_check(task, stage, outcome, facts)
        case Verifying() as stage if not job.has_old_check:
            return _after_verifying(task, stage, outcome, facts)
        case stages.Blocked() | stages.Held() if job in task.builds and task.brief.cause is Cause.FIRST:
            return replace(task, brief=Brief(Cause.CONTINUE))  # or its next start would be told nothing of this one
    return task


def _after_build(task: TaskState, stage: Building, outcome: Outcome, facts: Facts) -> TaskState:
    result, work, brief = outcome.result, stage.work, task.brief
    task = _with_result(wording.after_build(task, outcome), outcome)
    if outcome.ending in INTERRUPTIONS | FAULTS:
        if outcome.agent_started:
            cause = Cause.RETRY if outcome.ending in FAULTS else Cause.CONTINUE
            task = _briefed(task, Brief(cause, JobFault.of(outcome), outcome.output))
        return _again(task, AwaitingAgent(work, stage.goes_first, JobFault.of(outcome)), outcome)
    if outcome.ending is Ending.BLOCKED:
        blocked = Problem(ProblemKind.AGENT_BLOCKED, detail=outcome.detail or result.summary)
        if result.question:
            blocked = Problem(ProblemKind.QUESTION, detail=result.question)
        return to.hold(_briefed(task, Brief(Cause.RETRY, blocked)), blocked)
    if outcome.withheld:
        return leave.send_back(task, outcome.withheld, facts)
    if isinstance(brief.why, Problem | StoredText) and work and work.head == brief.unresolved:
        return to.repair_with(task, brief, brief.why, facts)
    if not (work and work.files):
        return to.fail(_briefed(task, Brief()), Problem(ProblemKind.NO_CHANGE, detail=result.summary))
    if outcome.ending is Ending.HOOK_REFUSED:
        return to.repair(task, Problem(ProblemKind.HOOK_REFUSED), facts, outcome.output)
    if failure := check_failure(outcome):
        return base_check.after_failure(task, work, failure, facts)
    if refused := wording.if_commit_refused(task):
        return refused
    task = replace(task, brief=Brief())
    if has_unreported_gates(outcome, facts.settings):
        return to.enter(task, Verifying(work, stage.goes_first))
    return to.enter(_tested(task, work, facts), stages.OverlapCheck(work, stage.goes_first))


def _with_result(task: TaskState, outcome: Outcome) -> TaskState:
    """What was allowed or tested for the last build does not hold for this one."""
    result = outcome.result
    if task.brief.cause is Cause.TITLE:  # its summary speaks of the title, and not of the change
        result = replace(result, summary=task.summary or result.summary, findings=result.findings or None)
    return replace(
        task,
        summary=result.summary or task.summary,
        notes={**task.notes, **result.notes},
        findings=task.findings if result.findings is None else result.findings,
        gates=outcome.gates,
        session=outcome.session or task.session,
        permissions=Permissions(),
        retests=None,
        lacks_ci=False,
    )


def _after_member(task: TaskState, stage: AwaitingAgent | Reviewing, member: Member, outcome: Outcome) -> TaskState:
    # Without its login the other vendor's agent only fails to give an opinion, where ours would stop the run.
    excused = member.second_opinion and outcome.ending in LASTING_REFUSALS
    works_alone = len(task.crew) == 1
    if (outcome.ending in INTERRUPTIONS and not excused) or (outcome.ending in FAULTS and works_alone):
        return _again(task, replace(stage, why=JobFault.of(outcome)), outcome)
    if outcome.ending is Ending.BLOCKED and outcome.result.question and not task.builder:
        return to.hold(task, Problem(ProblemKind.QUESTION, detail=outcome.result.question))
    opinion = crews.opinion_of(task, member, outcome)
    return to.enter(replace(task, opinions=(*task.opinions, opinion)), stage)


def _after_verifying(task: TaskState, stage: Verifying, outcome: Outcome, facts: Facts) -> TaskState:
    breaks_setup = outcome.setup_failed and task.tries.retries >= MOST_RETRIES
    if outcome.ending is not Ending.DONE and not breaks_setup:
        return _again(task, replace(stage, why=JobFault.of(outcome)), outcome)
    task = replace(task, gates=outcome.gates)
    if failure := check_failure(outcome):
        return base_check.after_failure(task, stage.work, failure, facts)
    if has_unreported_gates(outcome, facts.settings):
        return to.fail(task, Problem(ProblemKind.CHECK_NOT_RUN))
    return to.enter(_tested(task, stage.work, facts), stages.OverlapCheck(stage.work, stage.goes_first))


def _after_message_check(task: TaskState, stage: stages.MessageCheck, outcome: Outcome, facts: Facts) -> TaskState:
    if outcome.ending is Ending.DONE:
        return wording.message_checked(task, stage, outcome)
    if task.tries.retries >= MOST_RETRIES and (failure := check_failure(outcome)):  # the work breaks `setup`
        return to.repair(task, failure.problem, facts, failure.output)
    return _again(task, stages.Publishing(stage.work), outcome)


def _again(task: TaskState, stage: stages.Stage, outcome: Outcome) -> TaskState:
    """Have a job that broke off done again from `stage`, within the limits."""
    tries = task.tries
    if outcome.stopped_by is StoppedBy.CTRL_C:
        return to.hold(task, Problem(ProblemKind.CTRL_C))
    if outcome.ending is Ending.LOST:
        tries = replace(tries, interruptions=tries.interruptions + 1)
        if tries.interruptions > MOST_LOSSES:
            return to.fail(task, replace(JobFault.of(outcome), times=tries.interruptions))
    elif outcome.ending not in INTERRUPTIONS:
        if tries.retries >= MOST_RETRIES:
            return to.fail(task, JobFault.of(outcome))
        tries = replace(tries, retries=tries.retries + 1)
        if task.history[-1].role is Role.BUILD and outcome.agent_started:
            task = on_larger_model(task)
    return to.enter(replace(task, tries=tries), stage)


def _briefed(task: TaskState, brief: Brief) -> TaskState:
    """A repair or rerun that did not come off still needs what it was told, so that stays."""
    if task.brief.cause in (Cause.REPAIR, Cause.REVIEW, Cause.TITLE, Cause.RERUN, Cause.CONFLICT):
        return task
    return replace(task, brief=brief)


def _tested(task: TaskState, work: Work, facts: Facts) -> TaskState:
    return replace(task, tested=work.tree) if facts.settings.check else task


def check_failure(outcome: Outcome) -> CheckFailure | None:
    if outcome.setup_failed:
        return CheckFailure(Problem(ProblemKind.SETUP_FAILED), f"== {outcome.detail} ==\n{outcome.output}")
    failed = [gate for gate in outcome.gates if not gate.passed]
    if not failed:
        return None
    output = "\n\n".join(f"== {gate.name} ==\n{gate.output}" for gate in failed)
    return CheckFailure(Problem(ProblemKind.CHECK_FAILED, tuple(gate.name for gate in failed)), output)


def has_unreported_gates(outcome: Outcome, settings: Settings) -> bool:
    """A cluster's worker runs its own clone's gates, which need not be the run's."""
    return bool({gate.name for gate in settings.check} - {gate.name for gate in outcome.gates})
