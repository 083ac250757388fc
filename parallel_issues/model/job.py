"""A job is one use of a fresh worktree: set-up, an agent, a commit, the check."""

from collections.abc import Mapping
from enum import StrEnum

from parallel_issues.model.diff import Objection
from parallel_issues.model.notices import Notice
from parallel_issues.model.remarks import RemarkAnswer
from parallel_issues.model.steering import Handback
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct, field


class Role(StrEnum):
    """Only a builder's changes are kept. The others run read-only."""

    BUILD = "build"
    REVIEW = "review"
    RESEARCH = "research"
    SCOUT = "scout"
    PLAN = "plan"


class Session(Struct, frozen=True):
    """A conversation that an agent can take up again."""

    id: str
    cost_usd: float | None = None  # so far, because some agents report a running total


class CommitRules(Struct, frozen=True):
    """What a builder's branch has to be like when its job ends."""

    signoff: bool = False
    fixed: str | None = None  # the newest commit that may not be replaced, as it has been pushed
    squash: bool = False  # all after that are replaced by one, whatever their messages


class MessagesToCheck(Struct, frozen=True):
    messages: tuple[str, ...]  # the best first
    branch: str  # for a hook that reads its name


class Push(Struct, frozen=True):
    """What the `pre-push` hook is told."""

    remote: str
    url: str  # without credentials
    ref: str
    old: str | None


class Job(Struct, frozen=True):
    """It names an agent and carries no command line: those come from the settings where it runs."""

    id: str  # unique in the repository, and safe as a file name
    run: str
    task: str
    title: str
    start: str  # the commit to check out
    role: Role | None  # None starts no agent: only set-up and the check run
    agent: str = ""
    attempt: int = 1
    prompt: str = ""  # stands alone, even when `session` is set, as the conversation may be gone
    branch: str | None = None  # receives a builder's work
    base: str | None = None  # the target's commit that the work builds on; `start` may be ahead of it
    message: str = ""  # for the commit of what the builder leaves, if it gives no title of its own
    commits: CommitRules = CommitRules()
    message_check: MessagesToCheck | None = None  # in place of an agent and the check
    timeout: float = 3600  # for each of set-up, the agent and each gate
    stall: float = 600
    budget_usd: float | None = None
    session: Session | None = None
    skill: str | None = None
    model: str | None = None  # in place of the one in the agent's settings
    auto_approve: bool = True
    takes_messages: bool = False  # the runner can pass a person's messages on to an agent that listens for them
    mends_setup: bool = False  # its work breaks `setup`, so the builder starts even if that fails
    sandbox: bool = False  # asks a worker to confine it, whatever that worker's own settings say
    claims: Claims = field(default_factory=Claims)  # the files that a builder is expected to change
    push: Push | None = None  # the `pre-push` hook runs, in place of the check
    base_names: tuple[str, ...] = ()  # the branches that mean `base` in its worktree
    patch_branch: str | None = None  # has the task's earlier work, which the prompt sends the agent to read


class JobStage(StrEnum):
    PREPARING = "preparing"
    WORKING = "working"
    WAITING = "waiting"  # for a person's answer in the pane; `activity` is the question
    CHECKING = "checking"  # the agent has exited, so the job no longer counts against the panes


class Progress(Struct, frozen=True):
    stage: JobStage
    activity: str = ""
    active_at: float = 0  # by the wall clock, and only for display
    changed_files: tuple[str, ...] = ()  # against `base`, committed or not
    cost_usd: float | None = None
    pane: str | None = None
    listens: bool = False  # the agent can be sent a message now
    messages: int = 0  # how many it has taken in that way
    host: str | None = None
    worktree: str | None = None


class Severity(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Finding(Struct, frozen=True):
    severity: Severity
    text: str


class Unit(Struct, frozen=True):
    """A task as a planning agent proposes it."""

    key: str
    title: str
    body: str = ""
    files: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()


class AgentResult(Struct, frozen=True):
    """What an agent handed in. None means that it left the key out."""

    summary: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] | None = None
    files: tuple[str, ...] | None = None
    tasks: tuple[Unit, ...] | None = None
    problem: str | None = None  # why part or all of what it wrote could not be read
    title: str = ""
    description: str = ""
    reply: tuple[RemarkAnswer, ...] = ()
    question: str = ""


class MessageOutcome(Struct, frozen=True):
    """What a job found out about commit messages."""

    own: str = ""  # that of the agent's commit, if it made one meaningful commit
    has_hook: bool = False  # a commit-msg hook
    refusal: str | None = None  # what that hook said
    passed: str = ""  # the first of the messages to check that it took, as it left it


class GateResult(Struct, frozen=True):
    name: str
    passed: bool
    output: str = ""  # the end of it


class Ending(StrEnum):
    DONE = "done"  # says nothing about the diff or the gates
    BLOCKED = "blocked"  # the agent says that it cannot finish
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    STALLED = "stalled"
    LIMITED = "limited"  # a usage or rate limit
    OVERLOADED = "overloaded"  # the model has no room for anybody just now
    NO_LOGIN = "no-login"  # or no credit
    CAPPED = "capped"  # the account has spent what its owner allows
    OVER_BUDGET = "over-budget"
    STOPPED = "stopped"  # on request
    LOST = "lost"  # its supervisor, tmux server or machine went away
    NO_WORKTREE = "no-worktree"  # the worktree could not be made, `setup` failed, or the agent could not be started
    HOOK_REFUSED = "hook-refused"  # a commit hook said no; the work was committed without it
    UNSAVED = "unsaved"  # the work could not be committed, so the worktree stays


# The model took no more requests, so another start would end the same way: for a time, or until a person acts.
PASSING_REFUSALS = frozenset({Ending.LIMITED, Ending.OVERLOADED})
LASTING_REFUSALS = frozenset({Ending.NO_LOGIN, Ending.CAPPED})
MODEL_REFUSALS = PASSING_REFUSALS | LASTING_REFUSALS


class StoppedBy(StrEnum):
    """What ended a job from outside."""

    CTRL_C = "ctrl-c"  # typed in its pane; the ending is STOPPED
    REQUEST = "request"  # the runner's `stop`; the ending is STOPPED
    LEASE = "lease"  # nobody renewed it; the ending is LOST


STOP_DETAILS = {
    StoppedBy.CTRL_C: "somebody pressed Ctrl-C in its pane",
    StoppedBy.REQUEST: "stopped on request",
    StoppedBy.LEASE: "its lease ran out",
}


class Outcome(Struct, frozen=True):
    """By the time there is one, the job's processes are gone and a builder's work is on its branch."""

    ending: Ending
    detail: str = ""  # one line for people, to follow a phrase such as "the agent failed: "
    output: str = ""  # the end of what the failing part printed
    head: str | None = None  # the builder's branch afterwards
    result: AgentResult = AgentResult()
    gates: tuple[GateResult, ...] = ()  # run unless the ending is not DONE, or a builder left nothing beyond `base`
    cost_usd: float | None = None  # of this job alone
    session: Session | None = None
    reset_at: float | None = None  # when a limit ends
    kept_worktree: str | None = None
    agent_started: bool = True
    setup_failed: bool = False  # why the ending is NO_WORKTREE
    ended_at: float = 0
    host: str | None = None
    stopped_by: StoppedBy | None = None
    message: MessageOutcome = MessageOutcome()
    notices: tuple[Notice, ...] = ()
    withheld: tuple[Objection, ...] = ()  # files that a worker could not send, so `head` lacks their changes
    messages: int = 0  # as in `Progress`
    handback: Handback | None = None  # of a person's job
