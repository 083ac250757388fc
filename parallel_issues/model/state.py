"""What a run knows of one task. Only `lifecycle.machine.step` changes it. New fields need defaults."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from parallel_issues.model.diff import Objection
from parallel_issues.model.forge import Check, Rerun
from parallel_issues.model.job import Ending, Finding, GateResult, Role, Session
from parallel_issues.model.notices import Notice
from parallel_issues.model.reasons import Failure, Overlap, Reason
from parallel_issues.model.remarks import Hearing
from parallel_issues.model.stack import Stack
from parallel_issues.model.stages import Cancelling, HoldingClaims, InParent, Landed, Phase, Queued, Stage, Work
from parallel_issues.model.steering import Steering
from parallel_issues.model.wording import Wording
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct, field


class Cause(StrEnum):
    """Why an agent starts."""

    FIRST = "first"
    RETRY = "retry"  # the last attempt crashed, stalled or timed out
    CONTINUE = "continue"  # it was interrupted through no fault of its own
    RERUN = "rerun"  # it starts over on a new base, mostly after a collision
    REPAIR = "repair"  # the check, CI, a hook or a reviewing agent turned it down
    REVIEW = "review"  # people or bots have written on its pull request
    TITLE = "title"  # a rule refuses its title or its message, and nothing is wrong with its code
    CONFLICT = "conflict"  # a part of it no longer merges with its base
    TOLD = "told"  # a person has sent it a message
    HANDED_BACK = "handed-back"  # by a person who had opened it
    FRESH = "fresh"  # a person has had it start from the base again


class BaseChange(StrEnum):
    """Why work is done again, where that is neither a collision nor a conflict with people's commits."""

    PARENT = "parent"  # what it is stacked on has changed, or is not going to land
    COMMITS_REMOVED = "commits-removed"  # people have dropped or reverted some


class Brief(Struct, frozen=True):
    """What the next builder is told beyond the task itself."""

    cause: Cause = Cause.FIRST
    why: Reason | None = None
    output: str = ""  # a log, or a reviewer's words
    patch: str = ""  # earlier work that is not in the worktree
    patch_branch: str | None = None  # where all of that work is
    unresolved: str | None = None  # the commit that still lacks the conflicting part


class Attempt(Struct, frozen=True):
    """One job of a task."""

    id: str
    role: Role | None  # None for a job that only runs the check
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
    model: str | None = None  # a builder's
    has_old_check: bool = False  # the check was replaced while it ran
    messages: int = 0  # how many of a person's it was given: in its prompt, and once it has ended on its input too
    by_person: bool = False  # `open` runs it
    base_change: BaseChange | None = None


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
    failure: Failure | None = None


class Verdict(StrEnum):
    CONSENSUS = "consensus"
    DIVERGENT = "divergent"
    SINGLE_SOURCE = "single-source"
    FAILED = "failed"


class Tries(Struct, frozen=True):
    """How many further starts a task has used, of each kind that is limited."""

    retries: int = 0
    repairs: int = 0
    interruptions: int = 0
    dropped_merges: int = 0  # reruns because its branch took in commits that the target has dropped
    granted_repairs: int = 0  # by `--retry`, which has to reach the agent even with `repairs = 0`


class Permissions(Struct, frozen=True):
    """What a person has allowed for the work as it stands. A new build voids it."""

    merge: bool = False
    doubts_overruled: bool = False  # those of a blocked agent or of reviewers
    ci_waived: bool = False
    out_of_turn: bool = False  # `merge` named it, so it does not wait for the rest of its wave


class Draft(Struct, frozen=True):
    """The pull request was opened as a draft, because the settings say so."""

    defers_ci: bool = False  # a workflow tells drafts from other pull requests
    ended_at: float | None = None
    last_checks: tuple[Check, ...] = ()  # as they were then


class LeftParent(Struct, frozen=True):
    """How a task stood when the parent that it was merged into was given up. That branch still has its work."""

    stage: InParent
    url: str | None


class Publication(Struct, frozen=True):
    """The task's branch and pull request on the forge."""

    pushed: str | None = None  # the last head known to be there
    has_human_commits: bool = False
    pr: int | None = None
    url: str | None = None
    closed_pr: int | None = None  # one that a person closed, which is never opened again unasked
    answered_reviews: tuple[str, ...] = ()  # by earlier releases, which heard only requests for changes
    reruns: tuple[Rerun, ...] = ()  # of CI, for the latest head that had any
    enqueued: bool = False  # it may be in the forge's merge queue
    prepared_pr: int | None = None  # the one that has been given its labels, reviewers and assignees
    draft: Draft | None = None
    drafted_for_leave: bool = False  # so it is marked ready once it needs none
    earlier_bases: tuple[str, ...] = ()  # branches that the pull request may go into until it is published again
    rebased: str | None = None  # what git has made of the pushed head on a new base
    merged_unseen: bool = False  # it was merged with a person's commits that were never taken in
    ci_is_deferred: bool = False  # it is stacked, and CI runs only for pull requests into the target
    in_native_stack: bool = False  # one of the forge's own, which people merge
    stack_note: str = ""  # what its text says of its stack
    left_parent: LeftParent | None = None
    issue_is_left_open: bool = False  # perhaps: it landed by another task's pull request, or was blocked


class Retests(Struct, frozen=True):
    """The commits of a moving target that one build has been tested against."""

    since: float
    tips: frozenset[str] = frozenset()


class TaskState(Struct, frozen=True):
    key: str
    wave: int
    position: int = 0  # in its wave's merge order; -1 until the scheduler has placed it again
    stage: Stage = Queued()
    branch: str | None = None
    named_branch: str | None = None  # the last name by `branch_name` that was found free for it
    claims: Claims = field(default_factory=Claims)  # those of the plan, and whatever it has been seen to change
    claims_are_exact: bool = False  # they are the files of a real diff
    cut_short: Overlap | None = None  # why its agent is being stopped, or was, until its next job starts

    crew: tuple[Member, ...] = ()
    full_crew: bool = False
    opinions: tuple[Opinion, ...] = ()
    verdict: Verdict | None = None

    history: tuple[Attempt, ...] = ()
    predates_log: bool = False  # it comes from run state of format 1, so its jobs stand in for the start of its log
    tries: Tries = Tries()
    model_steps: int = 0  # how often its builder has failed, and so moved to a larger model
    brief: Brief = Brief()
    session: Session | None = None
    kept_worktree: str | None = None
    summary: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    notices: tuple[Notice, ...] = ()

    guarded: str | None = None  # the head that the guard has let go on
    needs_leave: tuple[Objection, ...] = ()  # for which that head is held once it is published
    leave: frozenset[str] = frozenset()  # the keys of what a person has allowed. It outlasts builds.

    gates: tuple[GateResult, ...] = ()
    tested: str | None = None  # the last tree that passed the check
    lacks_ci: bool = False  # CI reported nothing in time, or there is neither CI nor a check
    retests: Retests | None = None
    publication: Publication = Publication()
    stack: Stack = Stack()
    hearing: Hearing = Hearing()
    permissions: Permissions = Permissions()
    accepted_changes: tuple[str, ...] = ()  # to its issue since approval, as `issue_changes` names them
    message: str | None = None  # the commit message, if a person wrote it
    wording: Wording = Wording()
    steering: Steering = Steering()

    undone: Landed | None = None  # as it had landed, while its work is off the target again

    applying: tuple[str, ...] = ()  # the tasks whose notes a closing task was given
    applied: tuple[str, ...] = ()  # and those that it landed in earlier rounds
    earlier_rounds: tuple["TaskState", ...] = ()  # as they landed, since the Iron Rule still counts them

    @property
    def phase(self) -> Phase:
        return self.stage.phase

    @property
    def holds_claims(self) -> bool:
        return isinstance(self.stage, HoldingClaims)

    @property
    def cancelling(self) -> bool:
        return isinstance(self.stage, Cancelling)

    @property
    def work(self) -> Work | None:
        return self.stage.work

    @property
    def head(self) -> str | None:
        return self.work.head if self.work else None

    @property
    def changed_files(self) -> tuple[str, ...]:
        return self.work.files if self.work else ()

    @property
    def pr(self) -> int | None:
        return self.publication.pr

    @property
    def pr_url(self) -> str | None:
        return self.publication.url

    @property
    def commit(self) -> str | None:
        return self.stage.commit if isinstance(self.stage, Landed) else None

    @property
    def landed_at(self) -> float | None:
        return self.stage.at if isinstance(self.stage, Landed) else None

    @property
    def rounds(self) -> tuple["TaskState", ...]:
        """Itself, and for a closing task each time that it has landed before."""
        return self, *self.earlier_rounds

    @property
    def job(self) -> Attempt | None:
        """The job that is under way."""
        return self.history[-1] if self.history and self.history[-1].ending is None else None

    @property
    def builder(self) -> Member | None:
        """None for a task that changes no code."""
        return next((member for member in self.crew if member.role is Role.BUILD), None)

    @property
    def builds(self) -> tuple[Attempt, ...]:
        return tuple(attempt for attempt in self.history if attempt.role is Role.BUILD and attempt.agent_started)

    @property
    def cost_usd(self) -> float | None:
        """What is known of the cost; None if no agent reported any."""
        costs = [attempt.cost_usd for attempt in self.history if attempt.cost_usd is not None]
        return round(sum(costs), 6) if costs else None


def in_order(states: Iterable[TaskState]) -> list[TaskState]:
    """By wave, then in merge order."""
    return sorted(states, key=lambda state: (state.wave, state.position, state.key))
