"""Carrying out what `resume` and `cancel` ask for, from whichever terminal."""

from dataclasses import replace

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine import work
from parallel_issues.engine.context import Context
from parallel_issues.model.run import DONE, GIVEN_UP, SETTLED, Ask, Brief, Phase, Request, TaskState
from parallel_issues.policy import transitions as to

RETRYABLE = GIVEN_UP - {Phase.BLOCKED}


def take_requests(ctx: Context) -> None:
    for number, request in ctx.store.requests(ctx.run.id):
        with ctx.store.transaction():
            _carry_out(ctx, request)
            ctx.store.drop_request(number)
        ctx.changed = True


def look_again(ctx: Context) -> None:
    """On `resume`: what was held for CI, a review or the state of the target may have come right since."""
    for state in ctx.ordered():
        if state.phase is Phase.HELD and state.step in to.WORLDLY_STEPS and state.job is None:
            ctx.put(_requeued(ctx, to.look_again(state)))


def _carry_out(ctx: Context, request: Request) -> None:
    state = ctx.states.get(request.value)
    if request.ask is Ask.MERGE:
        ctx.put_run(replace(ctx.run, settings=replace(ctx.settings, merge=MergeMode(request.value))))
    elif request.ask is Ask.BUDGET:
        ctx.put_run(replace(ctx.run, settings=replace(ctx.settings, budget=float(request.value))))
    elif request.ask is Ask.CANCEL and not request.value:
        ctx.put_run(replace(ctx.run, cancelling=True))
        for state in ctx.ordered():
            if state.phase not in SETTLED or state.phase is Phase.BLOCKED or ctx.plan.by_key[state.key].source_file:
                _cancel(ctx, state)
    elif state and request.ask is Ask.CANCEL:
        _cancel(ctx, state)
    elif state and state.phase in RETRYABLE and state.job is None:
        ctx.put_run(replace(ctx.run, cancelling=False))
        ctx.put(_requeued(ctx, _revive(ctx, state, request.ask)))


def _cancel(ctx: Context, state: TaskState) -> None:
    if state.phase not in DONE:
        running = state.job and state.phase not in SETTLED
        ctx.put(replace(state, cancelling=True) if running else to.cancel(state))


def _revive(ctx: Context, state: TaskState, ask: Ask) -> TaskState:
    if state.pr and state.pr == state.closed_pr:
        state = replace(state, pr=None, pr_url=None)
    head = state.branch and state.head and ctx.git.tip(state.branch)
    if head and head != state.head:  # a person has committed to it
        state = work.with_head(ctx.git, state, head, str(state.base))
    if ask is Ask.ACCEPT and state.changed_files:
        return to.look_again(replace(state, accepted=True, brief=Brief()))
    return to.retry(state)


def _requeued(ctx: Context, state: TaskState) -> TaskState:
    return state if ctx.settings.rolling else replace(state, wave=ctx.run.wave + 1, position=-1)
