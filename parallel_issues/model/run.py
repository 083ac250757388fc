"""A run and its tasks, as the store keeps them. New fields need defaults, so that stored runs still open."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from parallel_issues.config.settings import Settings
from parallel_issues.model.job import Ending, Finding, GateResult, Progress, Role, Session
from parallel_issues.model.task import Plan
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct, field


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

    BUILD = "build"  # its builder, or the crew members that come before one
    VERIFY = "verify"  # the check, on a head that no agent of ours just made
    TURN = "turn"  # the Iron Rule on its diff
    REVIEW = "review"  # the crew members that come after the builder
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


class Brief(Struct, frozen=True):
    """What the next builder is told beyond the task itself."""

    cause: Cause = Cause.FIRST
    reason: str = ""  # one line
    output: str = ""  # a log, or a reviewer's words
    patch: str = ""  # earlier work that is not in the worktree
    patch_branch: str | None = None  # where all of that work is
    unresolved: str | None = None  # the commit that still lacks the conflicting part


class Attempt(Struct, frozen=True):
    """One job of a task."""

    id: str
    role: Role | None
    cause: Cause
    start: str
    started_at: float
    budget_usd: float | None = None
    member: str = ""  # of the task's crew
    agent_started: bool = True
    ended_at: float | None = None
    ending: Ending | None = None
    cost_usd: float | None = None
    host: str | None = None


class Member(Struct, frozen=True):
    """One of a task's crew. They work in order, one at a time."""

    name: str
    role: Role
    agent: str
    brief: str = ""
    second_opinion: bool = False


class Opinion(Struct, frozen=True):
    """What a read-only member handed in."""

    member: str
    agent: str
    round: int  # how many builds had been made by then
    summary: str = ""
    findings: tuple[Finding, ...] = ()
    failure: str | None = None


class Verdict(StrEnum):
    CONSENSUS = "consensus"
    DIVERGENT = "divergent"
    SINGLE_SOURCE = "single-source"
    FAILED = "failed"


class TaskState(Struct, frozen=True):
    key: str
    wave: int
    position: int = 0  # in its wave's merge order; -1 until the scheduler has placed it again
    phase: Phase = Phase.QUEUED
    step: Step = Step.BUILD
    since: float = 0  # when this step began
    reason: str | None = None  # why it waits, or why it did not land
    advice: str | None = None  # the next step, for a task that needs a person
    patient: bool = False  # held for something that a plain `resume` looks at again
    exhausted: bool = False  # held for want of more repairs

    admitted: bool = False  # it holds its claims
    claims: Claims = field(default_factory=Claims)  # those of the plan, and whatever it has been seen to change
    exact: bool = False  # its claims are the files of a real diff

    crew: tuple[Member, ...] = ()
    full_crew: bool = False
    opinions: tuple[Opinion, ...] = ()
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
    closed_pr: int | None = None  # an earlier one, which a person closed
    unproved: bool = False  # neither CI nor a check has run on it
    accepted: bool = False  # a person overruled the agents' doubts
    ci_waived: bool = False  # and the lack of CI, if that is what it was held for
    approved: bool = False  # a person said to merge it
    message: str | None = None  # the commit message, if a person wrote it
    merging: bool = False  # it is being tested against the target, so nothing else may land
    applying: tuple[str, ...] = ()  # the tasks whose notes a closing task was given
    applied: tuple[str, ...] = ()  # and those that it landed in earlier rounds
    cancelling: bool = False
    commit: str | None = None
    landed_at: float | None = None
    verdict: Verdict | None = None

    @property
    def job(self) -> Attempt | None:
        """The job that is under way."""
        return self.history[-1] if self.history and self.history[-1].ending is None else None

    @property
    def builds(self) -> tuple[Attempt, ...]:
        return tuple(attempt for attempt in self.history if attempt.role is Role.BUILD and attempt.agent_started)

    @property
    def cost_usd(self) -> float | None:
        """What is known of the cost; None if no agent reported any."""
        costs = [attempt.cost_usd for attempt in self.history if attempt.cost_usd is not None]
        return round(sum(costs), 6) if costs else None


def in_order(states: Iterable[TaskState]) -> list[TaskState]:
    return sorted(states, key=lambda state: (state.wave, state.position, state.key))


class RunState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    CANCELLED = "cancelled"


class Target(Struct, frozen=True):
    """Where a run's work starts and lands."""

    base: str  # a branch
    branch: str  # the branch that receives the work
    created: bool = False  # by this tool
    remote: str | None = None
    behind: str | None = None  # the local branch's commit, if work starts from a newer one of the remote's


class Run(Struct, frozen=True):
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
    cancelling: bool = False
    waits_for: tuple[str, ...] = ()  # other runs, while their claims are all that it waits for
    task_folder: str | None = None
    planning_usd: float | None = None  # what scouts and planners cost
    final_pr: int | None = None  # from `--into` to the base
    final_pr_url: str | None = None
    reports: int = 0  # numbers the report, so that one with news is a new comment
    told: bool = False  # no task has changed since that report was made


class Snapshot(Struct, frozen=True):
    """A run at one moment: all that a status table or a report is made from."""

    run: Run
    plan: Plan
    tasks: tuple[TaskState, ...]  # by wave, then in merge order
    now: float
    progress: Mapping[str, Progress] = field(default_factory=dict)  # of live jobs, by task


class Ask(StrEnum):
    CANCEL = "cancel"
    RETRY = "retry"
    ACCEPT = "accept"
    MERGE = "merge"
    BUDGET = "budget"


class Request(Struct, frozen=True):
    """A wish from any terminal, left in the store for the run's one orchestrator."""

    ask: Ask
    value: str = ""  # a task's key (none cancels the run), a merge mode or an amount


class Answer(StrEnum):
    MERGE = "merge"
    LATER = "later"
    NO = "no"


class Decision(Struct, frozen=True):
    """A person's word on merging green work."""

    answer: Answer
    message: str | None = None
