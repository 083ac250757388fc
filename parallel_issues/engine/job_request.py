"""What a runner is asked to do. It follows from the saved task, so a crash before the start loses nothing."""

from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import closing, crews, wording
from parallel_issues.lifecycle.stacks import are_stacked
from parallel_issues.model.job import CommitRules, Job, MessagesToCheck, Role
from parallel_issues.model.notices import NoticeKind
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import MessageCheck, Phase, Reviewing
from parallel_issues.model.state import Attempt, Cause, Member, Opinion, TaskState
from parallel_issues.render.message import joined, reference, title_of, with_trailer
from parallel_issues.render.notices import notice_text
from parallel_issues.render.prompt import build_prompt, member_prompt
from parallel_issues.render.reasons import sentence
from parallel_issues.structs import replace
from parallel_issues.text import slug


def next_job_id(ctx: Context, task: TaskState) -> str:
    return f"{ctx.run.id}-{slug(task.key)}-{len(task.history) + 1}"


def base_of_job(task: TaskState) -> str:
    """What its latest job's changes count from."""
    return task.work.base if task.work else task.history[-1].start


def job_without_agent(ctx: Context, task: TaskState, job_id: str, start: str) -> Job:
    settings = ctx.settings
    return Job(
        job_id,
        ctx.run.id,
        task.key,
        ctx.plan.by_key[task.key].title,
        start,
        None,
        attempt=max(len(task.builds), 1),
        base=base_of_job(task),
        timeout=settings.timeout,
        stall=settings.stall,
        auto_approve=settings.auto_approve,
        base_names=(ctx.base_branch(task), ctx.run.target.branch, ctx.run.target.base),
    )


def job_for(ctx: Context, task: TaskState) -> Job:
    attempt, planned, settings = task.history[-1], ctx.plan.by_key[task.key], ctx.settings
    job = job_without_agent(ctx, task, attempt.id, attempt.start)
    job = replace(job, role=attempt.role, budget_usd=attempt.budget_usd)
    if isinstance(task.stage, MessageCheck):
        return replace(job, message_check=MessagesToCheck(task.stage.messages, str(task.branch)))
    if attempt.role is None:
        return job
    member = crews.member_of(task, attempt)
    if attempt.role is not Role.BUILD:
        return replace(job, agent=member.agent, prompt=_member_prompt(ctx, task, member))
    # When a person or a queue merges the pull request, its commits' messages are all that says whose work it is.
    message = joined(title_of(planned, task), reference(planned))
    return replace(
        job,
        agent=member.agent,
        prompt=_builder_prompt(ctx, task),
        branch=task.branch,
        patch_branch=task.brief.patch_branch,
        claims=task.claims,
        message=with_trailer(message, task) if settings.land is Land.PR else message,
        commits=_commit_rules(ctx, task, attempt),
        session=task.session,
        skill=settings.skill,
        takes_messages=not settings.temporal,
        model=attempt.model,
        mends_setup=task.brief.why == Problem(ProblemKind.SETUP_FAILED),
    )


def _commit_rules(ctx: Context, task: TaskState, attempt: Attempt) -> CommitRules:
    if wording.must_reword(task):
        return CommitRules(ctx.settings.signoff, squash=True)
    # A conflict counts as resolved once the head has moved, so only the agent may move it.
    fixed = attempt.start if attempt.cause is Cause.CONFLICT else task.publication.pushed
    return CommitRules(ctx.settings.signoff, fixed if fixed and ctx.git.contains(attempt.start, fixed) else None)


def _builder_prompt(ctx: Context, task: TaskState) -> str:
    planned, snapshot = ctx.plan.by_key[task.key], ctx.snapshot()
    held = {
        ctx.name(other.key): sorted(other.claims.files | other.claims.patterns)
        for other in ctx.ordered()
        if other.holds_claims and other.key != task.key and other.claims and not are_stacked(task, other)
    }
    notes = closing.notes(snapshot, planned) if planned.closing else {}
    # The agent has to know of files that it wrote and that its new worktree lacks.
    lacking = (NoticeKind.IGNORED_SOURCES, NoticeKind.WITHHELD)
    hidden = [notice_text(notice) for notice in task.notices if notice.kind in lacking]
    return build_prompt(
        ctx.ports.references,
        planned,
        ctx.settings,
        brief=task.brief,
        remarks=task.hearing.round,
        reason=". ".join([sentence(snapshot, task, task.brief.why), *hidden[-1:]]) if task.brief.why else "",
        held=held,
        notes={ctx.name(key): theirs for key, theirs in notes.items() if key in task.applying},
        findings=_findings(ctx, task),
        conventions=ctx.conventions,
        wording=task.wording,
        messages=task.steering.messages,
    )


def _member_prompt(ctx: Context, task: TaskState, member: Member) -> str:
    work = task.stage.work if isinstance(task.stage, Reviewing) else None
    patch = ctx.git.patch(work.base, work.head) if work else ""
    # Members work independently. Only a second opinion on a report has to see that report.
    findings = _findings(ctx, task, own=member.second_opinion and not work)
    planned = ctx.plan.by_key[task.key]
    base, messages = base_of_job(task), task.steering.messages
    return member_prompt(
        ctx.ports.references, planned, member, base=base, patch=patch, findings=findings, messages=messages
    )


def _findings(ctx: Context, task: TaskState, *, own: bool = True) -> dict[str, str]:
    """What reporting dependencies found, and what the task's own crew found before any build."""
    needed = (ctx.tasks[key] for key in ctx.plan.by_key[task.key].depends_on)
    found = {ctx.name(other.key): _as_text(other) for other in needed if other.phase is Phase.REPORTED}
    early = [opinion for opinion in task.opinions if own and opinion.round == 0 and opinion.failure is None]
    return found | {opinion.member: _as_text(opinion) for opinion in early}


def _as_text(source: TaskState | Opinion) -> str:
    return "\n".join([source.summary, *(f"- {finding.severity}: {finding.text}" for finding in source.findings)])
