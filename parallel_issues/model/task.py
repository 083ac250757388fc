"""A task, whatever it came from, and the plan that orders tasks."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

from parallel_issues.model.issue import Comment
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct, field, replace

PLAN_SCHEMA = 1


class Complexity(StrEnum):
    SIMPLE = "simple"
    MEDIUM = "medium"
    COMPLEX = "complex"


class Kind(StrEnum):
    SECURITY = "security"
    REVIEW = "review"
    RESEARCH = "research"
    DEBUG = "debug"
    DOCS = "docs"
    DEV = "dev"
    QUICK = "quick"
    COMPLEX = "complex"
    AMBIGUOUS = "ambiguous"


READ_ONLY = frozenset({Kind.SECURITY, Kind.REVIEW, Kind.RESEARCH})


class Risk(StrEnum):
    LOW = "low"
    HIGH = "high"


class Priority(StrEnum):
    """In merge order."""

    URGENT = "urgent"  # P0, must, critical
    HIGH = "high"  # P1
    MEDIUM = "medium"  # P2, should
    NONE = "none"
    LOW = "low"  # P3, could


class SkipReason(StrEnum):
    ASSIGNED = "assigned"
    CLOSED = "closed"
    MISSING = "missing"
    PULL_REQUEST = "pull-request"
    EPIC = "epic"
    HAS_PR = "has-pr"
    DEP_BLOCKED = "dep-blocked"
    FILE_CONFLICT = "file-conflict"
    OPAQUE = "opaque"
    ROUTED = "routed"


class Origin(StrEnum):
    GITHUB = "github"
    EXPORT = "export"
    TASK_FILES = "tasks"
    LIST = "list"
    DESCRIPTION = "describe"


class Evidence(Struct, frozen=True):
    """Why a task has a dependency or claims a file."""

    subject: str  # the key waited for, or the path or pattern claimed
    quote: str  # the line as written, or a phrase such as "GitHub's blocked-by link"
    line: int | None = None
    found_in: str | None = None  # the key of the task whose text says so, if it is another's
    title: str = ""  # of the blocker
    inferred: bool = False  # the dependency is read from a drawing, a layout or loose words, and not declared
    strength: int = 0  # of an inferred dependency: a cycle loses its weakest


class Task(Struct, frozen=True, dict=True):
    key: str
    title: str
    depends_on: tuple[str, ...] = ()  # keys of tasks in the same plan
    files: tuple[str, ...] = ()  # named in the text, with patterns expanded against the tree
    predicted_files: tuple[str, ...] = ()
    complexity: Complexity = Complexity.MEDIUM
    kind: Kind = Kind.DEV
    risk: Risk = Risk.LOW
    priority: Priority = Priority.NONE
    patterns: tuple[str, ...] = ()  # named folders and globs, which also cover new files

    body: str = ""  # as it stood at approval, without HTML comments
    goal: str = ""
    criteria: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()  # trusted ones only
    keep_out: tuple[str, ...] = ()  # paths that the text says not to touch
    mentioned: tuple[str, ...] = ()  # existing files that the text names too weakly to claim
    requested_files: tuple[str, ...] = ()  # those that the text plainly asks to change or delete, each by its name
    estimate: str | None = None
    model: str | None = None  # that its builder is to start on. Only shown: the settings decide.

    issue: int | None = None
    parent: int | None = None
    url: str | None = None
    source_file: str | None = None  # a task file, where it lay when it was read
    outsider: str | None = None  # the author, if they have no write access
    assignees: tuple[str, ...] | None = None  # other people, at approval; None if the issue was not read then

    dependency_evidence: tuple[Evidence, ...] = ()
    file_evidence: tuple[Evidence, ...] = ()
    doubts: tuple[str, ...] = ()  # whatever was ambiguous, a sentence each
    likelihoods: Mapping[str, float] = field(default_factory=dict)  # the chance that it changes a file
    keywords: Mapping[str, float] = field(default_factory=dict)  # word stems that it shares with other tasks, weighted

    alone: bool = False  # gets a wave to itself
    declared_alone: bool = False  # because its text says so, and not for lack of files
    conflicts_with: tuple[str, ...] = ()  # keys of tasks that its text says it cannot run beside
    not_before: int = 0  # a person put it in this wave, so replanning never starts it sooner
    closing: bool = False  # applies the others' notes to the owned files, once they have settled

    @cached_property
    def claims(self) -> Claims:
        return Claims(frozenset(self.files + self.predicted_files), frozenset(self.patterns))

    @cached_property
    def inferred_links(self) -> Mapping[str, Evidence]:
        """By the key waited for."""
        return {it.subject: it for it in self.dependency_evidence if it.inferred and it.subject in self.depends_on}

    @property
    def builds(self) -> bool:
        return self.kind not in READ_ONLY

    @property
    def names_files(self) -> bool:
        return bool(self.files or self.patterns)

    def is_declared_apart(self, other: "Task") -> bool:
        return other.key in self.conflicts_with or self.key in other.conflicts_with

    def with_text_of(self, other: "Task") -> "Task":
        """With what an agent is told and the guard goes by. Its place in the plan stays."""
        names = ("title", "body", "goal", "criteria", "comments", "keep_out", "mentioned", "requested_files")
        return replace(self, **{name: getattr(other, name) for name in (*names, "outsider", "complexity")})


class Skipped(Struct, frozen=True):
    key: str
    reason: SkipReason
    detail: str
    title: str = ""


class EarlierWork(Struct, frozen=True):
    """The tasks of a run to which more are added. The new ones may wait for them."""

    titles: Mapping[str, str] = field(default_factory=dict)  # by key
    landed: frozenset[str] = frozenset()
    last_number: int = 0  # a list is numbered on from it


NO_EARLIER_WORK = EarlierWork()


class Batch(Struct, frozen=True):
    """What a source hands to the planner."""

    origin: Origin
    tasks: tuple[Task, ...]
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    repo: str | None = None
    full_power: bool = False  # the text asks for a full crew on every task
    earlier: EarlierWork = NO_EARLIER_WORK


class OwnerHint(Struct, frozen=True):
    path: str
    share: float  # of recent changes that touch it
    waves_saved: int


class Estimate(Struct, frozen=True):
    seconds: float
    cost_usd: float | None  # None if no agent has reported any
    tasks: int  # how many it rests on, and of how many runs
    runs: int


class Plan(Struct, frozen=True, dict=True):
    """Written as JSON by `--dry-run --json`, field for field, and read back by `--plan`."""

    schema: int = PLAN_SCHEMA
    base: str = ""  # a commit
    document: str = ""
    waves: tuple[tuple[str, ...], ...] = ()  # each in merge order
    tasks: tuple[Task, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    origin: Origin = Origin.EXPORT
    repo: str | None = None
    panes: int | None = None
    warnings: tuple[str, ...] = ()
    placement: Mapping[str, str] = field(default_factory=dict)  # why each task is in its wave
    expected_reruns: float = 0
    owner_hints: tuple[OwnerHint, ...] = ()
    estimate: Estimate | None = None
    full_power: bool = False

    @cached_property
    def by_key(self) -> Mapping[str, Task]:
        return {task.key: task for task in self.tasks}

    @cached_property
    def wave_of(self) -> Mapping[str, int]:
        return {key: number for number, wave in enumerate(self.waves, 1) for key in wave}

    @property
    def has_live_issues(self) -> bool:
        """Whether its tasks' issues were read from the forge or filed there. An export's may be of any age."""
        return self.origin in (Origin.GITHUB, Origin.DESCRIPTION) and any(task.issue for task in self.tasks)
