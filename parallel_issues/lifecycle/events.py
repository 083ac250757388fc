"""What can happen to a task. An event carries all that was observed, so that deciding needs no git or network."""

from collections.abc import Mapping

from parallel_issues.config.settings import Settings
from parallel_issues.model.diff import Objection
from parallel_issues.model.forge import Check, MergeRefusal, Pull, Rerun
from parallel_issues.model.issue import IssueStatus
from parallel_issues.model.job import Outcome, Progress
from parallel_issues.model.notices import Notice
from parallel_issues.model.proof import BaseCheck, CheckFailure
from parallel_issues.model.reasons import JobFault, Overlap, Problem, Wait
from parallel_issues.model.remarks import Discussion
from parallel_issues.model.stack import Stack
from parallel_issues.model.stages import Work
from parallel_issues.model.state import Brief, Draft
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct, field


class Facts(Struct, frozen=True):
    """What a decision about one task may know of its run."""

    settings: Settings
    now: float
    wave: int = 0  # the one under way
    stop_agents: bool = False  # one has failed to log in, so the others are stopped too
    base_check: BaseCheck = BaseCheck.CLEAR


class Comparison(Struct, frozen=True):
    """How a task's work stands to the commit that it would land on."""

    tip: str
    tree: str  # what landing would give
    overlap: Overlap | None = None
    rewritten: bool = False  # the work builds on a commit that the tip has dropped
    conflicts: tuple[str, ...] = ()
    adds_nothing: bool = False
    is_behind: bool = False  # the work lacks the tip

    @property
    def is_unmergeable(self) -> bool:
        return bool(self.overlap or self.rewritten or self.conflicts)


class ExpectedCi(Struct, frozen=True):
    """Which checks a pull request is to wait for."""

    required: frozenset[str] = frozenset()  # must pass, however long they take to appear
    usual: frozenset[str] = frozenset()  # seen on this run's other pull requests, so worth a short wait
    has_ci: bool = False
    is_deferred: bool = False  # it is stacked, and some CI is known only for pull requests into the target
    is_ruled_out: bool = False  # and is known not to run for this one


class Event(Struct, frozen=True):
    pass


class ActionDue(Event, frozen=True):
    """Asks for the effect that its stage still needs, which an outage or a crash may have cut short."""


class Noticed(Event, frozen=True):
    notice: Notice


# Scheduling


class DependenciesChecked(Event, frozen=True):
    broken: Mapping[str, str]  # the phases of those that were given up


class WaitChecked(Event, frozen=True):
    wait: Wait | None  # for other tasks or their claims


class IssueRead(Event, frozen=True):
    status: IssueStatus
    assignees_at_approval: tuple[str, ...] | None


class Placed(Event, frozen=True):
    wave: int
    position: int


class ClaimsTaken(Event, frozen=True):
    notes: tuple[str, ...] = ()  # for the closing task: the tasks whose notes it is to apply
    stands_on: tuple[str, ...] = ()  # unmerged tasks that it is to be stacked on, beside its dependencies


class NotesArrived(Event, frozen=True):
    """A task has landed notes after the closing task did."""

    branch: str


# Jobs


class BranchNamed(Event, frozen=True):
    name: str


class MayStart(Event, frozen=True):
    job: str  # the id to give it
    base: str
    overlap: Overlap | None  # with what has landed since its work began, unless it goes first
    budget_usd: float | None = None
    newer_base: Comparison | None = None  # if its own may be red, and the target has moved on
    model: str | None = None  # for a builder


class JobMissing(Event, frozen=True):
    """The job is on record, and the runner has never heard of it."""


class JobProgressed(Event, frozen=True):
    progress: Progress


class OverlapLasted(Event, frozen=True):
    """For some seconds its running agent has had changes in files in which other tasks go first."""

    overlap: Overlap


class ClaimsNarrowed(Event, frozen=True):
    """A task that was stopped for it waits, so it is to claim no more than its finished change."""


class JobEnded(Event, frozen=True):
    outcome: Outcome
    work: Work | None = None  # what a builder left on its branch


# The work in git


class DiffGuarded(Event, frozen=True):
    work: Work  # with the same tree, but its commits may have been folded
    objections: tuple[Objection, ...]


class LeaveGiven(Event, frozen=True):
    """For what a person's own commits have changed."""

    keys: frozenset[str]


class OverlapChecked(Event, frozen=True):
    overlap: Overlap | None
    wave: int  # the one that it belongs to if it goes on
    duplicated_migrations: tuple[str, ...] = ()  # in its base, and it has taken their numbers again


class BaseRewritten(Event, frozen=True):
    """Its work builds on a commit that has been dropped from its base branch."""

    dropped: str
    moved: Work | None = None  # the same files on the new history, if that differs only in its commits


class WorkSetAside(Event, frozen=True):
    why: Overlap | Problem
    patch: str
    branch: str


class ConflictPrepared(Event, frozen=True):
    """`work` is merged with the base, and has the base's side of each conflicting file."""

    work: Work
    files: tuple[str, ...]
    patch: str
    branch: str


class BaseMergedIn(Event, frozen=True):
    work: Work
    retest: bool


# Proofs on a fresh checkout


class BaseChecked(Event, frozen=True):
    has_newer_base: bool = False  # as in `MayStart`


class TargetCompared(Event, frozen=True):
    comparison: Comparison


class ProofStarted(Event, frozen=True):
    tip: str | None  # of the target, unless this run's own landing has put it there
    tasks: tuple[str, ...]  # the part of its batch that is being proved


class ProofPassed(Event, frozen=True):
    pass


class ProofFailed(Event, frozen=True):
    """It is the first of its batch with which the check fails."""

    failure: CheckFailure
    tree: str
    after: tuple[str, ...]


class ProofBrokeOff(Event, frozen=True):
    why: Problem | JobFault


# Pull requests


class PullFound(Event, frozen=True):
    number: int


class CommitsRemade(Event, frozen=True):
    work: Work  # with the same tree


class PushHookEnded(Event, frozen=True):
    outcome: Outcome


class Pushed(Event, frozen=True):
    head: str


class TitleSending(Event, frozen=True):
    title: str


class PullPrepared(Event, frozen=True):
    """A new pull request has all that `[pr]` asks for, as far as the forge allows."""

    number: int
    draft: Draft | None


class DraftedForLeave(Event, frozen=True):
    """The pull request is made a draft because its diff needs leave, or is that no longer."""

    is_draft: bool


class Published(Event, frozen=True):
    pr: int | None  # None where work lands without one


class PullChanged(Event, frozen=True):
    """Its state, base or address may differ from what was known."""

    pull: Pull
    base_branch: str  # where it should go


class PullPolled(Event, frozen=True):
    pull: Pull
    at: float
    steady_for: float  # seconds since its checks last changed
    expected: ExpectedCi
    comparison: Comparison | None = None  # if the forge says that it conflicts


class RemarksDue(Event, frozen=True):
    """Nothing more has been said for a while."""

    discussion: Discussion


class RepliesPosted(Event, frozen=True):
    pass


class PullMissing(Event, frozen=True):
    at: float


class RerunChanged(Event, frozen=True):
    rerun: Rerun


class CiFailureRead(Event, frozen=True):
    failed: tuple[str, ...]
    own: tuple[str, ...]  # those that are not red on the base too
    output: str = ""
    mended_base: Comparison | None = None  # if a newer base is not red
    of_title: tuple[Check, ...] = ()  # those that judge its title or its commits' messages
    of_commits: bool = False  # whether any of those judges the messages


class EmptyCommitAdded(Event, frozen=True):
    work: Work


class PushAdopted(Event, frozen=True):
    """The branch on the remote was at a commit that we did not push, and `work` includes it."""

    commit: str
    work: Work


class Enqueued(Event, frozen=True):
    pr: int


class Dequeued(Event, frozen=True):
    pass


# Landing


class MessageDue(Event, frozen=True):
    """The commit-msg hook has not seen the message that would land."""

    job: str
    messages: tuple[str, ...]


class MayLand(Event, frozen=True):
    comparison: Comparison
    must_update: bool = False  # CI has to run on a head that contains the tip
    followers: Mapping[str, str] = field(default_factory=dict)  # proved with it: the tree that each gives in turn


class MergeDelayed(Event, frozen=True):
    wait: Wait
    refusal: MergeRefusal | None = None  # if the merge was tried


class WorkLanded(Event, frozen=True):
    commit: str


class LandingChecked(Event, frozen=True):
    found: str | Problem  # the commit on the target that has its work now, or why there is none


# Stacks


class Restacked(Event, frozen=True):
    stack: Stack
    old_branch: str  # its base until now
    work: Work | None = None  # on the new base, if it had to be moved
    brief: Brief | None = None  # if `work` lacks a part that its agent has to do again
    is_rebased: bool = False  # `work` is what was pushed, in new commits


class ParentsAwaited(Event, frozen=True):
    """It has to be restacked, and what it stands on is not ready."""


class MergedIntoBase(Event, frozen=True):
    parent: str | None  # None for a branch that only merges its parents
    commit: str


class FoundInParent(Event, frozen=True):
    head: str


class LeftBehind(Event, frozen=True):
    """The parent that it was merged into will not bring it to the target."""

    may_return: bool = False  # the parent is given up, which a person can undo


class ParentReturned(Event, frozen=True):
    """The parent that it was merged into is on its way again."""


class ClosedWithBase(Event, frozen=True):
    """The forge has closed its pull request, as the branch of a parent that is given up was deleted."""


class LandedWithOther(Event, frozen=True):
    commit: str


class NativeStackSeen(Event, frozen=True):
    is_in_one: bool


class StackDescribed(Event, frozen=True):
    note: str


class IssueClosed(Event, frozen=True):
    pass


# People, and faults


class TimeLost(Event, frozen=True):
    """The machine slept, or the forge was out of reach, for so long."""

    seconds: float


class Resumed(Event, frozen=True):
    pass


class MergeApproved(Event, frozen=True):
    head: str | None  # what the person was shown
    message: str | None = None


class MergeAsked(Event, frozen=True):
    """`merge` has named it."""

    head: str | None


class CheckReplaced(Event, frozen=True):
    pass


class AgentReplaced(Event, frozen=True):
    old: str


class Replanned(Event, frozen=True):
    claims: Claims
    wave: int
    position: int


class ApprovalWithdrawn(Event, frozen=True):
    pass


class CancelAsked(Event, frozen=True):
    pass


class RetryAsked(Event, frozen=True):
    work: Work | None  # with any commits that a person has added to its branch


class AcceptAsked(Event, frozen=True):
    work: Work | None


class Told(Event, frozen=True):
    text: str
    work: Work | None  # as in `RetryAsked`
    taken_in: int = 0  # the messages that its job has read while it ran


class OpenAsked(Event, frozen=True):
    job: str  # which the person's own process runs
    base: str
    work: Work | None


class FreshAsked(Event, frozen=True):
    work: Work | None


class ProblemFound(Event, frozen=True):
    """git, the forge or its task file shows something that only a person can put right."""

    problem: Problem
