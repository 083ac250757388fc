"""A run, as the store keeps it. New fields need defaults, so that stored runs still open."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from parallel_issues.config.settings import Settings
from parallel_issues.model.job import Progress
from parallel_issues.model.notices import Notice
from parallel_issues.model.proof import BaseCheck, Proof
from parallel_issues.model.reasons import Reason
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan, Skipped, Task
from parallel_issues.structs import Struct, field, replace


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
    fork: str | None = None  # OWNER/NAME, if the tasks' branches are pushed there
    read_only: bool = False  # the token has no write access to the repository

    @property
    def origin(self) -> str:
        """The user's branch on which the run's work began."""
        return self.base if self.created else self.branch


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
    # By branch: the commits that it was seen at and has dropped since, and last the one that it is at.
    seen_tips: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # By task branch, in order: the commits that a local target was last to be moved by. Saved before it is.
    last_landing: Mapping[str, str] = field(default_factory=dict)
    polled_at: float | None = None  # when its pull requests were last read
    final_pr: int | None = None  # from `--into` to the base
    final_pr_url: str | None = None
    reports: int = 0  # numbers the report, so that one with news is a new comment
    reported: bool = field(default=False, name="told")  # no task has changed since that report was made
    proofs: tuple[Proof, ...] = ()
    base_check: BaseCheck = BaseCheck.PENDING
    dropped_proofs: int = 0  # made with an earlier check, and so void
    has_new_check: bool = False
    flags: Mapping[str, Any] | None = None  # as they were typed, for `--reload`; None in a run of an earlier release
    exports: tuple[str, ...] = ()  # the files that its issues were read from
    is_resting: bool = False  # its orchestrator keeps watch, and nothing moves without a person
    needs_told: tuple[str, ...] = ()  # what `--watch` has asked people for, each as task:builds:need
    notices: tuple[Notice, ...] = ()  # of the jobs that are no task's: scouts, planners and the check of the base

    def with_flags(self, flags: Mapping[str, object]) -> "Run":
        return self if self.flags is None else replace(self, flags={**self.flags, **flags})

    @property
    def running_proofs(self) -> list[Proof]:
        return [proof for proof in self.proofs if proof.is_running]


class LogEntry(Struct, frozen=True):
    """An event in a task's life, and where it left the task."""

    task: str
    at: float
    event: str
    phase: Phase
    why: Reason | None = None
    job: str | None = None  # the one under way afterwards


class Snapshot(Struct, frozen=True):
    """A run at one moment: all that a status table or a report is made from."""

    run: Run
    plan: Plan
    tasks: tuple[TaskState, ...]  # by wave, then in merge order
    now: float
    progress: Mapping[str, Progress] = field(default_factory=dict)  # of live jobs, by task
    log: tuple[LogEntry, ...] = ()  # filled in only for a report


class Ask(StrEnum):
    MERGE_TASK = "land"
    REVISE = "revise"
    CANCEL = "cancel"
    RETRY = "retry"
    ACCEPT = "accept"
    FRESH = "fresh"
    TELL = "tell"
    OPEN = "open"
    MERGE_MODE = "merge"
    BUDGET = "budget"
    LOOK_AGAIN = "look-again"  # at held tasks, as a new orchestrator does
    WATCH = "watch"
    STOP_WATCHING = "stop-watching"
    STACK = "stack"


class Revision(Struct, frozen=True):
    """An approved change to the plan or the settings of a run."""

    tasks: tuple[Task, ...] = ()  # new ones, or in place of those with their keys
    added: tuple[TaskState, ...] = ()  # the first states of the new ones
    skipped: tuple[Skipped, ...] = ()
    task_folder: str | None = None
    exports: tuple[str, ...] = ()
    planning_usd: float | None = None
    notices: tuple[Notice, ...] = ()  # of scouts and planners
    settings: Settings | None = None
    changed: tuple[str, ...] = ()  # the names of those settings that count
    flags: Mapping[str, str] = field(default_factory=dict)


class Request(Struct, frozen=True):
    """What a command in any terminal asks for, left in the store for the run's one orchestrator."""

    ask: Ask
    value: str = ""  # a task's key (none cancels the run), a merge mode or an amount
    text: str = ""  # what to tell the task, or the id of the job that opens it
    head: str | None = None  # the commit that may be merged
    revision: Revision | None = None


class Answer(StrEnum):
    MERGE = "merge"
    LATER = "later"
    NO = "no"


class Decision(Struct, frozen=True):
    """A person's answer to the question whether to merge green work."""

    answer: Answer
    message: str | None = None
    left_out: tuple[str, ...] = ()  # tasks for which a yes does not count
