"""Facts about a run, shared by the Markdown report, the terminal and the JSON: progress, times, costs, findings."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from parallel_issues.lifecycle.ci_files import is_ci_file
from parallel_issues.lifecycle.crews import latest_opinions
from parallel_issues.lifecycle.hearing import merge_wait
from parallel_issues.lifecycle.waits_for import FromPerson, waits_for
from parallel_issues.model.job import Finding, Role
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import ACTIVE, GIVEN_UP, InParent, Phase
from parallel_issues.model.state import Attempt, BaseChange, Cause, TaskState, Verdict
from parallel_issues.planning.names import backticked, key_name, key_names
from parallel_issues.render.advice import advice
from parallel_issues.structs import Struct
from parallel_issues.text import counted, duration, listing

_FOLLOWED_WITHIN = 60  # seconds
_PHASE_WORDS = {
    Phase.REPORTED: "reported",
    Phase.READY: "ready to merge",
    Phase.RUNNING: "running",
    Phase.CHECKING: "checking",
    Phase.WAITING: "waiting for approval",
    Phase.HELD: "held",
    Phase.FAILED: "failed",
    Phase.BLOCKED: "blocked",
    Phase.CANCELLED: "cancelled",
    Phase.QUEUED: "queued",
}
_VERDICT_NOTES = {Verdict.DIVERGENT: "the agents disagree", Verdict.SINGLE_SOURCE: "no second opinion"}
_CAUSE_NAMES: dict[Cause | BaseChange, str] = {
    Cause.RERUN: "Reruns after a collision",
    Cause.CONFLICT: "Reruns after a conflict with people's commits",
    BaseChange.PARENT: "Reruns after a change to the work that they were stacked on",
    BaseChange.COMMITS_REMOVED: "Reruns after commits were dropped or reverted",
    Cause.REPAIR: "Repairs",
    Cause.TITLE: "Restarts for a new title",
    Cause.REVIEW: "Rounds with reviewers",
    Cause.RETRY: "Retries",
    Cause.TOLD: "Restarts with a person's message",
    Cause.HANDED_BACK: "Restarts after a person took over",
    Cause.FRESH: "Fresh starts",
    Cause.CONTINUE: "Restarts after an interruption",
}


class Cost(Struct, frozen=True):
    known: float | None = None
    unreported: int = 0  # agent runs that reported no cost

    @classmethod
    def of(cls, snapshot: Snapshot, states: Iterable[TaskState]) -> "Cost":
        return cls.of_attempts(snapshot, ((state.key, attempt) for state in states for attempt in state.history))

    @classmethod
    def of_run(cls, snapshot: Snapshot) -> "Cost":
        tasks, planning = cls.of(snapshot, snapshot.tasks), snapshot.run.planning_usd
        return tasks if planning is None else cls(round((tasks.known or 0) + planning, 6), tasks.unreported)

    @classmethod
    def of_attempts(cls, snapshot: Snapshot, attempts: Iterable[tuple[str, Attempt]]) -> "Cost":
        costs = []
        for key, attempt in attempts:
            live = snapshot.progress.get(key) if attempt.ending is None else None
            cost = live.cost_usd if live and attempt.cost_usd is None else attempt.cost_usd
            if cost is not None or (attempt.role and attempt.agent_started):
                costs.append(cost)
        known = [cost for cost in costs if cost is not None]
        return cls(round(sum(known), 6) if known else None, len(costs) - len(known))

    def __str__(self) -> str:
        """Empty where no agent has run."""
        if self.known is None:
            return "unknown" if self.unreported else ""
        amount = f"${self.known:,.4f}" if 0 < self.known < 0.01 else f"${self.known:,.2f}"
        return f"{amount} + unknown" if self.unreported else amount


def progress_line(snapshot: Snapshot) -> str:
    counts = Counter(state.phase for state in snapshot.tasks)
    ready = [state for state in snapshot.tasks if state.phase is Phase.READY]
    in_review = sum(
        bool(merge_wait(state)) or waits_for(state, snapshot.run.settings) is FromPerson.REVIEW for state in ready
    )
    counts[Phase.READY] -= in_review
    others = [f"{in_review} waiting for reviewers"] if in_review else []
    others += [f"{counts[phase]} {words}" for phase, words in _PHASE_WORDS.items() if counts[phase]]
    return ", ".join([f"{counts[Phase.LANDED]}/{len(snapshot.tasks)} landed", *others])


def run_seconds(snapshot: Snapshot) -> float:
    return max(0, _run_end(snapshot) - snapshot.run.started_at)


def task_end(snapshot: Snapshot, state: TaskState) -> float:
    """When it landed, or else when the tool last worked on it. It must have started."""
    if state.landed_at is not None:
        return state.landed_at
    if state.phase in ACTIVE or state.job:
        return _run_end(snapshot)
    return state.history[-1].ended_at or state.history[-1].started_at


def task_seconds(snapshot: Snapshot, state: TaskState) -> float | None:
    return max(0, task_end(snapshot, state) - state.history[0].started_at) if state.history else None


def task_host(snapshot: Snapshot, state: TaskState) -> str | None:
    live = snapshot.progress.get(state.key)
    hosts = [live.host if live else None, *(attempt.host for attempt in reversed(state.history))]
    return next(filter(None, hosts), None)


def needs_attention(snapshot: Snapshot) -> list[TaskState]:
    """Blocked and cancelled tasks come last, after the tasks that may be the cause."""
    stopped = snapshot.run.state is not RunState.RUNNING
    states = [
        state
        for state in snapshot.tasks
        if state.phase in GIVEN_UP
        or state.phase is Phase.WAITING
        or (state.phase is Phase.READY and stopped)
        or state.kept_worktree
    ]
    return sorted(states, key=lambda state: state.phase in (Phase.BLOCKED, Phase.CANCELLED))


def next_step(snapshot: Snapshot, state: TaskState) -> str:
    kept = f"Its worktree was kept at {backticked([state.kept_worktree])}." if state.kept_worktree else ""
    return " ".join(filter(None, [advice(snapshot, state), kept]))


def age_of_news(snapshot: Snapshot) -> str | None:
    """How old what is said of open pull requests is, unless an orchestrator is reading them."""
    run = snapshot.run
    age = max(snapshot.now - (run.polled_at or run.ended_at or run.started_at), 0)
    is_followed = run.state is RunState.RUNNING and age < _FOLLOWED_WITHIN
    if is_followed or not any(state.pr and not state.commit for state in snapshot.tasks):
        return None
    return f"Pull requests were last read {duration(age)} ago. `parallel-issues resume {run.id}` reads them again."


def _run_end(snapshot: Snapshot) -> float:
    run = snapshot.run
    return snapshot.now if run.state is RunState.RUNNING or run.ended_at is None else run.ended_at


def totals(snapshot: Snapshot) -> list[tuple[str, str]]:
    run = snapshot.run
    cost = str(Cost.of_run(snapshot)) or "nothing, as no agent ran"
    budget = "" if run.settings.budget is None else f" (budget {Cost(run.settings.budget)})"
    facts = {
        "Duration": duration(run_seconds(snapshot)),
        "Cost": cost + budget,
        "Target": backticked([run.target.branch]),
        "Left to merge": f"PR #{run.final_pr} into {backticked([run.target.base])}" if run.final_pr else "",
    }
    return [(name, value) for name, value in facts.items() if value]


def merge_order(snapshot: Snapshot) -> list[str]:
    """The names of the tasks that landed, in the order of landing."""
    landed = sorted((s for s in snapshot.tasks if s.phase is Phase.LANDED), key=lambda state: state.landed_at or 0)
    return [key_name(snapshot.plan, state.key) for state in landed]


def findings_by_agent(state: TaskState) -> list[tuple[str, list[str]]]:
    """For a task that only reports, or whose agents disagree: each agent's name, then its summary and findings."""

    def lines(summary: str, findings: Iterable[Finding]) -> list[str]:
        return [summary, *(f"{finding.severity.title()}: {finding.text}" for finding in findings)]

    if state.verdict is not Verdict.DIVERGENT:
        return [("", lines(state.summary, state.findings))] if state.phase is Phase.REPORTED else []
    others = [(f"{one.member} ({one.agent})", lines(one.summary, one.findings)) for one in latest_opinions(state)]
    builder = [("builder", lines(state.summary, state.findings))] if state.builds or not others else []
    return builder + others


def verdict_phrase(state: TaskState) -> str:
    if state.verdict in _VERDICT_NOTES:
        return f"{state.verdict} ({_VERDICT_NOTES[state.verdict]})"
    return state.verdict or ""


def across_tasks(snapshot: Snapshot) -> dict[str, list[str]]:
    """What is easy to miss when each pull request is read alone, by heading. A heading with nothing is left out."""
    plan = snapshot.plan
    ci_edits, untested, unplanned, adders = [], [], [], defaultdict(list)
    for state in snapshot.tasks:
        name, claims = key_name(plan, state.key), plan.by_key[state.key].claims
        if files := list(filter(is_ci_file, state.changed_files)):
            ci_edits.append(f"{name} changed {backticked(files)}")
        if state.commit and state.lacks_ci and not snapshot.run.settings.check:
            untested.append(name)
        carried = {file for other in _merged_into(snapshot, state) for file in other.changed_files}
        if files := [file for file in state.changed_files if not (claims.covers(file) or file in carried)]:
            unplanned.append(f"{name}{'' if claims else ' (files unknown)'} changed {backticked(files)}")
        for package in state.work.added_packages if state.work else ():
            adders[package].append(name)
    doubled = [f"{backticked([package])} was added by {listing(by)}" for package, by in adders.items() if len(by) > 1]
    found = {
        "Edits to CI configuration": ci_edits,
        "Landed with neither CI nor a check": [listing(untested, 20)] if untested else [],
        "The same dependency added twice": doubled,
        "Files changed outside the plan": unplanned,
        "Agents that ran again": list(filter(None, (_ran_again(snapshot, cause) for cause in _CAUSE_NAMES))),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def _ran_again(snapshot: Snapshot, cause: Cause | BaseChange) -> str:
    attempts = [
        (state.key, attempt)
        for state in snapshot.tasks
        for attempt in state.history
        if (attempt.base_change or attempt.cause) is cause and attempt.role not in (None, Role.REVIEW)
    ]
    if not attempts:
        return ""
    seconds = sum(max(0, attempt.ended_at - attempt.started_at) for _, attempt in attempts if attempt.ended_at)
    names = key_names(snapshot.plan, dict.fromkeys(key for key, _ in attempts))
    cost = str(Cost.of_attempts(snapshot, attempts)) or "nothing"
    return f"{_CAUSE_NAMES[cause]}: {counted(len(attempts), 'start')} for {names}, {duration(seconds)}, cost {cost}"


def _merged_into(snapshot: Snapshot, state: TaskState) -> list[TaskState]:
    """The tasks that a person has merged into its branch, whose files then show as its own."""
    above = (other for other in snapshot.tasks if state.key in other.stack.keys)
    return [
        other for other in above if isinstance(other.stage, InParent) or (other.commit and other.commit == state.commit)
    ]
