"""A run and its tasks, as the store keeps them. New fields need defaults, so that stored runs still open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from parallel_issues.config.settings import Settings
from parallel_issues.model.job import Ending, Finding, GateResult, Progress, Role, Session
from parallel_issues.model.task import Plan


class Phase(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    CHECKING = "checking"
    READY = "ready"
    LANDED = "landed"
    REPORTED = "reported"
    HELD = "held"
    FAILED = "failed"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"


ACTIVE = frozenset({Phase.RUNNING, Phase.WAITING, Phase.CHECKING})
DONE = frozenset({Phase.LANDED, Phase.REPORTED})
GIVEN_UP = frozenset({Phase.HELD, Phase.FAILED, Phase.BLOCKED, Phase.CANCELLED})
SETTLED = DONE | GIVEN_UP


class Step(StrEnum):
    """What a task that has not settled needs next."""

    BUILD = "build"  # an agent
    VERIFY = "verify"  # the check, on a head that no agent of ours just made
    TURN = "turn"  # the Iron Rule on its diff
    PUBLISH = "publish"  # a push and a pull request
    CI = "ci"
    LAND = "land"
    COMBINE = "combine"  # the check on the merged result
    QUEUE = "queue"  # the forge's merge queue


class Cause(StrEnum):
    """Why an agent starts."""

    FIRST = "first"
    RETRY = "retry"  # the last attempt crashed, stalled or timed out
    CONTINUE = "continue"  # it was interrupted through no fault of its own
    RERUN = "rerun"  # its diff collided with another task's
    REPAIR = "repair"  # the check, CI, a hook or a reviewer turned it down
    CONFLICT = "conflict"  # it no longer merges with people's commits


@dataclass(frozen=True)
class Brief:
    """What the next builder is told beyond the task itself."""

    cause: Cause = Cause.FIRST
    reason: str = ""  # one line
    output: str = ""  # a log, or a reviewer's words
    patch: str = ""  # earlier work that is not in the worktree
    patch_branch: str | None = None  # where all of that work is


@dataclass(frozen=True)
class Attempt:
    """One job of a task."""

    id: str
    role: Role | None
    cause: Cause
    start: str
    started_at: float
    budget_usd: float | None = None
    ended_at: float | None = None
    ending: Ending | None = None
    cost_usd: float | None = None
    host: str | None = None


class Verdict(StrEnum):
    CONSENSUS = "consensus"
    DIVERGENT = "divergent"
    SINGLE_SOURCE = "single-source"
    FAILED = "failed"


@dataclass(frozen=True)
class TaskState:
    key: str
    wave: int
    phase: Phase = Phase.QUEUED
    step: Step = Step.BUILD
    since: float = 0  # when this step began
    reason: str | None = None  # why it waits, or why it did not land
    advice: str | None = None  # the next step, for a task that needs a person

    history: tuple[Attempt, ...] = ()
    brief: Brief = Brief()
    retries: int = 0
    repairs: int = 0
    interruptions: int = 0
    session: Session | None = None

    branch: str | None = None
    base: str | None = None  # the target's commit that the work builds on
    head: str | None = None
    changed_files: tuple[str, ...] = ()
    cleared: bool = False  # it passed the Iron Rule, so its files are on their way
    gates: tuple[GateResult, ...] = ()
    tested: str | None = None  # the last tree that passed the check
    summary: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    added_packages: tuple[str, ...] = ()
    kept_worktree: str | None = None

    pr: int | None = None
    pr_url: str | None = None
    pushed: str | None = None  # the last head known to be on the remote
    shared: bool = False  # a person has pushed to its branch
    answered_reviews: tuple[str, ...] = ()
    accepted: bool = False  # a person said to land this head, whatever held it
    commit: str | None = None
    landed_at: float | None = None
    verdict: Verdict | None = None

    @property
    def job(self) -> Attempt | None:
        """The job that is under way."""
        return self.history[-1] if self.history and self.history[-1].ending is None else None

    @property
    def builds(self) -> tuple[Attempt, ...]:
        return tuple(attempt for attempt in self.history if attempt.role is Role.BUILD)

    @property
    def cost_usd(self) -> float | None:
        """What is known of the cost; None if no agent reported any."""
        costs = [attempt.cost_usd for attempt in self.history if attempt.cost_usd is not None]
        return round(sum(costs), 6) if costs else None


class RunState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Target:
    """Where a run's work starts and lands."""

    base: str  # a branch
    branch: str  # the branch that receives the work
    created: bool = False  # by this tool
    remote: str | None = None


@dataclass(frozen=True)
class Run:
    id: str
    checkout: str
    settings: Settings
    target: Target
    started_at: float
    state: RunState = RunState.RUNNING
    ended_at: float | None = None
    wave: int = 0  # the one under way
    reason: str | None = None  # why it is paused or waits
    advice: str | None = None
    limited_until: float | None = None
    final_pr: int | None = None  # from `--into` to the base
    final_pr_url: str | None = None
    reports: int = 0  # how many times it has ended and told the parents so


@dataclass(frozen=True)
class Snapshot:
    """A run at one moment: all that a status table or a report is made from."""

    run: Run
    plan: Plan
    tasks: tuple[TaskState, ...]  # by wave, then in merge order
    now: float
    progress: Mapping[str, Progress] = field(default_factory=dict)  # of live jobs, by task
