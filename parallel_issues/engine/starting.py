"""Starting jobs. The attempt is saved first and the job follows from it, so a crash between the two loses nothing."""

import time
from functools import partial

from parallel_issues.engine import admission, capacity, closing, work
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import crews
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.job import Job, Role
from parallel_issues.model.run import SETTLED, Attempt, Cause, Member, Opinion, Phase, Step, TaskState
from parallel_issues.render.crew_prompt import member_prompt
from parallel_issues.render.prompt import build_prompt
from parallel_issues.render.pull import commit_message
from parallel_issues.structs import replace
from parallel_issues.text import slug


def start_jobs(ctx: Context) -> None:
    for state in ctx.ordered():
        if state.admitted and state.job is None and state.step in (Step.BUILD, Step.VERIFY, Step.REVIEW):
            ctx.attempt(f"start {state.key}", partial(_start, ctx, state), state.key)
    if wait := capacity.limited_for(ctx):
        needed = any(state.phase not in SETTLED and crews.next_member(state) for state in ctx.states.values())
        if needed and not (ctx.halt or capacity.out_of_budget(ctx)):
            ctx.wake_in(wait)
    else:
        ctx.put_run(replace(ctx.run, limited_until=None))


def start_check(ctx: Context, state: TaskState, commit: str) -> None:
    _launch(ctx, state, Attempt(_job_id(ctx, state), None, Cause.FIRST, commit, time.time()))


def job_for(ctx: Context, state: TaskState) -> Job:
    attempt, task, settings = state.history[-1], ctx.plan.by_key[state.key], ctx.settings
    job = Job(
        attempt.id, ctx.run.id, task.key, task.title, attempt.start, attempt.role, attempt=max(len(state.builds), 1),
        base=state.base, timeout=settings.timeout, stall=settings.stall, auto_approve=settings.auto_approve,
    )  # fmt: skip
    if attempt.role is None:
        return job
    member = next(member for member in state.crew if member.name == attempt.member)
    job = replace(job, agent=member.agent, budget_usd=attempt.budget_usd)
    if attempt.role is not Role.BUILD:
        return replace(job, prompt=_member_prompt(ctx, state, member))
    held = {
        ctx.name(other.key): sorted(other.claims.files | other.claims.patterns)
        for other in ctx.ordered()
        if other.admitted and other.key != state.key and other.claims
    }
    prompt = build_prompt(
        ctx.parts.references, task, settings, brief=state.brief, held=held, notes=closing.notes_for(ctx, state),
        findings=_findings(ctx, state),
    )  # fmt: skip
    return replace(
        job, prompt=prompt, branch=state.branch, message=commit_message(task), session=state.session,
        skill=settings.skill,
    )  # fmt: skip


def _start(ctx: Context, state: TaskState) -> None:
    if state.step is Step.VERIFY:
        state = admission.discard_outdated_work(ctx, state)
    if state.step is Step.VERIFY:
        assert state.head
        if ctx.settings.check and state.tested != ctx.git.tree(state.head):
            start_check(ctx, state, state.head)
        else:
            ctx.put(to.advance(state, Step.TURN))
    elif member := crews.next_member(state):
        ctx.put(state)
        if capacity.may_start(ctx) and capacity.free_panes(ctx) > 0 and (share := capacity.share(ctx)) != 0:
            _start_member(ctx, state, member, share)
        elif capacity.may_start(ctx):
            ctx.wake_in(1)
    elif state.step is Step.BUILD:
        ctx.put(crews.conclude(state))
    elif state.step is Step.REVIEW:
        ctx.put(crews.after_review(state, ctx.settings, Step.PUBLISH if ctx.target.remote else Step.LAND))


def _start_member(ctx: Context, state: TaskState, member: Member, share: float | None) -> None:
    if member.role is Role.BUILD:
        state = admission.discard_outdated_work(ctx, state)
        if not state.changed_files and state.brief.cause is not Cause.CONFLICT:
            state = replace(state, head=None, base=ctx.target.tip())
    start = state.head or ctx.target.tip()
    cause = state.brief.cause if member.role is Role.BUILD else Cause.FIRST
    attempt = Attempt(_job_id(ctx, state), member.role, cause, start, time.time(), share, member.name)
    phase = Phase.RUNNING if state.step is Step.BUILD else Phase.CHECKING
    _launch(ctx, replace(state, phase=phase, reason=None), attempt)


def _launch(ctx: Context, state: TaskState, attempt: Attempt) -> None:
    ctx.put(replace(state, history=(*state.history, attempt)))
    ctx.parts.runner.start(job_for(ctx, ctx.states[state.key]))


def _job_id(ctx: Context, state: TaskState) -> str:
    return f"{ctx.run.id}-{slug(state.key)}-{len(state.history) + 1}"


def _member_prompt(ctx: Context, state: TaskState, member: Member) -> str:
    reviewing = state.step is Step.REVIEW and state.base and state.head
    patch = ctx.git.patch(str(state.base), str(state.head))[: work.PATCH_LIMIT] if reviewing else ""
    # Members work independently. Only a second opinion on a report has to see that report.
    findings = _findings(ctx, state, own=member.second_opinion and not reviewing)
    task = ctx.plan.by_key[state.key]
    return member_prompt(ctx.parts.references, task, member, base=state.base, patch=patch, findings=findings)


def _findings(ctx: Context, state: TaskState, *, own: bool = True) -> dict[str, str]:
    """What reporting dependencies found, and what the task's own crew found before any build."""
    needed = (ctx.states[key] for key in ctx.plan.by_key[state.key].depends_on)
    found = {ctx.name(other.key): _told(other) for other in needed if other.phase is Phase.REPORTED}
    return found | {o.member: _told(o) for o in state.opinions if own and o.round == 0 and o.failure is None}


def _told(source: TaskState | Opinion) -> str:
    return "\n".join([source.summary, *(f"- {finding.severity}: {finding.text}" for finding in source.findings)])
