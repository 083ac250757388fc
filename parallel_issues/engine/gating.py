"""Acting on what CI and reviewers say of a pull request."""

import math
import time
from functools import partial

from parallel_issues.engine import clearance, publishing, work
from parallel_issues.engine.context import Context
from parallel_issues.engine.pulls import Pulls
from parallel_issues.lifecycle import ci
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.forge import Check, CheckState, Pull
from parallel_issues.model.run import GIVEN_UP, Brief, Cause, Step, TaskState
from parallel_issues.structs import replace
from parallel_issues.text import duration, listing

MOST_LOGS = 3
QUEUE_LAG = 5  # a poll just after enqueueing may not show the entry yet


def follow_pulls(ctx: Context, pulls: Pulls) -> None:
    for state in ctx.ordered():
        if state.admitted and state.step in (Step.CI, Step.LAND, Step.QUEUE):
            if pulls.judged.get(state.key) != (pulls.polled_at, state.step) and not ctx.attempt(
                f"read the checks of {state.key}", partial(follow, ctx, pulls, state), state.key
            ):
                continue
            if ctx.states[state.key].step in (Step.CI, Step.QUEUE):
                pulls.wait()


def leave_queue(ctx: Context, pulls: Pulls) -> None:
    """A task that was cancelled or held has let go of its claims, so the queue must not merge it."""
    for state in ctx.ordered():
        if state.step is Step.QUEUE and state.phase in GIVEN_UP and state.pr:
            ctx.attempt(f"take #{state.pr} out of the merge queue", partial(_leave_queue, ctx, pulls, state))


def _leave_queue(ctx: Context, pulls: Pulls, state: TaskState) -> None:
    pulls.forge.dequeue(int(state.pr or 0))
    ctx.put(replace(pulls.refresh(state), step=Step.LAND))


def follow(ctx: Context, pulls: Pulls, state: TaskState) -> None:
    """Once per poll: the verdict changes only with what the forge says."""
    if pull := pulls.of(state):
        _follow(ctx, pulls, state, pull)
    elif state.step is not Step.LAND and pulls.polled_at > state.since:
        _wait(ctx, pulls, state, f"GitHub to show pull request #{state.pr}")
    pulls.judged[state.key] = pulls.polled_at, ctx.states[state.key].step


def give_up_waiting(ctx: Context, state: TaskState, what: str, hint: str = "") -> TaskState:
    reason = f"waited {duration(ctx.settings.ci_timeout)} for {what}"
    return to.hold(state, reason, f"See to {state.pr_url or 'its pull request'}, then run {to.RESUME}.{hint}")


def _follow(ctx: Context, pulls: Pulls, state: TaskState, pull: Pull) -> None:
    assert ctx.target.remote and state.branch
    if pull.head != state.pushed and (there := ctx.target.remote.fetch(state.branch)) not in (None, state.pushed):
        publishing.adopt(ctx, state, str(there))
    elif pull.queued:
        _wait(ctx, pulls, replace(state, step=Step.QUEUE), "the merge queue")
    elif state.step is Step.QUEUE:
        if pulls.polled_at - state.since > QUEUE_LAG:
            advice = f"See why at {pull.url}, then run {to.RESUME}."
            ctx.put(to.hold(state, "it was taken out of the merge queue", advice))
    elif not (_answer_reviews(ctx, pulls, state, pull) or _resolve_conflict(ctx, state, pull)):
        _judge(ctx, pulls, state, pull)


def _judge(ctx: Context, pulls: Pulls, state: TaskState, pull: Pull) -> None:
    green = state.step is Step.LAND
    expected = pulls.expectation(state, pull)
    if state.ci_waived or (green and state.unproved):
        expected = replace(expected, has_ci=False)
    waited, steady = (math.inf, math.inf) if green else (pulls.polled_at - state.since, pulls.steady_for(pull))
    match ci.judge(pull, str(state.head), expected, ctx.settings, waited=waited, steady=steady):
        case ci.Red(failed):
            ctx.put(_after_red(ctx, pulls, state, failed))
        case ci.Pending(reason, None):
            _wait(ctx, pulls, replace(state, step=Step.CI), reason, silent=not pull.checks)
        case ci.Pending(reason, float() | int() as left):
            ctx.put(to.advance(state, Step.CI, f"waiting for {reason}"))
            pulls.wait(left)
        case verdict if not green:
            unproved = isinstance(verdict, ci.NoCI) and not ctx.settings.check
            if pull.checks:
                pulls.passed(pull)
            caveat = "untested: there is no CI and no check" if unproved else None
            ctx.put(replace(to.advance(state, Step.LAND, caveat), unproved=unproved))


def _wait(ctx: Context, pulls: Pulls, state: TaskState, what: str, *, silent: bool = False) -> None:
    same_wait = ctx.states[state.key].step is state.step
    left = ctx.settings.ci_timeout - (pulls.polled_at - state.since if same_wait else 0)
    if left <= 0:
        hint = f" If no CI runs for this change, go on without it: {to.ACCEPT}." if silent else ""
        ctx.put(replace(give_up_waiting(ctx, state, what, hint), unproved=silent))
    else:
        ctx.put(to.advance(state, state.step, f"waiting for {what}"))
        pulls.wait(left - (time.time() - pulls.polled_at))


def _answer_reviews(ctx: Context, pulls: Pulls, state: TaskState, pull: Pull) -> bool:
    new = [review for review in pulls.reviews(pull) if review.id not in state.answered_reviews]
    if new:
        who = listing(dict.fromkeys(review.author for review in new))
        words = "\n\n".join(f"{review.author}:\n{review.text}" for review in new)
        if to.can_repair(state, ctx.settings):
            state = replace(state, answered_reviews=state.answered_reviews + tuple(review.id for review in new))
        ctx.put(to.repair(state, Brief(Cause.REPAIR, f"{who} asked for changes", words), ctx.settings))
    return bool(new)


def _resolve_conflict(ctx: Context, state: TaskState, pull: Pull) -> bool:
    """GitHub starts no workflow on a pull request that conflicts, so waiting for CI would be in vain."""
    if not pull.conflicting:
        return False
    if found := clearance.landed_over(ctx, state):
        ctx.put(clearance.step_aside(ctx, state, found))
        return True
    merge = ctx.git.merge(ctx.target.tip(), str(state.head))
    if merge.conflicts:
        ctx.put(work.conflict(ctx, state, merge, ctx.target.tip()))
    return bool(merge.conflicts)


def _after_red(ctx: Context, pulls: Pulls, state: TaskState, failed: tuple[Check, ...]) -> TaskState:
    assert state.base and state.head
    inherited = _failing(pulls, state.base)
    if own := [check for check in failed if check.name not in inherited]:
        logs = own[:MOST_LOGS] if to.can_repair(state, ctx.settings) else []
        output = "\n\n".join(f"== {check.name} ==\n{pulls.forge.log(check)}" for check in logs)
        reason = f"CI failed ({listing((check.name for check in own), 3)})"
        return to.repair(state, Brief(Cause.REPAIR, reason, output), ctx.settings)
    tip = ctx.target.tip()
    if tip != state.base and not _failing(pulls, tip) and not clearance.landed_over(ctx, state):
        merge = ctx.git.merge(tip, state.head)
        if not merge.conflicts:
            return to.advance(work.join(ctx, state, merge.tree, tip), Step.VERIFY)
    reason = f"CI is already red on the base, {ctx.target.name} ({listing((check.name for check in failed), 3)})"
    return to.hold(state, reason, f"Fix {ctx.target.name}, then run {to.RESUME}.")


def _failing(pulls: Pulls, commit: str) -> set[str]:
    return {check.name for check in pulls.forge.checks(commit) if check.state is CheckState.FAILED}
