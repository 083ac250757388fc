"""What the end of a job means for its task."""

from collections.abc import Sequence

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.job import STOP_DETAILS, Ending, GateResult, Outcome, StoppedBy
from parallel_issues.model.run import Brief, Cause, Step, TaskState
from parallel_issues.structs import replace
from parallel_issues.text import listing

RETRIES = 1
MOST_LOSSES = 5  # a job that keeps losing its supervisor is probably what kills it

FAULTS = {
    Ending.CRASHED: "the agent failed",
    Ending.TIMED_OUT: "the agent timed out",
    Ending.STALLED: "the agent stalled",
    Ending.NO_WORKTREE: "its worktree could not be set up",
}
# Not the task's fault, so it goes on later with no retry used.
INTERRUPTIONS = {
    Ending.LIMITED: "the agent hit a usage limit",
    Ending.NO_LOGIN: "the agent is not logged in",
    Ending.OVER_BUDGET: "the agent reached its share of the budget",
    Ending.STOPPED: "the agent was stopped",
    Ending.LOST: "the job was interrupted",
    Ending.UNSAVED: "its work could not be committed",
}


def describe(outcome: Outcome) -> str:
    what = (FAULTS | INTERRUPTIONS).get(outcome.ending, f"the job ended as {outcome.ending}")
    detail = outcome.detail
    if what.startswith("the agent ") and detail.startswith("the agent "):
        detail = "it " + detail.removeprefix("the agent ")
    return f"{what}: {detail}" if detail else what


def after_build(state: TaskState, outcome: Outcome, settings: Settings) -> TaskState:
    """`state` already has the new head and its files."""
    result = outcome.result
    state = replace(
        state, summary=result.summary or state.summary, notes={**state.notes, **result.notes}, gates=outcome.gates,
        findings=state.findings if result.findings is None else result.findings,
        session=outcome.session or state.session, approved=False, accepted=False, ci_waived=False,
    )  # fmt: skip
    if outcome.ending in INTERRUPTIONS:
        return interrupted(replace(state, brief=_again(state, Cause.CONTINUE, outcome)), outcome)
    if outcome.ending in FAULTS:
        return faulted(replace(state, brief=_again(state, Cause.RETRY, outcome)), outcome)
    if outcome.ending is Ending.BLOCKED:
        reason = f"the agent stopped as blocked: {outcome.detail or result.summary or 'it gave no reason'}"
        advice = f"Clear what blocks it and run {to.RETRY}"
        advice += f", or go on with its work as it stands: {to.ACCEPT}." if state.changed_files else "."
        return to.hold(
            replace(state, brief=state.brief if _must_stay(state) else Brief(Cause.RETRY, reason)), reason, advice
        )
    if state.brief.cause is Cause.CONFLICT and state.head == state.brief.unresolved:
        return to.repair(state, state.brief, settings)
    if not state.changed_files:
        said = f"; it said: {result.summary}" if result.summary else ""
        said += " (notes alone are no change: run such a task without `owned`)" if state.notes else ""
        return to.fail(
            state if _must_stay(state) else replace(state, brief=Brief()), f"the agent changed nothing{said}"
        )
    if outcome.ending is Ending.HOOK_REFUSED:
        return to.repair(state, Brief(Cause.REPAIR, "a commit hook refused the change", outcome.output), settings)
    if brief := gate_failure(outcome.gates, "the check failed"):
        return to.repair(state, brief, settings)
    return to.advance(replace(state, brief=Brief()), Step.VERIFY if unreported(outcome, settings) else Step.TURN)


def interrupted(state: TaskState, outcome: Outcome) -> TaskState:
    """The same step again, unless a person has stopped it."""
    if outcome.ending is Ending.STOPPED and outcome.stopped_by is StoppedBy.CTRL_C:
        return to.hold(state, STOP_DETAILS[StoppedBy.CTRL_C], f"Go on from where it was with {to.RETRY}.")
    if outcome.ending is Ending.LOST:
        state = replace(state, interruptions=state.interruptions + 1)
        if state.interruptions > MOST_LOSSES:
            return to.fail(state, f"{describe(outcome)}, {state.interruptions} times")
    return to.advance(state, state.step, describe(outcome))


def faulted(state: TaskState, outcome: Outcome) -> TaskState:
    if state.retries >= RETRIES:
        return to.fail(state, describe(outcome))
    return replace(to.advance(state, state.step, describe(outcome)), retries=state.retries + 1)


def unreported(outcome: Outcome, settings: Settings) -> bool:
    """A worker runs its own clone's gates, which need not be the run's."""
    return bool({gate.name for gate in settings.check} - {gate.name for gate in outcome.gates})


def gate_failure(gates: Sequence[GateResult], what: str) -> Brief | None:
    failed = [gate for gate in gates if not gate.passed]
    if not failed:
        return None
    names = [gate.name for gate in failed]
    output = "\n\n".join(f"== {gate.name} ==\n{gate.output}" for gate in failed)
    return Brief(Cause.REPAIR, what if names == ["check"] else f"{what} ({listing(names)})", output)


def _must_stay(state: TaskState) -> bool:
    """A repair or rerun that did not come off still needs what it was told."""
    return state.brief.cause in (Cause.REPAIR, Cause.RERUN, Cause.CONFLICT)


def _again(state: TaskState, cause: Cause, outcome: Outcome) -> Brief:
    if _must_stay(state) or not outcome.agent_started:
        return state.brief
    return Brief(cause, describe(outcome), outcome.output)
