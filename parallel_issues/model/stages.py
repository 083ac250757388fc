"""The stages of a task's life. Each holds the data that exists only in it. docs/architecture.md draws them."""

from enum import StrEnum
from typing import ClassVar

from parallel_issues.model import reasons
from parallel_issues.model.proof import CheckFailure
from parallel_issues.model.reasons import Awaited, JobFault, Problem, Reason, Wait
from parallel_issues.structs import Struct


class Phase(StrEnum):
    """What users see of a stage. Scripts match on these, so none may be added."""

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
    """How far a task had come when it was stopped, which decides where a retry takes it up."""

    BUILD = "build"
    CHECK = "check"
    REVIEW = "review"
    DELIVER = "deliver"


class Migration(Struct, frozen=True):
    """A new file of a database migration."""

    path: str
    place: str  # its folder, and its number there
    name: str


class Work(Struct, frozen=True):
    """A task's change in git."""

    base: str  # the commit that it builds on
    head: str
    tree: str  # of the head; empty in work that was stored in format 1
    files: tuple[str, ...]
    added_packages: tuple[str, ...] = ()
    subject: str = ""  # of its newest commit
    trailers: tuple[str, ...] = ()  # of all its commits
    blobs: tuple[str, ...] = ()  # of `files`, to know the work by in a commit that was rewritten
    migrations: tuple[Migration, ...] = ()


class Queued(Struct, frozen=True, tag="queued"):
    """Waits to take up its claims, and then for an agent."""

    work: Work | None = None
    why: Reason | None = None
    phase: ClassVar = Phase.QUEUED


class Deferred(Struct, frozen=True, tag="deferred"):
    """Waits to take up its claims, with finished work that goes on from the check."""

    work: Work
    why: Reason | None = None
    fails_after: tuple[str, ...] = ()  # unmerged tasks together with which it fails the check
    phase: ClassVar = Phase.QUEUED


class AwaitingAgent(Struct, frozen=True, tag="awaiting-agent"):
    """Holds its claims. Its builder, or a crew member who comes first, starts when a pane and the budget allow."""

    work: Work | None = None
    goes_first: bool = False  # it passed the Iron Rule before this repair, so it wins any new collision
    why: Reason | None = None
    phase: ClassVar = Phase.QUEUED


class Building(Struct, frozen=True, tag="building"):
    """The job of its builder, or of a crew member who comes first, is under way."""

    work: Work | None = None
    goes_first: bool = False
    why: Wait | None = None  # the agent asks for approval
    agent_exited: bool = False

    @property
    def phase(self) -> Phase:
        if self.why:
            return Phase.WAITING
        return Phase.CHECKING if self.agent_exited else Phase.RUNNING


class Verifying(Struct, frozen=True, tag="verifying"):
    """The check runs on a head that its builder's job did not test."""

    work: Work
    goes_first: bool = False
    why: JobFault | None = None
    phase: ClassVar = Phase.CHECKING


class AwaitingBase(Struct, frozen=True, tag="awaiting-base"):
    """Its check has failed, which the check of the base may yet explain."""

    work: Work
    failure: CheckFailure
    goes_first: bool = False
    why: ClassVar = Wait(Awaited.BASE_CHECK)
    phase: ClassVar = Phase.CHECKING


class OverlapCheck(Struct, frozen=True, tag="overlap-check"):
    """Its diff waits to be judged by the Iron Rule."""

    work: Work
    goes_first: bool = False
    why: Wait | None = None
    phase: ClassVar = Phase.CHECKING


class Reviewing(Struct, frozen=True, tag="reviewing"):
    """The crew members who come after the builder give their opinions."""

    work: Work
    why: Wait | JobFault | None = None

    @property
    def phase(self) -> Phase:
        return Phase.WAITING if isinstance(self.why, Wait) else Phase.CHECKING


class Publishing(Struct, frozen=True, tag="publishing"):
    """Its head is to be pushed, and its pull request opened. Work that lands locally passes straight through."""

    work: Work
    exclusive: bool = False  # it is being tested against the target, so nothing else may land
    why: ClassVar = None
    phase: ClassVar = Phase.CHECKING


class MessageCheck(Struct, frozen=True, tag="message-check"):
    """The commit-msg hook is given the message that would land."""

    work: Work
    messages: tuple[str, ...]  # the best first
    exclusive: ClassVar = False
    why: ClassVar = Wait(Awaited.MESSAGE_HOOK)
    phase: ClassVar = Phase.CHECKING


class AwaitingCi(Struct, frozen=True, tag="awaiting-ci"):
    work: Work
    pr: int
    since: float
    why: Wait
    exclusive: bool = False
    settles_at: float | None = None  # the verdict changes then, even if the forge says nothing new
    phase: ClassVar = Phase.CHECKING


class Obstacle(Struct, frozen=True):
    """What keeps the forge from merging green work."""

    wait: Wait
    since: float
    refusals: int = 0
    passing: bool = False  # about to go away, so later tasks and the next wave wait for it


class Ready(Struct, frozen=True, tag="ready"):
    """Green, and waits for its proof on a fresh checkout, for consent and for its turn to land."""

    work: Work
    since: float
    exclusive: bool = False
    obstacle: Obstacle | None = None
    proving: Wait | None = None  # set until it has its proof
    failure: CheckFailure | None = None  # it broke its batch, and goes back once the others have landed
    fails_after: tuple[str, ...] = ()  # the tasks that were merged before it then

    @property
    def why(self) -> Wait | None:
        return self.proving or (self.obstacle.wait if self.obstacle else None)

    @property
    def phase(self) -> Phase:
        return Phase.CHECKING if self.proving else Phase.READY


class InMergeQueue(Struct, frozen=True, tag="in-merge-queue"):
    work: Work
    pr: int
    since: float
    exclusive: bool = False
    missing_since: float | None = None  # the forge has shown it neither queued nor merged
    why: ClassVar = Wait(Awaited.MERGE_QUEUE)
    phase: ClassVar = Phase.READY


class InParent(Struct, frozen=True, tag="in-parent"):
    """A person has merged it into the task that it was stacked on. That task has its claims, and lands it."""

    work: Work | None
    parent: str
    commit: str  # of that merge
    found_in: str | None = None  # the last head of the parent's that was seen to have it
    phase: ClassVar = Phase.READY

    @property
    def why(self) -> Wait:
        return Wait(Awaited.PARENT_MERGE, tasks=(self.parent,))


class Cancelling(Struct, frozen=True, tag="cancelling"):
    """Keeps its claims until its job has stopped and saved its work."""

    work: Work | None
    during: Step
    why: ClassVar = None

    @property
    def phase(self) -> Phase:
        return Phase.RUNNING if self.during is Step.BUILD else Phase.CHECKING


class Landed(Struct, frozen=True, tag="landed"):
    work: Work | None  # none if a person merged its pull request while its agent was starting over
    commit: str
    at: float
    earlier_commits: tuple[str, ...] = ()  # before people rewrote it. A revert may name any of them.
    accepted: bool = False  # a person says that the target has the work, although git does not show it
    why: ClassVar = None
    phase: ClassVar = Phase.LANDED


class Reported(Struct, frozen=True, tag="reported"):
    work: ClassVar = None
    why: ClassVar = None
    phase: ClassVar = Phase.REPORTED


class Blocked(Struct, frozen=True, tag="blocked"):
    why: reasons.BrokenDependencies | reasons.StoredText
    work: Work | None = None  # it was stacked on what blocks it
    during: Step = Step.BUILD
    phase: ClassVar = Phase.BLOCKED


class Held(Struct, frozen=True, tag="held"):
    work: Work | None
    during: Step
    why: reasons.Hold
    phase: ClassVar = Phase.HELD


class Failed(Struct, frozen=True, tag="failed"):
    work: Work | None
    during: Step
    why: reasons.Failure
    phase: ClassVar = Phase.FAILED


class Cancelled(Struct, frozen=True, tag="cancelled"):
    work: Work | None
    during: Step
    why: Problem | reasons.StoredText
    phase: ClassVar = Phase.CANCELLED


Unadmitted = Queued | Deferred
Producing = AwaitingAgent | Building | Verifying | AwaitingBase | OverlapCheck
Delivering = Publishing | MessageCheck | AwaitingCi | Ready | InMergeQueue
HoldingClaims = Producing | Reviewing | Delivering | Cancelling
RunningJob = Building | MessageCheck | Verifying | Reviewing  # a job that is found in any other stage is stopped
Stopped = Held | Failed | Cancelled
Stage = Unadmitted | HoldingClaims | Stopped | Blocked | InParent | Landed | Reported
