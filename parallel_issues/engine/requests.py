"""Carrying out what `resume` and `cancel` ask for, from whichever terminal."""

from contextlib import suppress
from functools import partial

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine import work
from parallel_issues.engine.context import Context
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.run import DONE, GIVEN_UP, SETTLED, Ask, Brief, Phase, Request, Step, TaskState
from parallel_issues.structs import replace

RETRYABLE = GIVEN_UP - {Phase.BLOCKED}


def take_requests(ctx: Context) -> None:
    for number, request in ctx.store.requests(ctx.run.id):
        if request.ask in (Ask.RETRY, Ask.ACCEPT) and (state := ctx.states.get(request.value)):
            _take_local_commits(ctx, state)  # may fetch, so before other runs are locked out
        with ctx.store.transaction():
            _carry_out(ctx, request)
            ctx.store.drop_request(number)
        ctx.changed = True


def look_again(ctx: Context) -> None:
    """On `resume`: what was held for CI, a review, a person or the state of the target may have come right since."""
    for state in ctx.ordered():
        if state.phase is not Phase.HELD or state.job or (state.pr and state.pr == state.closed_pr):
            continue
        if state.exhausted and state.step not in to.WORLDLY_STEPS:
            ctx.attempt(f"look for a fix to {state.key}", partial(_take_pushed_fix, ctx, state), vital=False)
        elif state.patient:
            _requeue(ctx, to.advance(state, Step.BUILD) if state.step is Step.BUILD else to.look_again(state))


def _carry_out(ctx: Context, request: Request) -> None:
    state = ctx.states.get(request.value)
    if request.ask is Ask.MERGE:
        ctx.put_run(replace(ctx.run, settings=replace(ctx.settings, merge=MergeMode(request.value))))
        for state in ctx.ordered():
            ctx.put(replace(state, approved=state.approved and request.value != MergeMode.NEVER))
    elif request.ask is Ask.BUDGET:
        ctx.put_run(replace(ctx.run, settings=replace(ctx.settings, budget=float(request.value))))
    elif request.ask is Ask.CANCEL and not request.value:
        ctx.put_run(replace(ctx.run, cancelling=True))
        for state in ctx.ordered():
            if state.phase not in SETTLED or state.phase is Phase.BLOCKED or ctx.plan.by_key[state.key].source_file:
                _cancel(ctx, state)
    elif state and request.ask is Ask.CANCEL:
        _cancel(ctx, state)
    elif state and state.phase is Phase.QUEUED and request.ask is Ask.RETRY:
        ctx.put_run(replace(ctx.run, limited_until=None))
    elif state and state.phase in RETRYABLE and state.job is None:
        ctx.put_run(replace(ctx.run, cancelling=False))
        if state.pr and state.pr == state.closed_pr:
            state = replace(state, pr=None, pr_url=None)
        _requeue(ctx, _accepted(state) if request.ask is Ask.ACCEPT and state.changed_files else to.retry(state))


def _cancel(ctx: Context, state: TaskState) -> None:
    if state.phase not in DONE:
        running = state.job and state.phase not in SETTLED
        ctx.put(replace(state, cancelling=True) if running else to.cancel(state))


def _accepted(state: TaskState) -> TaskState:
    if state.head == state.brief.unresolved:
        reason = f"its branch still lacks the part that conflicted, which is on {state.brief.patch_branch}"
        return to.hold(state, reason, f"Commit that part to {state.branch} and run {to.ACCEPT}, or else {to.RETRY}.")
    return to.look_again(replace(state, accepted=True, ci_waived=state.unproved, brief=Brief()))


def _take_local_commits(ctx: Context, state: TaskState) -> None:
    """A person may have committed to its branch, or merged the target into it."""
    head = state.phase in RETRYABLE and state.branch and state.head and ctx.git.tip(state.branch)
    if head and head != state.head:
        base = str(state.base)
        with suppress(Outage, Refusal):
            base = ctx.target.tip()
        ctx.put(work.with_head(ctx.git, state, head, base))


def _take_pushed_fix(ctx: Context, state: TaskState) -> None:
    """The person mended the pull request as they saw it, so the agent's failed repair is set aside."""
    theirs = state.pr and ctx.target.remote and ctx.target.remote.fetch(str(state.branch))
    if isinstance(theirs, str) and theirs != state.pushed:
        state = work.move(ctx.git, state, theirs, ctx.target.tip())
        _requeue(ctx, to.look_again(replace(state, pushed=theirs, shared=True, approved=False, brief=Brief())))


def _requeue(ctx: Context, state: TaskState) -> None:
    stays = ctx.settings.rolling or state.phase is not Phase.QUEUED
    ctx.put(state if stays else replace(state, wave=ctx.run.wave + 1, position=-1))
