"""The progress, times and costs of a run and its tasks."""

from collections import Counter
from collections.abc import Iterable

from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import ACTIVE, GIVEN_UP, Phase
from parallel_issues.model.state import Attempt, TaskState
from parallel_issues.planning.names import backticked
from parallel_issues.render.reasons import advice
from parallel_issues.structs import Struct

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
    others = [f"{counts[phase]} {words}" for phase, words in _PHASE_WORDS.items() if counts[phase]]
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


def _run_end(snapshot: Snapshot) -> float:
    run = snapshot.run
    return snapshot.now if run.state is RunState.RUNNING or run.ended_at is None else run.ended_at
