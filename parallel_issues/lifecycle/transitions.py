"""The moves between phases. Each takes a task's state and returns the next."""

from parallel_issues.config.settings import Settings
from parallel_issues.model.run import Brief, Cause, Phase, Step, TaskState, Verdict
from parallel_issues.paths import Claims
from parallel_issues.structs import replace
from parallel_issues.text import counted, one_line

# Placeholders in advice, which the engine fills in with the run's and the task's names.
RETRY = "`parallel-issues resume {run} --retry {task}`"
ACCEPT = "`parallel-issues resume {run} --accept {task}`"
RESUME = "`parallel-issues resume {run}`"
LOGS = "`parallel-issues logs {task} --run {run}`"

_PHASES = {Step.BUILD: Phase.QUEUED, Step.LAND: Phase.READY, Step.QUEUE: Phase.READY}
# A task held at one of these waited for the world, not for an agent, so another look may free it.
WORLDLY_STEPS = frozenset({Step.PUBLISH, Step.CI, Step.LAND, Step.COMBINE, Step.QUEUE})


def advance(state: TaskState, step: Step, reason: str | None = None) -> TaskState:
    return replace(state, phase=_PHASES.get(step, Phase.CHECKING), step=step, reason=reason, advice=None)


def settle(state: TaskState, phase: Phase, reason: str | None = None, advice: str | None = None) -> TaskState:
    """Let go of its claims."""
    verdict = Verdict.FAILED if state.full_crew and phase is Phase.FAILED else state.verdict
    reason = reason and one_line(reason, 600)
    return replace(
        state, phase=phase, reason=reason, advice=advice, verdict=verdict,
        admitted=False, cleared=False, merging=False, cancelling=False,
    )  # fmt: skip


def hold(state: TaskState, reason: str, advice: str) -> TaskState:
    return replace(settle(state, Phase.HELD, reason, advice), patient=RESUME in advice, exhausted=False)


def fail(state: TaskState, reason: str, advice: str = f"Read {LOGS}, then try again with {RETRY}.") -> TaskState:
    return settle(state, Phase.FAILED, reason, advice)


def land(state: TaskState, commit: str, now: float) -> TaskState:
    return replace(settle(state, Phase.LANDED), commit=commit, landed_at=now)


def cancel(state: TaskState) -> TaskState:
    kept = f"Its work is on the branch {state.branch}. " if state.changed_files else ""
    kept += f"Its pull request is still open: {state.pr_url}. " if state.pr_url else ""
    return settle(state, Phase.CANCELLED, "cancelled on request", f"{kept}Take it up again with {RETRY}.")


def restart(state: TaskState, brief: Brief) -> TaskState:
    """Back to its builder, keeping its claims."""
    return replace(advance(state, Step.BUILD, one_line(brief.reason, 600)), brief=brief, merging=False)


def can_repair(state: TaskState, settings: Settings) -> bool:
    return state.repairs < settings.repairs and not state.accepted


def repair(state: TaskState, brief: Brief, settings: Settings) -> TaskState:
    if can_repair(state, settings):
        return replace(restart(state, brief), repairs=state.repairs + 1)
    tried = f", after {counted(state.repairs, 'repair')}" if state.repairs else ""
    where = f"push a fix to its pull request and run {RESUME}" if state.pr else None
    where = where or f"commit a fix to the branch {state.branch} and run {ACCEPT}"
    advice = f"Give the agent more rounds with {RETRY}, or {where}."
    return replace(hold(state, brief.reason + tried, advice), brief=brief, exhausted=True)


def defer(state: TaskState, reason: str) -> TaskState:
    """Wait for a later wave with the patch saved, claiming exactly its files. It then goes on from its check."""
    return replace(
        state, phase=Phase.QUEUED, step=Step.VERIFY, reason=reason, advice=None, admitted=False, cleared=False,
        merging=False, approved=False, claims=Claims(frozenset(state.changed_files)), exact=True,
    )  # fmt: skip


def look_again(state: TaskState) -> TaskState:
    """Its claims were let go, so the change passes the Iron Rule anew."""
    return replace(defer(state, "to be looked at again"), approved=state.approved)


def retry(state: TaskState) -> TaskState:
    fresh = replace(state, retries=0, repairs=0, interruptions=0, accepted=False, verdict=None)
    turned_down = state.step is Step.BUILD or (state.step is Step.REVIEW and state.phase is Phase.HELD)
    if state.changed_files and not turned_down:
        return look_again(fresh)
    brief = state.brief
    if state.builds and brief.cause is Cause.FIRST:
        brief = Brief(Cause.RETRY, state.reason or "a person asked for another try")
    opinions = tuple(opinion for opinion in state.opinions if opinion.failure is None)
    return replace(advance(fresh, Step.BUILD), brief=brief, opinions=opinions)
